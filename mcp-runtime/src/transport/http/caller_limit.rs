//! Each caller's share of the places for calls.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::handler::context::{Caller, CallerKey};

pub(super) struct CallerLimit {
    each: u32,
    /// Only callers who hold a permit are here, so the cap on calls bounds it.
    taken: Mutex<HashMap<CallerKey, u32>>,
}

/// Free again when it is dropped.
pub(super) struct CallerPermit {
    caller_limit: Arc<CallerLimit>,
    caller: CallerKey,
}

impl CallerLimit {
    pub(super) fn new(each: u32) -> Arc<Self> {
        let taken = Mutex::default();
        Arc::new(Self { each, taken })
    }

    pub(super) fn take(self: &Arc<Self>, caller: &Caller) -> Option<CallerPermit> {
        let mut taken = self.taken();
        let count = taken.entry(caller.key()).or_default();
        (*count < self.each).then(|| {
            *count += 1;
            CallerPermit {
                caller_limit: Arc::clone(self),
                caller: caller.key(),
            }
        })
    }

    fn taken(&self) -> MutexGuard<'_, HashMap<CallerKey, u32>> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for CallerPermit {
    fn drop(&mut self) {
        let mut taken = self.caller_limit.taken();
        match taken.get_mut(&self.caller) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(taken.remove(&self.caller)),
        }
    }
}
