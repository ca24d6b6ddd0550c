//! A kind of account that users connect: where they allow it, and this server's client there.

use serde::{Deserialize, Serialize};
use url::Url;

use super::client_login::ClientLogin;

/// The parameters that sign-in chooses for each visit to the provider.
const RESERVED: [&str; 6] = [
    "response_type",
    "client_id",
    "redirect_uri",
    "state",
    "code_challenge",
    "code_challenge_method",
];

/// A connect link is stored with this in it, so a change of these fields needs a new version there.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Account {
    /// What people call the provider.
    pub name: String,
    /// That of the authorization endpoint.
    pub host: String,
    /// Without its query, which is among the parameters.
    pub authorization_url: String,
    pub parameters: Vec<(String, String)>,
    pub token_url: String,
    pub login: ClientLogin,
}

impl Account {
    pub(super) fn new(
        name: &str,
        authorization_url: &Url,
        token_url: &Url,
        login: ClientLogin,
        parameters: Vec<(String, String)>,
    ) -> Result<Self, String> {
        let name = name.trim();
        if name.is_empty() {
            return Err("a connected account needs a name, which its users are shown".to_owned());
        }
        let in_query = authorization_url.query_pairs().into_owned();
        let parameters: Vec<_> = in_query.chain(parameters).collect();
        let mut names = parameters.iter().map(|(name, _)| name.as_str());
        if let Some(reserved) = names.find(|name| RESERVED.contains(name)) {
            return Err(format!(
                "the server sets `{reserved}` for {name} itself; leave that parameter out"
            ));
        }
        Ok(Self {
            name: name.to_owned(),
            host: authorization_url.host_str().unwrap_or_default().to_owned(),
            authorization_url: authorization_url[..url::Position::AfterPath].to_owned(),
            parameters,
            token_url: token_url.to_string(),
            login,
        })
    }

    /// The authorization endpoint without its scheme. It tells this provider from any other, also
    /// on the same host.
    pub fn provider(&self) -> &str {
        let parts = self.authorization_url.split_once("://");
        parts.unwrap_or_default().1
    }

    /// The values of one parameter of the authorization request.
    pub fn parameter(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let named = self.parameters.iter().filter(move |(key, _)| key == name);
        named.map(|(_, value)| value.as_str())
    }
}
