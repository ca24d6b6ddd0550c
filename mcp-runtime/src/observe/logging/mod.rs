//! The log of a server that owns its process, and masking for one that does not.
//!
//! An event is masked field by field, written as one line, and queued for each destination. The
//! writing is done by threads of their own, so a call never waits for a disk or a reader.

mod console;
mod fields;
mod file;
mod hint;
mod layer;
mod line;
mod masked_writer;
mod panics;
mod queue;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tracing::{Span, field};
use tracing_subscriber::layer::SubscriberExt;

use crate::handler::request_ref::RequestRef;
use crate::mask::Masker;
#[cfg(feature = "stdio")]
pub(crate) use console::write_console_to;
pub(crate) use hint::hint;
use layer::LogLayer;
pub use masked_writer::MaskedWriter;
pub(crate) use queue::Queue;
pub(crate) use settings::LogSettings;

/// How long the process waits at exit for a destination that does not take its lines.
pub(crate) const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// Whether the process's subscriber is the one that [`install`] made.
static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

/// The span that a handler runs in. Our own layer needs none to name the request in the handler's
/// lines, but a program's own subscriber does.
pub(crate) fn handler_span(request_ref: Option<RequestRef>) -> Span {
    if IS_INSTALLED.load(Ordering::Relaxed) {
        return Span::current();
    }
    tracing::info_span!("handler", requestRef = request_ref.map(field::display)).or_current()
}

/// Writes out what is still queued when it is dropped.
#[must_use]
pub(crate) struct LogGuard {
    queues: Vec<Arc<Queue>>,
}

/// Sends the process's `tracing` events and panics to the destinations in `settings`.
pub(crate) fn install(name: &str, settings: LogSettings, masker: &Masker) -> LogGuard {
    let layer = LogLayer::new(name, &settings, masker.clone());
    let queues = layer.queues();
    if tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer)).is_ok() {
        IS_INSTALLED.store(true, Ordering::Relaxed);
    } else {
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
