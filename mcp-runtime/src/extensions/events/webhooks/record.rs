//! What the store holds of a subscription. Both records are JSON at version 1.

use std::time::SystemTime;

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
    /// Whether events before the position were skipped, and the receiver has yet to hear that.
    pub owes_gap: bool,
    /// How many gaps the receiver would not take. The next renewal tells the client of those.
    pub refused_gaps: u32,
    pub last_delivery: Option<SystemTime>,
    /// The last fault, and since when there have been faults without a delivery between them.
    pub failing: Option<(Fault, SystemTime)>,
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
            "progress": {
                "version": 1,
                "generation": "0f",
                "position": "7",
                "owes_gap": true,
                "refused_gaps": 2,
                "last_delivery": time,
                "failing": ["http_5xx", time],
            },
        });
        let read: Subscription = serde_json::from_value(stored.clone()).unwrap();
        let written: Value = json!(read);
        assert_eq!(written, stored);
    }
}
