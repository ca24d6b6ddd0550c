//! The lines that wait to be written, in order.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

/// With this much unsent, no further request is started.
const FULL_BYTES: usize = 1 << 20;
/// Lines are joined up to this size, so that one system call writes many.
const BATCH_BYTES: usize = 32 * 1024;

#[derive(Default)]
pub(super) struct Outbox {
    queue: Mutex<Queue>,
    /// Includes the batch that is being written.
    unsent_bytes: AtomicUsize,
    filled: Notify,
    emptied: Notify,
}

#[derive(Default)]
struct Queue {
    batches: VecDeque<Vec<u8>>,
    closed: bool,
}

impl Outbox {
    /// Queues one message. It never waits: those who can be held up wait for [`Self::room`].
    pub(super) fn push(&self, json: Vec<u8>) {
        if self.push_unannounced(json) {
            self.filled.notify_one();
        }
    }

    /// For a caller who will empty the outbox itself. `true` if it was empty before.
    pub(super) fn push_unannounced(&self, mut json: Vec<u8>) -> bool {
        let mut queue = self.queue();
        if queue.closed {
            return false;
        }
        self.unsent_bytes
            .fetch_add(json.len() + 1, Ordering::AcqRel);
        let was_empty = queue.batches.is_empty();
        match queue.batches.back_mut() {
            Some(batch) if batch.len() + json.len() < BATCH_BYTES => {
                batch.extend_from_slice(&json);
                batch.push(b'\n');
            }
            _ => {
                json.push(b'\n');
                queue.batches.push_back(json);
            }
        }
        was_empty
    }

    pub(super) fn has_room(&self) -> bool {
        self.unsent_bytes.load(Ordering::Acquire) < FULL_BYTES
    }

    pub(super) async fn room(&self) {
        while !self.has_room() {
            let emptied = pin!(self.emptied.notified());
            if !self.has_room() {
                emptied.await;
            }
        }
    }

    /// Waits for something to write. `false` when the outbox is closed and empty.
    pub(super) async fn ready(&self) -> bool {
        loop {
            {
                let queue = self.queue();
                if !queue.batches.is_empty() || queue.closed {
                    return !queue.batches.is_empty();
                }
            }
            self.filled.notified().await;
        }
    }

    /// The oldest lines. They count as unsent until they are reported as [`Self::sent`].
    pub(super) fn take(&self) -> Option<Vec<u8>> {
        self.queue().batches.pop_front()
    }

    pub(super) fn sent(&self, bytes: usize) {
        if self.unsent_bytes.fetch_sub(bytes, Ordering::AcqRel) >= FULL_BYTES {
            self.emptied.notify_waiters();
        }
    }

    /// Takes nothing more. What is queued is still written.
    pub(super) fn close(&self) {
        self.queue().closed = true;
        self.filled.notify_one();
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
