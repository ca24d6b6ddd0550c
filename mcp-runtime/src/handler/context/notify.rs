//! Progress and log messages on their way to the client.

use std::{
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::{sync::mpsc, time::Instant};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(25);
/// Past this, messages are dropped: a slow client must not stall a handler or fill the memory.
const MAX_UNSENT: usize = 256;

/// The severity of a log message to the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LogLevel {
    /// Detail for debugging.
    Debug,
    /// Normal progress.
    Info,
    /// Normal, but worth noting.
    Notice,
    /// Something may be wrong.
    Warning,
    /// An operation failed.
    Error,
    /// A component failed.
    Critical,
    /// Someone must act now.
    Alert,
    /// The system is unusable.
    Emergency,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Notification {
    Progress {
        done: f64,
        total: Option<f64>,
        message: String,
    },
    Log {
        level: LogLevel,
        message: String,
    },
}

/// Outlives one run of a handler, so that progress also increases across replays.
#[derive(Debug)]
pub(crate) struct Outbox {
    queue: mpsc::Sender<Notification>,
    wants_progress: bool,
    log_level: Option<LogLevel>,
    last_progress: Mutex<Option<(f64, Instant)>>,
    /// Whether a task may be waiting for the next notification.
    pub is_awaited: AtomicBool,
}

impl Outbox {
    pub fn new(
        wants_progress: bool,
        log_level: Option<LogLevel>,
    ) -> (Self, mpsc::Receiver<Notification>) {
        let (queue, receiver) = mpsc::channel(MAX_UNSENT);
        let outbox = Self {
            queue,
            wants_progress,
            log_level,
            last_progress: Mutex::new(None),
            is_awaited: AtomicBool::new(true),
        };
        (outbox, receiver)
    }

    pub fn progress(&self, done: f64, total: Option<f64>, message: impl FnOnce() -> String) {
        if !(self.wants_progress && done.is_finite() && total.is_none_or(f64::is_finite)) {
            return;
        }
        // Held while sending, so that two tasks cannot swap their reports.
        let mut last = self
            .last_progress
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let is_due = last.is_none_or(|(before, at)| {
            done > before && (total == Some(done) || at.elapsed() >= PROGRESS_INTERVAL)
        });
        if is_due && let Ok(slot) = self.queue.try_reserve() {
            *last = Some((done, Instant::now()));
            slot.send(Notification::Progress {
                done,
                total,
                message: message(),
            });
            self.release_forwarder();
        }
    }

    pub fn wants_log(&self) -> bool {
        self.log_level.is_some()
    }

    pub fn log(&self, level: LogLevel, message: impl FnOnce() -> String) {
        if self.log_level.is_some_and(|lowest| level >= lowest)
            && let Ok(slot) = self.queue.try_reserve()
        {
            slot.send(Notification::Log {
                level,
                message: message(),
            });
            self.release_forwarder();
        }
    }

    /// Tokio keeps the task that was woken last for the current worker alone, where it would wait for
    /// a handler that reports and then blocks. A newer task takes its spot, and frees it for any worker.
    fn release_forwarder(&self) {
        if self.is_awaited.load(Ordering::SeqCst)
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(async {});
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn progress_only_increases_and_is_throttled_except_at_the_end() {
        let (outbox, mut sent) = Outbox::new(true, None);
        for (done, wait) in [
            (f64::NAN, false),
            (1.0, false),
            (2.0, true),
            (1.0, false),
            (0.0, false),
            (2.5, false),
        ] {
            outbox.progress(done, Some(9.0), String::new);
            if wait {
                tokio::time::advance(PROGRESS_INTERVAL).await;
            }
        }
        outbox.progress(4.0, Some(9.0), String::new);
        outbox.progress(9.0, Some(9.0), String::new);
        let mut reported = Vec::new();
        while let Ok(Notification::Progress { done, .. }) = sent.try_recv() {
            reported.push(done);
        }
        assert_eq!(reported, [1.0, 2.5, 9.0]);
    }
}
