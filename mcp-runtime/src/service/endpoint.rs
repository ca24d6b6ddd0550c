//! What a transport serves.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Handler, session::Session};
use crate::{handler::context::Era, pipeline::Pipeline};

/// How a client is connected.
#[derive(Clone, Debug)]
pub(crate) enum Link {
    /// Stdio, or a legacy HTTP session.
    Lasting(Arc<Session>),
    /// One HTTP request. Nothing can be sent to a legacy client but its response.
    #[cfg_attr(not(feature = "http"), expect(dead_code))]
    Stateless,
}

impl Link {
    pub(super) fn session(&self) -> Option<&Arc<Session>> {
        match self {
            Self::Lasting(session) => Some(session),
            Self::Stateless => None,
        }
    }

    /// Whether a client of this era can be asked anything. A modern one is asked in the result.
    pub(super) fn can_ask(&self, era: Era) -> bool {
        era == Era::Modern || self.session().is_some()
    }
}

/// A server behind a transport: a pipeline, a mock or a proxy. The transport puts an
/// [`Origin`](crate::handler::context::Origin) in each request's extensions.
pub(crate) trait Endpoint: Send + Sync + 'static {
    type Handler: rmcp::ServerHandler;

    /// A handler for one connection. Its subscriptions and open questions end on `stopping`.
    fn connect(&self, link: Link, stopping: CancellationToken) -> Self::Handler;

    fn pipeline(&self) -> Option<&Arc<Pipeline>> {
        None
    }
}

impl Endpoint for Arc<Pipeline> {
    type Handler = Handler;

    fn connect(&self, link: Link, stopping: CancellationToken) -> Handler {
        Handler::new(Arc::clone(self), link, &stopping)
    }

    fn pipeline(&self) -> Option<&Arc<Pipeline>> {
        Some(self)
    }
}
