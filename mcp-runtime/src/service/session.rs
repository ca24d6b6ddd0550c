//! What a client has said on a lasting connection.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use crate::{
    handler::context::{ClientInfo, LogLevel},
    wire::Refusal,
};

pub(super) const MAX_SUBSCRIPTIONS: usize = 1024;
const MAX_SUBSCRIBED_BYTES: usize = 256 * 1024;

/// What tells one client's request ids and answers from another's. A dispatcher with one client, as
/// on stdio, uses the default.
pub(crate) type SessionKey = [u8; 16];

#[derive(Debug, Default)]
pub(crate) struct Session {
    pub key: SessionKey,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    opening: Opening,
    log_level: Option<LogLevel>,
    uris: HashSet<String>,
    is_watching_changes: bool,
}

/// How the client began the conversation.
#[derive(Debug, Default)]
enum Opening {
    #[default]
    NotYet,
    Handshake(Arc<ClientInfo>),
    Modern,
}

impl Session {
    #[cfg(feature = "http")]
    pub fn new(key: SessionKey) -> Self {
        Self {
            key,
            state: Mutex::default(),
        }
    }

    /// The client of the handshake, if there was one.
    pub fn client(&self) -> Option<Arc<ClientInfo>> {
        match &self.state().opening {
            Opening::Handshake(client) => Some(Arc::clone(client)),
            Opening::NotYet | Opening::Modern => None,
        }
    }

    pub(super) fn open_as_legacy(&self, client: Arc<ClientInfo>) -> Result<(), Refusal> {
        let opening = &mut self.state().opening;
        if matches!(opening, Opening::Modern) {
            let message = "This connection already speaks 2026-07-28; to use an older version, start the server again";
            return Err(Refusal::new(Refusal::INVALID_REQUEST, message));
        }
        *opening = Opening::Handshake(client);
        Ok(())
    }

    /// A modern request after a handshake is served, and changes nothing.
    pub(super) fn open_as_modern(&self) {
        let opening = &mut self.state().opening;
        if matches!(opening, Opening::NotYet) {
            *opening = Opening::Modern;
        }
    }

    /// Returns whether this is the first call, so that a second handshake doubles no notification.
    pub(super) fn begin_watching_changes(&self) -> bool {
        !std::mem::replace(&mut self.state().is_watching_changes, true)
    }

    pub(super) fn log_level(&self) -> Option<LogLevel> {
        self.state().log_level
    }

    pub(super) fn set_log_level(&self, level: LogLevel) {
        self.state().log_level = Some(level);
    }

    pub(super) fn subscribe(&self, uri: &str) -> Result<(), Refusal> {
        let uris = &mut self.state().uris;
        let bytes = uri.len() + uris.iter().map(String::len).sum::<usize>();
        let is_full = uris.len() >= MAX_SUBSCRIPTIONS || bytes > MAX_SUBSCRIBED_BYTES;
        if is_full && !uris.contains(uri) {
            let message = format!(
                "A client may subscribe to at most {MAX_SUBSCRIPTIONS} resources, with {MAX_SUBSCRIBED_BYTES} bytes of URIs."
            );
            return Err(Refusal::new(Refusal::INVALID_REQUEST, message));
        }
        uris.insert(uri.to_owned());
        Ok(())
    }

    pub(super) fn unsubscribe(&self, uri: &str) {
        self.state().uris.remove(uri);
    }

    pub(super) fn is_subscribed(&self, uri: &str) -> bool {
        self.state().uris.contains(uri)
    }

    pub(super) fn subscriptions(&self) -> Vec<String> {
        self.state().uris.iter().cloned().collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
