//! The client's end of the stdio transport.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use serde_json::Value;
use tokio::{
    io::{
        AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt,
        BufReader,
    },
    sync::Mutex,
};
use tokio_util::sync::CancellationToken;

use super::{
    Event, RequestError,
    inbox::{self, Inbox},
    unreadable::Envelope,
};

const READ_BYTES: usize = 64 * 1024;
/// How long a real reply may take to follow a line that only might have been one.
const DOUBT: Duration = Duration::from_secs(1);
/// JSON-RPC's errors for a request whose id the server could not read.
const UNREAD_REQUEST: [i64; 2] = [-32700, -32600];

type Stream = Box<dyn AsyncWrite + Send + Unpin>;

pub(super) struct LineWriter {
    stream: Arc<Mutex<Option<Stream>>>,
    inbox: Arc<Inbox>,
    /// Ends a write that the server never takes.
    closing: CancellationToken,
}

impl LineWriter {
    pub fn new(stream: impl AsyncWrite + Send + Unpin + 'static, inbox: Arc<Inbox>) -> Self {
        Self {
            stream: Arc::new(Mutex::new(Some(Box::new(stream)))),
            inbox,
            closing: CancellationToken::new(),
        }
    }

    /// There is no queue: a message waits in this future, and is gone if that is dropped. Once its
    /// first byte is written the rest follows, since half a line would spoil the next.
    pub async fn send(&self, message: &Value, was_sent: &AtomicBool) -> Result<(), RequestError> {
        let begin = async {
            let mut turn = Arc::clone(&self.stream).lock_owned().await;
            let line = format!("{message}\n").into_bytes();
            let stream = turn.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
            let written = stream.write(&line).await?;
            io::Result::Ok((turn, line, written))
        };
        let Some(Ok((mut turn, line, written))) = self.closing.run_until_cancelled(begin).await
        else {
            self.inbox.closed.cancel();
            return Err(RequestError::closed());
        };
        was_sent.store(true, Ordering::Relaxed);
        (self.inbox.observer)(Event::Sent(message));
        let closed = self.inbox.closed.clone();
        let finish = async move {
            let Some(stream) = turn.as_mut() else { return };
            if stream.write_all(&line[written..]).await.is_err() || stream.flush().await.is_err() {
                closed.cancel();
            }
        };
        tokio::spawn(self.closing.clone().run_until_cancelled_owned(finish));
        Ok(())
    }

    /// What is on its way gets a moment to arrive.
    pub async fn close(&self) {
        let turn = tokio::time::timeout(DOUBT, self.stream.lock()).await;
        self.closing.cancel();
        let stream = match turn {
            Ok(mut turn) => turn.take(),
            Err(_) => self.stream.lock().await.take(),
        };
        if let Some(mut stream) = stream {
            let _ = stream.shutdown().await;
        }
    }
}

impl Drop for LineWriter {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

/// Reads the server's stdout to its end.
pub(super) async fn read(stream: impl AsyncRead + Unpin, inbox: Arc<Inbox>) {
    let _closed = inbox.closed.clone().drop_guard();
    let mut stream = BufReader::with_capacity(READ_BYTES, stream);
    loop {
        let mut line = Vec::new();
        match read_part(&mut stream, inbox.max_message_bytes, &mut line).await {
            true if line.is_empty() => return,
            true => take(&line, &inbox),
            false => skip(line, &mut stream, &inbox).await,
        }
    }
}

/// Returns whether the line, or the stream, ended within the limit.
async fn read_part(stream: impl AsyncBufRead + Unpin, limit: usize, part: &mut Vec<u8>) -> bool {
    let mut limited = stream.take((limit as u64).saturating_add(1));
    // A stream that fails has ended.
    let _ = limited.read_until(b'\n', part).await;
    part.len() <= limit || part.ends_with(b"\n")
}

/// Reads past a line that is too long, and fails its request as soon as that is known.
async fn skip(mut part: Vec<u8>, stream: &mut (impl AsyncBufRead + Unpin), inbox: &Inbox) {
    let limit = inbox.max_message_bytes;
    let (mut envelope, mut id, mut has_ended) = (Envelope::default(), None, false);
    loop {
        if id.is_none() {
            envelope.feed(&part);
            id = envelope.reply_id();
            if let Some(id) = id {
                inbox.settle(id, Err(RequestError::too_large(limit)));
            }
        }
        if has_ended {
            break;
        }
        part.clear();
        has_ended = read_part(&mut *stream, READ_BYTES, &mut part).await;
    }
    let note = format!("(a line of more than {limit} bytes was dropped)\n");
    (inbox.observer)(Event::Stray(note));
}

fn take(line: &[u8], inbox: &Arc<Inbox>) {
    let text = line.trim_ascii();
    if text.is_empty() {
        return;
    }
    match inbox::parse(text) {
        Ok(message) if is_message(&message) => {
            let code = message["error"]["code"].as_i64();
            if message["id"].is_null() && code.is_some_and(|it| UNREAD_REQUEST.contains(&it)) {
                let error = RequestError::refused(&message["error"]);
                fail_unless_answered(inbox.only_request(), error, inbox);
            }
            return inbox.receive(message);
        }
        Ok(_) => {}
        Err(why) => {
            let (mut envelope, error) = (Envelope::default(), RequestError::unreadable(why));
            envelope.feed(text);
            match (envelope.reply_id(), text.starts_with(b"{")) {
                (Some(id), true) => inbox.settle(id, Err(error)),
                (None, true) if envelope.is_reply() => {
                    fail_unless_answered(inbox.only_request(), error, inbox);
                }
                // It may be a reply behind other output, or only a log line that quotes one.
                (id, _) => fail_unless_answered(id, error, inbox),
            }
        }
    }
    let stray = String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(line));
    (inbox.observer)(Event::Stray(format!("{stray}\n")));
}

fn is_message(json: &Value) -> bool {
    let has = |key| json.get(key).is_some();
    has("jsonrpc") || (has("id") && has("result"))
}

fn fail_unless_answered(id: Option<u64>, error: RequestError, inbox: &Arc<Inbox>) {
    if let Some(id) = id.filter(|&id| inbox.is_waiting(id)) {
        let inbox = Arc::clone(inbox);
        tokio::spawn(async move {
            tokio::time::sleep(DOUBT).await;
            inbox.settle(id, Err(error));
        });
    }
}
