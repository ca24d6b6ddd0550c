//! What a route's handler returns.

use std::borrow::Cow;

use bytes::Bytes;
use http::{
    HeaderName, HeaderValue, StatusCode,
    header::{
        CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING, X_CONTENT_TYPE_OPTIONS,
    },
};
use mime_guess::{Mime, mime};
use serde::{Serialize, de::IgnoredAny};

use crate::{handler::result::Finite, mask::Masker};

/// A route's answer.
///
/// - No secret of the server goes out, unless the route has [`mask(false)`](super::Route::mask). In a
///   header, in JSON and in UTF-8 of a `text/` type, one is replaced with `[SECRET:KEY]`, and the log
///   gets a warning. That would corrupt any other body, so a secret there makes the response a 500.
///   One inside compressed data is not found.
/// - It has `X-Content-Type-Options: nosniff`, and `Cache-Control: no-store` unless you set another.
///   The server sets `Content-Length`.
/// - A status outside 200 to 599, a header that HTTP cannot carry, or a value that cannot be
///   serialized makes it a 500, whose cause is in the log.
///
/// ```
/// use mcp_runtime::{routes::Response, serde_json::json};
///
/// let done = Response::new(204);
/// let made = Response::new(201).json(json!({"id": 7})).header("location", "/orders/7");
/// let report = Response::new(200).body("text/csv", "id,total\n7,12.50\n");
/// ```
#[derive(Debug)]
#[must_use]
pub struct Response(Result<http::Response<Vec<u8>>, String>);

impl Response {
    /// A response with this status and no body.
    pub fn new(status: u16) -> Self {
        let known = StatusCode::from_u16(status).ok();
        let known = known.filter(|_| (200..600).contains(&status));
        let known = known.ok_or_else(|| format!("{status} is no status from 200 to 599"));
        Self(known.map(|status| {
            let mut response = http::Response::new(Vec::new());
            *response.status_mut() = status;
            response
        }))
    }

    /// Sets the body to plain text.
    pub fn text(self, text: impl Into<String>) -> Self {
        self.body("text/plain; charset=utf-8", text.into())
    }

    /// Sets the body to this value, as JSON.
    pub fn json(self, value: impl Serialize) -> Self {
        match serde_json::to_vec(&Finite(&value)) {
            Ok(json) => self.body(JSON, json),
            Err(error) => Self(Err(format!("its body could not be serialized: {error}"))),
        }
    }

    /// Sets the body and its media type. Nothing is escaped, so keep callers' text out of HTML.
    pub fn body(self, media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let with_body = self.0.map(|mut response| {
            *response.body_mut() = body.into();
            response
        });
        Self(with_body).header(CONTENT_TYPE.as_str(), media_type)
    }

    /// Adds a header. A `Content-Type` replaces the earlier one, since there can be only one.
    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.and_then(|mut response| {
            let invalid =
                || format!("its header {name:?} has a character that HTTP does not allow");
            let header = HeaderName::try_from(name).map_err(|_| invalid())?;
            let value = HeaderValue::try_from(value).map_err(|_| invalid())?;
            if header == CONTENT_TYPE {
                response.headers_mut().remove(CONTENT_TYPE);
            }
            response.headers_mut().append(header, value);
            Ok(response)
        }))
    }

    /// The response as it is sent, or what is wrong with it. With no masker, it is left as it is.
    pub(crate) fn finish(self, masker: Option<&Masker>) -> Result<http::Response<Bytes>, String> {
        let mut response = self.0?;
        if let Some(masker) = masker {
            mask(&mut response, masker)?;
        }
        let headers = response.headers_mut();
        headers.remove(CONTENT_LENGTH);
        headers.remove(TRANSFER_ENCODING);
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        let no_store = HeaderValue::from_static("no-store");
        headers.entry(CACHE_CONTROL).or_insert(no_store);
        Ok(response.map(Bytes::from))
    }
}

const JSON: &str = "application/json";
const TO_SEND_IT: &str = "if it is meant to be sent, give the route `.mask(false)`";

fn mask(response: &mut http::Response<Vec<u8>>, masker: &Masker) -> Result<(), String> {
    let mut has_changed = false;
    if let Some(masked) = masked_body(response, masker)? {
        *response.body_mut() = masked;
        has_changed = true;
    }
    for value in response.headers_mut().values_mut() {
        if let Cow::Owned(masked) = masker.mask_result_bytes(value.as_bytes()) {
            *value = HeaderValue::try_from(masked).map_err(|error| error.to_string())?;
            has_changed = true;
        }
    }
    if has_changed {
        tracing::warn!("A secret of the server was masked in a route's response; {TO_SEND_IT}");
    }
    Ok(())
}

/// `None` if it holds no secret.
fn masked_body(
    response: &http::Response<Vec<u8>>,
    masker: &Masker,
) -> Result<Option<Vec<u8>>, String> {
    let Some(masked) = changed(masker.mask_result_bytes(response.body())) else {
        return Ok(None);
    };
    let media_type = response.headers().get(CONTENT_TYPE);
    let media_type = media_type.and_then(|value| value.to_str().ok()?.parse::<Mime>().ok());
    match (media_type, str::from_utf8(response.body())) {
        // Masked string by string, JSON stays valid.
        (Some(media_type), Ok(json)) if is_json(&media_type, json) => {
            Ok(changed(masker.mask_result_json(json)).map(String::into_bytes))
        }
        (Some(media_type), Ok(_)) if media_type.type_() == mime::TEXT => Ok(Some(masked)),
        _ => Err(format!(
            "its body holds a secret of the server, and is no text, so masking would corrupt it; \
             {TO_SEND_IT}"
        )),
    }
}

fn is_json(media_type: &Mime, body: &str) -> bool {
    (media_type.subtype() == mime::JSON || media_type.suffix() == Some(mime::JSON))
        && serde_json::from_str::<IgnoredAny>(body).is_ok()
}

fn changed<T: ToOwned + ?Sized>(masked: Cow<'_, T>) -> Option<T::Owned> {
    match masked {
        Cow::Owned(masked) => Some(masked),
        Cow::Borrowed(_) => None,
    }
}
