//! Asks the issuer what an opaque token is (RFC 7662).

use std::sync::Arc;

use reqwest::StatusCode;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;
use tokio::sync::Semaphore;

use super::claims::{Claims, check_issuer, invalid};
use super::client::{IssuerClient, body, document};
use super::discovery::Discovery;
use super::refreshed::Refreshed;
use super::verdicts::Verdicts;
use super::{AuthError, WebUrl};
use crate::config::{Reader, Secret};
use crate::percent;

const CLIENT_ID: &str = "MCP_OAUTH_INTROSPECTION_CLIENT_ID";
const SECRET: &str = "MCP_OAUTH_INTROSPECTION_SECRET";
const URL: &str = "MCP_OAUTH_INTROSPECTION_URL";
/// Any stranger can make up tokens, and each is a request to the issuer.
const MAX_REQUESTS_AT_ONCE: usize = 32;
/// The errors that are about this server's own login. RFC 6749 lets them come with a 400.
const LOGIN_ERRORS: [&str; 2] = ["invalid_client", "unauthorized_client"];

pub(super) struct Introspector {
    client_id: String,
    secret: Secret,
    /// In place of the endpoint in the issuer's metadata.
    url: Option<WebUrl>,
    discovery: Arc<Refreshed<Discovery>>,
    client: IssuerClient,
    requests: Semaphore,
    verdicts: Verdicts<Claims>,
}

impl Introspector {
    /// `None` if the operator has not set it up, or if the reader has recorded a problem.
    pub(super) fn read(
        issuer: &WebUrl,
        discovery: Arc<Refreshed<Discovery>>,
        reader: &mut Reader,
    ) -> Option<Self> {
        let url = WebUrl::read(None, URL, reader);
        let (client_id, secret) = match (
            reader.optional::<String>(CLIENT_ID),
            reader.secret(SECRET),
        ) {
            (Some(client_id), Some(secret)) => (client_id.trim().to_owned(), secret),
            (None, None) if url.is_none() => return None,
            _ => {
                reader.problem(format!(
                    "Introspection needs both {CLIENT_ID} and {SECRET}: this server's own client at the issuer"
                ));
                return None;
            }
        };
        if url.as_ref().is_some_and(WebUrl::is_open_to_eavesdroppers) {
            reader.warn(format!(
                "{URL} does not use https, so tokens travel in the clear"
            ));
        }
        Some(Self {
            client_id,
            secret,
            client: IssuerClient::private(url.as_ref().unwrap_or(issuer)),
            url,
            discovery,
            requests: Semaphore::new(MAX_REQUESTS_AT_ONCE),
            verdicts: Verdicts::default(),
        })
    }

    /// The claims of a token that is active.
    pub(super) async fn claims_of(&self, token: &str) -> Result<Arc<Claims>, AuthError> {
        self.verdicts.of(token, self.ask(token)).await
    }

    async fn ask(&self, token: &str) -> Result<Claims, AuthError> {
        // An endpoint that the operator names may belong to an issuer that publishes no metadata.
        let (url, issuer) = match &self.url {
            Some(url) => (url.text.clone(), None),
            None => {
                let discovery = self.discovery.get().await?;
                let url = discovery.introspection_endpoint.clone().ok_or_else(|| {
                    AuthError::fault(format!(
                        "the issuer's metadata has no `introspection_endpoint`; set {URL}"
                    ))
                })?;
                (url, Some(discovery.issuer.clone()))
            }
        };
        let answer = self.post(&url, token).await.map_err(|fault| {
            fault.context(format_args!(
                "introspection with {CLIENT_ID} and {SECRET} failed"
            ))
        })?;
        let mut claims = answer.ok_or_else(|| invalid("was refused by the issuer with 400"))?;
        if claims.get("active") != Some(&Value::Bool(true)) {
            return Err(invalid("is not active, says the issuer"));
        }
        if let Some(issuer) = issuer {
            check_issuer(&claims, &issuer)?;
        }
        // Some issuers repeat the token, as its `jti`, and handlers can read the claims.
        claims.retain(|_, value| value.as_str() != Some(token));
        Ok(claims)
    }

    /// `None` for a 400, which some issuers give to a token of the wrong form.
    async fn post(&self, url: &str, token: &str) -> Result<Option<Claims>, AuthError> {
        let _place = self.requests.acquire().await.map_err(AuthError::fault)?;
        let request = |client: &reqwest::Client| {
            client
                .post(url)
                // RFC 6749, 2.3.1: both are form-encoded before they are joined.
                .basic_auth(
                    percent::encode(&self.client_id),
                    Some(percent::encode(self.secret.expose())),
                )
                .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                .body(format!(
                    "token={}&token_type_hint=access_token",
                    percent::encode(token)
                ))
        };
        let response = self.client.send(request).await?;
        let status = response.status();
        let answer: Claims = match status {
            StatusCode::BAD_REQUEST => {
                serde_json::from_slice(&body(response).await?).unwrap_or_default()
            }
            _ => document(response).await?,
        };
        let error = answer.get("error").and_then(Value::as_str);
        if let Some(error) = error.filter(|error| LOGIN_ERRORS.contains(error)) {
            return Err(AuthError::fault(format!(
                "{url} answered {status}: {error}"
            )));
        }
        if status == StatusCode::BAD_REQUEST {
            return Ok(None);
        }
        if !answer.contains_key("active") {
            return Err(AuthError::fault(format!(
                "{url} answered {status} without `active`"
            )));
        }
        Ok(Some(answer))
    }
}
