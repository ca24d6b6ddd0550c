//! The writes that a run of a handler has sent, which its next run would send again.

use std::sync::atomic::Ordering::Relaxed;

use super::CallContext;

impl CallContext {
    /// A write counts from before it is sent, since the handler may be dropped while it waits.
    #[cfg(feature = "upstream")]
    pub(crate) fn count_write(&self) {
        self.0.writes.fetch_add(1, Relaxed);
    }

    /// Takes back [`count_write`](Self::count_write) for a write that surely changed nothing.
    #[cfg(feature = "upstream")]
    pub(crate) fn discount_write(&self) {
        let _ = self
            .0
            .writes
            .fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
    }

    /// For a checkpoint, since the next run starts there.
    pub(super) fn forget_writes(&self) {
        self.0.writes.store(0, Relaxed);
    }

    pub(crate) fn has_written(&self) -> bool {
        self.0.writes.load(Relaxed) > 0
    }
}
