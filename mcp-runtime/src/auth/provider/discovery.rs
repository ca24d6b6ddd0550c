//! Finds the issuer's metadata, by RFC 8414 or by OpenID Connect Discovery.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::client::IssuerClient;
use super::refreshed::Refreshed;
use super::{AuthError, WebUrl};
use crate::auth::advertised::IssuerFacts;

#[derive(Deserialize)]
pub(in crate::auth) struct Discovery {
    /// In the issuer's own spelling, which is the one in its tokens and the one that clients demand.
    pub(in crate::auth) issuer: String,
    pub(super) jwks_uri: Option<String>,
    pub(super) introspection_endpoint: Option<String>,
    /// These two stay plain JSON, so that an odd value cannot keep tokens from being verified.
    #[serde(default)]
    registration_endpoint: Value,
    #[serde(default)]
    scopes_supported: Value,
}

impl Discovery {
    pub(super) fn of(issuer: &WebUrl) -> Arc<Refreshed<Self>> {
        let name = format!("The metadata of {} (MCP_OAUTH_ISSUER)", issuer.text);
        let source = Arc::new((issuer.clone(), IssuerClient::public(issuer)));
        Refreshed::new(name, move || {
            let source = Arc::clone(&source);
            async move { Self::fetch(&source.0, &source.1).await }
        })
    }

    pub(super) fn facts(&self) -> IssuerFacts {
        IssuerFacts {
            name: Some(self.issuer.clone()),
            scopes: Vec::deserialize(&self.scopes_supported).ok(),
            registers_clients: self.registration_endpoint.is_string(),
        }
    }

    /// A host with several issuers may answer at one place for all, so a stranger's is passed over.
    async fn fetch(issuer: &WebUrl, client: &IssuerClient) -> Result<Self, AuthError> {
        let mut without_keys = None;
        let mut faults = Vec::new();
        let mut is_misnamed = false;
        for url in places(issuer) {
            match client.get::<Self>(&url).await {
                Ok(found) if !issuer.is_spelled(&found.issuer) => {
                    faults.push(format!("{url} names another issuer, {:?}", found.issuer));
                    is_misnamed = true;
                }
                Ok(found) if found.jwks_uri.is_some() => return Ok(found),
                Ok(found) => without_keys = without_keys.or(Some(found)),
                Err(fault) => faults.push(fault.to_string()),
            }
        }
        without_keys.ok_or_else(|| match is_misnamed {
            true => AuthError::fault(faults.join("; ")),
            false => AuthError::unavailable(faults.join("; ")),
        })
    }
}

/// In the order that the MCP specification gives to clients.
pub(in crate::auth) fn places(WebUrl { origin, path, .. }: &WebUrl) -> Vec<String> {
    let mut urls = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    urls.dedup();
    urls
}
