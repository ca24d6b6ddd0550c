//! A holder's work: it waits for a slot, claims the record, and stores how the run ended.

use std::{future, sync::Arc, time::Duration};

use tokio::time::{sleep, timeout, timeout_at};

use super::{
    candidate::Candidate,
    charge::{STORED, TaskCharge},
    claim::{Verdict, judge},
    holder::Holder,
    record::{Effect, Record, Status},
    run::{Run, RunEnd},
    state::Tasks,
    store::Queue,
};
use crate::{
    call::{records, shared::Shared},
    extensions::lease::Lease,
    handler::{context::Caller, hooks::PendingRecord},
    share::{Hold, Turn},
    store::{Backoff, NoRoom, Unavailable},
    wire::{Method, Outcome},
};

/// How often a task that cannot move tries for a lease that its last holder is about to release.
const LEASE_TRIES: u32 = 20;
const LEASE_TRY_INTERVAL: Duration = Duration::from_millis(50);
/// A store that refuses a result this often in a row, while it renews the lease, has no room for it.
const TRIES_TO_STORE_RESULT: u32 = 60;
/// The same for the memory store, which fails only when it is full.
const TRIES_TO_STORE_RESULT_IN_MEMORY: u32 = 3;

/// What came of a try to become a task's holder.
enum Claim {
    /// With the effect that the record had before.
    Won(Record, Effect),
    GaveUp(Record),
    /// With the record as it is, if there is one.
    Passed(Option<Record>),
}

impl Holder {
    /// Runs the task as soon as it has a slot, or ends it if it must not run.
    pub fn spawn(
        tasks: &Arc<Tasks>,
        shared: &Arc<Shared>,
        candidate: Candidate,
        lease: Lease,
        charge: TaskCharge,
    ) {
        let needs_slot = matches!(candidate.verdict(), Verdict::Run(_));
        let owner = Caller::owner(candidate.request.caller());
        let rank = tasks.rank(&candidate.task.lifetime);
        let turn = needs_slot.then(|| tasks.slots.queue(owner, 1, rank));
        let mut holder = Self {
            shared: Arc::clone(shared),
            tasks: Arc::clone(tasks),
            changed: tasks.local.add(&candidate.task.id),
            candidate,
            lease,
            charge,
        };
        tasks.holders.spawn(async move {
            let expiry = holder.task().lifetime.ends;
            let _ = timeout_at(expiry, Box::pin(holder.hold(turn))).await;
            holder.charge.leave(holder.tasks.stopping.is_cancelled());
            holder.lease.release().await;
            let id = &holder.candidate.task.id;
            holder.tasks.local.remove(id, &holder.changed);
        });
    }

    async fn hold(&mut self, turn: Option<Turn>) -> Option<()> {
        let stopping = self.tasks.stopping.clone();
        let mut slot = None;
        if let Some(turn) = turn {
            slot = Some(stopping.run_until_cancelled(self.wait(turn)).await??);
            self.candidate.find_tool(&self.shared);
        }
        let record = match (self.claim(slot.is_some()).await?, slot) {
            (Claim::Won(record, earlier), Some(slot)) => {
                let pending_record = self.pending_record();
                let run = Run::new(self, &record, earlier)?;
                let end = run.perform(slot, &pending_record).await;
                self.store_end(&run, &end).await?
            }
            (Claim::GaveUp(record), _) => {
                tracing::error!(taskId = self.task().id, "Task given up: {}", record.tool);
                self.pending_record().end(Outcome::TaskLost);
                Some(record)
            }
            (Claim::Won(record, _), None) => Some(record),
            (Claim::Passed(record), _) => record,
        };
        let store = &self.tasks.store;
        let tidied = store.tidy(&self.task().id, record.as_ref(), Queue::Current);
        let tidied = tidied.await;
        self.charge.settle(record.as_ref());
        tidied.ok()
    }

    /// `None` if the task changed meanwhile. The sweep then finds it again, if it still needs a run.
    async fn wait(&self, turn: Turn) -> Option<Hold> {
        let task = self.task();
        let store = &self.tasks.store;
        let term = self.tasks.settings.lease;
        let cannot_move = self.candidate.cannot_move();
        let change = async {
            loop {
                let _ = timeout(term, self.changed.notified()).await;
                if let Ok(record) = store.record(&task.id).await
                    && record.as_ref() != Some(&task.record)
                {
                    return self.charge.settle(record.as_ref());
                }
                if !cannot_move {
                    let _ = store.mark_awaited(&task.id, 3 * term).await;
                }
            }
        };
        tokio::select! {
            biased;
            slot = turn => Some(slot),
            () = change => None,
            () = self.lease.keep_or_retake(), if cannot_move => None,
        }
    }

    /// `None` if another replica has the lease, or this one is stopping.
    async fn claim(&self, has_slot: bool) -> Option<Claim> {
        let mut earlier = self.task().record.effect;
        let mut has_written = false;
        let mut backoff = Backoff::default();
        loop {
            // A claim that may be in the record is seen through, or the task would seem cut off.
            if self.tasks.stopping.is_cancelled() && !has_written {
                return None;
            }
            let mut gave_up = false;
            let edit = |record: &mut Record| {
                gave_up = false;
                if record.status != Status::Working || self.holds(record) {
                    return;
                }
                match judge(record, self.candidate.ability) {
                    Verdict::Run(effect) if has_slot => {
                        has_written = true;
                        earlier = std::mem::replace(&mut record.effect, effect);
                        let lost = record.holder.replace(self.lease.holder.clone());
                        record.losses += u32::from(lost.is_some());
                        record.message = None;
                    }
                    Verdict::Run(_) | Verdict::Leave => {}
                    Verdict::Cancel => record.end(Status::Cancelled),
                    Verdict::GiveUp(text) => {
                        gave_up = true;
                        record.end(self.error(text));
                    }
                }
            };
            let changed = match self.acquire_lease().await {
                Ok(true) => self.change(edit).await,
                Ok(false) => return None,
                Err(failure) => Err(failure),
            };
            match changed {
                Ok(Some(record)) if gave_up => return Some(Claim::GaveUp(record)),
                Ok(Some(record)) if self.holds(&record) => {
                    // After a slow answer, only a new lease and a new look show that it is still ours.
                    if !self.lease.has_lapsed() {
                        return Some(Claim::Won(record, earlier));
                    }
                }
                Ok(record) => return Some(Claim::Passed(record)),
                Err(Unavailable) => {}
            }
            backoff.wait().await;
        }
    }

    async fn acquire_lease(&self) -> Result<bool, Unavailable> {
        let tries = if self.candidate.has_lender {
            LEASE_TRIES
        } else {
            1
        };
        for _ in 1..tries {
            if self.lease.acquire().await? {
                return Ok(true);
            }
            sleep(LEASE_TRY_INTERVAL).await;
        }
        self.lease.acquire().await
    }

    /// Gives the record after the run, or `None` if there is nothing to store. It needs no lease:
    /// while the record names this holder, no other has begun a run.
    async fn store_end(&self, run: &Run<'_>, end: &RunEnd) -> Option<Option<Record>> {
        if matches!(end, RunEnd::Lost) {
            return None;
        }
        let most_failures = match self.tasks.store.inner.is_durable {
            true => TRIES_TO_STORE_RESULT,
            false => TRIES_TO_STORE_RESULT_IN_MEMORY,
        };
        let storing = async {
            let over_share = self.pay_for(end).await.err();
            let over_share = over_share.map(|no_room| no_room.explain(STORED));
            let mut backoff = Backoff::default();
            let mut failures = 0;
            loop {
                let store_is_full = (failures >= most_failures).then_some("its store is full.");
                let no_room = over_share.as_deref().or(store_is_full);
                let edit = |record: &mut Record| run.settle(record, end, no_room);
                if let Ok(record) = self.change_own(edit).await {
                    return record;
                }
                failures = if self.lease.has_lapsed() {
                    0
                } else {
                    failures + 1
                };
                backoff.wait().await;
            }
        };
        tokio::select! {
            biased;
            record = storing => Some(record),
            () = self.lease.keep_or_retake() => future::pending().await,
        }
    }

    async fn pay_for(&self, end: &RunEnd) -> Result<(), NoRoom> {
        match end {
            RunEnd::Returned(Ok(finished)) => self.charge.cover(&finished.json).await,
            RunEnd::Returned(Err(refusal)) => {
                self.charge.cover(&(&refusal.message, &refusal.data)).await
            }
            RunEnd::LostHeader(_) | RunEnd::HandedOver | RunEnd::Lost => Ok(()),
        }
    }

    /// Starts the audit record of a run.
    fn pending_record(&self) -> PendingRecord {
        let task = self.task();
        let pending_record = self.shared.pending_record();
        let request_id = || task.call.as_ref().map(|call| call.request_id.clone());
        let request_id = || request_id().unwrap_or_default();
        let tool = Some(&*task.record.tool);
        records::note_request(
            &self.shared,
            &pending_record,
            request_id,
            Method::CallTool.name(),
            tool,
        );
        pending_record.note(|record| {
            record.caller = self.candidate.request.origin.caller.clone();
            record.task_id = Some(task.id.clone());
        });
        pending_record
    }
}
