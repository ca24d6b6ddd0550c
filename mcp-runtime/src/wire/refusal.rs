//! JSON-RPC errors.

use rmcp::model::ErrorCode;
use serde_json::Value;

use super::Outcome;

/// A JSON-RPC error, with the outcome that the request's record gets. It is not masked yet.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub code: i32,
    pub message: String,
    pub data: Option<Value>,
    pub outcome: Outcome,
}

impl Refusal {
    pub const INVALID_REQUEST: i32 = ErrorCode::INVALID_REQUEST.0;
    pub const METHOD_NOT_FOUND: i32 = ErrorCode::METHOD_NOT_FOUND.0;
    pub const INVALID_PARAMS: i32 = ErrorCode::INVALID_PARAMS.0;
    pub const INTERNAL: i32 = ErrorCode::INTERNAL_ERROR.0;
    /// This is never sent, because a cancelled request gets no response.
    pub const CANCELLED: i32 = -32800;
    /// The dispatcher turns this into `INVALID_PARAMS` for a modern client.
    pub const RESOURCE_NOT_FOUND: i32 = ErrorCode::RESOURCE_NOT_FOUND.0;
    #[cfg(feature = "http")]
    pub const HEADER_MISMATCH: i32 = ErrorCode::HEADER_MISMATCH.0;
    pub const MISSING_CAPABILITY: i32 = ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY.0;
    pub const URL_REQUIRED: i32 = -32042;

    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            data: None,
            outcome: Self::outcome_of(code),
        }
    }

    /// The outcome of a request that was answered with this code, if nothing more is known.
    pub fn outcome_of(code: i32) -> Outcome {
        match code {
            Self::CANCELLED => Outcome::Cancelled,
            Self::METHOD_NOT_FOUND | Self::RESOURCE_NOT_FOUND => Outcome::NotFound,
            Self::INTERNAL => Outcome::Error,
            _ => Outcome::InvalidRequest,
        }
    }

    pub fn ending_as(mut self, outcome: Outcome) -> Self {
        self.outcome = outcome;
        self
    }

    pub fn with_data(mut self, data: Value) -> Self {
        self.data = Some(data);
        self
    }

    pub fn cancelled() -> Self {
        Self::new(Self::CANCELLED, "The request was cancelled.")
    }
}
