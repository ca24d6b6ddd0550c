//! What a task costs its owner of the store's room.
//!
//! The replica that accepts a task pays for it as it then is. Each holder pays for what it adds, and
//! gives back what it has paid and the task no longer needs. A replica that stops gives back all
//! that it has paid for the tasks that it hands over, and the next holder pays for them anew, since
//! only the replica that has paid can give back.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::Serialize;

use super::{
    record::{Record, Status},
    store::{Task, to_json},
};
use crate::{
    handler::context::Caller,
    store::{Charge, ENTRY_BYTES, NoRoom, Quota},
};

/// What a refusal calls the quota.
pub(super) const STORED: &str = "tasks and results (MCP_MAX_STORE_BYTES)";
/// This much of an outcome is paid for at the start, so a short result or an error always fits.
/// The record has a reply's JSON as a string, which can double its length.
const PREPAID_BYTES: usize = 4096;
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
    /// Whether the sweep found the task, as it may on several replicas at once.
    is_for_orphan: bool,
    /// Whether the task was last seen to need no holder, so that nobody else will pay for it.
    is_at_rest: AtomicBool,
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

    /// Without room for that, the task goes on as one that is paid for, which it is if its replica
    /// was killed.
    pub async fn for_orphan(quota: &Quota, caller: Option<&Caller>, task: &Task) -> Self {
        let paid = Self::for_new(quota, caller, task).await;
        Self {
            is_for_orphan: true,
            ..paid.unwrap_or_else(|_| Self::for_stored(quota, caller, task))
        }
    }

    pub fn for_stored(quota: &Quota, caller: Option<&Caller>, task: &Task) -> Self {
        let call_bytes = to_json(&task.call).len();
        let first_bytes = size(&task.record, call_bytes);
        Self {
            charge: quota.open(caller, task.lifetime.left()),
            call_bytes,
            first_bytes,
            paid_earlier: first_bytes,
            is_for_orphan: false,
            is_at_rest: AtomicBool::new(false),
        }
    }

    /// Pays for a checkpoint, which replaces the one before it.
    pub async fn cover_checkpoint(&self, json: &str) -> Result<(), NoRoom> {
        let bytes = self.first_bytes - self.paid_earlier + to_json(&json).len();
        self.charge.grow_to(bytes).await
    }

    /// Pays for a result, questions or answers.
    pub async fn cover(&self, addition: &impl Serialize) -> Result<(), NoRoom> {
        let more = beyond_prepaid(addition);
        self.charge.grow_to(self.charge.bytes() + more).await
    }

    /// Keeps no more than the task now needs. `record` is `None` if it is gone.
    pub fn settle(&self, record: Option<&Record>) {
        let bytes = record.map_or(0, |record| size(record, self.call_bytes));
        self.charge
            .shrink_to(bytes.saturating_sub(self.paid_earlier));
        let is_at_rest = record.is_none_or(|record| record.status != Status::Working);
        self.is_at_rest.store(is_at_rest, Relaxed);
    }

    /// The holder leaves. If the task goes on, its next holder pays for it.
    pub fn leave(&self, is_stopping: bool) {
        if (is_stopping || self.is_for_orphan) && !self.is_at_rest.load(Relaxed) {
            self.charge.shrink_to(0);
        }
    }
}

fn beyond_prepaid(addition: &impl Serialize) -> usize {
    to_json(addition).len().saturating_sub(PREPAID_BYTES)
}

fn size(record: &Record, call_bytes: usize) -> usize {
    let besides_record = match record.status.is_final() {
        true => ENTRIES_WHEN_FINAL * ENTRY_BYTES,
        false => ENTRIES_UNTIL_THEN * ENTRY_BYTES + call_bytes + PREPAID_BYTES,
    };
    to_json(record).len() + besides_record
}

#[cfg(test)]
mod tests {
    use super::beyond_prepaid;

    #[test]
    fn a_reply_of_2000_bytes_is_prepaid_however_much_of_it_must_be_escaped() {
        let reply = serde_json::json!("\"".repeat(999)).to_string();
        assert_eq!(reply.len(), 2000);
        assert_eq!(beyond_prepaid(&reply), 0);
        assert!(beyond_prepaid(&reply.repeat(2)) > 0);
    }
}
