//! Asking which folders the user works in.

use serde::Deserialize;
use serde_json::json;

use super::{Question, asking::decode_as};
use crate::{
    handler::context::{CallContext, Capability},
    handler::result::ToolResult,
};

/// A folder or file that the user has opened in the client.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Root {
    uri: String,
    name: Option<String>,
}

impl Root {
    /// Its `file://` URI.
    pub fn uri(&self) -> &str {
        &self.uri
    }

    /// Its name for display.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }
}

impl CallContext {
    /// Asks the client for its roots. It replays like [`elicit`](Self::elicit).
    ///
    /// # Errors
    ///
    /// If the call has already used `key` for another question.
    pub async fn list_roots(&self, key: &str) -> ToolResult<Vec<Root>> {
        let question = Question::new(self.masker(), Capability::Roots, "roots/list", json!({}));
        self.ask(key, question, |response| {
            decode_as(&response["roots"], "a list of roots")
        })
        .await
    }
}
