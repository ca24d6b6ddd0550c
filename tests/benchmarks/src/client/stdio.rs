//! A client on a server's standard streams.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::Client;
use crate::message::{Dialogue, is_progress};

pub struct StdioClient {
    requests: Arc<ChildStdin>,
    replies: Replies,
}

struct Replies {
    reader: BufReader<ChildStdout>,
    line: Vec<u8>,
    progress_reports: usize,
}

impl Replies {
    fn next(&mut self) -> Result<&[u8]> {
        loop {
            self.line.clear();
            let length = self.reader.read_until(b'\n', &mut self.line)?;
            ensure!(length > 0, "the server closed its output");
            if !is_progress(&self.line) {
                return Ok(&self.line);
            }
            self.progress_reports += 1;
        }
    }
}

impl StdioClient {
    pub fn new((requests, replies): (ChildStdin, ChildStdout)) -> Self {
        let replies = Replies {
            reader: BufReader::with_capacity(1 << 16, replies),
            line: Vec::new(),
            progress_reports: 0,
        };
        Self {
            requests: Arc::new(requests),
            replies,
        }
    }

    /// The next reply to a request that was sent with `notify`.
    pub fn next_reply(&mut self) -> Result<&[u8]> {
        self.replies.next()
    }

    /// Sends `count` calls without waiting, and returns the time from the start to each reply.
    /// It sleeps for `pause` before each read.
    pub fn burst(
        &mut self,
        dialogue: &mut Dialogue,
        count: usize,
        pause: Duration,
    ) -> Result<Vec<Duration>> {
        let (mut unanswered, lines): (HashSet<u64>, String) = (0..count)
            .map(|_| dialogue.next_request())
            .map(|(id, request)| (id, request + "\n"))
            .unzip();
        let requests = Arc::clone(&self.requests);
        let started = Instant::now();
        // Not joined: a failed write shows as a missing reply, and a wrong reply must not wait for it.
        std::thread::spawn(move || (&*requests).write_all(lines.as_bytes()));
        let receive = |_| {
            std::thread::sleep(pause);
            let reply = self.replies.next()?;
            let latency = started.elapsed();
            ensure!(
                unanswered.remove(&dialogue.check(reply)?),
                "a reply to no open request"
            );
            Ok(latency)
        };
        (0..count).map(receive).collect()
    }
}

impl Client for StdioClient {
    fn progress_reports(&self) -> usize {
        self.replies.progress_reports
    }

    fn request(&mut self, message: &str) -> Result<&[u8]> {
        self.notify(message)?;
        self.replies.next()
    }

    fn notify(&mut self, message: &str) -> Result<()> {
        Ok((&*self.requests).write_all(format!("{message}\n").as_bytes())?)
    }
}
