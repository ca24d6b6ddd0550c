//! Everything that passed between a test client and its server.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tokio::sync::watch;

use crate::client::{Event, Observer};

/// How long the kit waits for anything before it fails the test. It only bounds a hang.
pub(super) const WAIT_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Default)]
pub(super) struct Entries {
    pub sent: Vec<Value>,
    pub received: Vec<Value>,
    pub stray_stdout: String,
    pub stderr: String,
}

impl Entries {
    pub fn notifications(&self) -> impl Iterator<Item = &Value> {
        let unnumbered = |message: &&Value| message.get("id").is_none();
        let received = self.received.iter().filter(unnumbered);
        received.filter(|message| message.get("method").is_some())
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Journal(watch::Sender<Entries>);

impl Journal {
    pub fn observer(&self) -> Observer {
        let entries = self.0.clone();
        Arc::new(move |event: Event<'_>| {
            entries.send_modify(|entries| match event {
                Event::Sent(message) => entries.sent.push(message.clone()),
                Event::Received(message) => entries.received.push(message.clone()),
                Event::Stray(text) => entries.stray_stdout.push_str(&text),
                Event::Stderr(text) => entries.stderr.push_str(&text),
            });
        })
    }

    pub fn read<T>(&self, read: impl FnOnce(&Entries) -> T) -> T {
        read(&self.0.borrow())
    }

    pub fn take(&self) -> Entries {
        self.0.send_replace(Entries::default())
    }

    /// Waits until `find` finds something, or [`WAIT_LIMIT`] has passed.
    pub async fn wait_for<T>(&self, find: impl Fn(&Entries) -> Option<T>) -> Option<T> {
        let mut changes = self.0.subscribe();
        let mut found = None;
        let wait = changes.wait_for(|entries| {
            found = find(entries);
            found.is_some()
        });
        drop(tokio::time::timeout(WAIT_LIMIT, wait).await);
        found
    }
}
