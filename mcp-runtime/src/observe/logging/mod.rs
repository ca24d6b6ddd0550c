//! The log of a server that owns its process, and masking for one that does not.
//!
//! An event is masked field by field, written as one line, and queued for each destination. The
//! writing is done by threads of their own, so a call never waits for a disk or a reader.

mod fields;
mod file;
mod layer;
mod line;
mod masked_writer;
mod panics;
mod queue;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing_subscriber::layer::SubscriberExt;

use crate::mask::Masker;
use layer::LogLayer;
pub use masked_writer::MaskedWriter;
pub(crate) use queue::Queue;
pub(crate) use settings::LogSettings;

/// How long the process waits at exit for a destination that does not take its lines.
pub(crate) const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// Writes out what is still queued when it is dropped.
#[must_use]
pub(crate) struct LogGuard {
    queues: Vec<Arc<Queue>>,
}

/// Sends the process's `tracing` events and panics to the destinations in `settings`.
pub(crate) fn install(name: &str, settings: LogSettings, masker: &Masker) -> LogGuard {
    let layer = LogLayer::new(name, &settings, masker.clone());
    let queues = layer.queues();
    if tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer)).is_err()
    {
        tracing::warn!(
            "A tracing subscriber is already installed, so the LOG_* settings do not apply; \
             its output is masked only if it writes through Masker::log_writer"
        );
    }
    panics::log_from_now_on(settings.error_detail, masker.clone());
    LogGuard { queues }
}

impl Drop for LogGuard {
    fn drop(&mut self) {
        let deadline = Instant::now() + FLUSH_TIMEOUT;
        for queue in &self.queues {
            queue.flush(deadline);
        }
    }
}
