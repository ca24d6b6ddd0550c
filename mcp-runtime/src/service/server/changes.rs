//! The news that a server's lists or resources have changed.

use std::sync::Arc;

use tokio::sync::broadcast;

use super::bus::StoreBus;
use crate::{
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
        startup.add(async move {
            // Sending fails only while nobody is subscribed.
            source.subscribe(Box::new(move |event| drop(sender.send(event))));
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
