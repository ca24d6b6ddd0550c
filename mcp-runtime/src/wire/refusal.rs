//! JSON-RPC errors.

use rmcp::model::{ErrorCode, ProtocolVersion};
use serde_json::{Value, json};

use super::{Method, Outcome};

/// A JSON-RPC error, with the outcome that the request's record gets. It is not masked yet.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub code: i32,
    pub message: String,
    pub data: Option<Value>,
    pub outcome: Outcome,
}

impl Refusal {
    pub const PARSE_ERROR: i32 = ErrorCode::PARSE_ERROR.0;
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
    pub const UNSUPPORTED_VERSION: i32 = ErrorCode::UNSUPPORTED_PROTOCOL_VERSION.0;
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
    fn outcome_of(code: i32) -> Outcome {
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

    /// `expected` says what a parameter must be.
    pub fn invalid_params(expected: &str) -> Self {
        Self::new(Self::INVALID_PARAMS, format!("Invalid params: {expected}."))
    }

    pub fn method_not_found(method: Method) -> Self {
        Self::new(Self::METHOD_NOT_FOUND, method.name())
    }

    pub fn unsupported_version(requested: &str) -> Self {
        let data = json!({"requested": requested, "supported": ProtocolVersion::KNOWN_VERSIONS});
        Self::new(Self::UNSUPPORTED_VERSION, "Unsupported protocol version").with_data(data)
    }

    /// This is for a result that does not fit its type. Serde's own message would quote the value.
    pub fn unrepresentable() -> Self {
        let message = "The server's reply does not fit the protocol, or is nested too deeply. If the request writes, it may have run.";
        Self::new(Self::INTERNAL, message)
    }

    pub fn cancelled() -> Self {
        Self::new(Self::CANCELLED, "The request was cancelled.")
    }
}
