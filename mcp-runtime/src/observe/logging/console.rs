//! Where the log's lines for stderr go.

use std::io::{self, Write};
use std::sync::{Arc, OnceLock};

use super::queue::Queue;

static REAL_STDERR: OnceLock<Arc<Queue>> = OnceLock::new();

/// For a process whose stderr has become a pipe that masks what is printed. The log is masked
/// already, so its lines go straight to the queue behind that pipe.
#[cfg(feature = "stdio")]
pub(crate) fn write_console_to(real_stderr: Arc<Queue>) {
    let _ = REAL_STDERR.set(real_stderr);
}

pub(super) struct Console;

impl Write for Console {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        let Some(queue) = REAL_STDERR.get() else {
            return io::stderr().write(lines);
        };
        // A full queue drops and counts what it is given, so it is given one line at a time.
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', lines) {
            queue.push(&lines[start..=end]);
            start = end + 1;
        }
        if start < lines.len() {
            queue.push(&lines[start..]);
        }
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
