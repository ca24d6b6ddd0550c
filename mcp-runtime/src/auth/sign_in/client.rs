//! What is known about a client, and the ids of those that register (RFC 7591).
//!
//! Such an id is `mcp_c1.` and then the client's metadata, as JSON in URL-safe base64. Anyone may
//! register anything, so a signature would prove nothing: the id is checked by the rules of
//! registration whenever it is read. It takes no room in the store, and outlives any key.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::Deserialize;
use serde_json::{Value, json};

use super::protocol::OAuthError;
use super::{redirect, secret};

const ID_PREFIX: &str = "mcp_c1.";
pub(super) const MAX_ID_BYTES: usize = 2048;
const MAX_NAME_CHARS: usize = 80;

/// The fields that matter here. Every client is public, and gets refresh tokens.
#[derive(Deserialize)]
pub(super) struct Metadata {
    pub client_id: Option<String>,
    client_name: Option<String>,
    redirect_uris: Option<Vec<String>>,
    grant_types: Option<Vec<String>>,
    token_endpoint_auth_method: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

/// Who stands behind a client's name.
#[derive(Clone)]
pub(super) enum Source {
    Itself,
    /// The host that publishes its document.
    Website(String),
    Operator,
}

#[derive(Clone)]
pub(super) struct Client {
    pub name: String,
    pub source: Source,
    redirect_uris: Vec<String>,
}

impl Client {
    /// Answers a registration.
    pub fn register(body: &[u8]) -> Result<Value, OAuthError> {
        let invalid = |why: &str| OAuthError::new("invalid_client_metadata", why);
        let metadata = serde_json::from_slice(body)
            .map_err(|_| invalid("The body must be a JSON object with the fields of RFC 7591."))?;
        let client = Self::new(metadata, Source::Itself)?;
        let described = json!({
            "client_name": client.name,
            "redirect_uris": client.redirect_uris,
            // RFC 7591 wants a new id for each registration.
            "nonce": secret::random()?[..16],
        });
        let encoded = URL_SAFE_NO_PAD.encode(described.to_string());
        let id = format!("{ID_PREFIX}{encoded}");
        if id.len() > MAX_ID_BYTES {
            return Err(invalid("The redirect URIs are too long. Register fewer."));
        }
        Ok(json!({
            "client_id": id,
            "client_id_issued_at": secret::now(),
            "client_name": client.name,
            "redirect_uris": client.redirect_uris,
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": "none",
        }))
    }

    pub fn registered_as(id: &str) -> Option<Self> {
        let json = URL_SAFE_NO_PAD.decode(id.strip_prefix(ID_PREFIX)?).ok()?;
        Self::new(serde_json::from_slice(&json).ok()?, Source::Itself).ok()
    }

    /// A document is written for every server, so a redirect URI that this one refuses is only left
    /// out. Its client cannot be told to do without its key, as one that registers can.
    pub fn documented(mut metadata: Metadata, source: Source) -> Result<Self, OAuthError> {
        let one_method = metadata.token_endpoint_auth_method.take();
        let methods = metadata.token_endpoint_auth_methods_supported.take();
        let methods = methods.or(one_method.map(|method| vec![method]));
        if methods.is_some_and(|methods| !methods.iter().any(|method| method == "none")) {
            let why = "The client must support the token endpoint authentication method none.";
            return Err(OAuthError::new("invalid_client", why));
        }
        if let Some(uris) = &mut metadata.redirect_uris {
            uris.retain(|uri| redirect::destination(uri).is_some());
        }
        Self::new(metadata, source)
    }

    fn new(metadata: Metadata, source: Source) -> Result<Self, OAuthError> {
        let redirect_uris = metadata.redirect_uris.unwrap_or_default();
        let is_refused = |uri: &String| redirect::destination(uri).is_none();
        if redirect_uris.is_empty() || redirect_uris.iter().any(is_refused) {
            let why = format!("The client needs redirect_uris, and {}.", redirect::RULE);
            return Err(OAuthError::new("invalid_redirect_uri", why));
        }
        let has_code = |types: Vec<String>| types.iter().any(|name| name == "authorization_code");
        if !metadata.grant_types.is_none_or(has_code) {
            let why = "The client's grant_types must include authorization_code.";
            return Err(OAuthError::new("invalid_client_metadata", why));
        }
        Ok(Self {
            name: readable(&metadata.client_name.unwrap_or_default()),
            source,
            redirect_uris,
        })
    }

    /// Where this request's answer goes. OAuth 2.1 lets a client with only one URI leave it out.
    pub fn redirect_uri(&self, requested: Option<&str>) -> Option<String> {
        match (requested, self.redirect_uris.as_slice()) {
            (Some(requested), registered) => {
                let matches = |uri: &String| redirect::matches(uri, requested);
                registered.iter().any(matches).then(|| requested.to_owned())
            }
            (None, [only]) => Some(only.clone()),
            (None, _) => None,
        }
    }
}

/// A short name on one line, without the marks that hide text or turn it around.
fn readable(name: &str) -> String {
    let is_hidden = |sign: char| {
        let is_format = matches!(sign, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}');
        is_format || sign.is_control() && !sign.is_whitespace()
    };
    let shown = name.replace(is_hidden, "");
    let words: Vec<_> = shown.split_whitespace().collect();
    match words.as_slice() {
        [] => "An unnamed application".to_owned(),
        words => words.join(" ").chars().take(MAX_NAME_CHARS).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Clients keep their ids for good, so every later release must read this one.
    #[test]
    fn an_id_of_version_1_opens() {
        let id = "mcp_c1.eyJjbGllbnRfbmFtZSI6IkEiLCJyZWRpcmVjdF91cmlzIjpbImh0dHBzOi8vYS50ZXN0LyJdLCJub25jZSI6Im4ifQ";
        let client = Client::registered_as(id).unwrap();
        assert_eq!(client.name, "A");
        assert_eq!(client.redirect_uris, ["https://a.test/"]);
    }

    #[test]
    fn an_id_that_was_made_by_hand_meets_the_rules_of_registration() {
        let made = |name: &str, uri: &str| {
            let metadata = json!({ "client_name": name, "redirect_uris": [uri] });
            let encoded = URL_SAFE_NO_PAD.encode(metadata.to_string());
            Client::registered_as(&format!("{ID_PREFIX}{encoded}"))
        };
        assert!(made("A", "javascript://a.test/").is_none());
        assert!(made("A", "http://a.test/").is_none());
        let client = made(&"\u{202e}a".repeat(200), "https://a.test/").unwrap();
        assert_eq!(client.name, "a".repeat(MAX_NAME_CHARS));
        assert!(matches!(client.source, Source::Itself));
    }
}
