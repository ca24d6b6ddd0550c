//! The news that a server's lists or resources have changed.

use std::sync::{Arc, Weak};

use tokio::sync::broadcast;

use super::bus::StoreBus;
use crate::{
    extensions::registry::Extensions,
    handler::events::{ChangeEvent, EventBus, LocalBus},
    startup::Startup,
    store::ServerStore,
};

const MAX_UNSENT_EVENTS: usize = 256;

/// Only a server that can change has this.
pub(crate) struct Changes {
    bus: Arc<dyn EventBus>,
    subscribers: broadcast::Sender<ChangeEvent>,
}

impl Changes {
    /// Without a bus of the author's, events go through the store if it is shared, and else stay in
    /// this process.
    pub fn new(
        bus: Option<Arc<dyn EventBus>>,
        store: &Arc<ServerStore>,
        startup: &Startup,
        extensions: &Extensions,
    ) -> Self {
        let bus: Arc<dyn EventBus> = match bus {
            Some(bus) => bus,
            None if store.is_shared => {
                let (bus, work) = StoreBus::new(Arc::clone(store));
                startup.spawn(work);
                Arc::new(bus)
            }
            None => Arc::new(LocalBus::default()),
        };
        let subscribers = broadcast::Sender::new(MAX_UNSENT_EVENTS);
        let source = Arc::clone(&bus);
        let sender = subscribers.clone();
        // The author's bus may outlive the server.
        let extensions: Vec<_> = extensions.iter().map(Arc::downgrade).collect();
        let listener = move |event: ChangeEvent| {
            for extension in extensions.iter().filter_map(Weak::upgrade) {
                extension.hear(&event);
            }
            // A burst of news would make the subscribers to lists fall behind.
            if !matches!(event, ChangeEvent::Occurred(_)) {
                // Sending fails only while nobody is subscribed.
                let _ = sender.send(event);
            }
        };
        startup.add(async move {
            source.subscribe(Box::new(listener));
            Ok(())
        });
        Self { bus, subscribers }
    }

    pub fn announce(&self, event: ChangeEvent) {
        self.bus.publish(event);
    }

    pub fn subscribe(&self) -> broadcast::Receiver<ChangeEvent> {
        self.subscribers.subscribe()
    }
}
