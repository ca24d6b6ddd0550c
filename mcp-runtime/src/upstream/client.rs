use std::{fmt, sync::Arc, time::Duration};

use reqwest::Method;
use url::Url;

use super::{
    credential::{Credential, Placement},
    hidden_url::HiddenUrl,
    request::Request,
    response::{Response, UpstreamError},
    service::{Service, is_loopback},
    template,
    token_source::TokenSource,
};
use crate::{config::Secret, handler::context::CallContext, handler::result::ToolResult};

/// An HTTP API: its base URL, its credential and its limits.
///
/// Build it once, as the server's state. Clones share their connections.
///
/// The methods that set a fixed credential take its configuration key, under which its health is
/// reported, and a `&Secret` or an `&Option<Secret>`. Without a secret, requests are anonymous.
///
/// A client has one credential, and sends it only to the origin of its base URL. A fixed one also
/// goes over plain HTTP, if that is what the URL says. If you give the client its secret in the
/// state's constructor, or before the server starts, it is masked in every call once it has been
/// sent. A secret that a handler gives it may belong to one caller, so it is masked only in the
/// calls that send it.
///
/// The client speaks HTTP/2 where TLS offers it, and otherwise HTTP/1.1. `HTTP_PROXY`,
/// `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` apply, except to a loopback address.
///
/// A redirect is followed only within the origin of the base URL, at most five times, and with the
/// credential.
///
/// | Status | `GET` and `HEAD` | Any other method |
/// |---|---|---|
/// | 307, 308 | Followed | Followed, with the same body |
/// | 301 | Followed | An error. Following it as a `GET`, as browsers do, would make a lost write look like a success. |
/// | 302 | Followed | An error, which says that the write may have been carried out |
/// | 303 | Followed | An error, which says that the write was carried out, and where its result is. `error.response()` has the `Location`. |
///
/// ```
/// use mcp_runtime::{Secret, upstream::Upstream};
///
/// let token = Secret::new("from the configuration");
/// let api = Upstream::new("https://notes.example.com/v1")?.bearer("NOTES_TOKEN", &token);
/// # Ok::<(), mcp_runtime::upstream::UpstreamError>(())
/// ```
#[derive(Clone)]
pub struct Upstream {
    pub(super) service: Arc<Service>,
}

impl Upstream {
    /// A client for the API under `base_url`, which may have a path. It connects on first use.
    ///
    /// # Errors
    ///
    /// If the URL is not an `http` or `https` one, or holds a user name or password.
    pub fn new(base_url: &str) -> Result<Self, UpstreamError> {
        Self::at(base_url, "the API's base URL", "https://api.example.com/v1")
    }

    pub(super) fn at(url: &str, name: &str, example: &str) -> Result<Self, UpstreamError> {
        let refuse = |why: &str| UpstreamError::new(format!("{name} {why}"));
        let base = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| refuse(&format!("is not valid: expected one like {example}")))?;
        if !base.username().is_empty() || base.password().is_some() {
            return Err(refuse(
                "holds a login, which belongs in a secret of its own",
            ));
        }
        Ok(Self {
            service: Arc::new(Service::new(base)),
        })
    }

    /// Sends the secret as `Authorization: Bearer <secret>`.
    #[must_use]
    pub fn bearer<'a>(self, key: &str, secret: impl Into<Option<&'a Secret>>) -> Self {
        self.credential(Placement::Bearer, key, secret.into())
    }

    /// Sends the secret as the password of `user`, by HTTP basic authentication.
    #[must_use]
    pub fn basic<'a>(self, user: &str, key: &str, secret: impl Into<Option<&'a Secret>>) -> Self {
        self.credential(Placement::Basic(user.into()), key, secret.into())
    }

    /// Sends the secret as the whole value of the header `name`, such as `X-Api-Key`.
    #[must_use]
    pub fn secret_header<'a>(
        self,
        name: &str,
        key: &str,
        secret: impl Into<Option<&'a Secret>>,
    ) -> Self {
        self.credential(Placement::Header(name.into()), key, secret.into())
    }

    /// Sends the secret as the query parameter `name`.
    #[must_use]
    pub fn secret_query<'a>(
        self,
        name: &str,
        key: &str,
        secret: impl Into<Option<&'a Secret>>,
    ) -> Self {
        self.credential(Placement::Query(name.into()), key, secret.into())
    }

    /// Sends the bearer token that a function gives for each call, such as its tenant's.
    ///
    /// The function runs when a call first needs the token, and once more after a 401. The token
    /// is masked for that call only, and its rejection tells that caller to sign in again.
    ///
    /// What it gives is kept until the call ends. If it gives the caller's own token, the request
    /// is not sent. If a user has no token yet, it can return
    /// [`ToolError::url_required`](crate::ToolError::url_required), and the caller gets that URL.
    ///
    /// ```
    /// use mcp_runtime::prelude::*;
    /// use mcp_runtime::upstream::{Upstream, UpstreamError};
    ///
    /// # async fn read_from_vault(tenant: &str) -> std::io::Result<Secret> { Ok(tenant.into()) }
    /// let api = Upstream::new("https://notes.example.com/v1")?.bearer_from(|call| async move {
    ///     let tenant = call.caller().and_then(|caller| caller.tenant());
    ///     Ok(read_from_vault(tenant.ok_or("the caller has no tenant")?).await?)
    /// });
    /// # Ok::<_, UpstreamError>(())
    /// ```
    #[must_use]
    pub fn bearer_from<F>(self, give: impl Fn(CallContext) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ToolResult<Secret>> + Send + 'static,
    {
        self.fetched(Placement::Bearer, TokenSource::function(give))
    }

    /// Like [`bearer_from`](Self::bearer_from), but the secret is the whole value of the header `name`.
    #[must_use]
    pub fn secret_header_from<F>(
        self,
        name: &str,
        give: impl Fn(CallContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ToolResult<Secret>> + Send + 'static,
    {
        self.fetched(Placement::Header(name.into()), TokenSource::function(give))
    }

    /// Sends a header with every request.
    #[must_use]
    pub fn header(self, name: &str, value: impl fmt::Display) -> Self {
        self.with(|service| service.headers.push((name.into(), value.to_string())))
    }

    /// Writes `[hidden]` for the base URL in errors, also where the API's own text has its host or
    /// its path. Use it for an internal address, or a URL that is itself a credential.
    #[must_use]
    pub fn hide_base_url(self) -> Self {
        self.with(|service| service.hidden_url = Some(HiddenUrl::new(&service.base)))
    }

    /// How long one attempt may take, body included. The default is 30 s.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        self.with(|service| service.timeout = timeout)
    }

    /// The largest body that is read, counted after decompression. The default is 25 MiB.
    #[must_use]
    pub fn max_body_bytes(self, bytes: usize) -> Self {
        self.with(|service| service.max_body_bytes = bytes)
    }

    /// How often an idempotent request is repeated after a 408, 429, 502, 503 or 504, and
    /// after a connection that closes with no reply. The default is 3.
    ///
    /// `Retry-After` is honoured, in seconds or as a date. If that would bring a request's waits
    /// past 30 s, the request fails at once and tells the model how long to wait. After a
    /// connection that closes before its reply begins, as an idle one may, there is no wait. A
    /// timeout, a failure to connect and a reply that breaks off are not retried.
    #[must_use]
    pub fn retries(self, retries: usize) -> Self {
        self.with(|service| service.retry.times = retries)
    }

    /// Retries only the replies that also pass this test, for an API whose limits forbid some.
    #[must_use]
    pub fn retry_only_if(self, is_worth_retrying: fn(&Response) -> bool) -> Self {
        self.with(|service| service.is_worth_retrying = is_worth_retrying)
    }

    /// The first and the longest wait between attempts. The defaults are 1 s and 10 s.
    ///
    /// The wait doubles from one attempt to the next, with jitter.
    #[must_use]
    pub fn backoff(self, first: Duration, longest: Duration) -> Self {
        self.with(|service| (service.retry.first, service.retry.longest) = (first, longest))
    }

    /// A `GET` of a path under the base URL. [`Request::path`] fills each `{name}` in it.
    ///
    /// The path is `'static` so that no argument can be formatted into it unescaped.
    pub fn get(&self, path: &'static str) -> Request {
        self.fixed(Method::GET, path)
    }

    /// A `POST`, which is not retried. See [`get`](Self::get) for the path.
    pub fn post(&self, path: &'static str) -> Request {
        self.fixed(Method::POST, path)
    }

    /// A `PUT`. See [`get`](Self::get) for the path.
    pub fn put(&self, path: &'static str) -> Request {
        self.fixed(Method::PUT, path)
    }

    /// A `PATCH`, which is not retried. See [`get`](Self::get) for the path.
    pub fn patch(&self, path: &'static str) -> Request {
        self.fixed(Method::PATCH, path)
    }

    /// A `DELETE`. See [`get`](Self::get) for the path.
    pub fn delete(&self, path: &'static str) -> Request {
        self.fixed(Method::DELETE, path)
    }

    /// A request with any method, and a path that is known only at run time.
    ///
    /// Put a caller's text in with [`Request::path`], and never into `path` itself, where a `/`
    /// would lead to another resource. A path with `.` or `..` as a segment is refused.
    ///
    /// ```
    /// use mcp_runtime::upstream::{Request, Upstream};
    ///
    /// fn exists(api: &Upstream, bucket_from_settings: &str, key: &str) -> Request {
    ///     let path = format!("/{bucket_from_settings}/{{key}}");
    ///     api.request("HEAD", &path).path("key", key)
    /// }
    /// ```
    pub fn request(&self, method: &str, path: &str) -> Request {
        let parsed = Method::from_bytes(method.to_ascii_uppercase().as_bytes());
        let check = match &parsed {
            Ok(_) => template::check_stays_under_base(path),
            Err(_) => Err(format!("{method:?} is not an HTTP method")),
        };
        let service = Arc::clone(&self.service);
        let request = Request::new(service, parsed.unwrap_or_default(), path.to_owned().into());
        match check {
            Ok(()) => request,
            Err(mistake) => request.mistaken(mistake),
        }
    }

    /// What [`request`](Self::request) would find wrong with a path.
    pub(crate) fn check_path(path: &str) -> Result<(), String> {
        template::check_stays_under_base(path)
    }

    /// Adds a secret of the server's configuration to any that it sends already.
    pub(crate) fn configured(self, at: Placement, key: &str, secret: Option<&Secret>) -> Self {
        let added = Credential::configured(at, key, secret);
        self.with(|service| match &mut service.credential {
            Some(first) => first.companions.push(added),
            None => service.credential = Some(added),
        })
    }

    pub(crate) fn base_url(&self) -> &Url {
        &self.service.base
    }

    /// Whether others on the network could read its requests.
    pub(crate) fn is_in_the_clear(&self) -> bool {
        self.service.base.scheme() == "http" && !is_loopback(&self.service.base)
    }

    pub(crate) fn sets_header(&self, name: &str) -> bool {
        let mut headers = self.service.headers.iter();
        headers.any(|(own, _)| own.eq_ignore_ascii_case(name))
    }

    /// The headers and query parameters that it sets on every request.
    pub(crate) fn occupied(&self) -> Vec<Placement> {
        let Service {
            base,
            headers,
            credential,
            ..
        } = &*self.service;
        let headers = headers.iter().map(|it| Placement::Header(it.0.clone()));
        let query = base.query_pairs().map(|it| Placement::Query(it.0.into()));
        let credentials = credential.iter().flat_map(Credential::with_companions);
        let credential = credentials.map(|credential| credential.placement.clone());
        headers.chain(query).chain(credential).collect()
    }

    fn fixed(&self, method: Method, path: &'static str) -> Request {
        Request::new(Arc::clone(&self.service), method, path.into())
    }

    fn credential(self, placement: Placement, key: &str, secret: Option<&Secret>) -> Self {
        self.with(|service| service.credential = Some(Credential::fixed(placement, key, secret)))
    }

    pub(super) fn fetched(self, placement: Placement, source: TokenSource) -> Self {
        self.with(|service| service.credential = Some(Credential::fetched(placement, source)))
    }

    fn with(mut self, change: impl FnOnce(&mut Service)) -> Self {
        change(Arc::make_mut(&mut self.service));
        self
    }
}

impl fmt::Debug for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut debug = f.debug_struct("Upstream");
        if self.service.hidden_url.is_none() {
            debug.field("origin", &self.service.base.origin().ascii_serialization());
        }
        debug.finish_non_exhaustive()
    }
}
