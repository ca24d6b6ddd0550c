//! The tasks that clients have asked this replica about.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

const MAX_POLLED: usize = 256;

/// Working tasks that a client has asked about since the last sweep, and that are not on this
/// replica. They are swept too, so a task whose entry in the queue was lost still reaches its end.
#[derive(Default)]
pub(super) struct Polled {
    ids: Mutex<Vec<String>>,
    pub added: Notify,
}

impl Polled {
    pub fn add(&self, id: &str) {
        let mut ids = self.ids();
        if ids.len() < MAX_POLLED && !ids.iter().any(|known| known == id) {
            ids.push(id.to_owned());
            self.added.notify_one();
        }
    }

    pub fn ids(&self) -> MutexGuard<'_, Vec<String>> {
        self.ids.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
