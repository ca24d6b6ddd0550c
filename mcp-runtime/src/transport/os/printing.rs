//! Keeps printing from ever waiting for a host that does not read stderr, and masks it.
//!
//! The standard streams are pointed at a pipe of our own, which a thread always empties. It passes
//! each line to a [`Queue`] for the real stderr, which drops lines once it is full.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use crate::mask::Masker;
use crate::observe::logging::{FLUSH_TIMEOUT, Queue, write_console_to};

/// A longer line is passed on in pieces.
const MAX_LINE_BYTES: u64 = 256 * 1024;
/// Written at exit. Once it comes out of the pipe, so has everything that was printed before it.
const END_MARK: &[u8] = b"\0\xffend\n";

static PRINTING: OnceLock<Printing> = OnceLock::new();

struct Printing {
    pipe: PipeWriter,
    /// The process is waiting for what stands before [`END_MARK`].
    is_ending: AtomicBool,
}

/// Returns the pipe that takes the place of `stderr`, for the rest of the process's life.
pub(super) fn buffer(stderr: File, masker: Masker) -> io::Result<&'static PipeWriter> {
    let (reader, pipe) = io::pipe()?;
    let mut is_first = false;
    let printing = PRINTING.get_or_init(|| {
        is_first = true;
        Printing {
            pipe,
            is_ending: AtomicBool::new(false),
        }
    });
    if is_first {
        let thread = thread::Builder::new().name("mcp-printing".to_owned());
        let queue = Queue::new("stderr".to_owned(), stderr);
        write_console_to(Arc::clone(&queue));
        thread.spawn(move || printing.pass_on(reader, &queue, &masker))?;
        // SAFETY: `finish` takes no arguments, does not unwind, and uses only statics.
        unsafe { libc::atexit(finish) };
    }
    Ok(&printing.pipe)
}

impl Printing {
    fn pass_on(&self, pipe: PipeReader, stderr: &Arc<Queue>, masker: &Masker) {
        let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
        while let Ok(1..) = (&mut pipe)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
        {
            match line.strip_suffix(END_MARK) {
                Some(last) if self.is_ending.load(Ordering::SeqCst) => {
                    stderr.push(masked(masker, last));
                    stderr.flush(Instant::now() + FLUSH_TIMEOUT);
                    self.is_ending.store(false, Ordering::SeqCst);
                }
                _ => stderr.push(masked(masker, &line)),
            }
            line.clear();
        }
    }
}

/// Text is masked as a log line is. Other output is searched for the registered secrets alone.
fn masked<'a>(masker: &Masker, line: &'a [u8]) -> Cow<'a, [u8]> {
    match str::from_utf8(line).map(|text| masker.mask(text)) {
        Ok(Cow::Borrowed(_)) => Cow::Borrowed(line),
        Ok(Cow::Owned(text)) => Cow::Owned(text.into_bytes()),
        Err(_) => masker.mask_result_bytes(line),
    }
}

/// Waits for the last lines to be delivered. A guard would not do, because `process::exit` drops
/// none. It takes no lock and allocates nothing, so that a signal handler can call it.
pub(super) extern "C" fn finish() {
    const STEP: Duration = Duration::from_millis(1);
    const STEPS: u128 = FLUSH_TIMEOUT.as_millis();
    let Some(printing) = PRINTING.get() else {
        return;
    };
    printing.is_ending.store(true, Ordering::SeqCst);
    let mut steps = if (&printing.pipe).write(END_MARK).is_ok() {
        STEPS
    } else {
        0
    };
    while steps > 0 && printing.is_ending.load(Ordering::SeqCst) {
        thread::sleep(STEP);
        steps -= 1;
    }
}
