//! What a client must be told to reach this server. It is read without starting the server.

use axum::http::{HeaderName, Uri, header::AUTHORIZATION};

use super::{key, setup::AuthOptions, web_url::WebUrl};
use crate::config::{Reader, address::is_loopback};

const KEY: &str = "MCP_API_KEY";

pub(crate) struct PublicEndpoint {
    pub url: String,
    pub has_path: bool,
    /// Whether the URL is https, and on another machine than the client's.
    pub is_public: bool,
    pub credential: Credential,
}

pub(crate) enum Credential {
    /// A key, in this header.
    Key(HeaderName),
    /// The server needs none, or its challenge tells a client how to get one.
    NoneToConfigure,
    /// The settings at hand do not say.
    Unknown,
}

impl PublicEndpoint {
    /// `None` means that the server has no public URL, or that the reader has recorded a problem.
    pub(crate) fn read(options: &AuthOptions, reader: &mut Reader) -> Option<Self> {
        let url = WebUrl::read(options.public_url.clone(), "MCP_PUBLIC_URL", reader)?;
        let uri = url.origin.parse::<Uri>().unwrap_or_default();
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_local = is_loopback(host) || host.ends_with(".localhost");
        Some(Self {
            is_public: uri.scheme_str() == Some("https") && !is_local,
            has_path: !url.path.is_empty(),
            url: url.text,
            credential: credential(options, reader),
        })
    }
}

/// The order is that in which a server that starts chooses its scheme.
fn credential(options: &AuthOptions, reader: &mut Reader) -> Credential {
    let checks_tokens = options.caller_from.is_some()
        || options.verifier.is_some()
        || options.issuer.is_some()
        || reader.is_set("MCP_OAUTH_ISSUER")
        || reader.is_set("MCP_SIGN_IN");
    // The key's file is not read, since it may be only on the server's machine.
    let names_key = reader.is_set(KEY) || reader.is_set(&format!("{KEY}_FILE"));
    let has_key = options.key.is_some() || (names_key && options.disabled != Some(true));
    if options.api_keys.is_some() {
        Credential::Key(AUTHORIZATION)
    } else if checks_tokens {
        Credential::NoneToConfigure
    } else if has_key {
        let header = key::read_header(options.key_header.clone(), reader);
        Credential::Key(header.unwrap_or(AUTHORIZATION))
    } else if options
        .disabled
        .or_else(|| reader.flag("MCP_AUTH_DISABLED"))
        == Some(true)
    {
        Credential::NoneToConfigure
    } else {
        Credential::Unknown
    }
}
