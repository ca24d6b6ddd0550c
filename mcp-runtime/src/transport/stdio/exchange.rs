//! Which requests are open, and rmcp's end of the connection.

use std::collections::hash_map::{Entry, HashMap};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::{Peer, RoleServer};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{Notify, mpsc};
use tokio::task::unconstrained;
use tokio_util::sync::CancellationToken;

use super::outbox::Outbox;
use crate::handler::context::{Origin, Permit};
use crate::handler::hooks::Trail;
use crate::pipeline::Pipeline;
use crate::service::{LaneRequest, message, verbatim};

/// How many messages may wait for rmcp to pick them up. A notification here is in no budget.
const INBOX_MESSAGES: usize = 2;

pub(super) struct Exchange {
    /// `None` for a mock or a proxy.
    pub(super) pipeline: Option<Arc<Pipeline>>,
    pub(super) outbox: Outbox,
    /// Cancelled when nobody reads the output any more.
    pub(super) hung_up: CancellationToken,
    output: tokio::sync::Mutex<Output>,
    inbox: mpsc::Sender<ClientJsonRpcMessage>,
    open: Mutex<Open>,
    all_answered: Notify,
    /// Once it has, rmcp wants `_meta` on every request, even after an `initialize`.
    pub(super) opened_as_modern: AtomicBool,
}

/// `None` once it has failed or been closed.
type Output = Option<Box<dyn AsyncWrite + Send + Unpin>>;

/// The client's requests that are neither answered nor cancelled.
type Open = HashMap<RequestId, OpenRequest>;

struct OpenRequest {
    _permit: Permit,
    trail: Trail,
    /// Only for a request on the lane. rmcp cancels its own.
    cancel: Option<CancellationToken>,
}

impl Exchange {
    pub(super) fn new(
        pipeline: Option<Arc<Pipeline>>,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> (Arc<Self>, RmcpSide) {
        let (inbox, receiver) = mpsc::channel(INBOX_MESSAGES);
        let exchange = Arc::new(Self {
            pipeline,
            outbox: Outbox::default(),
            hung_up: CancellationToken::new(),
            output: tokio::sync::Mutex::new(Some(Box::new(output))),
            inbox,
            open: Mutex::default(),
            all_answered: Notify::new(),
            opened_as_modern: AtomicBool::new(false),
        });
        let inbox = Arc::new(tokio::sync::Mutex::new(receiver));
        (Arc::clone(&exchange), RmcpSide { exchange, inbox })
    }

    /// Opens a request, unless one with its id is open already.
    pub(super) fn begin(
        &self,
        id: RequestId,
        permit: Permit,
        trail: Trail,
        cancel: Option<CancellationToken>,
    ) -> bool {
        let mut open = self.open();
        let Entry::Vacant(place) = open.entry(id) else {
            return false;
        };
        place.insert(OpenRequest {
            _permit: permit,
            trail,
            cancel,
        });
        true
    }

    /// Answers an open request on the lane.
    pub(super) async fn serve(
        self: Arc<Self>,
        request: Box<LaneRequest>,
        origin: Origin,
        cancel: CancellationToken,
    ) {
        let id = request.id().clone();
        // Admission bounds the replies. Notifications are bounded by waiting for room.
        let notify = |json| {
            self.outbox.push(json);
            self.outbox.room()
        };
        let response = request.answer(origin, cancel.clone(), notify).await;
        // After a cancellation, the id may belong to a newer request.
        if cancel.is_cancelled() {
            return;
        }
        // A lone reply is written here, because waking the writer would wake another thread too.
        let is_alone = self.open().len() == 1;
        match is_alone.then(|| self.output.try_lock()) {
            Some(Ok(mut output)) => {
                self.close(&id, || _ = self.outbox.push_unannounced(response.json));
                unconstrained(self.write_all(&mut output)).await;
            }
            _ => self.answer(&id, response.json),
        }
    }

    /// Sends the reply to a request, unless that was cancelled.
    pub(super) fn answer(&self, id: &RequestId, reply: Vec<u8>) {
        self.close(id, || self.outbox.push(reply));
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
        if let Some(cancel) = request.and_then(|request| request.cancel) {
            cancel.cancel();
        }
    }

    pub(super) fn open_requests(&self) -> Vec<RequestId> {
        self.open().keys().cloned().collect()
    }

    pub(super) async fn all_answered(&self) {
        while !self.open().is_empty() {
            self.all_answered.notified().await;
        }
    }

    pub(super) async fn hand_to_rmcp(&self, message: ClientJsonRpcMessage) {
        // It fails only once rmcp has been shut down.
        let _ = self.inbox.send(message).await;
    }

    /// Writes the outbox out, until it is closed.
    pub(super) async fn keep_writing(self: Arc<Self>) {
        while self.outbox.ready().await {
            if self.open().len() > 1 {
                // Other replies are likely to be close behind, and can share the system call.
                super::give_way().await;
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

    fn send(&self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let json = serde_json::to_vec(message)?;
        let answered = match message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_) => None,
        };
        match answered {
            Some(id) => {
                let trail = self.open().get(id).map(|it| it.trail.clone());
                message::end_by_reply(&trail.unwrap_or_default(), &json);
                let unwrapped = self.pipeline.as_ref().and_then(|_| verbatim::unwrap(&json));
                self.answer(id, unwrapped.unwrap_or(json));
            }
            None => self.outbox.push(json),
        }
        Ok(())
    }

    fn open(&self) -> MutexGuard<'_, Open> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What rmcp takes for the client. Its input never ends, since rmcp would then drop slow replies.
#[derive(Clone)]
pub(super) struct RmcpSide {
    exchange: Arc<Exchange>,
    inbox: Arc<tokio::sync::Mutex<mpsc::Receiver<ClientJsonRpcMessage>>>,
}

impl RmcpSide {
    /// rmcp has accepted the client's opening.
    pub(super) fn opened(&self, peer: &Peer<RoleServer>) {
        self.exchange
            .opened_as_modern
            .store(peer.peer_info().is_none(), Ordering::Release);
    }
}

impl rmcp::transport::Transport<RoleServer> for RmcpSide {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let sent = self.exchange.send(&message);
        // Admission bounds the replies. A handler's notifications are bounded by slowing it down.
        let paced =
            matches!(message, JsonRpcMessage::Notification(_)).then(|| Arc::clone(&self.exchange));
        async move {
            if let Some(exchange) = paced {
                exchange.outbox.room().await;
            }
            sent
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.inbox.lock().await.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
