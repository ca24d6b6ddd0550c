//! The keys that protect what a client holds for us: cursors and request state.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::config::{Reader, Secret};

const MIN_KEY_BYTES: usize = 32;

pub(crate) struct Keys {
    /// Without `MCP_STATE_KEY` this one is public, so that any replica continues a walk. It then
    /// catches damage, and not forgery.
    pub cursor: Key,
    /// Without `MCP_STATE_KEY` this one is random, and only this process knows it.
    pub state: Key,
}

impl Keys {
    pub fn read(reader: &mut Reader) -> Self {
        let current = read_secret(reader, "MCP_STATE_KEY");
        let previous = read_secret(reader, "MCP_STATE_KEY_PREVIOUS");
        if let Some(current) = current {
            let mut key = Key::new(current.expose().as_bytes());
            key.previous = previous
                .filter(|previous| previous.expose() != current.expose())
                .map(|previous| Box::new(Key::new(previous.expose().as_bytes())));
            return Self {
                cursor: key.clone(),
                state: key,
            };
        }
        if previous.is_some() && !reader.is_set("MCP_STATE_KEY") {
            reader.problem(
                "MCP_STATE_KEY_PREVIOUS is set without MCP_STATE_KEY: set that to the new key",
            );
        }
        let mut random = [0; MIN_KEY_BYTES];
        if let Err(error) = getrandom::fill(&mut random) {
            reader.problem(format!(
                "the system gave no random key ({error}): set MCP_STATE_KEY"
            ));
        }
        Self {
            cursor: Key::new(b""),
            state: Key::new(&random),
        }
    }
}

fn read_secret(reader: &mut Reader, variable: &str) -> Option<Secret> {
    let secret = reader.secret(variable)?;
    if secret.expose().len() < MIN_KEY_BYTES {
        reader.problem(format!(
            "{variable} is too short: it needs {MIN_KEY_BYTES} bytes or more (try `openssl rand -hex 32`)"
        ));
    }
    Some(secret)
}

#[derive(Clone)]
pub(crate) struct Key {
    mac: Hmac<Sha256>,
    /// `MCP_STATE_KEY_PREVIOUS`, whose tags are still accepted.
    previous: Option<Box<Key>>,
}

impl Key {
    pub fn new(secret: &[u8]) -> Self {
        Self {
            mac: Hmac::new_from_slice(secret).expect("HMAC takes a key of any length"),
            previous: None,
        }
    }

    pub fn previous(&self) -> Option<&Self> {
        self.previous.as_deref()
    }

    /// The first `N` bytes of the parts' HMAC. Start with a word for the purpose, so that a tag
    /// made for one thing never passes for another.
    pub fn tag<const N: usize>(&self, parts: &[&[u8]]) -> [u8; N] {
        let full = self.over(parts).finalize().into_bytes();
        std::array::from_fn(|index| full[index])
    }

    /// Whether this key or the previous one made the tag. It compares in constant time.
    pub fn verifies<const N: usize>(&self, parts: &[&[u8]], tag: &[u8; N]) -> bool {
        self.over(parts).verify_truncated_left(tag).is_ok()
            || self.previous().is_some_and(|key| key.verifies(parts, tag))
    }

    fn over(&self, parts: &[&[u8]]) -> Hmac<Sha256> {
        let mut mac = self.mac.clone();
        for part in parts {
            mac.update(&(part.len() as u64).to_be_bytes());
            mac.update(part);
        }
        mac
    }
}
