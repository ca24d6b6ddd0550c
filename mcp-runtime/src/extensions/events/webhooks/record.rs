//! What the store holds of a subscription. Both records are JSON at version 1.

use std::{
    hash::{BuildHasher, RandomState},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::network::Fault;
use crate::extensions::stored_caller::StoredCaller;

pub(super) const VERSION: u32 = 1;

/// What the client has asked for. Only its requests write this, and it expires with the subscription.
#[derive(Serialize, Deserialize)]
pub(super) struct Subscription {
    pub version: u32,
    /// As the client and its receiver know it.
    pub id: String,
    pub event: String,
    pub arguments: String,
    pub url: String,
    pub secret: String,
    /// The secret before a rotation, and until when it signs too.
    pub previous_secret: Option<(String, SystemTime)>,
    pub caller: StoredCaller,
    /// What the verifier needs to check the caller again.
    pub proof: Option<String>,
    pub token_expires_at: Option<SystemTime>,
    pub oldest_wanted: Option<SystemTime>,
    /// The tag of the last gap of which the client is known to have heard from a renewal.
    pub heard_gap: Option<u32>,
    /// As it was at the last renewal. It counts while the store has no later one.
    pub progress: Progress,
}

/// How far delivery has come. Only a holder writes this.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Progress {
    pub version: u32,
    /// Is random, and tells this subscription from an earlier one with the same id.
    pub generation: String,
    /// JSON. The receiver has answered each event up to here, but for those in a gap.
    pub position: String,
    /// A random tag for the last gap. A count could repeat, since the store may be behind.
    pub last_gap: u32,
    /// What has come of the notice of that gap, which stands for all earlier ones too.
    pub notice: Notice,
    pub last_delivery: Option<SystemTime>,
    /// The last fault, and since when there have been faults without a delivery between them.
    pub failing: Option<(Fault, SystemTime)>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Notice {
    /// The receiver has taken it, or there has been no gap.
    Settled,
    /// It is posted before any event.
    Owed,
    /// Events go on without it, and renewals tell of the gap.
    GivenUp,
}

impl Subscription {
    /// The tag of the last gap, unless the client is known to have heard of it.
    pub fn untold_gap(&self, progress: &Progress) -> Option<u32> {
        let gap = Some(progress.last_gap);
        gap.filter(|_| progress.notice != Notice::Settled && gap != self.heard_gap)
    }
}

impl Progress {
    /// The events up to `position` are skipped.
    pub fn skip_to(&mut self, position: &str) {
        position.clone_into(&mut self.position);
        self.last_gap = RandomState::new().hash_one(position) as u32;
        self.notice = Notice::Owed;
    }

    /// What tells a message from any other. Positions can start again only at a gap.
    pub fn series(&self) -> String {
        format!("{}:{}", self.generation, self.last_gap)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn version_1_is_read_and_written_unchanged() {
        let time = json!({"secs_since_epoch": 1_800_000_000, "nanos_since_epoch": 5});
        let stored = json!({
            "version": 1,
            "id": "sub_1",
            "event": "order_placed",
            "arguments": r#"{"shop":"north"}"#,
            "url": "https://receiver.test/hook",
            "secret": "whsec_new",
            "previous_secret": ["whsec_old", time],
            "caller": {"id": "ada", "tenant": "acme", "scopes": ["read"], "claims": {}, "is_alone": false},
            "proof": "token",
            "token_expires_at": time,
            "oldest_wanted": time,
            "heard_gap": 1,
            "progress": {
                "version": 1,
                "generation": "0f",
                "position": "7",
                "last_gap": 2,
                "notice": "given_up",
                "last_delivery": time,
                "failing": ["http_5xx", time],
            },
        });
        let read: Subscription = serde_json::from_value(stored.clone()).unwrap();
        let written: Value = json!(read);
        assert_eq!(written, stored);
    }
}
