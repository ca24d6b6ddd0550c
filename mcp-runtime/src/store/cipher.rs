//! What one state key does for the store: it encrypts values, and hashes names.
//!
//! A value is one byte for its version, a nonce of 24 bytes, and the XChaCha20-Poly1305 of its
//! contents. The name is authenticated with it, so that no value can be moved to another key.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use hmac::{Hmac, Mac};
use sha2::Sha256;

const VERSION: u8 = 1;
const NONCE_BYTES: usize = 24;
const NAME_BYTES: usize = 18;

pub(crate) struct Cipher {
    values: XChaCha20Poly1305,
    names: Hmac<Sha256>,
}

impl Cipher {
    pub fn new(value_key: [u8; 32], name_key: [u8; 32]) -> Self {
        Self {
            values: XChaCha20Poly1305::new(&value_key.into()),
            names: <Hmac<Sha256> as hmac::KeyInit>::new_from_slice(&name_key)
                .expect("HMAC takes a key of any length"),
        }
    }

    pub(super) fn name_for(&self, secret: &impl serde::Serialize) -> String {
        URL_SAFE_NO_PAD.encode(&self.hash(secret)[..NAME_BYTES])
    }

    pub(super) fn number_for(&self, secret: &impl serde::Serialize) -> u64 {
        let hash = self.hash(secret);
        u64::from_be_bytes(std::array::from_fn(|index| hash[index]))
    }

    fn hash(&self, secret: &impl serde::Serialize) -> [u8; 32] {
        let mut mac = self.names.clone();
        mac.update(&serde_json::to_vec(secret).unwrap_or_default());
        mac.finalize().into_bytes().into()
    }

    /// Gives `None` if the system has no random numbers.
    pub(super) fn seal(&self, name: &str, contents: &[u8]) -> Option<Vec<u8>> {
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).ok()?;
        let payload = Payload {
            msg: contents,
            aad: name.as_bytes(),
        };
        let encrypted = self.values.encrypt(&nonce.into(), payload).ok()?;
        Some([&[VERSION][..], &nonce, &encrypted].concat())
    }

    pub(super) fn open(&self, name: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        let rest = sealed.strip_prefix(&[VERSION])?;
        let (nonce, encrypted) = rest.split_first_chunk::<NONCE_BYTES>()?;
        let payload = Payload {
            msg: encrypted,
            aad: name.as_bytes(),
        };
        self.values.decrypt(nonce.into(), payload).ok()
    }
}
