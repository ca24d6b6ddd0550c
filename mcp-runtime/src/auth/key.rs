//! The static key.

use std::sync::Arc;

use axum::http::{HeaderMap, HeaderName};
use subtle::{Choice, ConstantTimeEq};

use super::{AuthError, header::only_value};
use crate::config::{Reader, Secret};
use crate::handler::context::Caller;

/// Headers that the server reads for itself. The key's header is removed from each request.
const OWN_HEADERS: [&str; 5] = ["accept", "content-length", "content-type", "host", "origin"];

pub(super) struct StaticKey {
    pub(super) key: Secret,
    pub(super) caller: Arc<Caller>,
}

impl StaticKey {
    /// Either place will do, since a gateway may fill `Authorization` with a token of its own.
    pub(super) fn check(
        &self,
        token: Option<&str>,
        header: Option<&HeaderName>,
        headers: &HeaderMap,
    ) -> Result<Arc<Caller>, AuthError> {
        let in_header = header.and_then(|name| only_value(headers, name)?.to_str().ok());
        let mut sent = token.into_iter().chain(in_header.map(str::trim));
        if sent.any(|text| self.is(text)) {
            return Ok(Arc::clone(&self.caller));
        }
        Err(match (token.or(in_header), header) {
            (Some(_), _) => AuthError::unauthenticated("The token is not this server's key"),
            (None, Some(name)) => AuthError::unauthenticated(format!(
                "{}, or the key in one {name} header",
                AuthError::no_token()
            )),
            (None, None) => AuthError::no_token(),
        })
    }

    /// Takes the same time for every text, even one of the wrong length.
    fn is(&self, text: &str) -> bool {
        let (text, key) = (text.as_bytes(), self.key.expose().as_bytes());
        let has_same_length = text.len() == key.len();
        let compared = if has_same_length { text } else { key };
        (compared.ct_eq(key) & Choice::from(u8::from(has_same_length))).into()
    }
}

pub(super) fn read_header(chosen: Option<String>, reader: &mut Reader) -> Option<HeaderName> {
    let name = chosen.or_else(|| reader.optional("MCP_API_KEY_HEADER"))?;
    let is_free = |name: &HeaderName| {
        !OWN_HEADERS.contains(&name.as_str()) && !name.as_str().starts_with("mcp-")
    };
    let name = HeaderName::try_from(name.trim()).ok().filter(is_free);
    if name.is_none() {
        reader.problem(
            "MCP_API_KEY_HEADER is not valid: expected only the name of a header that neither HTTP \
             nor MCP needs, such as X-API-Key",
        );
    }
    name
}
