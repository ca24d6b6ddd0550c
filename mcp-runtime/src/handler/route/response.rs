//! What a route's handler returns.

use std::borrow::Cow;

use bytes::Bytes;
use http::{
    HeaderName, HeaderValue, StatusCode,
    header::{
        CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING, X_CONTENT_TYPE_OPTIONS,
    },
};
use serde::Serialize;

use crate::{handler::result::Finite, mask::Masker};

/// A route's answer.
///
/// - Its body and its headers lose the server's secrets, as a tool's result does.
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
            response.headers_mut().remove(CONTENT_TYPE);
            *response.body_mut() = body.into();
            response
        });
        Self(with_body).header(CONTENT_TYPE.as_str(), media_type)
    }

    /// Adds a header.
    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.and_then(|mut response| {
            let invalid =
                || format!("its header {name:?} has a character that HTTP does not allow");
            let header = HeaderName::try_from(name).map_err(|_| invalid())?;
            let value = HeaderValue::try_from(value).map_err(|_| invalid())?;
            response.headers_mut().append(header, value);
            Ok(response)
        }))
    }

    /// The response as it is sent, or what is wrong with it.
    pub(crate) fn finish(self, masker: &Masker) -> Result<http::Response<Bytes>, String> {
        let (mut head, body) = self.0?.into_parts();
        let headers = &mut head.headers;
        for value in headers.values_mut() {
            if let Cow::Owned(masked) = masker.mask_result_bytes(value.as_bytes()) {
                *value = HeaderValue::try_from(masked).map_err(|error| error.to_string())?;
            }
        }
        let is_json = headers.get(CONTENT_TYPE).is_some_and(|kind| kind == JSON);
        // Masked string by string, JSON stays valid.
        let masked = match str::from_utf8(&body) {
            Ok(json) if is_json => changed(masker.mask_result_json(json)).map(String::into_bytes),
            _ => changed(masker.mask_result_bytes(&body)),
        };
        headers.remove(CONTENT_LENGTH);
        headers.remove(TRANSFER_ENCODING);
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        let no_store = HeaderValue::from_static("no-store");
        headers.entry(CACHE_CONTROL).or_insert(no_store);
        let body = masked.unwrap_or(body);
        Ok(http::Response::from_parts(head, body.into()))
    }
}

const JSON: &str = "application/json";

fn changed<T: ToOwned + ?Sized>(masked: Cow<'_, T>) -> Option<T::Owned> {
    match masked {
        Cow::Owned(masked) => Some(masked),
        Cow::Borrowed(_) => None,
    }
}
