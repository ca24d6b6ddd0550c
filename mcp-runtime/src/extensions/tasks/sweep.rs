//! Finding the tasks that no replica holds.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Weak},
    time::Duration,
};

use tokio::time::{Instant, sleep, timeout};

use super::{
    candidate::Candidate,
    charge::TaskCharge,
    claim::{Ability, Verdict},
    holder::Holder,
    polled::Polled,
    record::Status,
    state::{Tasks, is_used},
    store::{LEASE_KIND, Queue},
};
use crate::{call::shared::Shared, extensions::lease::Lease, startup::Startup, store::Unavailable};

/// While there are tasks, there are this many sweeps in the term of a lease. Otherwise there is one.
const BUSY_SWEEPS_PER_TERM: u32 = 4;
/// An empty [`Queue::Earlier`] is looked at once in this many terms.
const TERMS_BETWEEN_EARLIER_SWEEPS: u32 = 3;
/// How long a task waits for a replica that has its tool, as it may have to in a rolling deploy.
const TERMS_TO_FIND_TOOL: u32 = 30;

/// It keeps nothing of its server alive between sweeps, and ends when that is dropped.
pub(super) struct Sweeper {
    tasks: Weak<Tasks>,
    shared: Weak<Shared>,
    startup: Weak<Startup>,
    term: Duration,
    next_earlier_sweep: Instant,
    /// Since when each task whose tool this replica lacks has been without a holder.
    stranded: HashMap<String, Instant>,
}

impl Sweeper {
    /// From now on, takes over the tasks that no replica holds. Only a server that serves does so.
    pub fn spawn(tasks: &Arc<Tasks>, shared: &Arc<Shared>, startup: &Arc<Startup>) {
        let sweeper = Self {
            tasks: Arc::downgrade(tasks),
            shared: Arc::downgrade(shared),
            startup: Arc::downgrade(startup),
            term: tasks.settings.lease,
            next_earlier_sweep: Instant::now(),
            stranded: HashMap::new(),
        };
        let sweeping = sweeper.run(Arc::clone(&tasks.polled));
        tokio::spawn(tasks.stopping.clone().run_until_cancelled_owned(sweeping));
    }

    async fn run(mut self, polled: Arc<Polled>) {
        while let Some(is_idle) = self.sweep_if_started().await {
            let interval = self.term / BUSY_SWEEPS_PER_TERM;
            sleep(interval).await;
            if is_idle {
                // A task that starts from now on has its lease for at least this long.
                let _ = timeout(self.term - interval, polled.added.notified()).await;
            }
        }
    }

    /// Returns whether there was nothing to do, or `None` once the server is gone.
    async fn sweep_if_started(&mut self) -> Option<bool> {
        let tasks = self.tasks.upgrade()?;
        let shared = self.shared.upgrade()?;
        let has_started = self.startup.upgrade()?.has_started();
        Some(
            has_started
                && (!is_used(&shared.catalog)
                    || matches!(self.sweep(&tasks, &shared).await, Ok(0))),
        )
    }

    /// Returns how many tasks it knows of, with or without a holder.
    async fn sweep(
        &mut self,
        tasks: &Arc<Tasks>,
        shared: &Arc<Shared>,
    ) -> Result<usize, Unavailable> {
        let listed = self.list(tasks).await?;
        let mut seen = HashSet::new();
        let mut orphans = Vec::new();
        for (id, queue) in &listed {
            if !seen.insert(id) || tasks.local.contains(id) {
                continue;
            }
            match self.inspect(tasks, shared, id, *queue).await {
                Ok(orphan) => orphans.extend(orphan),
                Err(Unavailable) if tasks.store.inner.is_down() => break,
                // One record that cannot be read must not hide the others.
                Err(Unavailable) => {}
            }
        }
        self.stranded.retain(|id, _| seen.contains(id));
        orphans.sort_by_key(|orphan| tasks.rank(&orphan.task.lifetime));
        for orphan in orphans {
            let lease = Lease::new(&tasks.store.inner, LEASE_KIND, &orphan.task.id, self.term)?;
            let caller = orphan.request.caller();
            let charge = TaskCharge::for_orphan(&tasks.quota, caller, &orphan.task).await;
            Holder::spawn(tasks, shared, orphan, lease, charge);
        }
        Ok(listed.len())
    }

    /// Each task to look at, with the queue that it is in.
    async fn list(&mut self, tasks: &Tasks) -> Result<Vec<(String, Option<Queue>)>, Unavailable> {
        let current = tasks.store.queued(Queue::Current).await?;
        let mut earlier = Vec::new();
        if self.next_earlier_sweep <= Instant::now() {
            earlier = tasks.store.queued(Queue::Earlier).await?;
            if earlier.is_empty() {
                self.next_earlier_sweep = Instant::now() + TERMS_BETWEEN_EARLIER_SWEEPS * self.term;
            }
        }
        let polled = std::mem::take(&mut *tasks.polled.ids());
        let lists = [
            (current, Some(Queue::Current)),
            (earlier, Some(Queue::Earlier)),
            (polled, None),
        ];
        let entries = lists
            .into_iter()
            .flat_map(|(ids, queue)| ids.into_iter().map(move |id| (id, queue)));
        Ok(entries.collect())
    }

    /// The task, if nobody holds it and this replica can run it or must end it.
    async fn inspect(
        &mut self,
        tasks: &Tasks,
        shared: &Arc<Shared>,
        id: &str,
        queue: Option<Queue>,
    ) -> Result<Option<Candidate>, Unavailable> {
        let store = &tasks.store;
        if Lease::is_taken(&store.inner, LEASE_KIND, id).await? {
            self.stranded.remove(id);
            return Ok(None);
        }
        let task = match store.record(id).await? {
            Some(record) if record.status == Status::Working => store.load(id, record).await?,
            record => {
                let queue = queue.unwrap_or(Queue::Current);
                store.tidy(id, record.as_ref(), queue).await?;
                return Ok(None);
            }
        };
        if queue.is_none() {
            store.enqueue(id, &task.lifetime).await?;
        }
        let mut orphan = Candidate::new(shared, task, None);
        if orphan.verdict() == Verdict::Leave {
            if !self.has_waited_in_vain(tasks, id).await? {
                return Ok(None);
            }
            orphan.ability = Ability::ToolIsGone;
        }
        Ok(Some(orphan))
    }

    /// Whether no replica that has the task's tool is to be expected any more.
    async fn has_waited_in_vain(&mut self, tasks: &Tasks, id: &str) -> Result<bool, Unavailable> {
        if !tasks.store.inner.is_shared {
            return Ok(true);
        }
        let since = self.stranded.entry(id.to_owned());
        let since = since.or_insert_with(Instant::now);
        if since.elapsed() < TERMS_TO_FIND_TOOL * self.term {
            return Ok(false);
        }
        let is_awaited = tasks.store.is_awaited(id).await?;
        if is_awaited {
            *since = Instant::now();
        }
        Ok(!is_awaited)
    }
}
