//! An issuer's public keys (RFC 7517).

use std::sync::Arc;

use jsonwebtoken::jwk::{Jwk, KeyAlgorithm};
use jsonwebtoken::{DecodingKey, DecodingKeyKind, Header};
use serde::Deserialize;
use serde_json::Value;

use super::VerifiedToken;
use super::client::IssuerClient;
use super::discovery::Discovery;
use super::refreshed::Refreshed;
use super::verdicts::Verdicts;
use super::{AuthError, WebUrl};

/// RFC 7518 forbids a smaller key than 2048 bits, and no signature of one would pass.
const MIN_MODULUS_BYTES: usize = 2048 / 8;

pub(in crate::auth) struct KeySet {
    /// In the issuer's own spelling.
    pub(in crate::auth) issuer: String,
    keys: Vec<(Jwk, DecodingKey)>,
    /// The tokens that these keys have verified. Fetching the keys again forgets them.
    pub(super) verified: Verdicts<VerifiedToken>,
}

impl KeySet {
    pub(super) fn of(
        issuer: &WebUrl,
        discovery: Arc<Refreshed<Discovery>>,
    ) -> Arc<Refreshed<Self>> {
        let name = format!("The keys of {} (MCP_OAUTH_ISSUER)", issuer.text);
        let client = Arc::new(IssuerClient::public(issuer));
        Refreshed::new(name, move || {
            let (discovery, client) = (Arc::clone(&discovery), Arc::clone(&client));
            async move {
                let discovery = discovery.get().await?;
                let keys = Self::fetch(&discovery, &client).await;
                keys.map_err(AuthError::unavailable)
            }
        })
    }

    /// The keys that may have signed a token with this header.
    pub(in crate::auth) fn keys_for(&self, header: &Header) -> impl Iterator<Item = &DecodingKey> {
        self.keys.iter().filter_map(move |(jwk, key)| {
            let declared = &jwk.common;
            let fits = (header.kid.is_none() || header.kid == declared.key_id)
                && key.family() == header.alg.family()
                && declared
                    .key_algorithm
                    .is_none_or(|only| only == KeyAlgorithm::from(header.alg));
            fits.then_some(key)
        })
    }

    pub(in crate::auth) async fn fetch(
        discovery: &Discovery,
        client: &IssuerClient,
    ) -> Result<Self, AuthError> {
        #[derive(Deserialize)]
        struct Document {
            keys: Vec<Value>,
        }
        let url = discovery.jwks_uri.as_deref();
        let url = url.ok_or_else(|| AuthError::fault("its metadata has no `jwks_uri`"))?;
        let Document { keys } = client.get(url).await?;
        let signs = |key: &&Value| key["use"].is_null() || key["use"] == "sig";
        // One key of a kind that we do not know must not take the others with it.
        let usable = |key: &Value| {
            let report = |why: &String| {
                tracing::warn!("The issuer's key {} cannot be used: {why}", key["kid"]);
            };
            read_key(key.clone()).inspect_err(report).ok()
        };
        let keys: Vec<_> = keys.iter().filter(signs).filter_map(usable).collect();
        // No issuer means to have no key, and to believe it would send everybody to sign in again.
        if keys.is_empty() {
            return Err(AuthError::fault(format!("{url} has no usable key")));
        }
        Ok(Self {
            issuer: discovery.issuer.clone(),
            keys,
            verified: Verdicts::default(),
        })
    }
}

/// Some issuers pad their base64, or keep the sign byte of a big integer. RFC 7518 forbids both,
/// but neither changes the key.
fn read_key(mut key: Value) -> Result<(Jwk, DecodingKey), String> {
    for name in ["n", "e", "x", "y"] {
        if let Some(Value::String(text)) = key.get_mut(name) {
            text.truncate(text.trim_end_matches('=').len());
        }
    }
    let jwk: Jwk = serde_json::from_value(key).map_err(|error| error.to_string())?;
    let mut key = DecodingKey::from_jwk(&jwk).map_err(|error| error.to_string())?;
    if let DecodingKeyKind::RsaModulusExponent { n, e } = key.kind() {
        let (modulus, exponent) = (without_leading_zeros(n), without_leading_zeros(e));
        if modulus.len() < MIN_MODULUS_BYTES {
            return Err("an RSA key must have 2048 bits or more".into());
        }
        key = DecodingKey::from_rsa_raw_components(modulus, exponent);
    }
    Ok((jwk, key))
}

fn without_leading_zeros(number: &[u8]) -> &[u8] {
    &number[number.iter().take_while(|&&byte| byte == 0).count()..]
}
