//! A bounded table of what is known about each caller's token.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use sha2::{Digest, Sha256};
use tokio::time::Instant;

pub(crate) const MAX_TOKENS: usize = 4096;

/// The place of one token's answer. Calls that bring the same token share it, and so share a fetch.
pub(crate) trait Slot: Default {
    /// Whether each use makes it count as new again, when a full table looks for its oldest slot.
    const IS_RENEWED_BY_USE: bool;

    /// Whether a call should still be given this slot. `is_held` says that another call has it.
    fn is_of_use(&self, is_held: bool) -> bool;
}

/// Its keys are the tokens' SHA-256, so that no token is kept.
#[derive(Default)]
pub(crate) struct TokenTable<S>(Mutex<HashMap<[u8; 32], Entry<S>>>);

struct Entry<S> {
    slot: Arc<S>,
    since: Instant,
}

impl<S: Slot> TokenTable<S> {
    /// The token's slot, or a new one. A full table first drops the slots that are of no use, and
    /// only then the oldest.
    pub fn slot_for(&self, token: &str) -> Arc<S> {
        let digest: [u8; 32] = Sha256::digest(token).into();
        let mut table = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) = table.get_mut(&digest).filter(|entry| entry.is_of_use()) {
            if S::IS_RENEWED_BY_USE {
                entry.since = Instant::now();
            }
            return Arc::clone(&entry.slot);
        }
        if table.len() >= MAX_TOKENS {
            table.retain(|_, entry| entry.is_of_use());
        }
        if table.len() >= MAX_TOKENS
            && let Some((&oldest, _)) = table.iter().min_by_key(|(_, entry)| entry.since)
        {
            table.remove(&oldest);
        }
        let slot = Arc::<S>::default();
        let entry = Entry {
            slot: Arc::clone(&slot),
            since: Instant::now(),
        };
        table.insert(digest, entry);
        slot
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }
}

impl<S: Slot> Entry<S> {
    fn is_of_use(&self) -> bool {
        self.slot.is_of_use(Arc::strong_count(&self.slot) > 1)
    }
}
