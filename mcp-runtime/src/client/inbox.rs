//! Takes the server's messages, in order, to the requests that wait for them.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::RequestError;

/// Past this, a server that asks and does not read the answers gets none.
const MAX_OPEN_QUESTIONS: usize = 1024;

/// Something that passed between the client and the server.
#[derive(Debug)]
pub(crate) enum Event<'a> {
    Sent(&'a Value),
    Received(&'a Value),
    /// Text on the server's stdout that is no protocol message.
    Stray(String),
    Stderr(String),
}

pub(crate) type Observer = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// Gets the `params` of each progress notification.
pub(super) type ProgressListener = Arc<dyn Fn(&Value) + Send + Sync>;
pub(super) type Reply = Result<Value, RequestError>;

struct Waiter {
    reply: oneshot::Sender<Reply>,
    on_progress: Option<ProgressListener>,
}

pub(super) struct Inbox {
    waiters: Mutex<HashMap<u64, Waiter>>,
    questions: mpsc::Sender<Value>,
    pub observer: Observer,
    pub max_message_bytes: usize,
    /// Fires once no more can come from the server.
    pub closed: CancellationToken,
}

impl Inbox {
    /// Also gives the server's own requests.
    pub fn new(
        observer: &Observer,
        max_message_bytes: usize,
    ) -> (Arc<Self>, mpsc::Receiver<Value>) {
        let (questions, asked) = mpsc::channel(MAX_OPEN_QUESTIONS);
        let inbox = Self {
            waiters: Mutex::default(),
            questions,
            observer: Arc::clone(observer),
            max_message_bytes,
            closed: CancellationToken::new(),
        };
        (Arc::new(inbox), asked)
    }

    fn waiters(&self) -> MutexGuard<'_, HashMap<u64, Waiter>> {
        self.waiters.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A request's id is also its progress token.
    pub fn expect(
        &self,
        id: u64,
        on_progress: Option<ProgressListener>,
    ) -> oneshot::Receiver<Reply> {
        let (reply, replied) = oneshot::channel();
        self.waiters().insert(id, Waiter { reply, on_progress });
        replied
    }

    /// Returns whether the request was still waiting.
    pub fn forget(&self, id: u64) -> bool {
        self.waiters().remove(&id).is_some()
    }

    pub fn is_waiting(&self, id: u64) -> bool {
        self.waiters().contains_key(&id)
    }

    /// The request that waits, if there is exactly one.
    pub fn only_request(&self) -> Option<u64> {
        let waiters = self.waiters();
        waiters
            .keys()
            .next()
            .copied()
            .filter(|_| waiters.len() == 1)
    }

    /// Does nothing for a request that has its reply already, or has been given up.
    pub fn settle(&self, id: u64, reply: Reply) {
        if let Some(waiter) = self.waiters().remove(&id) {
            let _ = waiter.reply.send(reply);
        }
    }

    pub fn receive(&self, mut message: Value) {
        (self.observer)(Event::Received(&message));
        match (message["method"].as_str(), message.get("id")) {
            (Some("notifications/progress"), None) => self.report(&message["params"]),
            (Some(_), Some(_)) => drop(self.questions.try_send(message)),
            (None, Some(id)) => {
                let Some(id) = number(id) else { return };
                let reply = match (
                    message.get_mut("result").map(Value::take),
                    &message["error"],
                ) {
                    (Some(result), Value::Null) => Ok(result),
                    (None, Value::Null) => Err(RequestError::unreadable("it has no `result`")),
                    (_, error) => Err(RequestError::refused(error)),
                };
                self.settle(id, reply);
            }
            (_, None) => {}
        }
    }

    fn report(&self, progress: &Value) {
        let listener = number(&progress["progressToken"])
            .and_then(|id| self.waiters().get(&id)?.on_progress.clone());
        if let Some(listener) = listener {
            listener(progress);
        }
    }
}

/// Some servers give an id back as a string.
fn number(id: &Value) -> Option<u64> {
    id.as_u64().or_else(|| id.as_str()?.parse().ok())
}

/// Reads one message. Some servers start their output with a byte order mark.
pub(super) fn parse(text: &[u8]) -> Result<Value, serde_json::Error> {
    serde_json::from_slice(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text))
}
