//! Telling subscribers that something changed.

use std::{
    fmt,
    sync::{Arc, PoisonError, RwLock},
};

use serde::{Deserialize, Serialize};

/// A change that subscribed clients hear about. It is serializable, for a bus between replicas.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeEvent {
    /// The list of tools changed.
    Tools,
    /// The list of prompts changed.
    Prompts,
    /// The list of resources changed.
    Resources,
    /// The resource at this URI changed.
    Resource(String),
    /// The [event](crate::mcp_event) of this name has occurred. [`notify`](crate::ServerHandle::notify)
    /// announces this.
    Occurred(String),
    /// Any list and any resource may have changed. A bus sends this in place of events that it
    /// has lost.
    Everything,
}

/// What a server gives a bus to be told of each event. It returns at once.
pub type ChangeListener = Box<dyn Fn(ChangeEvent) + Send + Sync>;

/// Carries change events to servers. Implement it over Redis or the like to reach every replica.
pub trait EventBus: Send + Sync + 'static {
    /// Sends the event to every listener, this process's included. It must not block.
    fn publish(&self, event: ChangeEvent);

    /// Adds a listener. Each server calls this once when it starts, inside the Tokio runtime.
    fn subscribe(&self, listener: ChangeListener);
}

/// The default bus, within one process. Clones share their listeners.
#[derive(Clone, Default)]
pub struct LocalBus {
    listeners: Arc<RwLock<Vec<ChangeListener>>>,
}

impl EventBus for LocalBus {
    fn publish(&self, event: ChangeEvent) {
        let listeners = self.listeners.read();
        for listener in listeners.unwrap_or_else(PoisonError::into_inner).iter() {
            listener(event.clone());
        }
    }

    fn subscribe(&self, listener: ChangeListener) {
        let listeners = self.listeners.write();
        listeners
            .unwrap_or_else(PoisonError::into_inner)
            .push(listener);
    }
}

impl fmt::Debug for LocalBus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalBus").finish_non_exhaustive()
    }
}
