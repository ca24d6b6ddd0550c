//! How a client is connected.

use std::sync::Arc;

use super::{Session, SessionKey};
use crate::handler::context::ClientInfo;

#[derive(Clone, Debug)]
pub(crate) enum Link {
    /// Stdio, or a session that this process keeps.
    Lasting(Arc<Session>),
    /// One HTTP request with a session id that carries the handshake. The client's answers and
    /// cancellations may arrive at another replica.
    Portable(SessionKey, Arc<ClientInfo>),
    /// One HTTP request by itself, with what is known of a legacy client. Nothing can be sent to
    /// such a client but the response and its notifications.
    Stateless(Arc<ClientInfo>),
}

impl Link {
    pub fn session(&self) -> Option<&Arc<Session>> {
        match self {
            Self::Lasting(session) => Some(session),
            Self::Portable(..) | Self::Stateless(_) => None,
        }
    }

    /// A link without a key can bring no answer and no cancellation.
    pub fn key(&self) -> Option<SessionKey> {
        match self {
            Self::Lasting(session) => Some(session.key),
            Self::Portable(key, _) => Some(*key),
            Self::Stateless(_) => None,
        }
    }

    /// Who a legacy request is from. A lasting link knows that only after its handshake.
    pub(super) fn legacy_client(&self) -> Option<Arc<ClientInfo>> {
        match self {
            Self::Lasting(session) => session.client(),
            Self::Portable(_, client) | Self::Stateless(client) => Some(Arc::clone(client)),
        }
    }
}
