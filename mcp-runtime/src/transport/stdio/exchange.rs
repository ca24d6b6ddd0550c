//! Which requests are open, and the way out for their messages.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::BoxFuture;
use rmcp::model::RequestId;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;
use tokio::task::unconstrained;
use tokio_util::sync::CancellationToken;

use super::outbox::Outbox;
use super::scheduling::give_way;
use crate::handler::context::Permit;
use crate::service::{Dispatcher, ServiceRequest, Sink};
use crate::wire::Method;

pub(super) struct Exchange {
    pub(super) dispatcher: Dispatcher,
    pub(super) outbox: Outbox,
    /// Cancelled when nobody reads the output any more.
    pub(super) hung_up: CancellationToken,
    output: tokio::sync::Mutex<Output>,
    open: Mutex<Open>,
    all_answered: Notify,
}

/// `None` once it has failed or been closed.
type Output = Option<Box<dyn AsyncWrite + Send + Unpin>>;

/// The client's requests that are neither answered nor cancelled.
type Open = HashMap<RequestId, OpenRequest, foldhash::fast::RandomState>;

struct OpenRequest {
    _permit: Permit,
    cancel: CancellationToken,
}

impl Exchange {
    pub(super) fn new(
        dispatcher: Dispatcher,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            dispatcher,
            outbox: Outbox::default(),
            hung_up: CancellationToken::new(),
            output: tokio::sync::Mutex::new(Some(Box::new(output))),
            open: Mutex::default(),
            all_answered: Notify::new(),
        })
    }

    /// Opens a request, unless one with its id is open already.
    pub(super) fn begin(&self, request: &ServiceRequest, permit: Permit) -> bool {
        let mut open = self.open();
        let Entry::Vacant(place) = open.entry(request.id.clone()) else {
            return false;
        };
        place.insert(OpenRequest {
            _permit: permit,
            cancel: request.context.cancel.clone(),
        });
        true
    }

    /// Answers an open request.
    pub(super) async fn serve(self: Arc<Self>, request: Box<ServiceRequest>) {
        let id = request.id.clone();
        let cancel = request.context.cancel.clone();
        let new_session = request
            .link
            .session()
            .filter(|_| request.method == Method::Initialize);
        let watching =
            new_session.and_then(|session| self.dispatcher.watch_changes(session, self.clone()));
        let response = self.dispatcher.answer(request, &*self).await;
        // After a cancellation, the id may belong to a newer request.
        if !cancel.is_cancelled() {
            self.reply(&id, response.json).await;
        }
        if let Some(watching) = watching {
            tokio::spawn(watching);
        }
    }

    async fn reply(&self, id: &RequestId, json: Vec<u8>) {
        // A lone reply is written here, because waking the writer would wake another thread too.
        let is_alone = self.open().len() == 1;
        match is_alone.then(|| self.output.try_lock()) {
            Some(Ok(mut output)) => {
                self.close(id, || _ = self.outbox.push_unannounced(json));
                unconstrained(self.write_all(&mut output)).await;
            }
            _ => self.close(id, || self.outbox.push(json)),
        }
    }

    fn close(&self, id: &RequestId, queue_reply: impl FnOnce()) {
        let mut open = self.open();
        if let Some(_request) = open.remove(id) {
            // Under the lock, so that no one sees the request closed and its reply not queued.
            queue_reply();
        }
        if open.is_empty() {
            self.all_answered.notify_one();
        }
    }

    /// Closes a request without a reply.
    pub(super) fn cancel(&self, id: &RequestId) {
        let request = self.open().remove(id);
        if let Some(request) = request {
            request.cancel.cancel();
        }
    }

    pub(super) fn cancel_all(&self) {
        let requests = std::mem::take(&mut *self.open());
        for request in requests.into_values() {
            request.cancel.cancel();
        }
    }

    pub(super) async fn all_answered(&self) {
        while !self.open().is_empty() {
            self.all_answered.notified().await;
        }
    }

    /// Writes the outbox out, until it is closed.
    pub(super) async fn keep_writing(self: Arc<Self>) {
        while self.outbox.ready().await {
            if self.open().len() > 1 {
                // Other replies are likely to be close behind, and can share the system call.
                give_way().await;
            }
            self.write_all(&mut *self.output.lock().await).await;
        }
        *self.output.lock().await = None;
    }

    async fn write_all(&self, output: &mut Output) {
        while let Some(batch) = self.outbox.take() {
            if let Some(stream) = output
                && (stream.write_all(&batch).await.is_err() || stream.flush().await.is_err())
            {
                *output = None;
                self.hung_up.cancel();
            }
            self.outbox.sent(batch.len());
        }
    }

    fn open(&self) -> MutexGuard<'_, Open> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Sink for Exchange {
    /// Admission bounds the replies. Other messages are bounded by waiting for room.
    fn send(&self, message: Vec<u8>) -> BoxFuture<'_, ()> {
        self.outbox.push(message);
        Box::pin(self.outbox.room())
    }
}
