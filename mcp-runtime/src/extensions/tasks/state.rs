//! The settings of tasks, and what one replica keeps of them.

use std::{
    collections::HashMap,
    num::{NonZeroU32, NonZeroU64},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{sync::Notify, time::Instant};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{lifetime::Lifetime, polled::Polled, store::TaskStore};
use crate::{
    catalog::registry::Catalog,
    config::Reader,
    extensions::lease,
    handler::context::Stops,
    share::Pool,
    store::{Quota, ServerStore},
};

/// How long a stopping server waits for the tasks that it has cut off to store their error, and
/// then for the store to learn what room it has given back.
const FINAL_WRITE_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(super) struct TaskSettings {
    pub timeout: Duration,
    pub ttl: Duration,
    pub lease: Duration,
    pub max_running: usize,
    pub max_per_caller: usize,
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
            lease: lease::read_term(reader),
            max_per_caller: count(reader.optional("MCP_MAX_TASKS_PER_CALLER"), 1000),
        }
    }
}

/// What one replica keeps of its tasks.
pub(crate) struct Tasks {
    pub(super) settings: TaskSettings,
    pub(super) store: TaskStore,
    pub(super) quota: Quota,
    /// One for each task that may run at once.
    pub(super) slots: Arc<Pool>,
    epoch: Instant,
    pub(super) local: LocalTasks,
    pub(super) polled: Arc<Polled>,
    pub(super) holders: TaskTracker,
    pub(super) stopping: CancellationToken,
    pub(super) stops: Arc<Stops>,
}

impl Tasks {
    pub(super) fn new(settings: TaskSettings, store: Arc<ServerStore>) -> Self {
        Self {
            settings,
            quota: Quota::records(&store),
            store: TaskStore::new(store),
            slots: Pool::new(settings.max_running),
            epoch: Instant::now(),
            local: LocalTasks::default(),
            polled: Arc::default(),
            holders: TaskTracker::new(),
            stopping: CancellationToken::new(),
            stops: Arc::default(),
        }
    }

    /// Orders tasks from the oldest to the youngest.
    pub(super) fn rank(&self, lifetime: &Lifetime) -> i128 {
        lifetime.began(self.epoch)
    }

    /// Leaves the tasks that may be repeated to other replicas, and gives the rest time to finish.
    pub async fn shut_down(&self, grace: Duration) {
        self.stopping.cancel();
        self.holders.close();
        let finished = tokio::time::timeout(grace, self.holders.wait()).await;
        if finished.is_err() {
            self.stops.all.cancel();
            let _ = tokio::time::timeout(FINAL_WRITE_WAIT, self.holders.wait()).await;
        }
        let _ = tokio::time::timeout(FINAL_WRITE_WAIT, self.quota.flush()).await;
    }
}

/// The tasks that run or wait on this replica, each with a way to wake its holders. A task has two
/// of those when its answers arrive before the holder that asked for them has left.
#[derive(Default)]
pub(super) struct LocalTasks(Mutex<HashMap<String, Vec<Arc<Notify>>>>);

impl LocalTasks {
    pub fn add(&self, id: &str) -> Arc<Notify> {
        let changed = Arc::<Notify>::default();
        let mut tasks = self.lock();
        let holders = tasks.entry(id.to_owned()).or_default();
        holders.push(Arc::clone(&changed));
        changed
    }

    pub fn remove(&self, id: &str, changed: &Arc<Notify>) {
        let mut tasks = self.lock();
        if let Some(holders) = tasks.get_mut(id) {
            holders.retain(|holder| !Arc::ptr_eq(holder, changed));
            if holders.is_empty() {
                tasks.remove(id);
            }
        }
    }

    pub fn contains(&self, id: &str) -> bool {
        self.lock().contains_key(id)
    }

    /// Tells the task's holders that a request has changed its record.
    pub fn wake(&self, id: &str) {
        for holder in self.lock().get(id).into_iter().flatten() {
            holder.notify_one();
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Vec<Arc<Notify>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether any tool of the server can become a task.
pub(crate) fn is_used(catalog: &Catalog) -> bool {
    catalog.with_all_tools(|tools, _| tools.iter().any(|tool| tool.spec().task.is_some()))
}
