//! OAuth's parameters, errors and responses.

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, LOCATION, RETRY_AFTER};
use axum::http::{HeaderValue, StatusCode};
use bytes::Bytes;
use serde_json::{Value, json};
use url::form_urlencoded;

use crate::store::Unavailable;

pub(super) type Response = axum::http::Response<Bytes>;

/// A query, or the body of a form.
pub(super) struct Parameters(Vec<(String, String)>);

impl Parameters {
    /// RFC 6749, 3.1: a parameter without a value counts as left out.
    pub fn parse(text: &[u8]) -> Self {
        let pairs = form_urlencoded::parse(text).into_owned();
        Self(pairs.filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let named = self.0.iter().filter(move |(key, _)| key == name);
        named.map(|(_, value)| value.as_str())
    }

    pub fn optional(&self, name: &'static str) -> Result<Option<&str>, OAuthError> {
        let mut values = self.all(name);
        match (values.next(), values.next()) {
            (value, None) => Ok(value),
            _ => Err(OAuthError::invalid_request(format!(
                "The parameter {name} is given more than once."
            ))),
        }
    }

    pub fn required(&self, name: &'static str) -> Result<&str, OAuthError> {
        let missing = || OAuthError::invalid_request(format!("The parameter {name} is missing."));
        self.optional(name)?.ok_or_else(missing)
    }
}

/// An error of RFC 6749. Its description never quotes the request.
#[derive(Debug)]
pub(super) struct OAuthError {
    pub code: &'static str,
    pub description: String,
}

impl OAuthError {
    const UNAVAILABLE: &str = "temporarily_unavailable";

    pub fn new(code: &'static str, description: impl Into<String>) -> Self {
        let description = description.into();
        Self { code, description }
    }

    pub fn invalid_request(description: impl Into<String>) -> Self {
        Self::new("invalid_request", description)
    }

    pub fn invalid_grant(description: impl Into<String>) -> Self {
        Self::new("invalid_grant", description)
    }

    pub fn access_denied(description: impl Into<String>) -> Self {
        Self::new("access_denied", description)
    }

    /// The client keeps what it has, and may try again.
    pub fn unavailable(description: impl Into<String>) -> Self {
        Self::new(Self::UNAVAILABLE, description)
    }

    pub fn status(&self) -> StatusCode {
        match self.code {
            Self::UNAVAILABLE => StatusCode::SERVICE_UNAVAILABLE,
            "access_denied" => StatusCode::FORBIDDEN,
            _ => StatusCode::BAD_REQUEST,
        }
    }

    pub fn into_json(self) -> Response {
        let body = json!({ "error": self.code, "error_description": self.description });
        let mut response = json(self.status(), &body);
        if self.code == Self::UNAVAILABLE {
            let headers = response.headers_mut();
            headers.insert(RETRY_AFTER, HeaderValue::from_static("5"));
        }
        response
    }
}

impl From<Unavailable> for OAuthError {
    fn from(_: Unavailable) -> Self {
        Self::unavailable("The server cannot use its store at the moment. Try again shortly.")
    }
}

/// No cache may keep a response of sign-in.
pub(super) fn response(status: StatusCode, media_type: &'static str, body: String) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

pub(super) fn json(status: StatusCode, body: &Value) -> Response {
    response(status, "application/json", body.to_string())
}

/// 303 makes the browser drop the form that it posted (RFC 9700, 4.12).
pub(super) fn see_other(url: &str) -> Response {
    let mut response = response(StatusCode::SEE_OTHER, "text/plain", String::new());
    if let Ok(location) = HeaderValue::try_from(url) {
        response.headers_mut().insert(LOCATION, location);
    }
    response
}

/// Adds to the URL's query, and leaves the rest as it is written.
pub(super) fn with_query(url: &str, parameters: &[(&str, &str)]) -> String {
    let separator = if url.contains('?') { '&' } else { '?' };
    format!("{url}{separator}{}", form(parameters))
}

pub(super) fn form(parameters: &[(&str, &str)]) -> String {
    let pair = |(name, value): &(&str, &str)| format!("{name}={}", crate::percent::encode(value));
    parameters.iter().map(pair).collect::<Vec<_>>().join("&")
}
