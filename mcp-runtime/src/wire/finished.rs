//! A result that is ready to send.

use super::{Outcome, Refusal};

#[derive(Debug)]
pub(crate) struct Finished {
    /// The `result` of the JSON-RPC response, shaped for the request's era.
    pub json: String,
    pub outcome: Outcome,
}

impl Finished {
    pub fn success(json: String) -> Self {
        Self {
            json,
            outcome: Outcome::Success,
        }
    }

    pub fn outcome_of(result: &Result<Self, Refusal>) -> Outcome {
        match result {
            Ok(finished) => finished.outcome,
            Err(refusal) => refusal.outcome,
        }
    }
}
