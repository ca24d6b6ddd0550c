//! Takes a legacy client's answers and cancellations to the requests that wait for them.
//!
//! Over HTTP each of them is a request of its own, so it may arrive at another replica than the
//! one that waits. It then travels through the shared store.

mod address;
mod remote;

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, Once, Weak,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use rmcp::model::RequestId;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{Link, Reply, SessionKey};
use crate::mutex::lock;
use crate::store::{ServerStore, Unavailable, random_id};
use address::{Address, Answer};
use remote::{Remote, Signal};

/// A signal can be lost while a replica reconnects, so a waiting question also looks by itself.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct Inbox {
    remote: Option<Remote>,
    /// `None` in place of an answer means that the store has it.
    questions: Mutex<HashMap<Address, mpsc::UnboundedSender<Option<Answer>>>>,
    last_question_id: AtomicI64,
    requests: Mutex<HashMap<Address, Weak<Cancellation>, foldhash::fast::RandomState>>,
    listening: Once,
    /// This is cancelled when the inbox is dropped, to end the listener.
    dropped: CancellationToken,
}

/// While this lives, the client can cancel its request.
pub(crate) struct Cancellation {
    pub token: CancellationToken,
    inbox: Arc<Inbox>,
    address: Address,
}

/// While this lives, the client can answer the question.
pub(super) struct OpenQuestion<'a> {
    inbox: &'a Inbox,
    address: Address,
    answers: mpsc::UnboundedReceiver<Option<Answer>>,
    /// This is set if the question is in the store.
    remote: Option<&'a Remote>,
}

impl Inbox {
    pub(super) fn new(shared_store: Option<Arc<ServerStore>>) -> Self {
        Self {
            remote: shared_store.map(Remote),
            questions: Mutex::default(),
            last_question_id: AtomicI64::new(0),
            requests: Mutex::default(),
            listening: Once::new(),
            dropped: CancellationToken::new(),
        }
    }

    /// Lets the client cancel `token` by the request's id. Requests that share an id are cancelled
    /// together, by the token of the first.
    pub fn register(
        self: &Arc<Self>,
        link: &Link,
        id: &RequestId,
        token: &CancellationToken,
    ) -> Option<Arc<Cancellation>> {
        let address = (link.key()?, id.clone());
        self.listen_for(link);
        let mut requests = lock(&self.requests);
        if let Some(running) = requests.get(&address).and_then(Weak::upgrade) {
            return Some(running);
        }
        let cancellation = Arc::new(Cancellation {
            token: token.clone(),
            inbox: Arc::clone(self),
            address: address.clone(),
        });
        requests.insert(address, Arc::downgrade(&cancellation));
        Some(cancellation)
    }

    /// The protocol allows a cancellation to be lost, so this reports nothing.
    pub async fn cancel(&self, link: &Link, id: RequestId) {
        let Some(key) = link.key() else { return };
        let address = (key, id);
        if !self.cancel_here(&address)
            && let Some(remote) = self.remote_for(link)
        {
            remote.publish(Signal::Cancelled, &address).await;
        }
    }

    /// Returns whether a question was waiting for the reply.
    pub async fn deliver(&self, link: &Link, reply: Reply) -> Result<bool, Unavailable> {
        let Some(address) = link.key().zip(reply.id) else {
            return Ok(false);
        };
        let Err(answer) = self.deliver_here(&address, reply.answer) else {
            return Ok(true);
        };
        match self.remote_for(link) {
            Some(remote) => remote.store_answer(&address, answer).await,
            None => Ok(false),
        }
    }

    /// Gives the answer back if no question in this process waits for it.
    pub fn deliver_here(&self, address: &Address, answer: Answer) -> Result<(), Answer> {
        let Some(waiting) = lock(&self.questions).remove(address) else {
            return Err(answer);
        };
        let _ = waiting.send(Some(answer));
        Ok(())
    }

    pub(super) async fn open_question(
        &self,
        key: SessionKey,
        link: &Link,
    ) -> Result<OpenQuestion<'_>, Unavailable> {
        let id = match link {
            // Replicas share no counter, and a restart must not repeat an id.
            Link::Portable(..) => RequestId::String(random_id()?.into()),
            _ => RequestId::Number(self.last_question_id.fetch_add(1, Ordering::Relaxed) + 1),
        };
        let (sender, answers) = mpsc::unbounded_channel();
        let question = OpenQuestion {
            inbox: self,
            address: (key, id),
            answers,
            remote: self.remote_for(link),
        };
        lock(&self.questions).insert(question.address.clone(), sender);
        if let Some(remote) = question.remote {
            remote.store_question(&question.address).await?;
        }
        Ok(question)
    }

    fn cancel_here(&self, address: &Address) -> bool {
        let removed = lock(&self.requests).remove(address);
        let running = removed.as_ref().and_then(Weak::upgrade);
        running.inspect(|running| running.token.cancel()).is_some()
    }

    /// A lasting session lives in one process, so nothing of it goes through the store.
    fn remote_for(&self, link: &Link) -> Option<&Remote> {
        self.remote
            .as_ref()
            .filter(|_| matches!(link, Link::Portable(..)))
    }

    /// A replica listens to the others only once it has a legacy client.
    fn listen_for(self: &Arc<Self>, link: &Link) {
        let Some(remote) = self.remote_for(link) else {
            return;
        };
        self.listening.call_once(|| {
            let inbox = Arc::downgrade(self);
            let listening = remote.clone().listen(move |signal, address| {
                if let Some(inbox) = inbox.upgrade() {
                    inbox.hear(signal, &address);
                }
            });
            tokio::spawn(self.dropped.clone().run_until_cancelled_owned(listening));
        });
    }

    fn hear(&self, signal: Signal, address: &Address) {
        match signal {
            Signal::Cancelled => _ = self.cancel_here(address),
            Signal::Answered => {
                if let Some(waiting) = lock(&self.questions).get(address) {
                    let _ = waiting.send(None);
                }
            }
        }
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.dropped.cancel();
    }
}

impl Drop for Cancellation {
    fn drop(&mut self) {
        let mut requests = lock(&self.inbox.requests);
        // After a cancellation, the id may belong to a newer request.
        if requests
            .get(&self.address)
            .is_some_and(|entry| entry.strong_count() == 0)
        {
            requests.remove(&self.address);
        }
    }
}

impl OpenQuestion<'_> {
    pub fn id(&self) -> &RequestId {
        &self.address.1
    }

    pub async fn answer(&mut self) -> Answer {
        let Some(remote) = self.remote else {
            let answer = self.answers.recv().await.flatten();
            return answer.unwrap_or_else(|| Err("the client has gone".to_owned()));
        };
        loop {
            if let Ok(Some(Some(answer))) =
                tokio::time::timeout(POLL_INTERVAL, self.answers.recv()).await
            {
                return answer;
            }
            // If the store is down, the next look may find it up again.
            if let Ok(Some(answer)) = remote.read_answer(&self.address).await {
                return answer;
            }
        }
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        lock(&self.inbox.questions).remove(&self.address);
        if let (Some(remote), Ok(runtime)) = (self.remote, tokio::runtime::Handle::try_current()) {
            runtime.spawn(remote.clone().discard_question(self.address.clone()));
        }
    }
}
