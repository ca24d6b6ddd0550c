//! The authorization server's settings and state.

use std::sync::{Arc, Once, OnceLock};

use super::allow::AllowList;
use super::clients::Clients;
use super::identity::{IdentityProvider, Person, ProviderError};
use super::protocol::OAuthError;
use super::redemptions::Redemptions;
use super::secret::Digest;
use super::site::{Route, Site};
use crate::auth::advertised::IssuerFacts;
use crate::auth::log::RefusalLog;
use crate::auth::scopes::Implications;
use crate::auth::web_url::WebUrl;
use crate::config::{Reader, address::is_plain_path};
use crate::mask::Masker;
use crate::store::{ServerStore, Unavailable};

/// The settings of the resource that sign-in must agree with.
pub(in crate::auth) struct Context<'a> {
    pub public_url: Option<&'a WebUrl>,
    pub endpoint_path: &'a str,
    pub required_scopes: &'a [String],
    pub implications: &'a Implications,
}

pub(crate) struct SignIn {
    pub(super) site: Site,
    pub(super) provider: IdentityProvider,
    pub(super) clients: Clients,
    pub(super) redemptions: Redemptions,
    pub(super) required_scopes: Vec<String>,
    /// Every scope that somebody may have.
    pub(super) scopes: Vec<String>,
    allow: AllowList,
    /// It is in the name of each record and sealed value, so that nothing of one resource or
    /// provider passes at another that has the same store and key.
    realm: String,
    /// The store is chosen after the transport's settings are read.
    store: OnceLock<Arc<ServerStore>>,
    masker: Masker,
    log: RefusalLog,
    unchecked_warning: Once,
}

impl SignIn {
    /// `None` means that the reader has recorded a problem.
    pub(in crate::auth) fn read(
        choice: &str,
        context: &Context<'_>,
        reader: &mut Reader,
    ) -> Option<Self> {
        let allow = AllowList::read(context.implications, reader);
        let clients = Clients::read(reader);
        let is_usable = |url: &&WebUrl| {
            let has_plain_path = url.path.is_empty() || is_plain_path(&url.path);
            has_plain_path && !url.is_open_to_eavesdroppers()
        };
        let Some(public_url) = context.public_url.filter(is_usable) else {
            reader.problem(
                "MCP_SIGN_IN needs MCP_PUBLIC_URL, the URL that clients use, such as \
                 https://notes.example.com/mcp: it must use https, unless it is on this machine",
            );
            return None;
        };
        let site = Site::new(public_url.clone(), context.endpoint_path);
        let tenant_claim = reader.optional::<String>("MCP_OAUTH_TENANT_CLAIM");
        let tenant_claim = tenant_claim.map(|name| name.trim().to_owned());
        let callback = site.url(Route::Callback);
        let provider =
            IdentityProvider::read(choice, allow.needs(), callback, tenant_claim, reader)?;
        let scopes = allow.scopes();
        for scope in context.required_scopes {
            if !scopes.contains(scope) {
                reader.problem(format!(
                    "MCP_SIGN_IN_ALLOW gives nobody the scope {scope}, which MCP_REQUIRED_SCOPES asks of \
                     everyone: add it to an entry, as in @example.com={scope}"
                ));
            }
        }
        reader.granted_scopes = Some(scopes.clone());
        let WebUrl { origin, path, .. } = public_url;
        let realm = Digest::of(&format!("{origin}{path} {}", provider.id));
        Some(Self {
            site,
            redemptions: Redemptions::new(provider.wrong_code_interval()),
            provider,
            clients,
            required_scopes: context.required_scopes.to_vec(),
            scopes,
            allow,
            realm: realm.0[..16].to_owned(),
            store: OnceLock::new(),
            masker: reader.masker().clone(),
            log: RefusalLog::default(),
            unchecked_warning: Once::new(),
        })
    }

    pub(crate) fn use_store(&self, store: Arc<ServerStore>) {
        if self.store.set(store).is_ok() {
            let callback = self.site.url(Route::Callback);
            let provider = &self.provider.name;
            tracing::info!(
                "People sign in with {provider}, where the redirect URI must be {callback}"
            );
        }
    }

    pub(in crate::auth) fn facts(&self) -> IssuerFacts {
        IssuerFacts {
            name: Some(self.site.issuer.clone()),
            scopes: Some(self.scopes.clone()),
            registers_clients: true,
        }
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.site.routes.iter().map(|(path, _)| path.as_str())
    }

    pub(crate) fn route(&self, path: &str) -> Option<Route> {
        self.site.route(path)
    }

    pub(super) fn store(&self) -> Result<&Arc<ServerStore>, Unavailable> {
        self.store.get().ok_or(Unavailable)
    }

    pub(super) fn name(&self, kind: &str, id: &str) -> String {
        format!("sign-in:{}:{kind}:{id}", self.realm)
    }

    /// What the list gives the person, or `None` if that is not enough to use the server.
    pub(super) fn scopes_of(&self, person: &Person) -> Option<Vec<String>> {
        let scopes = self.allow.scopes_of(person)?;
        let mut required = self.required_scopes.iter();
        required
            .all(|scope| scopes.contains(scope))
            .then_some(scopes)
    }

    pub(super) fn warn_of_unchecked_grant(&self) {
        self.unchecked_warning.call_once(|| {
            tracing::warn!(
                "{} gave no refresh token, or said nothing of the person at a refresh. Such a sign-in \
                 cannot be checked again, so it lasts one day. Allow refresh tokens for this server there",
                self.provider.name
            );
        });
    }

    pub(super) fn log_refusal(&self, why: &str) {
        self.log.write(&self.masker.mask(why));
    }

    /// Logs the cause, and gives what a client or a person may hear of it.
    pub(super) fn provider_failed(&self, error: &ProviderError) -> OAuthError {
        let cause = error.cause();
        let name = &self.provider.name;
        self.log_refusal(&format!("Sign-in with {name} failed: {cause}"));
        match error {
            ProviderError::Refused(_) => OAuthError::invalid_grant(format!(
                "{name} did not accept the sign-in. Sign in again."
            )),
            ProviderError::NoTenant { account, .. } => OAuthError::invalid_grant(format!(
                "The account {account} must belong to exactly one organization to use this server. \
                 Ask its administrator for access, or sign in with another account."
            )),
            ProviderError::Failed(_) => OAuthError::unavailable(format!(
                "The server could not check the account with {name}. Try again shortly. \
                 The server's log has the cause."
            )),
        }
    }
}
