//! Asks an authorization server's token endpoint for a token (RFC 6749, RFC 8693 and Entra ID's
//! on-behalf-of grant).

use std::{collections::BTreeMap, fmt, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{
    Placement, Request, Response, Upstream, UpstreamError,
    client_login::{ClientLogin, LoginMethod},
    service::is_loopback,
    target::Target,
    token_cache::{NoToken, NoTokenCause, TokenSlot},
    token_source::{SIGN_IN_AGAIN, TokenClient, TokenSource},
};
use crate::{config::Secret, mask::Masker, token_table::TokenTable};

const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";
const JWT_GRANT: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_WAIT: Duration = Duration::from_secs(1);
const MAX_ANSWER_BYTES: usize = 64 * 1024;
/// For an answer without `expires_in`.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(300);
/// The errors that signing in again cannot mend.
const SETUP_ERRORS: [&str; 5] = [
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
    "invalid_target",
    "invalid_resource",
];

/// This server's own client at an authorization server, for [`Upstream::client_credentials`],
/// [`Upstream::token_exchange`] and [`Upstream::on_behalf_of`].
///
/// - A request for a token may take 10 s, and is retried once. Calls that need the same token share
///   one fetch, and its failure.
/// - A token is renewed a minute before it expires, or after three quarters of its life if that is
///   later. One call does that, while the others use the old token, which also serves on if the
///   token endpoint is down. A token without `expires_in` counts as lasting five minutes, and none
///   is kept for more than a day.
/// - After a 401 the token is replaced, and the request is sent once more. That holds for a `POST`
///   too, which the API did not carry out.
/// - A token is masked in each call that uses it.
/// - A private key is refused without [`signed_assertion`](Self::signed_assertion), and is never
///   sent as a password.
///
/// | What goes wrong | The error says to | Health of the client's secret |
/// |---|---|---|
/// | The API rejects a caller's new token too | Sign in again | Unchanged |
/// | The token endpoint refuses the caller's token, or the call has none, as on stdio or with a static key | Sign in again | Unchanged |
/// | The token endpoint refuses the server's login | Replace the key | `rejected` |
/// | The API rejects the server's new token too | Check the client's scopes and audience | `rejected` |
/// | The token endpoint refuses the scope, audience or grant type | Have the operator check the client | Unchanged |
#[derive(Clone)]
pub struct OAuthClient {
    pub(super) endpoint: Upstream,
    pub(super) login: ClientLogin,
    /// Whether a caller's token is traded by Entra ID's grant, in place of RFC 8693's.
    is_on_behalf_of: bool,
    pub(super) parameters: Vec<(String, String)>,
}

impl OAuthClient {
    /// A client that logs in at `token_url` by HTTP basic authentication.
    ///
    /// `key` is the configuration key of its secret, under which the secret's health is reported.
    /// Without a secret, each request fails and says to set that key.
    ///
    /// # Errors
    ///
    /// If the URL is not an `http` or `https` one, or holds a user name or password.
    pub fn new<'a>(
        token_url: &str,
        client_id: &str,
        key: &str,
        secret: impl Into<Option<&'a Secret>>,
    ) -> Result<Self, UpstreamError> {
        let example = "https://login.example.com/token";
        let endpoint = Upstream::at(token_url, "the token endpoint's URL", example)?;
        let url = &endpoint.service.base;
        if url.scheme() == "http" && !is_loopback(url) {
            tracing::warn!("The token endpoint does not use https, so {key} travels in the clear");
        }
        let endpoint = endpoint.hide_base_url().timeout(TIMEOUT).retries(1);
        Ok(Self {
            endpoint: endpoint.max_body_bytes(MAX_ANSWER_BYTES),
            login: ClientLogin {
                id: client_id.trim().to_owned(),
                key: key.to_owned(),
                secret: secret.into().cloned(),
                method: LoginMethod::Basic,
                assertion_key_id: None,
                assertion_audience: None,
            },
            is_on_behalf_of: false,
            parameters: Vec::new(),
        })
    }

    /// Adds a parameter to each request for a token, such as `scope`, `audience` or `resource`.
    ///
    /// A name may be repeated. `subject_token_type` replaces the default, which is an access token.
    #[must_use]
    pub fn parameter(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.parameters.push((name.into(), value.to_string()));
        self
    }

    /// Sends the id and the secret as parameters, for a client that is registered with
    /// `client_secret_post`.
    #[must_use]
    pub fn secret_in_form(mut self) -> Self {
        self.login.method = LoginMethod::Form;
        self
    }

    /// Takes the secret for a private key, and logs in with a JWT that it signs, for a client that
    /// is registered with `private_key_jwt` or with a certificate.
    ///
    /// The secret is PEM, with an RSA or a P-256 key. For Entra ID, it holds the certificate too.
    ///
    /// # Errors
    ///
    /// If the secret is set, and holds no such key.
    pub fn signed_assertion(mut self) -> Result<Self, UpstreamError> {
        if self.login.secret.is_some() {
            self.login.signer().map_err(UpstreamError::new)?;
        }
        self.login.method = LoginMethod::Assertion;
        // An assertion is good for one request, so a second attempt needs a new one.
        self.endpoint = self.endpoint.retries(0);
        Ok(self)
    }

    /// Names the key of a [signed assertion](Self::signed_assertion), as its `kid`.
    #[must_use]
    pub fn assertion_key_id(mut self, key_id: &str) -> Self {
        self.login.assertion_key_id = Some(key_id.trim().to_owned());
        self
    }

    /// Sets the `aud` of a [signed assertion](Self::signed_assertion), for a provider that wants its
    /// issuer there. The default is the token endpoint's URL.
    #[must_use]
    pub fn assertion_audience(mut self, audience: &str) -> Self {
        self.login.assertion_audience = Some(audience.trim().to_owned());
        self
    }

    fn grant<'a>(&self, subject: Option<&'a Secret>) -> Vec<(&'a str, &'a str)> {
        match subject.map(Secret::expose) {
            None => vec![("grant_type", "client_credentials")],
            Some(token) if self.is_on_behalf_of => vec![
                ("grant_type", JWT_GRANT),
                ("assertion", token),
                ("requested_token_use", "on_behalf_of"),
            ],
            Some(token) => vec![
                ("grant_type", TOKEN_EXCHANGE),
                ("subject_token", token),
                ("subject_token_type", ACCESS_TOKEN),
            ],
        }
    }

    fn request(&self, grant: &[(&str, &str)], masker: &Masker) -> Result<Request, NoToken> {
        let lacking = |why| NoTokenCause::Other.saying(why);
        let proof = self.login.proof(self.endpoint.service.base.as_str());
        let proof = proof.map_err(lacking)?;
        let mut usual: BTreeMap<_, _> = grant.iter().copied().collect();
        usual.extend(proof.fields.iter().map(|(name, value)| (*name, &**value)));
        // The endpoint's errors may quote either.
        masker.register_own(self.key(), self.login.secret().map_err(lacking)?);
        if let Some(assertion) = usual.get("client_assertion") {
            masker.register_own(self.key(), assertion);
        }
        let mut request = self.endpoint.post("").header("accept", "application/json");
        if let Some(authorization) = &proof.authorization {
            request = request.header("authorization", authorization);
        }
        let own = (self.parameters.iter()).map(|(name, value)| (&**name, &**value));
        usual.retain(|name, _| own.clone().all(|(given, _)| given != *name));
        let form: Vec<_> = usual.into_iter().chain(own).collect();
        Ok(request.form(&form).idempotent(true))
    }

    async fn ask(
        &self,
        subject: Option<&Secret>,
        target: &Target,
    ) -> Result<(Secret, Duration), NoToken> {
        let request = self.request(&self.grant(subject), &target.masker)?;
        let url = self.endpoint.service.base.clone();
        let error = match request.send_to(url, None).await {
            Ok(response) => return issued(&response),
            Err(error) => error,
        };
        Err(match error.response() {
            Some(response) => self.refusal(response, subject.is_some(), target),
            None => NoTokenCause::Outage.saying(format!("the token endpoint failed: {error}")),
        })
    }

    /// The reply itself is never handed on: a handler could read the caller's token in it.
    fn refusal(&self, response: &Response, is_exchange: bool, target: &Target) -> NoToken {
        let answer: Value = response.json().unwrap_or_default();
        let code = answer["error"].as_str().unwrap_or_default();
        let description = answer["error_description"].as_str().unwrap_or_default();
        let mut said = format!("the token endpoint answered {}", response.status);
        for part in [code, description].into_iter().filter(|it| !it.is_empty()) {
            said = format!("{said}: {}", target.excerpt(part));
        }
        // Some endpoints answer 401 to the token that is offered, which says nothing of the client.
        let blames_login = !is_exchange || code == "unauthorized_client";
        let status = response.status();
        if code == "invalid_client" || (status == 401 && blames_login) {
            let advice = format!("The credential was rejected: replace {}.", self.key());
            return NoTokenCause::ClientRejected.saying(format!("{said}\n{advice}"));
        }
        let (cause, advice) = match status {
            408 | 429 | 500.. => (NoTokenCause::Outage, "Try again later."),
            400 | 401 | 403 if is_exchange && !SETUP_ERRORS.contains(&code) => {
                (NoTokenCause::Other, SIGN_IN_AGAIN)
            }
            _ => (
                NoTokenCause::Other,
                "The server's operator must check its OAuth client.",
            ),
        };
        cause.saying(format!("{said}\n{advice}"))
    }
}

impl TokenClient for OAuthClient {
    fn key(&self) -> &str {
        &self.login.key
    }

    fn fetch<'a>(
        &'a self,
        subject: Option<&'a Secret>,
        target: &'a Target,
    ) -> BoxFuture<'a, Result<(Secret, Duration), NoToken>> {
        Box::pin(async move {
            // The endpoint's errors may quote it.
            if let Some(subject) = subject {
                target.masker.register_own("CALLER_TOKEN", subject.expose());
            }
            let outcome = self.ask(subject, target).await;
            let is_outage = |failure: &NoToken| failure.cause == NoTokenCause::Outage;
            if self.login.method == LoginMethod::Assertion && outcome.as_ref().is_err_and(is_outage)
            {
                tokio::time::sleep(RETRY_WAIT).await;
                return self.ask(subject, target).await;
            }
            outcome
        })
    }
}

impl Upstream {
    /// Sends the server's own OAuth token, which all calls share. It is fetched on first need, and
    /// renewed before it expires and once after a 401.
    ///
    /// ```
    /// use mcp_runtime::Secret;
    /// use mcp_runtime::upstream::{OAuthClient, Upstream, UpstreamError};
    ///
    /// fn connect(secret: &Secret) -> Result<Upstream, UpstreamError> {
    ///     let url = "https://login.example.com/token";
    ///     let client = OAuthClient::new(url, "notes-mcp", "NOTES_CLIENT_SECRET", secret)?;
    ///     let api = Upstream::new("https://notes.example.com/v1")?;
    ///     Ok(api.client_credentials(client.parameter("scope", "notes:read")))
    /// }
    /// ```
    #[must_use]
    pub fn client_credentials(self, client: OAuthClient) -> Self {
        let source = TokenSource::ClientCredentials(Box::new(client), TokenSlot::default());
        self.fetched(Placement::Bearer, source)
    }

    /// Trades each caller's bearer token for one that is meant for this API (RFC 8693).
    ///
    /// Neither the handler nor the API sees the caller's own token. Each new one is kept and renewed
    /// as with [`client_credentials`](Self::client_credentials), and its rejection tells that
    /// caller to sign in again.
    ///
    /// The caller's token goes only to the token endpoint, and if that gives the very same token
    /// back, the request is not sent. New tokens are kept by the SHA-256 of the caller's, for the
    /// 4,096 that were used last.
    ///
    /// ```
    /// use mcp_runtime::Secret;
    /// use mcp_runtime::upstream::{OAuthClient, Upstream, UpstreamError};
    ///
    /// fn connect(secret: &Secret) -> Result<Upstream, UpstreamError> {
    ///     let url = "https://login.example.com/token";
    ///     let client = OAuthClient::new(url, "notes-mcp", "NOTES_CLIENT_SECRET", secret)?;
    ///     let api = Upstream::new("https://notes.example.com/v1")?;
    ///     Ok(api.token_exchange(client.parameter("audience", "notes-api")))
    /// }
    /// ```
    #[must_use]
    pub fn token_exchange(self, client: OAuthClient) -> Self {
        let source = TokenSource::Exchange(Box::new(client), TokenTable::default());
        self.fetched(Placement::Bearer, source)
    }

    /// [`token_exchange`](Self::token_exchange) at Microsoft Entra ID, which has a grant of its own.
    /// `scope` is what the new token is for, with spaces between several.
    ///
    /// This follows Entra's documents, and has not been run there.
    ///
    /// ```
    /// use mcp_runtime::Secret;
    /// use mcp_runtime::upstream::{OAuthClient, Upstream, UpstreamError};
    ///
    /// fn graph(tenant: &str, app_id: &str, secret: &Secret) -> Result<Upstream, UpstreamError> {
    ///     let url = format!("https://login.microsoftonline.com/{tenant}/oauth2/v2.0/token");
    ///     let client = OAuthClient::new(&url, app_id, "ENTRA_CLIENT_SECRET", secret)?;
    ///     let api = Upstream::new("https://graph.microsoft.com/v1.0")?;
    ///     Ok(api.on_behalf_of(client, "https://graph.microsoft.com/User.Read"))
    /// }
    /// ```
    #[must_use]
    pub fn on_behalf_of(self, mut client: OAuthClient, scope: &str) -> Self {
        client.is_on_behalf_of = true;
        self.token_exchange(client.parameter("scope", scope))
    }
}

/// No part of the answer is quoted, since any part may be a token.
fn issued(response: &Response) -> Result<(Secret, Duration), NoToken> {
    let unusable = |what| NoTokenCause::Outage.saying(format!("the token endpoint gave {what}."));
    let answer: Value = response.json().unwrap_or_default();
    let token = answer["access_token"].as_str().filter(|it| !it.is_empty());
    let token = token.ok_or_else(|| unusable("no JSON with an `access_token`"))?;
    let kind = answer["token_type"].as_str();
    if kind.is_some_and(|kind| !kind.eq_ignore_ascii_case("bearer")) {
        return Err(unusable("a token whose `token_type` is not Bearer"));
    }
    // Some providers write the number as a string.
    let seconds = &answer["expires_in"];
    let seconds = (seconds.as_f64()).or_else(|| seconds.as_str()?.trim().parse().ok());
    let lifetime = seconds.and_then(|it| Duration::try_from_secs_f64(it).ok());
    Ok((Secret::new(token), lifetime.unwrap_or(ASSUMED_LIFETIME)))
}

impl fmt::Debug for OAuthClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuthClient")
            .field("id", &self.login.id)
            .finish_non_exhaustive()
    }
}
