//! Waiting for events in a test.

use std::{fmt, sync::Arc};

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::{
    RequestError,
    journal::{Entries, Journal},
};
use crate::{
    client::Connection,
    wire::{Method, keys},
};

/// The events of one [`Client::subscribe`](super::Client::subscribe). To drop it ends the stream.
pub struct Subscription {
    journal: Journal,
    /// That of the stream's request.
    id: Value,
    /// How many of the received messages have been looked at.
    seen: usize,
    request: AbortOnDropHandle<Result<Value, RequestError>>,
    has_ended: bool,
}

impl Subscription {
    pub(super) async fn open(connection: Arc<Connection>, journal: Journal, params: Value) -> Self {
        let method = Method::StreamEvents.name();
        let (sent, seen) = journal.read(|entries| (entries.sent.len(), entries.received.len()));
        let request = tokio::spawn(async move { connection.request(method, params).await });
        let mut request = AbortOnDropHandle::new(request);
        let id = journal.wait_for(|entries| {
            let mut later = entries.sent.iter().skip(sent);
            Some(later.find(|message| message["method"] == method)?["id"].clone())
        });
        let id = tokio::select! {
            biased;
            id = id => id.unwrap_or_default(),
            outcome = &mut request => panic!("cannot subscribe: {outcome:?}"),
        };
        let mut subscription = Self {
            journal,
            id,
            seen,
            request,
            has_ended: false,
        };
        subscription.next_message().await;
        subscription
    }

    /// Waits for the next event, and gives its payload.
    ///
    /// # Panics
    ///
    /// If that is no `T`, or if a gap, an error or the end of the stream comes first.
    pub async fn next<T: DeserializeOwned>(&mut self) -> T {
        let message = self.next_message().await;
        assert!(
            message["method"] == "notifications/events/event",
            "this came in place of an event: {message:#}"
        );
        let payload = &message["params"]["data"];
        T::deserialize(payload)
            .unwrap_or_else(|error| panic!("cannot decode the event: {error}\n{payload:#}"))
    }

    /// Waits for the stream's next notification that is no heartbeat, and gives the whole of it.
    ///
    /// # Panics
    ///
    /// If the stream ends first.
    pub async fn next_message(&mut self) -> Value {
        let is_next = |message: &Value| {
            message["params"]["_meta"][keys::SUBSCRIPTION_ID] == self.id
                && message["method"] != "notifications/events/heartbeat"
        };
        let find = |entries: &Entries| {
            let mut later = entries.received.iter().enumerate().skip(self.seen);
            let (index, message) = later.find(|(_, message)| is_next(message))?;
            Some((index, message.clone()))
        };
        let found = match self.journal.read(find) {
            Some(found) => found,
            None if self.has_ended => panic!("the stream has ended"),
            None => tokio::select! {
                biased;
                found = self.journal.wait_for(find) => found.expect("no event came"),
                outcome = &mut self.request => {
                    self.has_ended = true;
                    let found = self.journal.read(find);
                    found.unwrap_or_else(|| panic!("the stream has ended with {outcome:?}"))
                }
            },
        };
        self.seen = found.0 + 1;
        found.1
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut subscription = f.debug_struct("Subscription");
        subscription.field("id", &self.id).finish_non_exhaustive()
    }
}
