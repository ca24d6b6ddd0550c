//! What a task costs its owner of the store's room.
//!
//! The replica that accepts a task pays for it as it then is. Each holder pays for what it adds, and
//! gives back what it has paid and the task no longer needs.

use serde::Serialize;

use super::{
    record::Record,
    store::{Task, to_json},
};
use crate::{
    handler::context::Caller,
    store::{Charge, ENTRY_BYTES, NoRoom, Quota},
};

/// What a refusal calls the quota.
pub(super) const STORED: &str = "tasks and results (MCP_MAX_STORE_BYTES)";
/// This much of an outcome is paid for at the start, so a short result or an error always fits.
const PREPAID_BYTES: usize = 1024;
/// The record and its countdown.
const ENTRIES_WHEN_FINAL: usize = 2;
/// Also the call, the lease, the progress, and the members of the queue and of the owner's set.
const ENTRIES_UNTIL_THEN: usize = 7;

pub(super) struct TaskCharge {
    charge: Charge,
    call_bytes: usize,
    /// The task's size when this charge began.
    first_bytes: usize,
    /// The part of that which earlier holders have paid.
    paid_earlier: usize,
}

impl TaskCharge {
    /// A new task must leave room for the results of those that its owner has begun.
    pub async fn for_new(
        quota: &Quota,
        caller: Option<&Caller>,
        task: &Task,
    ) -> Result<Self, NoRoom> {
        let new = Self {
            paid_earlier: 0,
            ..Self::for_stored(quota, caller, task)
        };
        new.charge.grow_with_margin_to(new.first_bytes).await?;
        Ok(new)
    }

    pub fn for_stored(quota: &Quota, caller: Option<&Caller>, task: &Task) -> Self {
        let call_bytes = to_json(&task.call).len();
        let first_bytes = size(&task.record, call_bytes);
        Self {
            charge: quota.open(caller, task.lifetime.left()),
            call_bytes,
            first_bytes,
            paid_earlier: first_bytes,
        }
    }

    /// Pays for a checkpoint, which replaces the one before it.
    pub async fn cover_checkpoint(&self, json: &str) -> Result<(), NoRoom> {
        let bytes = self.first_bytes - self.paid_earlier + to_json(&json).len();
        self.charge.grow_to(bytes).await
    }

    /// Pays for a result, questions or answers.
    pub async fn cover(&self, addition: &impl Serialize) -> Result<(), NoRoom> {
        let more = to_json(addition).len().saturating_sub(PREPAID_BYTES);
        self.charge.grow_to(self.charge.bytes() + more).await
    }

    /// Keeps no more than the task now needs. `record` is `None` if it is gone.
    pub fn settle(&self, record: Option<&Record>) {
        let bytes = record.map_or(0, |record| size(record, self.call_bytes));
        self.charge
            .shrink_to(bytes.saturating_sub(self.paid_earlier));
    }
}

fn size(record: &Record, call_bytes: usize) -> usize {
    let besides_record = match record.status.is_final() {
        true => ENTRIES_WHEN_FINAL * ENTRY_BYTES,
        false => ENTRIES_UNTIL_THEN * ENTRY_BYTES + call_bytes + PREPAID_BYTES,
    };
    to_json(record).len() + besides_record
}
