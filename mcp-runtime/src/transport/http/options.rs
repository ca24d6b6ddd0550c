//! What a program can choose about HTTP.

use std::fmt;
use std::time::Duration;

use axum::http::request::Parts;

use super::error::HttpError;
use crate::auth::{AuthError, AuthOptions, VerifiedToken};
use crate::config::Secret;
use crate::handler::context::Caller;

pub(super) type ErrorCallback = Box<dyn Fn(&HttpError) + Send + Sync>;

/// How a server is reached over HTTP, and by whom. Give it to [`Server::http`](crate::Server::http).
///
/// An option that is set wins over the environment variable that its description names.
///
/// ```
/// use mcp_runtime::{Server, http::HttpOptions};
///
/// let options = HttpOptions::new().port(9000).allowed_hosts(["notes.example.com"]);
/// let server = Server::new("notes", "1.0.0").http(options);
/// ```
#[derive(Default)]
#[must_use]
pub struct HttpOptions {
    pub(super) host: Option<String>,
    pub(crate) port: Option<u16>,
    pub(super) path: Option<String>,
    pub(super) health_path: Option<Option<String>>,
    pub(super) ready_path: Option<Option<String>>,
    pub(super) allowed_hosts: Option<Vec<String>>,
    pub(super) allowed_origins: Option<Vec<String>>,
    pub(super) idle_timeout: Option<Duration>,
    pub(super) sessions: Option<bool>,
    pub(super) max_sessions: Option<usize>,
    pub(super) session_idle_timeout: Option<Duration>,
    pub(super) on_error: Option<ErrorCallback>,
    pub(crate) auth: AuthOptions,
}

impl HttpOptions {
    /// Leaves everything to the environment.
    pub fn new() -> Self {
        Self::default()
    }

    /// The address or name to listen on (`MCP_HTTP_HOST`).
    pub fn host(mut self, host: impl Into<String>) -> Self {
        self.host = Some(host.into());
        self
    }

    /// The port to listen on (`PORT`). With 0 the system picks one, which the log names.
    pub fn port(mut self, port: u16) -> Self {
        self.port = Some(port);
        self
    }

    /// The path of the MCP endpoint, in place of `/mcp`.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.path = Some(path.into());
        self
    }

    /// The path of the health check, in place of `/health`. `None` turns it off.
    pub fn health_path(mut self, path: Option<&str>) -> Self {
        self.health_path = Some(path.map(str::to_owned));
        self
    }

    /// The path of the readiness check, in place of `/ready`. `None` turns it off.
    pub fn ready_path(mut self, path: Option<&str>) -> Self {
        self.ready_path = Some(path.map(str::to_owned));
        self
    }

    /// The names that a request's `Host` may have (`MCP_ALLOWED_HOSTS`).
    pub fn allowed_hosts(mut self, hosts: impl IntoIterator<Item: Into<String>>) -> Self {
        self.allowed_hosts = Some(strings(hosts));
        self
    }

    /// The sites whose pages may use the server (`MCP_ALLOWED_ORIGINS`).
    pub fn allowed_origins(mut self, origins: impl IntoIterator<Item: Into<String>>) -> Self {
        self.allowed_origins = Some(strings(origins));
        self
    }

    /// How long a connection may stay idle, or take over its headers or its body, or leave a
    /// reply unread (`MCP_HTTP_IDLE_TIMEOUT_MS`).
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.idle_timeout = Some(timeout);
        self
    }

    /// Keeps the sessions of legacy clients, so that they can be told of changes and can resume a
    /// stream (`MCP_HTTP_SESSIONS`). A kept session lives in one process, so replicas need sticky
    /// routing. Questions and cancellation work without this.
    pub fn sessions(mut self, enabled: bool) -> Self {
        self.sessions = Some(enabled);
        self
    }

    /// How many sessions may be open (`MCP_HTTP_MAX_SESSIONS`).
    pub fn max_sessions(mut self, sessions: usize) -> Self {
        self.max_sessions = Some(sessions);
        self
    }

    /// How long an unused session is kept (`MCP_HTTP_SESSION_IDLE_MS`).
    pub fn session_idle_timeout(mut self, timeout: Duration) -> Self {
        self.session_idle_timeout = Some(timeout);
        self
    }

    /// Is told of each request that a guard refuses or fails on. It must not block.
    pub fn on_error(mut self, callback: impl Fn(&HttpError) + Send + Sync + 'static) -> Self {
        self.on_error = Some(Box::new(callback));
        self
    }

    /// The key that callers send as a Bearer token (`MCP_API_KEY`).
    pub fn api_key(mut self, key: impl Into<Secret>) -> Self {
        self.auth.key = Some(key.into());
        self
    }

    /// A header that may carry the key instead, such as `X-API-Key` (`MCP_API_KEY_HEADER`).
    /// Handlers never see it.
    pub fn api_key_header(mut self, name: impl Into<String>) -> Self {
        self.auth.key_header = Some(name.into());
        self
    }

    /// The identity of whoever sends the key, in place of `api-key`.
    pub fn api_key_caller(mut self, id: impl Into<String>) -> Self {
        self.auth.key_caller = Some(id.into());
        self
    }

    /// The scopes of whoever sends the key (`MCP_API_KEY_SCOPES`).
    pub fn api_key_scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.auth.key_scopes = Some(strings(scopes));
        self
    }

    /// Lets anyone who can reach the port call every tool (`MCP_AUTH_DISABLED`).
    pub fn auth_disabled(mut self, disabled: bool) -> Self {
        self.auth.disabled = Some(disabled);
        self
    }

    /// Checks Bearer tokens with your own function. The key and
    /// [`auth_disabled`](Self::auth_disabled) then have no effect.
    ///
    /// The function says whose token it is. Its expiry, its resource and its scopes are checked
    /// afterwards. A panic, or no answer in ten seconds, is a 500.
    pub fn verifier<F>(mut self, verify: impl Fn(Secret) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<VerifiedToken, AuthError>> + Send + 'static,
    {
        self.auth.verifier = Some(Box::new(move |token| Box::pin(verify(token))));
        self
    }

    /// Takes the caller from what the application's own middleware left in the request.
    ///
    /// It cannot be combined with a key or a verifier.
    ///
    /// To refuse a request, return an [`AuthError`], which says the status.
    pub fn caller_from(
        mut self,
        identify: impl Fn(&Parts) -> Result<Caller, AuthError> + Send + Sync + 'static,
    ) -> Self {
        self.auth.caller_from = Some(Box::new(identify));
        self
    }

    /// The scopes that every caller needs (`MCP_REQUIRED_SCOPES`).
    pub fn required_scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.auth.required_scopes = Some(strings(scopes));
        self
    }

    /// Whoever holds `scope` also holds `implied`, and whatever those imply.
    pub fn scope_implies(
        mut self,
        scope: impl Into<String>,
        implied: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.auth.implications.add(scope.into(), strings(implied));
        self
    }

    /// The endpoint's URL as clients know it, which tokens must be meant for (`MCP_PUBLIC_URL`).
    pub fn public_url(mut self, url: impl Into<String>) -> Self {
        self.auth.public_url = Some(url.into());
        self
    }

    /// Where challenges send clients for the resource's metadata, if not to this server
    /// (`MCP_RESOURCE_METADATA_URL`).
    pub fn resource_metadata_url(mut self, url: impl Into<String>) -> Self {
        self.auth.metadata_url = Some(url.into());
        self
    }

    /// The authorization server that clients get their tokens from (`MCP_OAUTH_ISSUER`).
    ///
    /// Without a [`verifier`](Self::verifier), its tokens are verified, which needs the feature `oauth`.
    pub fn oauth_issuer(mut self, url: impl Into<String>) -> Self {
        self.auth.issuer = Some(url.into());
        self
    }

    /// What tokens call this server, if not by its public URL (`MCP_OAUTH_AUDIENCE`).
    pub fn oauth_audience(mut self, audience: impl Into<String>) -> Self {
        self.auth.audience = Some(audience.into());
        self
    }
}

fn strings(items: impl IntoIterator<Item: Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

impl fmt::Debug for HttpOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpOptions")
            .field("host", &self.host)
            .field("port", &self.port)
            .field("path", &self.path)
            .finish_non_exhaustive()
    }
}
