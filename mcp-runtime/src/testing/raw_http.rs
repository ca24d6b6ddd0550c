//! HTTP requests that no real client would send.

use reqwest::{
    Method,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use serde_json::Value;

use super::journal::WAIT_LIMIT;
use crate::client::Remote;

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

/// A request from [`Client::raw_http`](super::Client::raw_http).
#[derive(Debug)]
#[must_use = "call `.send().await`"]
pub struct RawRequest {
    remote: Remote,
    method: Method,
    body: Option<Vec<u8>>,
}

impl RawRequest {
    pub(super) fn new(remote: Remote) -> Self {
        let request = Self {
            remote,
            method: Method::POST,
            body: None,
        };
        request
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
    }

    /// Replaces `POST`. Other methods send no body unless they are given one.
    #[track_caller]
    pub fn method(mut self, method: &str) -> Self {
        self.method = method.parse().expect("this is no HTTP method");
        self
    }

    /// Replaces the path and query of the endpoint.
    pub fn path(mut self, path: &str) -> Self {
        let (path, query) = (path.split_once('?')).map_or((path, None), |(p, q)| (p, Some(q)));
        self.remote.url.set_path(path);
        self.remote.url.set_query(query);
        self
    }

    /// Sets a header, replacing any of that name.
    #[track_caller]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        let name = HeaderName::try_from(name).expect("this is no header name");
        let value = HeaderValue::try_from(value).expect("this is no header value");
        self.remote.headers.insert(name, value);
        self
    }

    /// Leaves a header out.
    pub fn without_header(mut self, name: &str) -> Self {
        self.remote.headers.remove(name);
        self
    }

    /// Replaces the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = Some(body.into());
        self
    }

    /// Sends it and reads the whole response. Panics if none comes.
    pub async fn send(self) -> RawResponse {
        let ping = (self.method == Method::POST).then(|| PING.into());
        let Remote { url, headers, http } = self.remote;
        let request = http.request(self.method, url).headers(headers);
        let request = request.body(self.body.or(ping).unwrap_or_default());
        let response = match request.timeout(WAIT_LIMIT).send().await {
            Ok(response) => response,
            Err(error) => panic!("the HTTP request got no response: {error:?}"),
        };
        RawResponse {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response
                .text()
                .await
                .expect("the response's body broke off"),
        }
    }
}

/// The response to a [`RawRequest`].
#[derive(Debug, Clone)]
pub struct RawResponse {
    status: u16,
    headers: HeaderMap,
    body: String,
}

impl RawResponse {
    /// Panics, and shows the response, unless it has this status.
    #[track_caller]
    pub fn expect_status(&self, status: u16) -> &Self {
        assert!(
            self.status == status,
            "expected {status}, but got {self:#?}"
        );
        self
    }

    /// The status code.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body.
    pub fn text(&self) -> &str {
        &self.body
    }

    /// The body as JSON; of an event stream, its last message. Panics if it is neither.
    #[track_caller]
    pub fn json(&self) -> Value {
        let mut events = self.body.lines().filter_map(|it| it.strip_prefix("data:"));
        match serde_json::from_str(events.next_back().unwrap_or(&self.body)) {
            Ok(json) => json,
            Err(error) => panic!("expected JSON ({error}), but got {self:#?}"),
        }
    }
}
