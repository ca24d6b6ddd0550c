//! One run of a task's handler, with its progress, its checkpoints and its outcome.

use std::{future, sync::Arc, time::Duration};

use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    call::StoredCall,
    charge::STORED,
    holder::Holder,
    record::{Effect, PART_MAY_HAVE_RUN, Record, Status},
};
use crate::{
    call::{
        questions::AskedInTask,
        tool::{EARLIER_RUN, call_found},
    },
    catalog::tool::ToolEntry,
    handler::{
        context::{Notification, Outbox, Permit, Saving, TaskRun},
        hooks::PendingRecord,
    },
    share::Hold,
    store::Backoff,
    wire::{Finished, Outcome, Refusal},
};

/// How often a holder looks for a cancellation that another replica took.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// The least time between two writes of progress.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Run<'a> {
    holder: &'a Holder,
    tool: &'a ToolEntry,
    call: &'a StoredCall,
    /// As the holder claimed it.
    record: &'a Record,
    /// That of the runs before this one.
    earlier: Effect,
}

pub(super) enum RunEnd {
    Returned(Result<Finished, Refusal>),
    /// The handler asked for this header, whose value stayed on another replica.
    LostHeader(String),
    /// The server is stopping, and another replica may take over.
    HandedOver,
    /// The lease or the record is no longer this holder's.
    Lost,
}

impl<'a> Run<'a> {
    /// `None` if the holder lacks the tool or the call, in which case it wins no claim.
    pub fn new(holder: &'a Holder, record: &'a Record, earlier: Effect) -> Option<Self> {
        Some(Self {
            holder,
            tool: holder.candidate.tool.as_deref()?,
            call: holder.task().call.as_ref()?,
            record,
            earlier,
        })
    }

    /// The handler is not polled again once this has resolved or is dropped.
    pub async fn perform(&self, slot: Hold, pending_record: &PendingRecord) -> RunEnd {
        let holder = self.holder;
        let (outbox, reports) = Outbox::new(true, None);
        let (save, checkpoints) = mpsc::channel(1);
        let run = Arc::new(self.for_handler(save));
        let _halt = run.halted.drop_guard_ref();
        let mut request = holder.candidate.request.clone();
        request.id = Some(holder.task().id.clone());
        request.outbox = Some(Arc::new(outbox));
        request.task = Some(Arc::clone(&run));
        request.origin.pending_record = pending_record.clone();
        request.origin.permit = Some(Permit {
            place: Arc::new(slot),
            stops: Arc::clone(&holder.tasks.stops),
            _running: holder.tasks.holders.token(),
        });
        let cancel = request.cancel.clone();
        if self.record.is_cancelled {
            cancel.cancel();
        }
        let arguments = &self.call.arguments;
        let end = tokio::select! {
            biased;
            () = run.halted.cancelled() => RunEnd::Lost,
            outcome = call_found(&holder.shared, self.tool, arguments, request) => {
                RunEnd::Returned(outcome)
            }
            () = holder.lease.keep() => RunEnd::Lost,
            end = self.attend(checkpoints, &cancel) => end,
            end = self.report(reports) => end,
        };
        let lost_header = run.lost_header.get().cloned();
        let end = lost_header.map_or(end, RunEnd::LostHeader);
        if matches!(end, RunEnd::Lost) {
            tracing::warn!(taskId = holder.task().id, "Task lost: {}", self.record.tool);
        }
        pending_record.end(match &end {
            RunEnd::Returned(Ok(_)) => Outcome::InputRequired,
            RunEnd::Returned(Err(refusal)) => refusal.outcome,
            RunEnd::HandedOver => Outcome::HandedOver,
            RunEnd::LostHeader(_) | RunEnd::Lost => Outcome::TaskLost,
        });
        end
    }

    fn for_handler(&self, save: mpsc::Sender<Saving>) -> TaskRun {
        let has_lender = self.holder.candidate.has_lender;
        let header_names = self.call.header_names.clone();
        TaskRun {
            answers: self.record.answers.clone(),
            round: self.record.round,
            checkpoint: self.record.checkpoint.clone(),
            save,
            follows_write: self.follows_write(),
            expires: self.holder.task().lifetime.ends,
            lease_deadline: self.holder.lease.deadline(),
            halted: CancellationToken::new(),
            header_names: header_names.or_else(|| has_lender.then(Vec::new)),
            lost_header: Default::default(),
        }
    }

    /// Whether an earlier run may have changed something.
    fn follows_write(&self) -> bool {
        self.earlier.writes() && self.record.effect.writes()
    }

    /// Stores checkpoints, and passes a cancellation on.
    async fn attend(
        &self,
        mut checkpoints: mpsc::Receiver<Saving>,
        cancel: &CancellationToken,
    ) -> RunEnd {
        let holder = self.holder;
        let tasks = &holder.tasks;
        let mut has_checkpoint = self.record.checkpoint.is_some();
        loop {
            let may_repeat = has_checkpoint || self.record.effect < Effect::Write;
            // With no later process to finish it, only a read may be dropped.
            let may_leave =
                !self.record.effect.writes() || (may_repeat && tasks.store.inner.is_durable);
            let saving = tokio::select! {
                biased;
                () = tasks.stopping.cancelled(), if may_leave => return RunEnd::HandedOver,
                Some(saving) = checkpoints.recv() => Some(saving),
                _ = timeout(LOOK_INTERVAL, holder.changed.notified()) => None,
            };
            let saving = match saving {
                Some(saving) => self.pay_for(saving).await,
                None => None,
            };
            let checkpoint = saving.as_ref().map(|(json, _)| json);
            let edit = |record: &mut Record| {
                if checkpoint.is_some() && checkpoint != record.checkpoint.as_ref() {
                    record.checkpoint = checkpoint.cloned();
                    record.losses = 0;
                }
            };
            let mut backoff = Backoff::default();
            let record = loop {
                match holder.change_own(edit).await {
                    Ok(Some(record)) if holder.holds(&record) => break Some(record),
                    Ok(_) => return RunEnd::Lost,
                    Err(_) if checkpoint.is_none() => break None,
                    Err(_) => backoff.wait().await,
                }
            };
            if record.is_some_and(|record| record.is_cancelled) {
                cancel.cancel();
            }
            if let Some((_, stored)) = saving {
                has_checkpoint = true;
                let _ = stored.send(Ok(()));
            }
        }
    }

    /// Gives the checkpoint back if there is room for it, and else tells the handler why not.
    async fn pay_for(&self, (json, stored): Saving) -> Option<Saving> {
        let Err(no_room) = self.holder.charge.cover_checkpoint(&json).await else {
            return Some((json, stored));
        };
        let reason = no_room.explain(STORED);
        let _ = stored.send(Err(format!(
            "the task's checkpoint was not saved, because {reason}"
        )));
        None
    }

    /// Stores the latest progress. It never resolves.
    async fn report(&self, mut reports: mpsc::Receiver<Notification>) -> RunEnd {
        let store = &self.holder.tasks.store;
        while let Some(report) = reports.recv().await {
            // A task that ends within this time never pays for a write.
            sleep(PROGRESS_INTERVAL).await;
            let mut message = status_message(report);
            let mut backoff = Backoff::default();
            loop {
                let newer = std::iter::from_fn(|| reports.try_recv().ok()).last();
                message = newer.map_or(message, status_message);
                if let Ok(true) = store.report(self.holder.task(), &message).await {
                    break;
                }
                backoff.wait().await;
            }
        }
        future::pending().await
    }

    /// Puts the end of this run in its record. `no_room` says why it cannot be stored, if so.
    pub fn settle(&self, record: &mut Record, end: &RunEnd, no_room: Option<&str>) {
        let name = &self.record.tool;
        let status = match end {
            RunEnd::HandedOver | RunEnd::Lost => {
                record.holder = None;
                return;
            }
            // A write that finished all the same must say so.
            RunEnd::Returned(Ok(finished))
                if matches!(finished.outcome, Outcome::Success | Outcome::Kept) =>
            {
                match no_room {
                    None => Status::Completed(finished.json.clone()),
                    Some(reason) => self.holder.error(format!(
                        "{name} ran, but the server had no room to keep its result, because {reason} \
                         Do not repeat a write."
                    )),
                }
            }
            _ if record.is_cancelled => Status::Cancelled,
            _ if no_room.is_some() => self.holder.error(format!(
                "{name}: the server had no room to keep the task, because {} {PART_MAY_HAVE_RUN}",
                no_room.unwrap_or_default()
            )),
            RunEnd::LostHeader(header) => self.holder.error(format!(
                "{name}: the task needs the header `{header}` of the request that started it. \
                 Headers are never stored, and it went on without that request. {PART_MAY_HAVE_RUN}"
            )),
            RunEnd::Returned(Ok(finished)) if finished.outcome == Outcome::InputRequired => {
                match serde_json::from_str(&finished.json) {
                    Ok(asked) => return self.ask(record, asked),
                    Err(_) => self.holder.error(format!(
                        "{name}: a question is nested too deeply. {PART_MAY_HAVE_RUN}"
                    )),
                }
            }
            RunEnd::Returned(Ok(finished)) => Status::Completed(finished.json.clone()),
            RunEnd::Returned(Err(refusal)) => self.refused(refusal),
        };
        record.end(status);
    }

    fn ask(&self, record: &mut Record, asked: AskedInTask) {
        // A handler asks before it acts, unless it has saved a checkpoint.
        if record.checkpoint.is_none() {
            record.effect = self.earlier;
        }
        record.holder = None;
        record.losses = 0;
        record.answers = asked.answers;
        record.round += 1;
        let shown = |key: &str| match record.round {
            1 => key.to_owned(),
            round => format!("{key}#{round}"),
        };
        let questions = asked.questions.into_iter();
        let questions = questions.map(|question| (shown(&question.key), question));
        record.status = Status::InputRequired(questions.collect());
    }

    fn refused(&self, refusal: &Refusal) -> Status {
        let message = self.holder.shared.masker().mask(&refusal.message);
        Status::failed(Refusal {
            message: match self.follows_write() {
                true => format!("{EARLIER_RUN} {message}"),
                false => message.into_owned(),
            },
            data: refusal.data.clone(),
            ..*refusal
        })
    }
}

fn status_message(report: Notification) -> String {
    match report {
        Notification::Progress {
            done,
            total,
            message,
        } => match (total, message.is_empty()) {
            (Some(total), true) => format!("{done} of {total}"),
            (Some(total), false) => format!("{message} ({done} of {total})"),
            (None, true) => done.to_string(),
            (None, false) => message,
        },
        Notification::Log { message, .. } => message,
    }
}
