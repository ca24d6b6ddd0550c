//! A server that is reached over HTTP.

use reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};

use super::ConnectError;

/// An HTTP endpoint, and the headers that every request to it carries.
#[derive(Debug, Clone)]
pub(crate) struct Remote {
    pub url: Url,
    pub headers: HeaderMap,
    pub http: reqwest::Client,
}

impl Remote {
    pub fn new(url: &str, headers: &[(String, String)]) -> Result<Self, ConnectError> {
        let url = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                ConnectError::new("the URL must look like http://host:port/mcp or https://host/mcp")
            })?;

        // A redirect would carry the headers, and so the credentials, to another place.
        let mut http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        // What is sent must not depend on the features that `upstream` turns on. A proxy that
        // compresses an event stream would also hold its events back.
        http = http.no_gzip().http1_only();
        if url.scheme() == "http" {
            // Loading the system's certificates is slow, and fails where there are none.
            http = http.tls_certs_only([]);
        }
        if matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")) {
            http = http.no_proxy();
        }
        let http = http
            .build()
            .map_err(|error| ConnectError::new(format!("cannot set up HTTP: {error}")))?;

        let mut parsed = HeaderMap::new();
        for (name, value) in headers {
            let invalid = || ConnectError::new("a header has a character that HTTP does not allow");
            let mut value = HeaderValue::try_from(value).map_err(|_| invalid())?;
            value.set_sensitive(true);
            parsed.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
        }
        Ok(Self {
            url,
            headers: parsed,
            http,
        })
    }
}
