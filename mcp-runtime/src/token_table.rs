//! A bounded table of what is known about each caller's token.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use sha2::{Digest, Sha256};
use tokio::time::Instant;

/// How many tokens a sweep keeps.
pub(crate) const KEPT_TOKENS: usize = 4096;
/// The table is swept at this size. A sweep reads every entry, so many new tokens share its cost.
pub(crate) const MAX_TOKENS: usize = KEPT_TOKENS + KEPT_TOKENS / 4;

/// The place of one token's answer. Calls that bring the same token share it, and so share a fetch.
pub(crate) trait Slot: Default {
    /// Whether each use makes it count as new again, when a full table looks for its oldest slot.
    const IS_RENEWED_BY_USE: bool;

    /// Whether a call should still be given this slot. `is_held` says that another call has it.
    fn is_of_use(&self, is_held: bool) -> bool;
}

/// Its keys are the tokens' SHA-256, so that no token is kept.
#[derive(Default)]
pub(crate) struct TokenTable<S>(Mutex<Entries<S>>);

type Entries<S> = HashMap<[u8; 32], Entry<S>>;

struct Entry<S> {
    slot: Arc<S>,
    since: Instant,
}

impl<S: Slot> TokenTable<S> {
    /// The token's slot, or a new one.
    pub fn slot_for(&self, token: &str) -> Arc<S> {
        let digest: [u8; 32] = Sha256::digest(token).into();
        let mut table = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) = table.get_mut(&digest).filter(|entry| entry.is_of_use()) {
            if S::IS_RENEWED_BY_USE {
                entry.since = Instant::now();
            }
            return Arc::clone(&entry.slot);
        }
        let swept = (table.len() >= MAX_TOKENS).then(|| sweep(&mut table));
        let slot = Arc::<S>::default();
        let entry = Entry {
            slot: Arc::clone(&slot),
            since: Instant::now(),
        };
        table.insert(digest, entry);
        // Other requests need not wait while the swept entries are freed.
        drop(table);
        drop(swept);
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

/// Takes out the entries that are of no use, and only then the oldest.
fn sweep<S: Slot>(table: &mut Entries<S>) -> Vec<Entry<S>> {
    let useless = table.extract_if(|_, entry| !entry.is_of_use());
    let mut swept: Vec<_> = useless.map(|(_, entry)| entry).collect();
    let excess = table.len().saturating_sub(KEPT_TOKENS);
    if excess > 0 {
        let ages = table.iter().map(|(digest, entry)| (entry.since, *digest));
        let mut ages: Vec<_> = ages.collect();
        let (oldest, ..) = ages.select_nth_unstable(excess);
        swept.extend(oldest.iter().filter_map(|(_, digest)| table.remove(digest)));
    }
    swept
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    thread_local! {
        static LOOKS: Cell<usize> = const { Cell::new(0) };
    }

    #[derive(Default)]
    struct Counted;

    impl Slot for Counted {
        const IS_RENEWED_BY_USE: bool = false;

        fn is_of_use(&self, _is_held: bool) -> bool {
            LOOKS.set(LOOKS.get() + 1);
            true
        }
    }

    #[test]
    fn a_new_token_looks_at_few_entries_however_many_are_live() {
        let table = TokenTable::<Counted>::default();
        let tokens = 4 * MAX_TOKENS;
        for number in 0..tokens {
            table.slot_for(&number.to_string());
            assert!((KEPT_TOKENS.min(number)..=MAX_TOKENS).contains(&table.len()));
        }
        assert!(LOOKS.get() <= 5 * tokens, "{} looks", LOOKS.get());
    }
}
