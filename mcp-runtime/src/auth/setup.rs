//! Chooses how callers are authenticated, and refuses to choose "not at all" by accident.

use std::sync::Arc;

use super::advertised::AdvertisedScopes;
use super::key::{self, StaticKey};
use super::resource::Resource;
use super::scopes::{self, Implications, Prefix};
#[cfg(feature = "sign-in")]
use super::sign_in;
use super::web_url::WebUrl;
use super::{AuthError, Authenticator, Identify, RefusalLog, Rejection, Scheme, Verifier};
use crate::config::{Reader, Secret};
use crate::handler::context::Caller;

const KEY: &str = "MCP_API_KEY";

/// What the program chose. [`HttpOptions`](crate::http::HttpOptions) describes each field.
#[derive(Default)]
pub(crate) struct AuthOptions {
    pub key: Option<Secret>,
    pub key_caller: Option<String>,
    pub key_header: Option<String>,
    pub key_scopes: Option<Vec<String>>,
    pub disabled: Option<bool>,
    pub verifier: Option<Verifier>,
    /// From [`Server::api_keys`](crate::Server::api_keys).
    pub api_keys: Option<Verifier>,
    pub caller_from: Option<Identify>,
    /// For a test or a local subcommand. It takes the place of whatever else names the caller.
    pub stand_in: Option<Identify>,
    pub required_scopes: Option<Vec<String>>,
    pub implications: Implications,
    pub public_url: Option<String>,
    pub metadata_url: Option<String>,
    pub issuer: Option<String>,
    pub audience: Option<String>,
}

impl Authenticator {
    /// `None` means that the reader has recorded a problem.
    pub(crate) fn read(
        mut options: AuthOptions,
        endpoint_path: &str,
        reader: &mut Reader,
    ) -> Option<Self> {
        let required = options
            .required_scopes
            .take()
            .or_else(|| reader.list("MCP_REQUIRED_SCOPES"));
        let prefix = reader.optional::<String>("MCP_OAUTH_SCOPE_PREFIX");
        let prefix = Prefix::new(&prefix.unwrap_or_default());
        let required = scopes::split(required.unwrap_or_default());
        let advertised = AdvertisedScopes::new(&required, prefix.clone());
        let required_scopes: Vec<_> = (required.iter().map(|scope| prefix.short(scope).to_owned()))
            .filter(|scope| scope != scopes::OFFLINE_ACCESS)
            .collect();
        let key_header = key::read_header(options.key_header.take(), reader);
        let public_url = WebUrl::read(options.public_url.take(), "MCP_PUBLIC_URL", reader);
        let issuer = WebUrl::read(options.issuer.take(), "MCP_OAUTH_ISSUER", reader);
        let metadata_url = WebUrl::read(
            options.metadata_url.take(),
            "MCP_RESOURCE_METADATA_URL",
            reader,
        );
        let audience = options
            .audience
            .take()
            .or_else(|| reader.optional("MCP_OAUTH_AUDIENCE"));
        if issuer.is_some() && public_url.is_none() {
            let advice = "set MCP_PUBLIC_URL to the URL that clients use, such as \
                          https://notes.example.com/mcp";
            match audience {
                None => reader.problem(format!("MCP_OAUTH_ISSUER needs a resource: {advice}")),
                Some(_) => reader.warn(format!("Clients cannot discover the issuer: {advice}")),
            }
        }

        let provider = reader.optional::<String>("MCP_SIGN_IN");
        let has_api_keys = options.api_keys.is_some();
        if has_api_keys {
            let takes_tokens = provider.is_some() || issuer.is_some() || audience.is_some();
            check_api_keys_are_alone(&options, takes_tokens, reader);
        }
        let scheme = match (options.stand_in.take(), provider) {
            (Some(identify), _) => Scheme::Middleware(identify),
            (None, None) => choose_scheme(&mut options, issuer.as_ref(), reader)?,
            #[cfg(feature = "sign-in")]
            (None, Some(provider)) => {
                let names_issuer = issuer.is_some() || audience.is_some();
                check_sign_in_is_alone(&options, names_issuer, reader);
                let context = sign_in::Context {
                    public_url: public_url.as_ref(),
                    endpoint_path,
                    required_scopes: &required_scopes,
                    implications: &options.implications,
                };
                let sign_in = sign_in::SignIn::read(provider.trim(), &context, reader)?;
                Scheme::SignIn(Arc::new(sign_in))
            }
            #[cfg(not(feature = "sign-in"))]
            (None, Some(_)) => {
                reader.problem(
                    "MCP_SIGN_IN is set, but this server was built without the `sign-in` feature of mcp-runtime",
                );
                return None;
            }
        };
        if key_header.is_some() && !matches!(scheme, Scheme::Key(_)) {
            reader.warn("MCP_API_KEY_HEADER lets nobody in, because no static key is in use");
        }
        let tenant_claim = reader.optional::<String>("MCP_OAUTH_TENANT_CLAIM");
        if tenant_claim.is_some() && matches!(scheme, Scheme::Key(_) | Scheme::Disabled) {
            reader.warn("MCP_OAUTH_TENANT_CLAIM has no effect, because callers bring no claims");
        }
        // A key of the server's own is meant for no other, and no client can get one by OAuth.
        let public_url = public_url.filter(|_| !has_api_keys);
        if matches!(scheme, Scheme::Verifier(_)) && public_url.is_some() && issuer.is_none() {
            reader.warn("Set MCP_OAUTH_ISSUER, or the OAuth metadata cannot tell a client where to get a token");
        }
        let mut resource = match (&scheme, &public_url) {
            (Scheme::Disabled, _) | (_, None) => Resource::default(),
            (_, Some(url)) => Resource::published(url, endpoint_path, issuer.as_ref()),
        };
        resource.audience = audience
            .map(|name| name.trim().to_owned())
            .or(resource.audience);
        resource.client_ids =
            scopes::split(reader.list("MCP_OAUTH_CLIENT_IDS").unwrap_or_default());
        resource.metadata_url = metadata_url.map(|url| url.text).or(resource.metadata_url);
        Some(Self {
            scheme,
            required_scopes,
            advertised,
            implications: options.implications,
            prefix,
            tenant_claim: tenant_claim.map(|name| name.trim().to_owned()),
            resource,
            key_header,
            log: RefusalLog::default(),
        })
    }
}

/// Holds a caller who has brought no token to all the rules that follow the check of a token.
pub(crate) fn admit_stand_in(
    caller: Caller,
    mut options: AuthOptions,
    reader: &mut Reader,
) -> Result<Arc<Caller>, String> {
    options.stand_in = Some(Box::new(|_| Err(AuthError::no_token())));
    let auth = Authenticator::read(options, "/", reader).ok_or("authentication is not set up")?;
    // Only the claim of its tenant can be lacking.
    let no_tenant = |_| "MCP_OAUTH_TENANT_CLAIM gives every caller a tenant; add --tenant";
    let caller = auth.complete(caller).map_err(no_tenant)?;
    match auth.authorize(&caller, &[]) {
        Ok(()) => Ok(caller),
        Err(
            Rejection::Challenge { message, .. }
            | Rejection::Fault(message)
            | Rejection::Unavailable(message),
        ) => Err(format!("{message}; add --scope")),
    }
}

fn choose_scheme(
    options: &mut AuthOptions,
    issuer: Option<&WebUrl>,
    reader: &mut Reader,
) -> Option<Scheme> {
    let environment_key = reader.secret(KEY);
    if let Some(key) = &options.key {
        reader.masker().register(KEY, key.expose());
    }
    // A program that switches authentication off wins over a key in the environment.
    let key = options
        .key
        .take()
        .or(environment_key.filter(|_| options.disabled != Some(true)));
    let is_disabled = options
        .disabled
        .or_else(|| reader.flag("MCP_AUTH_DISABLED"))
        == Some(true);

    let scheme = if let Some(identify) = options.caller_from.take() {
        if key.is_some() || options.verifier.is_some() {
            reader.problem(
                "`caller_from` cannot be combined with a key (MCP_API_KEY) or a verifier, because \
                 only one of them could decide; remove the others",
            );
        }
        Scheme::Middleware(identify)
    } else if let Some(verifier) = options.api_keys.take().or(options.verifier.take()) {
        Scheme::Verifier(verifier)
    } else if let Some(issuer) = issuer {
        provider_scheme(issuer, reader)?
    } else if let Some(key) = &key {
        key_scheme(key, options, reader)
    } else if is_disabled {
        return Some(Scheme::Disabled);
    } else {
        reader.problem(
            "HTTP needs authentication: set MCP_API_KEY to a long random key, or MCP_OAUTH_ISSUER; \
             or set MCP_AUTH_DISABLED=true to let anyone who can connect call every tool",
        );
        return None;
    };
    if is_disabled {
        reader.warn("MCP_AUTH_DISABLED has no effect, because authentication is set up");
    }
    if key.is_some() && !matches!(scheme, Scheme::Key(_) | Scheme::Middleware(_)) {
        reader.warn("MCP_API_KEY has no effect, because tokens go to a verifier");
    }
    Some(scheme)
}

fn check_api_keys_are_alone(options: &AuthOptions, takes_tokens: bool, reader: &mut Reader) {
    if takes_tokens || options.verifier.is_some() || options.caller_from.is_some() {
        reader.problem(
            "This program's `api_keys` cannot be combined with MCP_OAUTH_ISSUER, \
             MCP_OAUTH_AUDIENCE, MCP_SIGN_IN, a `verifier` or `caller_from`, because only one of \
             them could decide; remove the others",
        );
    }
}

#[cfg(feature = "sign-in")]
fn check_sign_in_is_alone(options: &AuthOptions, names_issuer: bool, reader: &mut Reader) {
    if options.caller_from.is_some() || options.verifier.is_some() {
        reader.problem(
            "MCP_SIGN_IN cannot be combined with this program's `verifier` or `caller_from`, \
             because only one of them could decide",
        );
    }
    if names_issuer || reader.is_set("MCP_OAUTH_SCOPE_PREFIX") {
        reader.problem(
            "MCP_SIGN_IN makes this server its own issuer: unset MCP_OAUTH_ISSUER, \
             MCP_OAUTH_AUDIENCE and MCP_OAUTH_SCOPE_PREFIX",
        );
    }
    if reader.secret(KEY).is_some() || options.key.is_some() {
        reader.warn("MCP_API_KEY has no effect, because people sign in");
    }
    if options
        .disabled
        .or_else(|| reader.flag("MCP_AUTH_DISABLED"))
        == Some(true)
    {
        reader.warn("MCP_AUTH_DISABLED has no effect, because authentication is set up");
    }
}

fn key_scheme(key: &Secret, options: &mut AuthOptions, reader: &mut Reader) -> Scheme {
    let key = Secret::new(key.expose().trim());
    let text = key.expose();
    if text.is_empty() || !text.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
        reader.problem("MCP_API_KEY is not valid: expected printable ASCII, as a header can carry");
    }
    let scopes = options
        .key_scopes
        .take()
        .or_else(|| reader.list("MCP_API_KEY_SCOPES"));
    let caller = Caller::new(options.key_caller.as_deref().unwrap_or("api-key"))
        .with_scopes(scopes::split(scopes.unwrap_or_default()));
    Scheme::Key(StaticKey {
        key,
        caller: Arc::new(options.implications.complete(caller).alone()),
    })
}

#[cfg(feature = "oauth")]
fn provider_scheme(issuer: &WebUrl, reader: &mut Reader) -> Option<Scheme> {
    let provider = super::provider::Provider::read(issuer, reader);
    Some(Scheme::Provider(Box::new(provider)))
}

#[cfg(not(feature = "oauth"))]
fn provider_scheme(_: &WebUrl, reader: &mut Reader) -> Option<Scheme> {
    reader.problem(
        "MCP_OAUTH_ISSUER is set, but this server was built without the `oauth` feature of \
         mcp-runtime, and has no verifier of its own",
    );
    None
}
