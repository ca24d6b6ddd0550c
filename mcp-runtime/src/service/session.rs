//! What a legacy client has said on its connection.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use rmcp::{Peer, RoleServer};

use crate::{
    handler::context::{ClientInfo, LogLevel},
    wire::Refusal,
};

pub(super) const MAX_SUBSCRIPTIONS: usize = 1024;
const MAX_SUBSCRIBED_BYTES: usize = 256 * 1024;

/// On stdio, rmcp's handler fills it in and the lane reads it.
#[derive(Debug, Default)]
pub(crate) struct Session(Mutex<Said>);

#[derive(Debug, Default)]
struct Said {
    handshake: Option<Arc<Handshake>>,
    log_level: Option<LogLevel>,
    uris: HashSet<String>,
}

#[derive(Debug)]
pub(super) struct Handshake {
    pub peer: Peer<RoleServer>,
    pub client: Arc<ClientInfo>,
}

impl Session {
    pub(super) fn handshake(&self) -> Option<Arc<Handshake>> {
        self.said().handshake.clone()
    }

    /// Returns whether it is the connection's first.
    pub(super) fn set_handshake(&self, handshake: Handshake) -> bool {
        self.said().handshake.replace(handshake.into()).is_none()
    }

    pub(super) fn log_level(&self) -> Option<LogLevel> {
        self.said().log_level
    }

    pub(super) fn set_log_level(&self, level: LogLevel) {
        self.said().log_level = Some(level);
    }

    pub(super) fn subscribe(&self, uri: String) -> Result<(), Refusal> {
        let uris = &mut self.said().uris;
        let bytes = uris.iter().chain([&uri]).map(String::len).sum::<usize>();
        if (uris.len() >= MAX_SUBSCRIPTIONS || bytes > MAX_SUBSCRIBED_BYTES) && !uris.contains(&uri)
        {
            let message = format!(
                "A client may subscribe to at most {MAX_SUBSCRIPTIONS} resources, with {MAX_SUBSCRIBED_BYTES} bytes of URIs."
            );
            return Err(Refusal::new(Refusal::INVALID_REQUEST, message));
        }
        uris.insert(uri);
        Ok(())
    }

    pub(super) fn unsubscribe(&self, uri: &str) {
        self.said().uris.remove(uri);
    }

    pub(super) fn is_subscribed(&self, uri: &str) -> bool {
        self.said().uris.contains(uri)
    }

    pub(super) fn subscriptions(&self) -> Vec<String> {
        self.said().uris.iter().cloned().collect()
    }

    fn said(&self) -> MutexGuard<'_, Said> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
