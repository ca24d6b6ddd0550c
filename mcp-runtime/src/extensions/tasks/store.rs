//! Where tasks are in the store.
//!
//! | Name | Holds |
//! |---|---|
//! | `task:ID` | the [`Record`] |
//! | `task-call:ID` | the [`StoredCall`], until the task ends |
//! | `task-progress:ID` | the last [`Progress`], apart from the record and its checkpoint |
//! | `task-lease:ID` | the [`Lease`] |
//! | `task-life:ID` | the countdown of its [`Lifetime`] |
//! | `task-queue`, `tasks-to-run` | the [`Queue`]s |
//! | `tasks-awaited` | the set of tasks for which some replica has the tool, but no slot yet |
//! | `tasks-of:CALLER` | the set of one caller's unfinished tasks |

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    call::StoredCall,
    lifetime::Lifetime,
    record::{Record, Status, VERSION, now_ms},
};

use crate::{
    extensions::lease::Lease,
    store::{ServerStore, Unavailable},
};

pub(super) const LEASE_KIND: &str = "task";
const AWAITED: &str = "tasks-awaited";
/// A caller who is at the cap costs this many reads for each try.
const ENTRIES_CHECKED_AT_ONCE: usize = 16;

/// A set of the tasks that need a run, which each replica sweeps.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Queue {
    Current,
    /// That of release 83c26b5. Its replicas would fail a task whose tool they lack, so new tasks
    /// stay out of it.
    Earlier,
}

/// An unfinished task, with all that its holder needs.
pub(super) struct Task {
    pub id: String,
    pub record: Record,
    /// `None` if the store has lost it.
    pub call: Option<StoredCall>,
    pub lifetime: Lifetime,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Progress {
    version: u32,
    pub message: String,
    pub updated: u64,
}

#[derive(Clone)]
pub(super) struct TaskStore {
    pub inner: Arc<ServerStore>,
    /// Where the next check of a caller's entries starts, so that each gets its turn.
    next_checked: Arc<AtomicUsize>,
}

impl TaskStore {
    pub fn new(store: Arc<ServerStore>) -> Self {
        Self {
            inner: store,
            next_checked: Arc::default(),
        }
    }

    /// Stores a new task where no replica looks. This must not be tried twice: a late second try
    /// could bring back the first record after the store has lost a later one.
    pub async fn create(&self, task: &Task) -> Result<(), Unavailable> {
        let create = async |name: String, json: Vec<u8>| {
            let lifetime = task.lifetime.left();
            self.inner.create(&name, &json, lifetime).await
        };
        let (call, record) = tokio::join!(
            biased;
            create(call_name(&task.id), to_json(&task.call)),
            create(record_name(&task.id), to_json(&task.record)),
        );
        call.and(record).map(drop)
    }

    /// Removes a task that was refused.
    pub async fn withdraw(&self, id: &str, owner: &str) -> Result<(), Unavailable> {
        self.count_for(owner, id, Duration::ZERO).await?;
        self.inner.discard(&record_name(id)).await;
        self.inner.discard(&call_name(id)).await;
        Ok(())
    }

    pub async fn record(&self, id: &str) -> Result<Option<Record>, Unavailable> {
        self.read(&record_name(id)).await
    }

    pub async fn lifetime(&self, id: &str, record: &Record) -> Result<Lifetime, Unavailable> {
        Lifetime::read(&self.inner, id, Duration::from_millis(record.ttl_ms)).await
    }

    pub async fn load(&self, id: &str, record: Record) -> Result<Task, Unavailable> {
        let call_name = call_name(id);
        let (call, lifetime) =
            tokio::try_join!(biased; self.read(&call_name), self.lifetime(id, &record))?;
        Ok(Task {
            id: id.to_owned(),
            record,
            call,
            lifetime,
        })
    }

    /// Edits a record until no other replica gets in between, and returns it as it then is. A
    /// record that is final stays as it is, and an edit that changes nothing only reads.
    pub async fn change(
        &self,
        id: &str,
        lifetime: &Lifetime,
        mut edit: impl FnMut(&mut Record),
    ) -> Result<Option<Record>, Unavailable> {
        let name = record_name(id);
        loop {
            let Some(stored) = self.inner.read(&name).await? else {
                return Ok(None);
            };
            let before: Record = from_json(&stored.contents)?;
            let mut record = before.clone();
            if !record.status.is_final() {
                edit(&mut record);
            }
            if record == before {
                return Ok(Some(record));
            }
            record.updated = now_ms().max(before.updated);
            let sealed = self.inner.seal(&name, &to_json(&record))?;
            let new = Some((&*sealed, lifetime.left()));
            if self.inner.swap(&name, Some(&stored.sealed), new).await? {
                return Ok(Some(record));
            }
        }
    }

    pub async fn progress(&self, id: &str) -> Result<Option<Progress>, Unavailable> {
        self.read(&progress_name(id)).await
    }

    /// Returns whether it was stored.
    pub async fn report(&self, task: &Task, message: &str) -> Result<bool, Unavailable> {
        let name = progress_name(&task.id);
        let progress = Progress {
            version: VERSION,
            message: message.to_owned(),
            updated: now_ms(),
        };
        let sealed = self.inner.seal(&name, &to_json(&progress))?;
        let before = self.inner.read(&name).await?;
        let expected = before.as_ref().map(|stored| &*stored.sealed);
        let new = Some((&*sealed, task.lifetime.left()));
        self.inner.swap(&name, expected, new).await
    }

    pub async fn enqueue(&self, id: &str, lifetime: &Lifetime) -> Result<(), Unavailable> {
        let queue = Queue::Current.name();
        self.inner.enter(queue, id, lifetime.left()).await.map(drop)
    }

    pub async fn queued(&self, queue: Queue) -> Result<Vec<String>, Unavailable> {
        self.inner.members(queue.name()).await
    }

    /// Takes a task out of the queue if it needs no run, and removes what it no longer needs.
    /// `record` is `None` if that is gone. After a failure the sweep comes back to the task.
    pub async fn tidy(
        &self,
        id: &str,
        record: Option<&Record>,
        queue: Queue,
    ) -> Result<(), Unavailable> {
        let call = call_name(id);
        let progress = progress_name(id);
        match record {
            Some(record) if record.status == Status::Working => return Ok(()),
            Some(record) if record.status.is_final() => {
                let (uncounted, (), ()) = tokio::join!(
                    biased;
                    self.count_for(&record.owner, id, Duration::ZERO),
                    self.inner.discard(&call),
                    self.inner.discard(&progress),
                );
                uncounted?;
            }
            Some(_) => self.inner.discard(&progress).await,
            None => self.inner.discard(&call).await,
        }
        self.inner.enter(queue.name(), id, Duration::ZERO).await?;
        if record.is_some_and(|record| !record.status.is_final()) {
            // The answers may have come meanwhile, and queued the task before we took it out.
            let record = self.record(id).await?;
            if let Some(record) = record.filter(|record| record.status == Status::Working) {
                self.enqueue(id, &self.lifetime(id, &record).await?).await?;
            }
        }
        Ok(())
    }

    /// Says for a while that this replica can run the task, and waits for a slot.
    pub async fn mark_awaited(&self, id: &str, time: Duration) -> Result<(), Unavailable> {
        self.inner.enter(AWAITED, id, time).await.map(drop)
    }

    pub async fn is_awaited(&self, id: &str) -> Result<bool, Unavailable> {
        let awaited = self.inner.members(AWAITED).await?;
        Ok(awaited.iter().any(|member| member == id))
    }

    /// Counts the task against its owner for `time`, and returns how many the owner then has.
    pub async fn count_for(
        &self,
        owner: &str,
        id: &str,
        time: Duration,
    ) -> Result<usize, Unavailable> {
        self.inner.enter(&owner_set(owner), id, time).await
    }

    /// Stops counting some of the owner's tasks that have ended or are lost, which a late command
    /// or an eviction leaves behind. Returns how many the owner then has.
    pub async fn recount(&self, owner: &str) -> Result<usize, Unavailable> {
        let ids = self.inner.members(&owner_set(owner)).await?;
        let first = self
            .next_checked
            .fetch_add(ENTRIES_CHECKED_AT_ONCE, Relaxed);
        let turn = ids.iter().cycle().skip(first % ids.len().max(1));
        let turn = turn.take(ENTRIES_CHECKED_AT_ONCE.min(ids.len()));
        let checks = turn.map(|id| self.uncount_if_over(owner, id));
        let removed = try_join_all(checks).await?.into_iter().map(usize::from);
        Ok(ids.len() - removed.sum::<usize>())
    }

    async fn uncount_if_over(&self, owner: &str, id: &str) -> Result<bool, Unavailable> {
        let is_over = match self.record(id).await? {
            Some(record) => record.status.is_final(),
            // A task that is starting may have its lease before its record.
            None => !Lease::is_taken(&self.inner, LEASE_KIND, id).await?,
        };
        if is_over {
            self.count_for(owner, id, Duration::ZERO).await?;
        }
        Ok(is_over)
    }

    async fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Unavailable> {
        let stored = self.inner.read(name).await?;
        stored.map(|stored| from_json(&stored.contents)).transpose()
    }
}

impl Queue {
    fn name(self) -> &'static str {
        match self {
            Self::Current => "task-queue",
            Self::Earlier => "tasks-to-run",
        }
    }
}

fn record_name(id: &str) -> String {
    format!("task:{id}")
}

fn call_name(id: &str) -> String {
    format!("task-call:{id}")
}

fn progress_name(id: &str) -> String {
    format!("task-progress:{id}")
}

fn owner_set(owner: &str) -> String {
    format!("tasks-of:{owner}")
}

pub(super) fn to_json(value: &impl Serialize) -> Vec<u8> {
    // Text, numbers and trees that are at hand always serialize.
    serde_json::to_vec(value).unwrap_or_default()
}

fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, Unavailable> {
    serde_json::from_slice(json).map_err(|_| {
        tracing::error!("A task's record has a form that this release cannot read");
        Unavailable
    })
}
