//! Gets small JSON documents from the identity provider.

use std::time::Duration;

use reqwest::header::ACCEPT;
use reqwest::{Client, RequestBuilder, Response, redirect};
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use super::{AuthError, WebUrl};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_DOCUMENT_BYTES: usize = 1 << 20;

pub(in crate::auth) struct IssuerClient {
    https_only: bool,
    is_local: bool,
    follows_redirects: bool,
    /// Built on first need, since that fails on a system with no CA certificates.
    client: OnceCell<Client>,
}

impl IssuerClient {
    /// For what anyone may read.
    pub(in crate::auth) fn public(issuer: &WebUrl) -> Self {
        Self {
            https_only: issuer.is_https(),
            is_local: issuer.is_loopback(),
            follows_redirects: true,
            client: OnceCell::new(),
        }
    }

    /// For requests that hold a token, which a redirect would hand to someone else.
    pub(in crate::auth) fn private(issuer: &WebUrl) -> Self {
        Self {
            follows_redirects: false,
            ..Self::public(issuer)
        }
    }

    pub(in crate::auth) async fn get<T: DeserializeOwned>(
        &self,
        url: &str,
    ) -> Result<T, AuthError> {
        document(self.send(|client| client.get(url)).await?).await
    }

    pub(in crate::auth) async fn send(
        &self,
        request: impl FnOnce(&Client) -> RequestBuilder,
    ) -> Result<Response, AuthError> {
        let client = self.client.get_or_try_init(async || self.build()).await;
        let request = request(client.map_err(AuthError::fault)?).header(ACCEPT, "application/json");
        request.send().await.map_err(AuthError::unavailable)
    }

    fn build(&self) -> reqwest::Result<Client> {
        let mut builder = Client::builder()
            .timeout(REQUEST_TIMEOUT)
            .https_only(self.https_only)
            // Firewalls in front of some providers refuse a request that names no agent.
            .user_agent(concat!("mcp-runtime/", env!("CARGO_PKG_VERSION")));
        if !self.follows_redirects {
            builder = builder.redirect(redirect::Policy::none());
        }
        if self.is_local {
            // A proxy would reach its own machine instead of ours.
            builder = builder.no_proxy();
        }
        builder.build()
    }
}

/// The JSON of a success. Any other status is an outage if waiting can mend it, and else a fault.
pub(in crate::auth) async fn document<T: DeserializeOwned>(
    response: Response,
) -> Result<T, AuthError> {
    let status = response.status();
    let answered = || format!("{} answered {status}", response.url());
    match status.as_u16() {
        200..=299 => json(response).await,
        408 | 429 | 500.. => Err(AuthError::unavailable(answered())),
        _ => Err(AuthError::fault(answered())),
    }
}

/// A page that is no JSON is what a provider shows during maintenance.
pub(in crate::auth) async fn json<T: DeserializeOwned>(response: Response) -> Result<T, AuthError> {
    let url = response.url().clone();
    serde_json::from_slice(&body(response).await?)
        .map_err(|error| AuthError::unavailable(format!("{url} is not the expected JSON: {error}")))
}

/// The body, whatever the status.
pub(super) async fn body(mut response: Response) -> Result<Vec<u8>, AuthError> {
    let mut document = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(AuthError::unavailable)? {
        document.extend_from_slice(&chunk);
        if document.len() > MAX_DOCUMENT_BYTES {
            let cause = format!("{} is over {MAX_DOCUMENT_BYTES} bytes", response.url());
            return Err(AuthError::unavailable(cause));
        }
    }
    Ok(document)
}
