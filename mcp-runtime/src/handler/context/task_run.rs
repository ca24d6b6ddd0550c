//! What the holder of a task and one run of its handler share.

use std::{sync::OnceLock, time::Duration};

use tokio::{
    sync::{mpsc, oneshot, watch},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use super::Answers;

/// A checkpoint as JSON, and where to say that it is stored.
pub(crate) type Saving = (String, oneshot::Sender<Result<(), String>>);

/// One run of a task's handler.
#[derive(Debug)]
pub(crate) struct TaskRun {
    pub answers: Answers,
    /// How many times the task has asked questions.
    pub round: u32,
    pub checkpoint: Option<String>,
    pub save: mpsc::Sender<Saving>,
    /// Whether an earlier run may have changed something.
    pub follows_write: bool,
    pub expires: Instant,
    /// When another replica may take the task over, if there can be another.
    pub lease_deadline: Option<watch::Receiver<Instant>>,
    /// Once this fires, the handler is never polled again and the task's holder drops it.
    pub halted: CancellationToken,
    /// Those of the request that started the task, or `None` if they are not known.
    #[cfg_attr(not(feature = "http"), allow(dead_code))]
    pub header_names: Option<Vec<String>>,
    /// The header for which the run was halted.
    pub lost_header: OnceLock<String>,
}

impl TaskRun {
    pub fn time_left(&self) -> Duration {
        self.expires.saturating_duration_since(Instant::now())
    }

    /// This is asked before each poll of the handler.
    pub fn must_halt(&self) -> bool {
        let deadline = self.lease_deadline.as_ref();
        if deadline.is_some_and(|deadline| *deadline.borrow() <= Instant::now()) {
            self.halted.cancel();
        }
        self.halted.is_cancelled()
    }

    /// For a header that this run does not have. A handler that went on without it might write to
    /// the wrong place before its next `.await`, so it is unwound, where that does not end the process.
    #[cfg(feature = "http")]
    pub(super) fn fail_if_header_is_lost(&self, name: &str) {
        let is_named = |names: &Vec<String>| names.iter().any(|had| had.eq_ignore_ascii_case(name));
        if self.header_names.as_ref().is_none_or(is_named) {
            self.lost_header.get_or_init(|| name.to_owned());
            self.halted.cancel();
            if cfg!(panic = "unwind") {
                std::panic::resume_unwind(Box::new("the task has lost a header"));
            }
        }
    }
}
