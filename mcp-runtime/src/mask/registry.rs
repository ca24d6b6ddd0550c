//! The set of registered secrets.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, OnceLock};

use percent_encoding::percent_decode;

use super::finder::Finder;
use super::spellings::{Rarity, Spellings};
use super::{credentials, marker};

pub(super) const MAX_RECENT_SECRETS: usize = 256;
pub(super) const MAX_RECENT_BYTES: usize = 256 * 1024;

#[derive(Clone, Copy)]
pub(super) enum Lifetime {
    Permanent,
    /// Kept until newer secrets push it out.
    Recent,
}

#[derive(Default)]
pub(super) struct Registry {
    permanent: Vec<Registered>,
    recent: VecDeque<Registered>,
    // Built on first use after a change, so that registering costs start-up nothing.
    finders: [OnceLock<Finder>; Rarity::ALL.len()],
}

/// A secret, and the parts of it that are secrets on their own.
struct Registered {
    key: String,
    secret: String,
    parts: Vec<Arc<Spellings>>,
}

impl Registry {
    pub(super) fn add(&mut self, key: &str, secret: &str, lifetime: Lifetime) {
        // A token read from a file ends in a newline, and is then used without it.
        let secret = secret.trim();
        let is_same = |entry: &Registered| entry.secret == secret;
        if secret.is_empty() || self.keeps_for_good(secret) {
            return;
        }
        let known = self.recent.iter().position(is_same);
        let entry = known.and_then(|index| self.recent.remove(index));
        let entry = entry.unwrap_or_else(|| Registered::new(key, secret));
        match lifetime {
            Lifetime::Permanent => self.permanent.push(entry),
            Lifetime::Recent => self.recent.push_back(entry),
        }
        if known.is_none() {
            self.forget_oldest();
            self.finders = Default::default();
        }
    }

    pub(super) fn keeps_for_good(&self, secret: &str) -> bool {
        let secret = secret.trim();
        self.permanent.iter().any(|entry| entry.secret == secret)
    }

    /// Long secrets have a finder of their own, which a short one would slow down.
    pub(super) fn finder(&self, rarity: Rarity) -> &Finder {
        self.finders[rarity as usize].get_or_init(|| {
            let entries = self.permanent.iter().chain(&self.recent);
            let parts = entries.flat_map(|entry| &entry.parts);
            Finder::new(
                parts
                    .filter(|part| part.rarity == rarity)
                    .cloned()
                    .collect(),
            )
        })
    }

    #[cfg(test)]
    pub(super) fn has_finders(&self) -> bool {
        self.finders.iter().all(|finder| finder.get().is_some())
    }

    fn forget_oldest(&mut self) {
        let mut bytes: usize = self.recent.iter().map(|entry| entry.secret.len()).sum();
        if self.recent.len() > MAX_RECENT_SECRETS {
            bytes -= self.forget_of_heaviest_key(|_| 1);
        }
        while bytes > MAX_RECENT_BYTES && self.recent.len() > 1 {
            bytes -= self.forget_of_heaviest_key(|entry| entry.secret.len());
        }
    }

    /// Forgets the oldest secret of the key that takes the most room, and gives its length. So access
    /// tokens that keep coming never push out the refresh token that was registered once.
    fn forget_of_heaviest_key(&mut self, weight: fn(&Registered) -> usize) -> usize {
        let mut of_key = HashMap::<&str, usize>::new();
        for entry in &self.recent {
            *of_key.entry(&entry.key).or_default() += weight(entry);
        }
        // The newest always stays. Of equal weights the last is taken, which is then the oldest.
        let newest_first = self.recent.iter().enumerate().rev().skip(1);
        let heaviest = newest_first.max_by_key(|(_, entry)| of_key[entry.key.as_str()]);
        let index = heaviest.map_or(0, |(index, _)| index);
        let forgotten = self.recent.remove(index);
        forgotten.map_or(0, |entry| entry.secret.len())
    }
}

impl Registered {
    fn new(key: &str, secret: &str) -> Self {
        let mut parts = vec![secret.to_owned()];
        for range in credentials::find(secret.as_bytes()) {
            let password = &secret.as_bytes()[range];
            parts.push(String::from_utf8_lossy(password).into_owned());
            parts.push(percent_decode(password).decode_utf8_lossy().into_owned());
        }
        parts.dedup();
        let marker = marker::named(key);
        let spell = |part: &String| Arc::new(Spellings::new(part, marker.clone()));
        Self {
            key: key.to_owned(),
            secret: secret.to_owned(),
            parts: parts.iter().map(spell).collect(),
        }
    }
}
