//! Hands lines to a thread that writes them, and drops them rather than wait.
//!
//! tracing-appender does not fit: when its queue is full at exit it prints to stdout, which is the
//! protocol's stream, and it bounds lines rather than bytes and reserves them all at start-up.

use std::io::Write;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, thread};

use crate::observe::lines::LineWriter;

pub(super) const MAX_QUEUED_BYTES: usize = 4 * 1024 * 1024;
/// Lines gather for this long after a write, so a busy server does not wake a thread for each.
const PAUSE: Duration = Duration::from_millis(2);

pub(crate) struct Queue {
    destination: String,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Here until the first line starts the thread.
    output: Option<Box<dyn Write + Send>>,
    lines: Vec<u8>,
    dropped: usize,
    /// The thread has lines to write, and will look for more by itself.
    is_busy: bool,
}

impl Queue {
    pub(crate) fn new(destination: String, output: impl Write + Send + 'static) -> Arc<Self> {
        let state = State {
            output: Some(Box::new(output)),
            ..State::default()
        };
        Arc::new(Self {
            destination,
            state: Mutex::new(state),
            changed: Condvar::new(),
        })
    }

    pub(crate) fn push(self: &Arc<Self>, line: impl AsRef<[u8]>) {
        let line = line.as_ref();
        // The thread would not wake for nothing, so the queue would stay busy and hold up a flush.
        if line.is_empty() {
            return;
        }
        let mut state = self.lock();
        if state.lines.len() + line.len() > MAX_QUEUED_BYTES {
            state.dropped += 1;
            return;
        }
        state.lines.extend_from_slice(line);
        if let Some(output) = state.output.take() {
            let queue = self.clone();
            let thread = thread::Builder::new().name("log writer".to_owned());
            state.is_busy = thread.spawn(move || queue.write_forever(output)).is_ok();
        } else if !mem::replace(&mut state.is_busy, true) {
            self.changed.notify_all();
        }
    }

    /// Waits until every line is written, or until `deadline`.
    pub(crate) fn flush(&self, deadline: Instant) {
        let timeout = deadline.saturating_duration_since(Instant::now());
        drop(
            self.changed
                .wait_timeout_while(self.lock(), timeout, |state| state.is_busy),
        );
    }

    fn write_forever(&self, mut output: Box<dyn Write + Send>) {
        let destination = self.destination.as_str();
        let mut is_failing = false;
        let mut writer = LineWriter::default();
        loop {
            let mut lines = self.next_lines();
            let written = writer.write(&mut output, &mut lines);
            match written.and_then(|()| output.flush()) {
                Ok(()) => {
                    is_failing = false;
                    let lines = mem::take(&mut self.lock().dropped);
                    if lines > 0 {
                        tracing::warn!(destination, lines, "Log lines were dropped");
                    }
                }
                Err(error) => {
                    self.lock().dropped += memchr::memchr_iter(b'\n', &lines).count();
                    if !mem::replace(&mut is_failing, true) {
                        tracing::warn!(destination, %error, "Cannot write the log");
                    }
                }
            }
            thread::sleep(PAUSE);
        }
    }

    fn next_lines(&self) -> Vec<u8> {
        let mut state = self.lock();
        if state.lines.is_empty() {
            state.is_busy = false;
            self.changed.notify_all();
        }
        let state = self
            .changed
            .wait_while(state, |state| state.lines.is_empty());
        mem::take(&mut state.unwrap_or_else(PoisonError::into_inner).lines)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_line_leaves_a_flush_nothing_to_wait_for() {
        let queue = Queue::new(String::new(), std::io::sink());
        queue.push("a line\n");
        queue.flush(Instant::now() + Duration::from_secs(120));
        queue.push("");
        assert!(!queue.lock().is_busy);
    }
}
