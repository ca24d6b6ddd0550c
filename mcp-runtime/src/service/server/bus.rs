//! Change events between the replicas that share a store.
//!
//! No event is missed silently. Whichever side knows that one may be lost, the sender or the
//! receiver, puts [`ChangeEvent::Everything`] in its place.

use std::{
    collections::HashSet,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::{sync::mpsc, time::sleep};

use crate::{
    handler::events::{ChangeEvent, ChangeListener, EventBus, LocalBus},
    mutex::lock,
    store::{ServerStore, random_id},
};

const CHANNEL: &str = "events";
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
const MAX_UNSENT: usize = 1024;

#[derive(Serialize, Deserialize)]
struct Message {
    replica: String,
    event: ChangeEvent,
}

/// Tells its own clients directly, so that they hear of changes while the store is down.
pub(super) struct StoreBus {
    local: LocalBus,
    unsent: mpsc::Sender<ChangeEvent>,
    /// What is in `unsent`. To send an equal event after it would say nothing new.
    waiting: Arc<Mutex<HashSet<ChangeEvent>>>,
    has_overflowed: Arc<AtomicBool>,
}

/// What carries events between the store and this replica.
struct Worker {
    store: Arc<ServerStore>,
    replica: String,
    local: LocalBus,
    waiting: Arc<Mutex<HashSet<ChangeEvent>>>,
    has_overflowed: Arc<AtomicBool>,
}

impl StoreBus {
    /// The future does the work, and ends when the bus is dropped.
    pub fn new(store: Arc<ServerStore>) -> (Self, impl Future<Output = ()>) {
        let (unsent, events) = mpsc::channel(MAX_UNSENT);
        let bus = Self {
            local: LocalBus::default(),
            unsent,
            waiting: Arc::default(),
            has_overflowed: Arc::default(),
        };
        let worker = Worker {
            store,
            replica: random_id().unwrap_or_default(),
            local: bus.local.clone(),
            waiting: Arc::clone(&bus.waiting),
            has_overflowed: Arc::clone(&bus.has_overflowed),
        };
        let work = async move {
            tokio::select! {
                () = worker.send(events) => {}
                () = worker.receive() => {}
            }
        };
        (bus, work)
    }
}

impl EventBus for StoreBus {
    fn publish(&self, event: ChangeEvent) {
        let is_new = lock(&self.waiting).insert(event.clone());
        if is_new && self.unsent.try_send(event.clone()).is_err() {
            lock(&self.waiting).remove(&event);
            self.has_overflowed.store(true, SeqCst);
            // This wakes the worker, in case it has emptied the queue before the flag was set.
            let _ = self.unsent.try_send(ChangeEvent::Everything);
        }
        self.local.publish(event);
    }

    fn subscribe(&self, listener: ChangeListener) {
        self.local.subscribe(listener);
    }
}

impl Worker {
    async fn send(&self, mut events: mpsc::Receiver<ChangeEvent>) {
        while let Some(event) = events.recv().await {
            lock(&self.waiting).remove(&event);
            if !self.has_overflowed.load(SeqCst) && self.publish(event).await {
                continue;
            }
            while !events.is_closed() {
                // The one event that follows stands for all that are waiting.
                self.has_overflowed.store(false, SeqCst);
                for _ in 0..events.len() {
                    if let Ok(event) = events.try_recv() {
                        lock(&self.waiting).remove(&event);
                    }
                }
                if self.publish(ChangeEvent::Everything).await {
                    break;
                }
                sleep(RETRY_INTERVAL).await;
            }
        }
    }

    /// Returns whether the store took the event.
    async fn publish(&self, event: ChangeEvent) -> bool {
        let replica = self.replica.clone();
        let json = serde_json::to_vec(&Message { replica, event }).unwrap_or_default();
        self.store.publish(CHANNEL, &json).await.is_ok()
    }

    async fn receive(&self) {
        loop {
            let (sender, mut messages) = mpsc::unbounded_channel();
            let listener = Box::new(move |sealed| drop(sender.send(sealed)));
            if self.store.listen(CHANNEL, listener).await.is_ok() {
                // Clients may have subscribed while this replica could not hear.
                self.local.publish(ChangeEvent::Everything);
                while let Some(sealed) = messages.recv().await {
                    self.deliver(&sealed);
                }
            }
            sleep(RETRY_INTERVAL).await;
        }
    }

    fn deliver(&self, sealed: &[u8]) {
        let json = self.store.open(CHANNEL, sealed).unwrap_or_default();
        match serde_json::from_slice::<Message>(&json) {
            Ok(message) if message.replica == self.replica => {}
            Ok(message) => self.local.publish(message.event),
            // A replica with another key, or of a later release, has changed something.
            Err(_) => self.local.publish(ChangeEvent::Everything),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_of_equal_events_waits_as_one() {
        let (unsent, events) = mpsc::channel(MAX_UNSENT);
        let bus = StoreBus {
            local: LocalBus::default(),
            unsent,
            waiting: Arc::default(),
            has_overflowed: Arc::default(),
        };
        for _ in 0..2 * MAX_UNSENT {
            bus.publish(ChangeEvent::Occurred("placed".to_owned()));
            bus.publish(ChangeEvent::Occurred("paid".to_owned()));
        }
        assert_eq!(events.len(), 2);
        assert!(!bus.has_overflowed.load(SeqCst));
    }
}
