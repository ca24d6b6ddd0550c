//! Where the authorization server is, and what it says about itself (RFC 8414).

use serde_json::{Value, json};

use super::protocol::{OAuthError, Parameters, with_query};
use crate::auth::web_url::WebUrl;

const WELL_KNOWN: &str = "/.well-known/oauth-authorization-server";
/// Stands for the rest of a path, as it does in an axum route.
const ANY_PROVIDER: &str = "{*provider}";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    Metadata,
    Register,
    Authorize,
    Callback,
    Token,
    Revoke,
    Connect,
    /// Where the provider of a connected account sends the browser back. Each has a path of its own.
    Connected,
    Accounts,
}

impl Route {
    const ALL: [Self; 9] = [
        Self::Metadata,
        Self::Register,
        Self::Authorize,
        Self::Callback,
        Self::Token,
        Self::Revoke,
        Self::Connect,
        Self::Connected,
        Self::Accounts,
    ];

    /// Whether a browser is sent here. A page is shared with no other origin.
    pub(crate) fn is_page(self) -> bool {
        matches!(
            self,
            Self::Authorize | Self::Callback | Self::Connect | Self::Connected | Self::Accounts
        )
    }

    fn path(self, base: &str) -> String {
        let name = match self {
            Self::Metadata => return format!("{WELL_KNOWN}{base}"),
            Self::Register => "register",
            Self::Authorize => "authorize",
            Self::Callback => "callback",
            Self::Token => "token",
            Self::Revoke => "revoke",
            Self::Connect => "connect",
            Self::Connected => &format!("connected/{ANY_PROVIDER}"),
            Self::Accounts => "accounts",
        };
        format!("{base}/oauth/{name}")
    }
}

pub(super) struct Site {
    /// `MCP_PUBLIC_URL`.
    pub resource: WebUrl,
    pub issuer: String,
    pub routes: Vec<(String, Route)>,
}

impl Site {
    /// A proxy may pass a public path on as it is, or change it as it does the endpoint's, so each
    /// route is served at both.
    pub fn new(resource: WebUrl, endpoint_path: &str) -> Self {
        let mut bases = vec![base(&resource.path), base(endpoint_path)];
        bases.dedup();
        let routes_at = |base| Route::ALL.map(|route| (route.path(base), route));
        Self {
            issuer: format!("{}{}", resource.origin, bases[0]),
            routes: bases.into_iter().flat_map(routes_at).collect(),
            resource,
        }
    }

    pub fn url(&self, route: Route) -> String {
        let path = route.path(base(&self.resource.path));
        format!("{}{path}", self.resource.origin)
    }

    pub fn route(&self, path: &str) -> Option<Route> {
        let found = self.routes.iter().find(|(known, _)| known == path);
        let connected = || self.provider_at(path).map(|_| Route::Connected);
        found.map(|(_, route)| *route).or_else(connected)
    }

    /// The provider of a connected account whose redirect URI has this path.
    pub fn provider_at<'a>(&self, path: &'a str) -> Option<&'a str> {
        let mut known = self.routes.iter();
        known.find_map(|(known, _)| path.strip_prefix(known.strip_suffix(ANY_PROVIDER)?))
    }

    /// The link to the connect page of an invitation.
    pub fn connect_url(&self, invitation: &str) -> String {
        with_query(&self.url(Route::Connect), &[("id", invitation)])
    }

    /// The redirect URI for the provider of a connected account.
    pub fn connected_url(&self, provider: &str) -> String {
        self.url(Route::Connected).replace(ANY_PROVIDER, provider)
    }

    pub fn host(&self) -> &str {
        let origin = &self.resource.origin;
        origin.split_once("://").map_or(origin, |(_, host)| host)
    }

    /// RFC 8707. A request that names no resource gets a token for this one.
    pub fn check_resource(&self, parameters: &Parameters) -> Result<(), OAuthError> {
        let mut named = parameters.all("resource");
        if named.all(|resource| self.resource.is_spelled(resource)) {
            return Ok(());
        }
        let description = format!("Tokens are issued only for {}.", self.resource.text);
        Err(OAuthError::new("invalid_target", description))
    }

    pub fn metadata(&self, scopes: &[String]) -> Value {
        let scopes = scopes.iter().map(String::as_str);
        json!({
            "issuer": self.issuer,
            "authorization_endpoint": self.url(Route::Authorize),
            "token_endpoint": self.url(Route::Token),
            "registration_endpoint": self.url(Route::Register),
            "revocation_endpoint": self.url(Route::Revoke),
            "scopes_supported": scopes.chain(["offline_access"]).collect::<Vec<_>>(),
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none"],
            "revocation_endpoint_auth_methods_supported": ["none"],
            "authorization_response_iss_parameter_supported": true,
            "client_id_metadata_document_supported": true,
        })
    }
}

/// The usual server gets an issuer with no path, which every host can discover. Servers that share
/// an origin get one each.
fn base(endpoint_path: &str) -> &str {
    let path = endpoint_path.trim_end_matches('/');
    path.strip_suffix("/mcp").unwrap_or(path)
}
