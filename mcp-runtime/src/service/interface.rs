//! What the dispatcher asks of whatever it serves, and what it gives in return.

use std::{future::ready, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use rmcp::model::{RequestId, ServerConfig};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::{Instance, Link, inbox::Inbox, message};
use crate::{
    handler::context::Request,
    wire::{Finished, Method, Params, Refusal},
};

pub(crate) type Answering<'a> = BoxFuture<'a, Result<Finished, Refusal>>;

/// A server of ours, a mock or a guard. The dispatcher answers `initialize`, `server/discover` and
/// `ping` for it.
pub(crate) trait Service: Send + Sync + 'static {
    /// Its name, capabilities and instructions. `can_notify` is whether the client that asks can be
    /// reached between its requests.
    fn describe(&self, can_notify: bool) -> ServerConfig;

    /// The future ends soon after the request is cancelled. Dropping it cancels the request too.
    fn answer<'a>(&'a self, request: Box<ServiceRequest>, peer: Peer<'a>) -> Answering<'a>;

    /// A mock and a guard have none.
    fn instance(&self) -> Option<&Arc<Instance>> {
        None
    }

    /// The scopes that a client may be asked to step up to.
    #[cfg(feature = "http")]
    fn scopes(&self) -> Vec<String> {
        let scopes = |instance: &Arc<Instance>| instance.shared.catalog.declared_scopes();
        self.instance().map(scopes).unwrap_or_default()
    }

    /// Starts the work that goes on between requests. This must be called inside the runtime.
    fn spawn_background(&self) {}

    /// Ends that work, which may take the grace period.
    fn stop(&self, _grace: Duration) -> BoxFuture<'_, ()> {
        Box::pin(ready(()))
    }
}

/// A request for a method that exists in its era, from a client that is known. It is passed
/// boxed, since every future on its way would otherwise hold two copies of it.
pub(crate) struct ServiceRequest {
    pub id: RequestId,
    pub method: Method,
    pub params: Params,
    pub link: Link,
    /// The dispatcher fills in the client, and the transport the origin and the cancellation.
    pub context: Request,
}

/// Where a transport takes the messages that go before a request's response.
pub(crate) trait Sink: Send + Sync {
    /// The future ends when there is room for the next message. A client that has gone misses the
    /// message, which is no reason to fail a call.
    fn send(&self, message: Vec<u8>) -> BoxFuture<'_, ()>;
}

/// The client, as one request can reach it.
#[derive(Clone, Copy)]
pub(crate) struct Peer<'a> {
    pub(super) sink: &'a dyn Sink,
    pub(super) inbox: &'a Arc<Inbox>,
    /// This ends open questions and subscriptions.
    pub(super) stopping: &'a CancellationToken,
}

impl<'a> Peer<'a> {
    pub(super) fn notify(self, method: &str, params: &impl Serialize) -> BoxFuture<'a, ()> {
        self.sink.send(message::notification(method, Some(params)))
    }
}
