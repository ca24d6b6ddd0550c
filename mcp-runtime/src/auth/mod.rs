//! Who is calling, and whether they may.
//!
//! Whatever names the caller, the checks of expiry, resource and scopes are made here, so that
//! no verifier can forget one.

mod advertised;
mod again;
mod claim;
#[cfg(feature = "cli")]
pub(crate) mod code_flow;
mod header;
mod key;
mod log;
#[cfg(feature = "oauth")]
mod provider;

mod public_endpoint;
mod rejection;
mod resource;
mod scopes;
mod setup;
#[cfg(feature = "sign-in")]
pub(crate) mod sign_in;
mod token;
mod web_url;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::http::header::{AUTHORIZATION, PROXY_AUTHORIZATION};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use bytes::Bytes;
use futures_util::future::BoxFuture;

use crate::config::Secret;
use crate::handler::context::Caller;
use crate::mask::Masker;
use crate::panic::{self, Panic};
use crate::service::Service;
use advertised::{AdvertisedScopes, IssuerFacts};
use header::{bearer_token, only_value};
use key::StaticKey;
use log::RefusalLog;
pub(crate) use public_endpoint::{Credential, PublicEndpoint};
pub(crate) use rejection::Rejection;
use resource::Resource;
pub(crate) use resource::WELL_KNOWN as METADATA_PATH;
use scopes::{Implications, Prefix};
pub(crate) use setup::{AuthOptions, admit_stand_in};
use token::AuthErrorKind;
pub use token::{AuthError, VerifiedToken};

const INVALID_TOKEN: &str = "invalid_token";
const INSUFFICIENT_SCOPE: &str = "insufficient_scope";
const VERIFIER_TIMEOUT: Duration = Duration::from_secs(10);
/// A shorter token is not looked for inside other text, where it would be found by chance.
const SHORTEST_SOUGHT: usize = 8;

type Verifier =
    Box<dyn Fn(Secret) -> BoxFuture<'static, Result<VerifiedToken, AuthError>> + Send + Sync>;
pub(crate) type Identify = Box<dyn Fn(&Parts) -> Result<Caller, AuthError> + Send + Sync>;

pub(crate) struct Authenticator {
    scheme: Scheme,
    required_scopes: Vec<String>,
    advertised: AdvertisedScopes,
    implications: Implications,
    prefix: Prefix,
    tenant_claim: Option<String>,
    resource: Resource,
    /// Where the static key may be sent, besides `Authorization`.
    key_header: Option<HeaderName>,
    log: RefusalLog,
}

enum Scheme {
    Disabled,
    Key(StaticKey),
    #[cfg(feature = "oauth")]
    Provider(Box<provider::Provider>),
    #[cfg(feature = "sign-in")]
    SignIn(Arc<sign_in::SignIn>),
    Verifier(Verifier),
    Middleware(Identify),
}

impl Authenticator {
    pub(crate) fn is_disabled(&self) -> bool {
        matches!(self.scheme, Scheme::Disabled)
    }

    #[cfg(feature = "sign-in")]
    pub(crate) fn sign_in(&self) -> Option<&Arc<sign_in::SignIn>> {
        match &self.scheme {
            Scheme::SignIn(sign_in) => Some(sign_in),
            _ => None,
        }
    }

    /// Where RFC 9728 puts this server's metadata, if it has any.
    pub(crate) fn metadata_path(&self) -> Option<&str> {
        self.resource.metadata_path()
    }

    pub(crate) async fn metadata_at(&self, path: &str, service: &dyn Service) -> Option<Bytes> {
        let metadata = self.resource.metadata_at(path)?;
        let issuer = Box::pin(self.issuer()).await;
        let scopes = self.advertised.in_metadata(&service.scopes(), &issuer);
        Some(metadata.document(issuer.name, &scopes))
    }

    /// The caller. The credentials are taken out of the request.
    pub(crate) async fn authenticate(
        &self,
        request: &mut Parts,
        masker: &Masker,
        service: &dyn Service,
    ) -> Result<Option<Arc<Caller>>, Rejection> {
        let header = only_value(&request.headers, &AUTHORIZATION).cloned();
        let token = header.as_ref().and_then(bearer_token);
        let caller = match (&self.scheme, token) {
            (Scheme::Disabled, _) => Ok(None),
            (Scheme::Middleware(identify), _) => panic::catch(|| identify(request))
                .unwrap_or_else(|panic| Err(panicked(panic)))
                .and_then(|caller| self.complete(caller.with_token(token, None)))
                .map(Some),
            (Scheme::Key(key), _) => key
                .check(token, self.key_header.as_ref(), &request.headers)
                .map(Some),
            (_, None) => Err(AuthError::no_token()),
            #[cfg(feature = "oauth")]
            (Scheme::Provider(provider), Some(token)) => {
                Box::pin(self.verify(token, provider.verify(token)))
                    .await
                    .map(Some)
            }
            #[cfg(feature = "sign-in")]
            (Scheme::SignIn(sign_in), Some(token)) => {
                let verdict = sign_in::verify(sign_in, token);
                Box::pin(self.verify(token, verdict)).await.map(Some)
            }
            (Scheme::Verifier(verifier), Some(token)) => {
                let verdict = async { verifier(Secret::new(token)).await };
                Box::pin(self.verify(token, verdict)).await.map(Some)
            }
        };
        let caller = match caller {
            Ok(caller) => caller,
            Err(error) => {
                let refusal = self.refusal(error, token, &request.headers, masker, service);
                return Err(Box::pin(refusal).await);
            }
        };
        let checked = match &self.scheme {
            Scheme::Disabled => None,
            Scheme::Key(key) => Some(key.key.expose()),
            _ => token,
        };
        remove_credentials(&mut request.headers, self.key_header.as_ref(), checked);
        Ok(caller)
    }

    /// The challenge names all the scopes that the request takes, so that one new token will do.
    pub(crate) fn authorize(&self, caller: &Caller, scopes: &[String]) -> Result<(), Rejection> {
        let needed = || {
            self.required_scopes
                .iter()
                .chain(scopes)
                .map(String::as_str)
        };
        if needed().all(|scope| caller.has_scope(scope)) {
            return Ok(());
        }
        let missing = scopes::joined(needed().filter(|scope| !caller.has_scope(scope)));
        let advice = match self.scheme {
            Scheme::Key(_) => "MCP_API_KEY_SCOPES gives the key its scopes",
            _ if self
                .required_scopes
                .iter()
                .all(|scope| caller.has_scope(scope)) =>
            {
                "get a token that has them"
            }
            _ => "MCP_REQUIRED_SCOPES asks for them of every caller",
        };
        let message = format!("Missing scopes: {missing}; {advice}");
        Err(self.forbidden(message, scopes, &self.granted_scopes(caller)))
    }

    /// What the caller's client must ask for again, to keep all that it has.
    fn granted_scopes<'a>(&self, caller: &'a Caller) -> Vec<&'a str> {
        match &self.scheme {
            #[cfg(feature = "oauth")]
            Scheme::Provider(_) => provider::granted_scopes(caller.claims()).collect(),
            _ => self.implications.sources(caller),
        }
    }

    async fn issuer(&self) -> IssuerFacts {
        match &self.scheme {
            #[cfg(feature = "oauth")]
            Scheme::Provider(provider) => provider.issuer().await.unwrap_or_default(),
            #[cfg(feature = "sign-in")]
            Scheme::SignIn(sign_in) => sign_in.facts(),
            _ => IssuerFacts::default(),
        }
    }

    /// The issuer is waited for only if its answer can make a difference.
    async fn scopes_for_sign_in(&self, service: &dyn Service) -> Vec<String> {
        let declared = service.scopes();
        let issuer = match declared.is_empty() {
            true => IssuerFacts::default(),
            false => self.issuer().await,
        };
        self.advertised.for_sign_in(&declared, &issuer)
    }

    async fn verify(
        &self,
        bearer: &str,
        verdict: impl Future<Output = Result<VerifiedToken, AuthError>>,
    ) -> Result<Arc<Caller>, AuthError> {
        let verdict = std::pin::pin!(verdict);
        let verdict = panic::catch_async(verdict);
        let token = tokio::time::timeout(VERIFIER_TIMEOUT, verdict)
            .await
            .map_err(|_| AuthError::fault("the verifier did not answer in time"))?
            .map_err(panicked)??;
        if token
            .expires_at
            .is_some_and(|expiry| expiry <= SystemTime::now())
        {
            return Err(AuthError::unauthenticated("The token has expired"));
        }
        self.resource.check_audience(&token)?;
        self.complete(token.caller.with_token(Some(bearer), token.expires_at))
    }

    /// Adds the caller's tenant, and the scopes that its own imply.
    fn complete(&self, mut caller: Caller) -> Result<Arc<Caller>, AuthError> {
        if let Some(name) = &self.tenant_claim {
            caller = claim::with_tenant(caller, name)?;
        }
        Ok(Arc::new(
            self.implications.complete(self.prefix.complete(caller)),
        ))
    }

    /// A verifier's words may quote the token, which no masker knows.
    async fn refusal(
        &self,
        error: AuthError,
        token: Option<&str>,
        headers: &HeaderMap,
        masker: &Masker,
        service: &dyn Service,
    ) -> Rejection {
        let mut text = error.to_string();
        if let Some(token) = token.filter(|token| token.len() >= SHORTEST_SOUGHT) {
            text = text.replace(token, "[SECRET]");
        }
        let text = masker.mask(&text).into_owned();
        match error.failure {
            AuthErrorKind::Unauthenticated => {
                // RFC 6750, 3.1: there is no error in not knowing yet that a token is needed.
                let has_tried = self.has_credentials(headers);
                if has_tried {
                    self.log.write(&text);
                }
                let scopes = self.scopes_for_sign_in(service).await;
                let code = has_tried.then_some(INVALID_TOKEN);
                let challenge = self.resource.challenge(code, &scopes);
                Rejection::Challenge {
                    status: StatusCode::UNAUTHORIZED,
                    code: INVALID_TOKEN,
                    message: text,
                    challenge,
                }
            }
            AuthErrorKind::Forbidden => self.forbidden(text, &[], &[]),
            AuthErrorKind::Fault => Rejection::Fault(text),
            AuthErrorKind::Unavailable => Rejection::Unavailable(text),
        }
    }

    /// Whether the request tries a way in that this server has, even badly.
    fn has_credentials(&self, headers: &HeaderMap) -> bool {
        let is_bearer = |value: &HeaderValue| {
            let scheme = value.as_bytes().split(|&byte| byte == b' ').next();
            scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"bearer"))
        };
        headers.get_all(AUTHORIZATION).iter().any(is_bearer)
            || self.key_header.iter().any(|it| headers.contains_key(it))
    }

    fn forbidden(&self, message: String, needed: &[String], held: &[&str]) -> Rejection {
        self.log.write(&message);
        let scopes = self.advertised.for_step_up(needed, held);
        let challenge = self.resource.challenge(Some(INSUFFICIENT_SCOPE), &scopes);
        Rejection::Challenge {
            status: StatusCode::FORBIDDEN,
            code: INSUFFICIENT_SCOPE,
            message,
            challenge,
        }
    }
}

/// The panic's message is left out, since it may quote any part of a token.
fn panicked(panic: Panic) -> AuthError {
    AuthError::fault(format!(
        "a panic at {}",
        panic.location.as_deref().unwrap_or("an unknown place")
    ))
}

/// Some clients and gateways repeat the token in a header of their own, such as `X-Api-Key`.
fn remove_credentials(
    headers: &mut HeaderMap,
    key_header: Option<&HeaderName>,
    token: Option<&str>,
) {
    headers.remove(AUTHORIZATION);
    headers.remove(PROXY_AUTHORIZATION);
    if let Some(name) = key_header {
        headers.remove(name);
    }
    let Some(token) = token.map(str::as_bytes) else {
        return;
    };
    let holds_token = |value: &[u8]| match token.len() {
        ..SHORTEST_SOUGHT => value == token,
        // The search for the whole token is slow to set up, so its start is sought first.
        _ => {
            let is_start = |at: usize| value[at..].starts_with(&token[..SHORTEST_SOUGHT]);
            value.len() >= token.len()
                && memchr::memchr_iter(token[0], value).any(is_start)
                && memchr::memmem::find(value, token).is_some()
        }
    };
    let repeats = headers
        .iter()
        .filter(|(_, value)| holds_token(value.as_bytes()));
    for name in repeats.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
        headers.remove(name);
    }
}
