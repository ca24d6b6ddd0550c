//! Proves who a client is with a JWT that it signs (RFC 7523), in place of a shared secret.

use std::time::{SystemTime, UNIX_EPOCH};

use aws_lc_rs::{
    digest::{Algorithm, SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest},
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, RSA_PKCS1_SHA256, RsaKeyPair},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use rustls_pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::{Value, json};

use crate::store::random_id;

const LIFETIME_SECONDS: u64 = 300;
/// How far the provider's clock may be behind ours.
const CLOCK_SKEW_SECONDS: u64 = 30;

pub(super) struct Signer {
    key: Key,
    certificate: Option<CertificateDer<'static>>,
}

enum Key {
    Rsa(RsaKeyPair),
    P256(EcdsaKeyPair),
}

impl Signer {
    /// The error says what `pem` holds instead, and quotes none of it.
    pub(super) fn new(pem: &str) -> Result<Self, &'static str> {
        if pem.contains("ENCRYPTED") {
            return Err("holds an encrypted key; decrypt it with `openssl pkey`");
        }
        // A key in a variable often has its line ends written as `\n`, or its lines indented.
        let pem = pem.replace("\\n", "\n");
        let pem = pem.lines().map(str::trim).collect::<Vec<_>>().join("\n");
        let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(|_| {
            "holds no private key in PEM, with its BEGIN and END lines each on a line of its own"
        })?;
        let der = key.secret_der();
        let key = (RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der)))
            .map(Key::Rsa)
            .or_else(|_| {
                EcdsaKeyPair::from_private_key_der(&ECDSA_P256_SHA256_FIXED_SIGNING, der)
                    .map(Key::P256)
            })
            .map_err(|_| "holds a key that is neither RSA of 2048 bits or more, nor P-256")?;
        let certificate = CertificateDer::from_pem_slice(pem.as_bytes()).ok();
        Ok(Self { key, certificate })
    }

    /// An assertion for one request. `None` if the system has no random numbers.
    pub(super) fn assertion(
        &self,
        client_id: &str,
        audience: &str,
        key_id: Option<&str>,
    ) -> Option<String> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs();
        let claims = json!({
            "iss": client_id,
            "sub": client_id,
            "aud": audience,
            "jti": random_id().ok()?,
            "iat": now,
            "nbf": now.saturating_sub(CLOCK_SKEW_SECONDS),
            "exp": now + LIFETIME_SECONDS,
        });
        let parts = [self.header(key_id), claims];
        let signed = parts.map(|part| encode(part.to_string())).join(".");
        let signature = self.key.sign(signed.as_bytes())?;
        Some(format!("{signed}.{}", encode(signature)))
    }

    fn header(&self, key_id: Option<&str>) -> Value {
        let algorithm = match self.key {
            Key::Rsa(_) => "RS256",
            Key::P256(_) => "ES256",
        };
        let mut header = json!({ "alg": algorithm, "typ": "JWT" });
        if let Some(key_id) = key_id {
            header["kid"] = key_id.into();
        }
        // Entra ID finds the key by its certificate's thumbprint.
        if let Some(certificate) = &self.certificate {
            let thumbprint = |hash: &'static Algorithm| encode(digest(hash, certificate));
            header["x5t"] = thumbprint(&SHA1_FOR_LEGACY_USE_ONLY).into();
            header["x5t#S256"] = thumbprint(&SHA256).into();
        }
        header
    }
}

impl Key {
    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        let random = SystemRandom::new();
        match self {
            Self::Rsa(key) => {
                let mut signature = vec![0; key.public_modulus_len()];
                key.sign(&RSA_PKCS1_SHA256, &random, message, &mut signature)
                    .ok()?;
                Some(signature)
            }
            Self::P256(key) => Some(key.sign(&random, message).ok()?.as_ref().to_vec()),
        }
    }
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}
