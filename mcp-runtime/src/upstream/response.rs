//! What a request ends in: a reply, or an error that may hold one.

use std::{borrow::Cow, error::Error, fmt};

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use reqwest::{
    StatusCode,
    header::{HeaderMap, LINK},
};
use serde::de::DeserializeOwned;

use super::{
    link,
    target::{Effect, Target},
};
use crate::handler::result::Carried;

/// A reply, read to its end.
///
/// One over 16 KiB counts against the server's budget of memory until it is dropped, and other calls
/// may be waiting for that room. So decode it and drop it, and keep only what was decoded.
pub struct Response {
    pub(super) target: Target,
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
}

impl Response {
    /// The status code, such as 200.
    pub fn status(&self) -> u16 {
        self.status.as_u16()
    }

    /// The first header of this name, in any letter case, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body, without its gzip compression if it came with any.
    ///
    /// gzip is asked for, except with a `Range` header. No other compression is decoded.
    pub fn bytes(&self) -> &[u8] {
        &self.body
    }

    /// The body as text, in the encoding that `Content-Type` or a byte order mark declares, or else
    /// as UTF-8. U+FFFD stands for what is not valid.
    ///
    /// Neither this nor [`json`](Self::json) guesses, so use [`bytes`](Self::bytes) with an API
    /// that declares the wrong encoding.
    pub fn text(&self) -> Cow<'_, str> {
        let declared = || {
            let media_type: Mime = self.header("content-type")?.parse().ok()?;
            Encoding::for_label(media_type.get_param(mime::CHARSET)?.as_str().as_bytes())
        };
        declared().unwrap_or(UTF_8).decode(&self.body).0
    }

    /// The body, decoded from JSON. An empty one, as after a 204, reads as `null`: ask for `()`,
    /// an `Option` or a `Value`.
    ///
    /// # Errors
    ///
    /// If it is not JSON of that shape. The message gives the path to the mismatch.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, UpstreamError> {
        let text = self.text();
        if text.trim().is_empty() {
            return serde_json::from_str("null").map_err(|_| self.unexpected(&"the body is empty"));
        }
        if let Ok(value) = serde_json::from_str(&text) {
            return Ok(value);
        }
        // Tracking the path is slow, and only an error needs it.
        let mut json = serde_json::Deserializer::from_str(&text);
        let value =
            serde_path_to_error::deserialize(&mut json).map_err(|error| self.unexpected(&error))?;
        json.end().map_err(|error| self.unexpected(&error))?;
        Ok(value)
    }

    /// [`text`](Self::text), in a form that can outlive the borrow. UTF-8 is not copied.
    pub(crate) fn utf8(&self) -> Bytes {
        match self.text() {
            Cow::Borrowed(text) => self.body.slice_ref(text.as_bytes()),
            Cow::Owned(text) => text.into(),
        }
    }

    /// The target of the `Link` that has this relation, such as `next`.
    pub(crate) fn link(&self, relation: &str) -> Option<String> {
        self.headers.get_all(LINK).iter().find_map(|header| {
            link::find(&String::from_utf8_lossy(header.as_bytes()), relation).map(str::to_owned)
        })
    }

    /// The start of the body, masked and on one line.
    pub(crate) fn excerpt(&self) -> String {
        self.target.excerpt(&self.text())
    }

    /// The error for a body that is not what the tool expects.
    pub(super) fn unexpected(&self, why: &dyn fmt::Display) -> UpstreamError {
        let why = self.target.excerpt(&why.to_string());
        self.target.error(
            format_args!(
                "answered {}, but not with the expected JSON: {why}",
                self.status
            ),
            Effect::after(self.status),
        )
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response")
            .field("status", &self.status)
            .field("bytes", &self.body.len())
            .finish_non_exhaustive()
    }
}

/// A request that failed. Its message is masked, and is written for the model that made the call.
///
/// It quotes at most 300 characters of the body, and never the query. After a write that is not
/// idempotent, it says if the write was or may have been carried out.
pub struct UpstreamError {
    message: String,
    response: Option<Box<Response>>,
    source: Option<Carried>,
}

impl UpstreamError {
    pub(super) fn new(message: String) -> Self {
        Self {
            message,
            response: None,
            source: None,
        }
    }

    pub(super) fn caused_by(self, source: Option<Carried>) -> Self {
        Self { source, ..self }
    }

    pub(super) fn with_response(mut self, response: Response) -> Self {
        self.response = Some(Box::new(response));
        self
    }

    /// The reply, if the failure is its status. Use it to reword the errors that an API documents.
    pub fn response(&self) -> Option<&Response> {
        self.response.as_deref()
    }
}

impl Target {
    pub(super) fn error(&self, what: impl fmt::Display, effect: Effect) -> UpstreamError {
        UpstreamError::new(self.message(what, effect))
    }
}

impl fmt::Display for UpstreamError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for UpstreamError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("UpstreamError").field(&self.message).finish()
    }
}

impl Error for UpstreamError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.source.as_ref()?)
    }
}
