//! Verifies the tokens of the identity provider that `MCP_OAUTH_ISSUER` names.
//!
//! A JWT is checked here, against the issuer's keys. Any other token is opaque, and only the issuer
//! can say what it is. Either way the outcome is a set of claims, which [`ClaimRules`] reads.

mod claims;
pub(super) mod client;
pub(super) mod discovery;
mod introspection;
pub(super) mod jwks;
pub(super) mod jwt;
pub(super) mod refreshed;
mod verdicts;

use std::sync::Arc;
use std::time::Duration;

use super::advertised::IssuerFacts;
use super::web_url::WebUrl;
use super::{AuthError, VerifiedToken};
use crate::config::Reader;
pub(super) use claims::granted_scopes;
use claims::{ClaimRules, invalid};
use discovery::Discovery;
use introspection::Introspector;
use jwt::JwtVerifier;
use refreshed::Refreshed;

/// How long a client that asks for our metadata is kept waiting for the issuer's.
const DISCOVERY_WAIT: Duration = Duration::from_secs(5);
/// Less than any verifier is given, so that a slow issuer is an outage, and no fault of ours.
const VERDICT_WAIT: Duration = Duration::from_secs(9);

pub(super) struct Provider {
    discovery: Arc<Refreshed<Discovery>>,
    jwt: JwtVerifier,
    introspector: Option<Introspector>,
    rules: ClaimRules,
}

impl Provider {
    pub(super) fn read(issuer: &WebUrl, reader: &mut Reader) -> Self {
        if issuer.is_open_to_eavesdroppers() {
            reader.warn(
                "MCP_OAUTH_ISSUER does not use https, so whoever can alter that traffic can forge tokens",
            );
        }
        let discovery = Discovery::of(issuer);
        Self {
            jwt: JwtVerifier::new(issuer, Arc::clone(&discovery)),
            introspector: Introspector::read(issuer, Arc::clone(&discovery), reader),
            rules: ClaimRules::read(reader),
            discovery,
        }
    }

    /// `None` if the issuer cannot be reached.
    pub(super) async fn issuer(&self) -> Option<IssuerFacts> {
        let discovery = tokio::time::timeout(DISCOVERY_WAIT, self.discovery.get()).await;
        Some(discovery.ok()?.ok()?.facts())
    }

    pub(super) async fn verify(&self, token: &str) -> Result<VerifiedToken, AuthError> {
        let verdict = tokio::time::timeout(VERDICT_WAIT, self.verdict(token)).await;
        verdict.map_err(|_| AuthError::unavailable("MCP_OAUTH_ISSUER did not answer in time"))?
    }

    async fn verdict(&self, token: &str) -> Result<VerifiedToken, AuthError> {
        match (jwt::header(token), &self.introspector) {
            (Some(header), _) => self.jwt.verify(token, &header, &self.rules).await,
            (None, Some(introspector)) => {
                let claims = introspector.claims_of(token).await?;
                self.rules.describe_opaque(Arc::unwrap_or_clone(claims))
            }
            (None, None) => Err(invalid(
                "is not a JWT that is signed with a public-key algorithm, and this server has no \
                 MCP_OAUTH_INTROSPECTION_CLIENT_ID to ask about other tokens with",
            )),
        }
    }
}
