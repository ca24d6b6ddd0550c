//! Calls that go on after their request has ended, and survive the replica that runs them.
//!
//! A task is a *record* in the store, so any replica can answer for it. It advances in *runs*: each
//! is one ordinary pass through the pipeline, which ends with a result or with questions. The
//! replica that does a run is the task's *holder*.
//!
//! A command that the store did not answer may take effect at any later time, and any key may be
//! evicted. These rules keep what a caller is told true all the same:
//!
//! - **A record is created once, and then only swapped.** No two sealed values are equal, so a late
//!   swap fails once anything else has been written, and nothing brings a lost record back.
//! - **Nobody can find a task before it is accepted.** Its id reaches the queue and the client only
//!   after the last step that can refuse it, so a refusal is final.
//! - **A run is in the record before it begins**, with its holder and the [`record::Effect`] of its
//!   tool. That alone decides whether the task may run again.
//! - **Everything else is a hint.** The lease says when to take a task over, and the queue says
//!   where to look. To lose either may delay a task or end it early, and never repeats a write.

mod call;
mod candidate;
mod claim;
mod holder;
mod lease;
mod lifetime;
mod places;
mod record;
mod requests;
mod run;
mod start;
mod store;
mod sweep;
#[cfg(all(test, feature = "http"))]
mod tests;

use std::{
    collections::HashMap,
    num::{NonZeroU32, NonZeroU64},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::sync::Notify;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub(crate) use requests::TaskRequests;
pub(super) use start::{may_start, start};
pub(crate) use sweep::Sweeper;

use crate::{config::Reader, handler::context::Stops, store::Vault};

/// How long a stopping server waits for the tasks that it has cut off to store their error.
const LAST_WORDS: Duration = Duration::from_secs(1);
const LONGEST_LEASE: Duration = Duration::from_secs(86_400);

#[derive(Clone, Copy)]
pub(super) struct TaskSettings {
    pub timeout: Duration,
    ttl: Duration,
    lease: Duration,
    max_running: usize,
    max_per_caller: usize,
}

impl TaskSettings {
    pub fn read(reader: &mut Reader) -> Self {
        let time = |ms: Option<NonZeroU64>, seconds: u64| {
            Duration::from_millis(ms.map_or(seconds * 1000, NonZeroU64::get))
        };
        let count =
            |count: Option<NonZeroU32>, default| count.map_or(default, NonZeroU32::get) as usize;
        Self {
            max_running: count(reader.optional("MCP_MAX_RUNNING_TASKS"), 256),
            timeout: time(reader.optional("MCP_TASK_TIMEOUT_MS"), 3600),
            ttl: time(reader.optional("MCP_TASK_TTL_MS"), 86_400),
            lease: time(reader.optional("MCP_TASK_LEASE_MS"), 10).min(LONGEST_LEASE),
            max_per_caller: count(reader.optional("MCP_MAX_TASKS_PER_CALLER"), 1000),
        }
    }
}

/// What one replica keeps of its tasks.
pub(crate) struct Tasks {
    settings: TaskSettings,
    store: store::TaskStore,
    places: Arc<places::Places>,
    local: LocalTasks,
    polled: Arc<sweep::Polled>,
    holders: TaskTracker,
    stopping: CancellationToken,
    stops: Arc<Stops>,
}

impl Tasks {
    pub(super) fn new(settings: TaskSettings, vault: Arc<Vault>) -> Self {
        Self {
            settings,
            store: store::TaskStore::new(vault),
            places: places::Places::new(settings.max_running),
            local: LocalTasks::default(),
            polled: Arc::default(),
            holders: TaskTracker::new(),
            stopping: CancellationToken::new(),
            stops: Arc::default(),
        }
    }

    /// Leaves the tasks that may be repeated to other replicas, and gives the rest time to finish.
    pub async fn stop(&self, grace: Duration) {
        self.stopping.cancel();
        self.holders.close();
        let finished = tokio::time::timeout(grace, self.holders.wait()).await;
        if finished.is_err() {
            self.stops.all.cancel();
            let _ = tokio::time::timeout(LAST_WORDS, self.holders.wait()).await;
        }
    }
}

/// The tasks that run or wait on this replica, each with a way to wake its holders. A task has two
/// of those when its answers arrive before the holder that asked for them has left.
#[derive(Default)]
struct LocalTasks(Mutex<HashMap<String, Vec<Arc<Notify>>>>);

impl LocalTasks {
    fn add(&self, id: &str) -> Arc<Notify> {
        let changed = Arc::<Notify>::default();
        let mut tasks = self.lock();
        let holders = tasks.entry(id.to_owned()).or_default();
        holders.push(Arc::clone(&changed));
        changed
    }

    fn remove(&self, id: &str, changed: &Arc<Notify>) {
        let mut tasks = self.lock();
        if let Some(holders) = tasks.get_mut(id) {
            holders.retain(|holder| !Arc::ptr_eq(holder, changed));
            if holders.is_empty() {
                tasks.remove(id);
            }
        }
    }

    fn contains(&self, id: &str) -> bool {
        self.lock().contains_key(id)
    }

    /// Tells the task's holders that a request has changed its record.
    fn wake(&self, id: &str) {
        for holder in self.lock().get(id).into_iter().flatten() {
            holder.notify_one();
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Vec<Arc<Notify>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
