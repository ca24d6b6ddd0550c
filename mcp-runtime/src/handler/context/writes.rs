//! The writes that a run of a handler has sent, which its next run would send again.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Default)]
pub(crate) struct Writes(AtomicUsize);

impl Writes {
    /// A write counts from before it is sent, since the handler may be dropped while it waits.
    #[cfg(feature = "upstream")]
    pub fn add(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    /// Takes back [`add`](Self::add) for a write that surely changed nothing.
    #[cfg(feature = "upstream")]
    pub fn take_back(&self) {
        let _ = (self.0).fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
    }

    /// For a checkpoint, since the next run starts there.
    pub(super) fn clear(&self) {
        self.0.store(0, Relaxed);
    }

    pub fn is_empty(&self) -> bool {
        self.0.load(Relaxed) == 0
    }
}
