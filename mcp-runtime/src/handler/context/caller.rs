//! Who is calling.

use std::{
    hash::{BuildHasher, RandomState},
    sync::{Arc, LazyLock},
    time::SystemTime,
};

use serde_json::{Map, Value};

use crate::{config::Secret, share::Owner};

/// An authenticated HTTP caller. Stdio has none, and is trusted.
#[derive(Clone, Debug)]
pub struct Caller {
    id: String,
    tenant: Option<String>,
    scopes: Vec<String>,
    claims: Arc<Map<String, Value>>,
    expires_at: Option<SystemTime>,
    /// For token exchange, and for checking a subscriber again. No handler can reach it.
    token: Option<Secret>,
    /// Whether the server can have no other caller, as with a static key.
    is_alone: bool,
}

/// What tells one caller from another: the same id in two tenants is two callers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub(crate) struct CallerKey {
    tenant: Option<String>,
    id: String,
}

impl Caller {
    /// A caller with no scopes and no claims.
    ///
    /// Rate limits and sessions go by the `id`, so two callers of one tenant must not share one.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            tenant: None,
            scopes: Vec::new(),
            claims: Arc::default(),
            expires_at: None,
            token: None,
            is_alone: false,
        }
    }

    /// Puts the caller in a tenant. Callers of two tenants share no rate, session or request
    /// state, even if they have the same id.
    ///
    /// ```
    /// let caller = mcp_runtime::Caller::new("ada").with_tenant("acme");
    /// assert_eq!((caller.tenant(), caller.id()), (Some("acme"), "ada"));
    /// ```
    #[must_use]
    pub fn with_tenant(mut self, tenant: impl Into<String>) -> Self {
        self.tenant = Some(tenant.into());
        self
    }

    /// Adds scopes.
    #[must_use]
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        for scope in scopes.into_iter().map(Into::into) {
            if !self.scopes.contains(&scope) {
                self.scopes.push(scope);
            }
        }
        self
    }

    /// Adds whatever else handlers should know about the caller, such as an email address.
    #[must_use]
    pub fn with_claims(mut self, claims: impl IntoIterator<Item = (String, Value)>) -> Self {
        Arc::make_mut(&mut self.claims).extend(claims);
        self
    }

    /// The caller's identity: a token's subject, or the name given to the API key.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The caller's tenant, from `MCP_OAUTH_TENANT_CLAIM` or from the verifier.
    pub fn tenant(&self) -> Option<&str> {
        self.tenant.as_deref()
    }

    /// When the token of this request expires. A key, and a token that does not say, have no expiry.
    pub fn expires_at(&self) -> Option<SystemTime> {
        self.expires_at
    }

    /// The caller's scopes, including those that they imply.
    pub fn scopes(&self) -> &[String] {
        &self.scopes
    }

    /// Whether the caller holds this scope.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.scopes.iter().any(|held| held == scope)
    }

    /// What the verifier said about the caller. For a JWT, all of its claims.
    pub fn claims(&self) -> &Map<String, Value> {
        &self.claims
    }

    pub(crate) fn key(&self) -> CallerKey {
        CallerKey {
            tenant: self.tenant.clone(),
            id: self.id.clone(),
        }
    }

    /// Lets the caller use all of each pool, because the server can have no other.
    pub(crate) fn alone(mut self) -> Self {
        self.is_alone = true;
        self
    }

    pub(crate) fn is_alone(&self) -> bool {
        self.is_alone
    }

    /// Whose share a request counts against, in the pools of this process.
    pub(crate) fn owner(caller: Option<&Self>) -> Owner {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Self::owner_by(caller, |name| HASHER.hash_one(name))
    }

    /// The same, with the hash that [`Owner::new`] takes.
    pub(crate) fn owner_by(
        caller: Option<&Self>,
        hash: impl Fn((Option<&str>, Option<&str>)) -> u64,
    ) -> Owner {
        match caller {
            Some(caller) if !caller.is_alone => Owner::new(caller.tenant(), &caller.id, hash),
            _ => Owner::SOLE,
        }
    }

    pub(crate) fn token(&self) -> Option<&Secret> {
        self.token.as_ref()
    }

    pub(crate) fn with_token(self, token: Option<&str>, expires_at: Option<SystemTime>) -> Self {
        Self {
            token: token.map(Secret::new),
            expires_at,
            ..self
        }
    }
}
