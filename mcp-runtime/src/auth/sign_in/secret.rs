//! Random values, their digests, and the text of codes and tokens.
//!
//! | Kind | Text |
//! |---|---|
//! | A code | `mcp_ac1.GRANT.SECRET` |
//! | An access token | `mcp_at1.GRANT.SECRET` |
//! | A refresh token | `mcp_rt1.GRANT.FAMILY.SECRET` |
//!
//! The 1 is the version. `GRANT` only says where the record is. `FAMILY` is a secret that all the
//! refresh tokens of a grant share, which tells an old one from a forged one without a list of them.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq;

use super::protocol::OAuthError;
use crate::clock::since_1970;
use crate::seal::keys::Key;

/// The length of 256 bits in base64.
const PART_CHARS: usize = 43;

/// 256 random bits, in URL-safe base64.
pub(super) fn random() -> Result<String, OAuthError> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| {
        tracing::error!("The system gave no random bytes for a sign-in: {error}");
        OAuthError::unavailable("The server cannot make a secret at the moment. Try again shortly.")
    })?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

/// A secret that can be made again from the same salt and parts, and not without them.
pub(super) fn derived(salt: &str, parts: &[&str]) -> String {
    let parts: Vec<_> = parts.iter().map(|part| part.as_bytes()).collect();
    URL_SAFE_NO_PAD.encode(Key::new(salt.as_bytes()).tag::<32>(&parts))
}

/// Whether the text has the form of a random value or of a digest.
pub(super) fn is_256_bits(text: &str) -> bool {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    text.len() == PART_CHARS && text.bytes().all(is_base64)
}

/// Seconds since 1970.
pub(super) fn now() -> u64 {
    since_1970().as_secs()
}

/// SHA-256 in URL-safe base64, which is also PKCE's S256.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Digest(pub String);

impl Digest {
    pub fn of(text: &str) -> Self {
        Self(URL_SAFE_NO_PAD.encode(Sha256::digest(text)))
    }

    pub fn is_of(&self, text: &str) -> bool {
        let other = Self::of(text);
        self.0.as_bytes().ct_eq(other.0.as_bytes()).into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    Code,
    Access,
    Refresh,
}

impl TokenKind {
    fn prefix(self) -> &'static str {
        match self {
            Self::Code => "mcp_ac1",
            Self::Access => "mcp_at1",
            Self::Refresh => "mcp_rt1",
        }
    }

    pub fn write(self, grant: &str, secrets: &[&str]) -> String {
        format!("{}.{grant}.{}", self.prefix(), secrets.join("."))
    }

    /// The token, if it has the form of this kind.
    pub fn read(self, text: &str) -> Option<Token> {
        let rest = text.strip_prefix(self.prefix())?.strip_prefix('.')?;
        let parts: Vec<_> = rest.splitn(4, '.').collect();
        let count = if self == Self::Refresh { 3 } else { 2 };
        let is_whole = parts.len() == count && parts.iter().all(|part| is_256_bits(part));
        is_whole.then(|| Token {
            text: text.to_owned(),
            grant: parts[0].to_owned(),
            family: parts[1].to_owned(),
        })
    }
}

/// A code or a token that has the right form, and may be genuine.
#[derive(Clone)]
pub(super) struct Token {
    pub text: String,
    pub grant: String,
    /// Only a refresh token shares it with others.
    pub family: String,
}
