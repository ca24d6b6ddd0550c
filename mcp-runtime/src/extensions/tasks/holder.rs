//! A replica's hold on a task, and its writes to the task's record.

use std::sync::Arc;

use serde_json::json;
use tokio::sync::Notify;

use super::{
    candidate::Candidate,
    charge::TaskCharge,
    record::{Record, Status},
    state::Tasks,
    store::Task,
};
use crate::{
    call::shared::Shared, extensions::lease::Lease, handler::context::Era, store::Unavailable,
};

pub(super) struct Holder {
    pub shared: Arc<Shared>,
    pub tasks: Arc<Tasks>,
    pub candidate: Candidate,
    pub lease: Lease,
    pub charge: TaskCharge,
    /// Signalled when a request to this replica has changed the record.
    pub changed: Arc<Notify>,
}

impl Holder {
    pub fn task(&self) -> &Task {
        &self.candidate.task
    }

    pub fn holds(&self, record: &Record) -> bool {
        record.holder.as_ref() == Some(&self.lease.holder)
    }

    /// Edits the record if it still names this holder, and gives it as it then is.
    pub async fn change_own(
        &self,
        mut edit: impl FnMut(&mut Record),
    ) -> Result<Option<Record>, Unavailable> {
        let edit = |record: &mut Record| {
            if self.holds(record) {
                edit(record);
            }
        };
        self.change(edit).await
    }

    pub async fn change(
        &self,
        edit: impl FnMut(&mut Record),
    ) -> Result<Option<Record>, Unavailable> {
        let task = self.task();
        let store = &self.tasks.store;
        store.change(&task.id, &task.lifetime, edit).await
    }

    /// The status of a task whose result is an error with this text.
    pub fn error(&self, text: String) -> Status {
        let result = json!({"content": [{"type": "text", "text": text}], "isError": true});
        Status::Completed(self.shared.stamp(Era::Modern, result).to_string())
    }
}
