//! Hands the dispatcher's notifications and questions to rmcp's peer.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures_util::future::BoxFuture;
use rmcp::{
    Peer, RoleServer, ServiceError,
    model::{CustomRequest, RequestId, ServerNotification, ServerRequest},
    service::PeerRequestOptions,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::service::{SessionKey, Sink, inbox::Inbox, incoming::describe_error};

pub(super) struct PeerSink {
    peer: Peer<RoleServer>,
    inbox: Arc<Inbox>,
    /// By our id of each question: rmcp's id of it, and the task that waits for its answer.
    questions: Mutex<Questions>,
}

type Questions = HashMap<RequestId, (RequestId, AbortOnDropHandle<()>)>;

impl PeerSink {
    pub fn new(peer: Peer<RoleServer>, inbox: Arc<Inbox>) -> Self {
        Self {
            peer,
            inbox,
            questions: Mutex::default(),
        }
    }

    async fn ask(&self, id: RequestId, mut question: Value) {
        let params = question["params"].take();
        let request = CustomRequest::new(
            question["method"].as_str().unwrap_or_default(),
            Some(params),
        );
        let options = PeerRequestOptions::no_options();
        let sent = self
            .peer
            .send_cancellable_request(ServerRequest::CustomRequest(request), options)
            .await;
        let inbox = Arc::clone(&self.inbox);
        let address = (SessionKey::default(), id.clone());
        let deliver = move |answer: Result<Value, ServiceError>| {
            let answer = answer.map_err(|error| match error {
                ServiceError::McpError(error) => describe_error(&error),
                other => other.to_string(),
            });
            inbox.deliver_here(&address, answer).ok();
        };
        match sent {
            Ok(sent) => {
                let rmcp_id = sent.id.clone();
                let waiting = tokio::spawn(async move {
                    deliver(sent.await_response().await.map(|answer| json!(answer)));
                });
                self.questions()
                    .insert(id, (rmcp_id, AbortOnDropHandle::new(waiting)));
            }
            Err(error) => deliver(Err(error)),
        }
    }

    async fn notify(&self, mut notification: ServerNotification) {
        match &mut notification {
            // rmcp has sent an acknowledgement of its own.
            ServerNotification::SubscriptionsAcknowledgedNotification(_) => return,
            ServerNotification::CancelledNotification(withdrawal) => {
                let id = &mut withdrawal.params.request_id;
                *id = id
                    .as_ref()
                    .and_then(|id| Some(self.questions().remove(id)?.0));
            }
            _ => {}
        }
        let _ = self.peer.send_notification(notification).await;
    }

    fn questions(&self) -> MutexGuard<'_, Questions> {
        self.questions
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Sink for PeerSink {
    fn send(&self, message: Vec<u8>) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let message: Value = serde_json::from_slice(&message).unwrap_or_default();
            if let Ok(id) = RequestId::deserialize(&message["id"]) {
                self.ask(id, message).await;
            } else if let Ok(notification) = ServerNotification::deserialize(&message) {
                self.notify(notification).await;
            }
        })
    }
}
