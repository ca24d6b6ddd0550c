//! `tasks/get`, `tasks/update` and `tasks/cancel`.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{
    candidate::Candidate,
    charge::{STORED, TaskCharge},
    holder::Holder,
    record::{Record, Status},
    state::Tasks,
    store::LEASE_KIND,
    store::Queue,
};
use crate::{
    call::shared::Shared,
    extensions::lease::Lease,
    handler::context::{Caller, Era, Origin},
    store::Unavailable,
    wire::{Outcome, Refusal},
};

const NO_SUCH_TASK: &str = "There is no such task: it has expired, or the server has lost its record. \
    If you started it, all or part of it may have run, so check its effect before you repeat it.";
const UNREADABLE_TASK: &str = "The server cannot read this task: it was stored with another \
    MCP_STATE_KEY, or by a later release. All or part of it may have run, so check its effect before \
    you repeat it.";

impl From<Unavailable> for Refusal {
    fn from(_: Unavailable) -> Self {
        let message = "The server cannot reach its tasks just now. Send this request again soon.";
        Self::new(Self::INTERNAL, message).ending_as(Outcome::Unavailable)
    }
}

/// What one caller may ask about their tasks.
pub(crate) struct TaskRequests<'a> {
    tasks: &'a Arc<Tasks>,
    shared: &'a Arc<Shared>,
    origin: &'a Origin,
}

impl<'a> TaskRequests<'a> {
    pub fn new(tasks: &'a Arc<Tasks>, shared: &'a Arc<Shared>, origin: &'a Origin) -> Self {
        Self {
            tasks,
            shared,
            origin,
        }
    }

    /// The text of the result, and whether it has questions.
    pub async fn get(&self, id: &str) -> Result<(String, bool), Refusal> {
        let tasks = self.tasks;
        let mut record = self.own_record(id).await?;
        if record.status == Status::Working {
            if !tasks.local.contains(id) {
                tasks.polled.add(id);
            }
            if let Ok(Some(progress)) = tasks.store.progress(id).await {
                record.message = Some(progress.message);
                record.updated = record.updated.max(progress.updated);
            }
        }
        let task = self.shared.stamp(Era::Modern, record.to_wire(id));
        let mut json = task.to_string();
        if let Status::Completed(result) = &record.status {
            json.pop();
            json.extend([r#","result":"#, result, "}"]);
        }
        Ok((json, matches!(record.status, Status::InputRequired(_))))
    }

    /// An answer to a question that is not open is ignored, as the protocol says.
    pub async fn update(&self, id: &str, responses: &Map<String, Value>) -> Result<(), Refusal> {
        let tasks = self.tasks;
        let store = &tasks.store;
        let record = self.own_record(id).await?;
        if !record.awaits(responses) {
            return Ok(());
        }
        let mut task = store.load(id, record).await?;
        let charge = TaskCharge::for_stored(&tasks.quota, self.origin.caller.as_deref(), &task);
        charge.cover(responses).await.map_err(|no_room| {
            let reason = no_room.explain(STORED);
            let message = format!("The task still waits for its answers, because {reason}");
            Refusal::new(Refusal::INTERNAL, message).ending_as(Outcome::RateLimited)
        })?;
        // The lease comes first, so that the next run is here, where the caller's token is.
        let lease = Lease::new(&store.inner, LEASE_KIND, id, tasks.settings.lease)?;
        lease.acquire().await?;
        let answer = |record: &mut Record| record.answer(responses);
        match store.change(id, &task.lifetime, answer).await {
            Ok(Some(record)) if record.status == Status::Working && record.holder.is_none() => {
                task.record = record;
            }
            unchanged => {
                lease.release().await;
                charge.settle(unchanged?.as_ref());
                return Ok(());
            }
        }
        // If this fails, the caller's next `tasks/get` queues the task.
        let _ = store.enqueue(id, &task.lifetime).await;
        let candidate = Candidate::new(self.shared, task, Some(self.origin));
        Holder::spawn(tasks, self.shared, candidate, lease, charge);
        Ok(())
    }

    pub async fn cancel(&self, id: &str) -> Result<(), Refusal> {
        let tasks = self.tasks;
        let record = self.own_record(id).await?;
        if record.status.is_final() {
            return Ok(());
        }
        let lifetime = tasks.store.lifetime(id, &record).await?;
        let record = tasks.store.change(id, &lifetime, Record::cancel).await?;
        tasks.local.wake(id);
        let _ = tasks.store.tidy(id, record.as_ref(), Queue::Current).await;
        Ok(())
    }

    /// Another caller's task looks like one that does not exist.
    async fn own_record(&self, id: &str) -> Result<Record, Refusal> {
        let store = &self.tasks.store;
        let is_id = id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let read = match is_id {
            true => store.record(id).await,
            false => Ok(None),
        };
        // The store has answered, so another try would fail in the same way.
        if read.is_err() && !store.inner.is_down() {
            return Err(Refusal::new(Refusal::INTERNAL, UNREADABLE_TASK));
        }
        let record = read?;
        let caller = self.origin.caller.as_deref().map(Caller::key);
        let names = store.inner.names_for(&caller);
        let record = record.filter(|record| names.contains(&record.owner));
        let record = record.ok_or_else(|| {
            Refusal::new(Refusal::INVALID_PARAMS, NO_SUCH_TASK).ending_as(Outcome::NotFound)
        })?;
        let pending_record = &self.origin.pending_record;
        pending_record.note(|noted| noted.task_id = Some(id.to_owned()));
        if let Some(tool) = self.shared.catalog.any_tool(&record.tool) {
            tool.entry.check_scopes(self.origin)?;
        }
        Ok(record)
    }
}
