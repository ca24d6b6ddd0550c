//! Appending to the audit file from a thread of its own, so that a disk which hangs holds up no other.
//!
//! A request waits for its line, so a crash loses none. It does not wait if the thread is writing
//! already, nor for longer than a write may take. The file is opened for each write, which is all
//! that rotation needs.

use std::{
    fmt::Display,
    fs::File,
    io, mem,
    path::PathBuf,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use super::{line, lost_line};
use crate::{handler::hooks::Record, observe::lines::LineWriter};

/// A write that takes this long makes the file count as unwritable.
const WRITE_TIMEOUT: Duration = Duration::from_secs(2);
/// So does this much waiting for a slow disk.
const BACKLOG_BYTES: usize = 1 << 20;
/// Past this, lines are only counted.
const MAX_HELD_BYTES: usize = 32 << 20;

pub(crate) struct AuditFile(Arc<Shared>);

struct Shared {
    path: PathBuf,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The lines that the thread has not taken yet.
    held: Vec<u8>,
    lines_being_written: usize,
    lost: usize,
    /// When the write in progress was asked for.
    writing_since: Option<Instant>,
    finished_writes: u64,
    is_failing: bool,
    has_thread: bool,
    is_dropped: bool,
}

impl AuditFile {
    pub fn new(path: PathBuf) -> Self {
        Self(Arc::new(Shared {
            path,
            state: Mutex::default(),
            changed: Condvar::new(),
        }))
    }

    pub fn append(&self, record: &Record) {
        let line = line(record);
        let mut state = self.0.lock();
        match line {
            Ok(line) if state.held.len() < MAX_HELD_BYTES => state.held.extend_from_slice(&line),
            _ => state.lost += 1,
        }
        drop(self.flush(state));
    }

    /// Tries the file, so that both a fault and its end are seen at once.
    pub fn is_writable(&self) -> bool {
        let state = self.flush(self.0.lock());
        !state.is_failing && state.held.len() < BACKLOG_BYTES
    }

    /// A last try, when the server stops.
    pub fn close(&self) {
        let state = self.flush(self.0.lock());
        let state = self
            .0
            .wait_while(state, |state| state.writing_since.is_some());
        let lost = state.lost + state.lines_being_written + count_lines(&state.held);
        if lost > 0 {
            tracing::error!(lost, "Audit lines were lost");
        }
    }

    /// Has the thread write what is held, unless it is writing already and will come to that.
    fn flush<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        if !state.has_thread {
            let shared = Arc::clone(&self.0);
            let builder = thread::Builder::new().name("audit writer".to_owned());
            if let Err(error) = builder.spawn(move || shared.write_until_dropped()) {
                self.0.fail(&mut state, error);
                return state;
            }
            state.has_thread = true;
        }
        if state.writing_since.is_none() {
            state.writing_since = Some(Instant::now());
            self.0.changed.notify_all();
            let before = state.finished_writes;
            state = self
                .0
                .wait_while(state, |state| state.finished_writes == before);
        }
        self.0.check_for_hang(&mut state);
        state
    }
}

impl Drop for AuditFile {
    fn drop(&mut self) {
        self.0.lock().is_dropped = true;
        self.0.changed.notify_all();
    }
}

impl Shared {
    fn write_until_dropped(&self) {
        let mut writer = LineWriter::default();
        let mut state = self.lock();
        loop {
            let is_idle = |state: &mut State| state.writing_since.is_none() && !state.is_dropped;
            let woken = self.changed.wait_while(state, is_idle);
            state = woken.unwrap_or_else(PoisonError::into_inner);
            if state.writing_since.is_none() {
                return;
            }
            let mut lines = mem::take(&mut state.held);
            state.lines_being_written = count_lines(&lines);
            drop(state);

            let outcome = self.write(&mut writer, &mut lines);
            state = self.lock();
            lines.append(&mut state.held);
            state.held = lines;
            self.finish_write(&mut state, outcome);
            self.changed.notify_all();
        }
    }

    fn write(&self, writer: &mut LineWriter, lines: &mut Vec<u8>) -> io::Result<()> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.append(true).create(true).open(&self.path)?;
        writer.inspect(&file, &self.path);
        writer.write(&mut file, lines)
    }

    fn finish_write(&self, state: &mut State, outcome: io::Result<()>) {
        let has_hung = outcome.is_ok() && self.check_for_hang(state);
        state.lines_being_written = 0;
        state.finished_writes += 1;
        state.writing_since = None;
        if let Err(error) = outcome {
            return self.fail(state, error);
        }
        if !has_hung && mem::take(&mut state.is_failing) {
            tracing::warn!("The audit file can be written again");
        }
        if state.lost > 0 {
            let lost = mem::take(&mut state.lost);
            tracing::error!(lost, "Audit lines were lost");
            state.held.extend(lost_line(lost).bytes());
        }
        // After a write that hung, only a timely one shows that the disk is back.
        if has_hung || !state.held.is_empty() {
            state.writing_since = Some(Instant::now());
        }
    }

    /// Returns whether the write in progress has taken too long.
    fn check_for_hang(&self, state: &mut State) -> bool {
        let since = state.writing_since;
        let has_hung = since.is_some_and(|since| since.elapsed() >= WRITE_TIMEOUT);
        if has_hung {
            self.fail(
                state,
                format_args!("a write has hung for {WRITE_TIMEOUT:?}"),
            );
        }
        has_hung
    }

    fn fail(&self, state: &mut State, cause: impl Display) {
        if !mem::replace(&mut state.is_failing, true) {
            tracing::error!(
                "Cannot write the audit file {}: {cause}. Its lines are held, and writing tools are refused",
                self.path.display()
            );
        }
    }

    /// Gives up when the write in progress has taken too long.
    fn wait_while<'a>(
        &self,
        state: MutexGuard<'a, State>,
        condition: impl FnMut(&mut State) -> bool,
    ) -> MutexGuard<'a, State> {
        let taken = state.writing_since.map(|since| since.elapsed());
        let timeout = WRITE_TIMEOUT.saturating_sub(taken.unwrap_or_default());
        let woken = self.changed.wait_timeout_while(state, timeout, condition);
        woken.unwrap_or_else(PoisonError::into_inner).0
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn count_lines(lines: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', lines).count()
}
