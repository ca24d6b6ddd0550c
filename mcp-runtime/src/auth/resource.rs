//! The server as an OAuth resource: its name, its RFC 9728 metadata, and its challenges.

use axum::http::HeaderValue;
use bytes::Bytes;
use serde_json::{Value, json};

use super::web_url::WebUrl;
use super::{AuthError, VerifiedToken};
use crate::config::address::is_plain_path;

pub(crate) const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

#[derive(Default)]
pub(super) struct Resource {
    /// What a token must be meant for.
    pub(super) audience: Option<String>,
    /// The clients whose tokens may name no audience, as Cognito's do not.
    pub(super) client_ids: Vec<String>,
    pub(super) metadata_url: Option<String>,
    metadata: Option<Metadata>,
}

pub(super) struct Metadata {
    document: Value,
    path: String,
    /// Where a client that saw no challenge looks, when a proxy has changed the path.
    by_endpoint: String,
}

impl Metadata {
    /// `issuer` replaces the operator's spelling of it.
    pub(super) fn document(&self, issuer: Option<String>, scopes: &[String]) -> Bytes {
        let mut document = self.document.clone();
        if let Some(issuer) = issuer {
            document["authorization_servers"] = json!([issuer]);
        }
        if !scopes.is_empty() {
            document["scopes_supported"] = json!(scopes);
        }
        document.to_string().into()
    }
}

impl Resource {
    pub(super) fn published(url: &WebUrl, endpoint_path: &str, issuer: Option<&WebUrl>) -> Self {
        let mut document = json!({ "resource": url.text, "bearer_methods_supported": ["header"] });
        if let Some(issuer) = issuer {
            document["authorization_servers"] = json!([issuer.text]);
        }
        let by_endpoint = format!("{WELL_KNOWN}{}", endpoint_path.trim_end_matches('/'));
        let path = Some(format!("{WELL_KNOWN}{}", url.path)).filter(|path| is_plain_path(path));
        let path = path.unwrap_or_else(|| by_endpoint.clone());
        Self {
            audience: Some(url.text.clone()),
            client_ids: Vec::new(),
            metadata_url: Some(format!("{}{path}", url.origin)),
            metadata: Some(Metadata {
                document,
                path,
                by_endpoint,
            }),
        }
    }

    pub(super) fn metadata_path(&self) -> Option<&str> {
        self.metadata
            .as_ref()
            .map(|metadata| metadata.path.as_str())
    }

    pub(super) fn metadata_at(&self, path: &str) -> Option<&Metadata> {
        let metadata = self.metadata.as_ref();
        metadata.filter(|it| [WELL_KNOWN, &it.path, &it.by_endpoint].contains(&path))
    }

    pub(super) fn check_audience(&self, token: &VerifiedToken) -> Result<(), AuthError> {
        let (named, claims) = (&token.resources, token.caller.claims());
        let Some(ours) = &self.audience else {
            let message = "The token names a resource, and this server has no MCP_PUBLIC_URL to compare it with";
            return match named.is_empty() {
                true => Ok(()),
                false => Err(AuthError::unauthenticated(message)),
            };
        };
        let is_ours = |name: &String| {
            name == ours || WebUrl::parse(ours).is_some_and(|url| url.is_spelled(name))
        };
        if named.iter().any(is_ours) {
            return Ok(());
        }
        let why = if !named.is_empty() {
            format!("it names {named:?}")
        } else if claims.get("aud").is_some_and(|aud| !aud.is_null()) {
            "its `aud` names nothing".to_owned()
        } else {
            match claims.get("client_id").and_then(Value::as_str) {
                Some(id) if self.client_ids.iter().any(|listed| listed == id) => return Ok(()),
                Some(id) => {
                    format!("it has no audience, and MCP_OAUTH_CLIENT_IDS does not list {id:?}")
                }
                None => "it has no audience".to_owned(),
            }
        };
        Err(AuthError::unauthenticated(format!(
            "The token was not issued for this server, which is {ours}: {why}"
        )))
    }

    /// The value of `WWW-Authenticate`.
    pub(super) fn challenge(&self, error: Option<&str>, scopes: &[String]) -> HeaderValue {
        let scope = scopes.join(" ");
        let parameters = [
            ("error", error),
            ("scope", Some(&*scope).filter(|scope| !scope.is_empty())),
            ("resource_metadata", self.metadata_url.as_deref()),
        ];
        let quoted = |(name, value): (&str, Option<&str>)| {
            let value = value?.replace('\\', "\\\\").replace('"', "\\\"");
            Some(format!("{name}=\"{value}\""))
        };
        let parameters: Vec<_> = parameters.into_iter().filter_map(quoted).collect();
        let header = HeaderValue::try_from(format!("Bearer {}", parameters.join(", ")));
        // RFC 6750 wants at least one parameter.
        let header = header.ok().filter(|_| !parameters.is_empty());
        header.unwrap_or(HeaderValue::from_static("Bearer realm=\"mcp\""))
    }
}
