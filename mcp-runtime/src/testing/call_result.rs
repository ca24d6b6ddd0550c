//! What a tool call gave, and what a test may expect of it.

use std::{fmt, sync::OnceLock};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::RequestError;

const INVALID_PARAMS: i64 = -32602;

/// The outcome of a tool call: a result, an error result, or a JSON-RPC error.
#[derive(Debug, Clone)]
#[must_use = "check it with `expect_success` or one of its kin"]
pub struct CallResult {
    pub(super) tool: String,
    pub(super) outcome: Result<Value, RequestError>,
    pub(super) progress: Vec<Value>,
    pub(super) structured: OnceLock<Option<Value>>,
}

impl CallResult {
    /// Panics unless the tool succeeded.
    #[track_caller]
    pub fn expect_success(&self) -> &Self {
        self.expect(!self.is_error(), format_args!("succeed"))
    }

    /// Panics unless this is an `isError` result whose text contains `text`.
    #[track_caller]
    pub fn expect_error(&self, text: &str) -> &Self {
        let holds = self.is_error_result() && self.text().contains(text);
        self.expect(holds, format_args!("give an error result with {text:?}"))
    }

    /// Panics unless the arguments were refused for not fitting the input schema, with a message
    /// that contains `text`, such as the argument's path.
    #[track_caller]
    pub fn expect_invalid(&self, text: &str) -> &Self {
        // Ours and the TypeScript SDK's wording, then the Python SDK's and rmcp's.
        let refusal = self.refusal();
        let holds = refusal.contains(text)
            && (refusal.contains("validation error") || refusal.contains("failed to deserialize"));
        self.expect(holds, format_args!("refuse its arguments over {text:?}"))
    }

    /// Panics unless HTTP refused the call with 403, for lack of this scope.
    #[track_caller]
    pub fn expect_missing_scope(&self, scope: &str) -> &Self {
        let message = self
            .outcome
            .as_ref()
            .err()
            .map_or("", |error| error.message());
        let mut words = message.split([' ', ';', '"']);
        let holds = message.contains("insufficient_scope") && words.any(|word| word == scope);
        self.expect(
            holds,
            format_args!("be refused for lack of the scope {scope:?}"),
        )
    }

    /// Panics unless the server said that it has no such tool.
    #[track_caller]
    pub fn expect_unknown_tool(&self) -> &Self {
        // Other SDKs say it in an error result. That must name the tool, unlike "note not found".
        let refusal = self.refusal().to_lowercase();
        let tool = self.tool.to_lowercase();
        let holds = match self.outcome {
            Err(_) => refusal.contains("not found"),
            Ok(_) => refusal.contains(&format!("tool {tool} not found")),
        } || refusal.contains("unknown tool");
        self.expect(holds, format_args!("be an unknown tool"))
    }

    /// Expects success, and decodes the structured content, or else the text as JSON.
    #[track_caller]
    pub fn decode<T: DeserializeOwned>(&self) -> T {
        self.decode_at("")
    }

    #[track_caller]
    pub(super) fn decode_at<T: DeserializeOwned>(&self, pointer: &str) -> T {
        let data = self.expect_success().data();
        match serde_path_to_error::deserialize(data.pointer(pointer).unwrap_or(&Value::Null)) {
            Ok(decoded) => decoded,
            Err(error) => {
                let wanted = std::any::type_name::<T>();
                self.fail(format_args!("give a `{wanted}` ({error})"))
            }
        }
    }

    pub(super) fn data(&self) -> Value {
        crate::contract::tool_json::data(self.raw())
    }

    /// The text blocks, one to a line. Panics after a JSON-RPC error.
    #[track_caller]
    pub fn text(&self) -> String {
        let texts: Vec<_> = crate::contract::tool_json::texts(self.raw()).collect();
        texts.join("\n")
    }

    /// The `structuredContent`, without the runtime's own `mcp-runtime/note`, which [`raw`](Self::raw)
    /// has. Panics if there is none.
    #[track_caller]
    pub fn structured(&self) -> &Value {
        let raw = self.raw();
        let structured = || crate::contract::tool_json::structured(raw);
        match self.structured.get_or_init(structured) {
            Some(structured) => structured,
            None => self.fail(format_args!("give structured content")),
        }
    }

    /// The whole result, in the protocol's shape. Panics after a JSON-RPC error.
    #[track_caller]
    pub fn raw(&self) -> &Value {
        match &self.outcome {
            Ok(result) => result,
            Err(_) => self.fail(format_args!("give a result")),
        }
    }

    /// Whether the call failed in any way.
    pub fn is_error(&self) -> bool {
        self.outcome.is_err() || self.is_error_result()
    }

    /// The JSON-RPC error or transport failure, if the call gave no result at all.
    pub fn request_error(&self) -> Option<&RequestError> {
        self.outcome.as_ref().err()
    }

    /// The `params` of each progress notification, after
    /// [`call_with_progress`](super::Client::call_with_progress).
    pub fn progress(&self) -> &[Value] {
        &self.progress
    }

    fn is_error_result(&self) -> bool {
        self.outcome
            .as_ref()
            .is_ok_and(crate::contract::tool_json::is_error)
    }

    /// The message of an error result, or of an "invalid params" error.
    fn refusal(&self) -> String {
        match &self.outcome {
            Err(error) if error.code() == Some(INVALID_PARAMS) => error.message().to_owned(),
            Ok(_) if self.is_error_result() => self.text(),
            _ => String::new(),
        }
    }

    #[track_caller]
    fn expect(&self, holds: bool, expectation: fmt::Arguments<'_>) -> &Self {
        if !holds {
            self.fail(expectation);
        }
        self
    }

    #[track_caller]
    fn fail(&self, expectation: fmt::Arguments<'_>) -> ! {
        panic!("expected `{}` to {expectation}, but got {self}", self.tool)
    }
}

impl fmt::Display for CallResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.outcome {
            Ok(result) => write!(f, "{result:#}"),
            Err(error) => write!(f, "no result: {error}"),
        }
    }
}
