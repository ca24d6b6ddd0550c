//! Which addresses a webhook may have, and how they are reached.

use futures_util::future::BoxFuture;
use http::{HeaderMap, Method, Response};
use serde::{Deserialize, Serialize};
use url::{Origin, Url};

use crate::{
    config::{Reader, address::is_loopback},
    upstream::public::{Cause, PublicClient},
    wire::Refusal,
};

const MAX_URL_BYTES: usize = 2048;
/// Only the answer to a challenge is used, and that is short.
const MAX_ANSWER_BYTES: usize = 16 << 10;

/// Why a post failed, in the protocol's words. A subscriber learns no more than this, so that they
/// cannot use the server to look at others.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fault {
    ConnectionRefused,
    Timeout,
    TlsError,
    #[serde(rename = "http_4xx")]
    Http4xx,
    #[serde(rename = "http_5xx")]
    Http5xx,
    ChallengeFailed,
}

/// The simulation has one of its own.
pub(crate) trait Network: Send + Sync {
    fn post(
        &self,
        url: Url,
        headers: HeaderMap,
        body: Vec<u8>,
    ) -> BoxFuture<'_, Result<Response<Vec<u8>>, Fault>>;
}

/// The origins that the operator lets webhooks reach although they are not public.
#[derive(Clone)]
pub(super) struct PrivateOrigins(Vec<Origin>);

pub(super) struct Internet {
    private_origins: PrivateOrigins,
    public: PublicClient,
    private: PublicClient,
}

impl PrivateOrigins {
    pub fn read(reader: &mut Reader) -> Self {
        let mut origins = Vec::new();
        for text in reader
            .list("MCP_WEBHOOK_PRIVATE_ORIGINS")
            .unwrap_or_default()
        {
            match Url::parse(&text).ok().filter(is_safe_origin) {
                Some(url) => origins.push(url.origin()),
                None => reader.problem(
                    "MCP_WEBHOOK_PRIVATE_ORIGINS is not valid: list origins without a path, such as \
                     https://hooks.internal or http://127.0.0.1:9000. Only loopback may go without https",
                ),
            }
        }
        Self(origins)
    }

    /// The address that a client sent, if it has the right form.
    pub fn check(&self, text: &str) -> Result<Url, Refusal> {
        let is_allowed = |url: &Url| {
            (url.scheme() == "https" || self.0.contains(&url.origin()))
                && url.as_str().len() <= MAX_URL_BYTES
                && !has_credentials(url)
        };
        Url::parse(text).ok().filter(is_allowed).ok_or_else(|| {
            Refusal::invalid_params(&format!(
                "`delivery.url` must be an https URL of at most {MAX_URL_BYTES} bytes, without a user or a password"
            ))
        })
    }
}

fn is_safe_origin(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_safe = url.scheme() == "https" || (url.scheme() == "http" && is_loopback(host));
    is_safe && url.path() == "/" && url.query().is_none() && !has_credentials(url)
}

fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

impl Internet {
    pub fn new(private_origins: PrivateOrigins) -> Self {
        Self {
            private_origins,
            public: PublicClient::new().keeping_connections(),
            private: PublicClient::for_trusted_addresses().keeping_connections(),
        }
    }
}

impl Network for Internet {
    fn post(
        &self,
        url: Url,
        headers: HeaderMap,
        body: Vec<u8>,
    ) -> BoxFuture<'_, Result<Response<Vec<u8>>, Fault>> {
        let client = match self.private_origins.0.contains(&url.origin()) {
            true => &self.private,
            false => &self.public,
        };
        Box::pin(async move {
            let sent = client.send(Method::POST, url, headers, body, MAX_ANSWER_BYTES);
            sent.await.or_else(|error| {
                tracing::debug!("A webhook got no answer: {error}");
                match error.cause {
                    // The status and the headers are the answer, however much text comes with them.
                    Cause::TooLarge(response) => Ok(*response),
                    Cause::Timeout => Err(Fault::Timeout),
                    Cause::Tls => Err(Fault::TlsError),
                    Cause::Other => Err(Fault::ConnectionRefused),
                }
            })
        })
    }
}
