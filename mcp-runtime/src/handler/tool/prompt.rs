//! Prompts that are defined at run time.

use std::fmt;

use serde_json::Value;

use super::{
    Completion, HandlerSpec, PromptSpec, SchemaSource,
    options::{completer, handler, shared_options},
};
use crate::handler::{
    context::CallContext,
    result::{Message, Output, ToolResult},
};

/// A prompt made from a JSON schema and a closure. It is validated, capped and masked like any other.
///
/// It has a method for each key of [`mcp_prompt`](macro@crate::mcp_prompt), whose page has the rules.
/// Add it before the server starts, since a [handle](crate::ServerHandle) adds only tools.
///
/// ```
/// use mcp_runtime::{Message, Prompt, Server, serde_json::json};
///
/// let schema = json!({"type": "object", "properties": {"topic": {"type": "string"}}, "required": ["topic"]});
/// let summary = Prompt::new("summary", "Ask for a summary.", schema, async |arguments, _| {
///     let topic = arguments["topic"].as_str().unwrap_or_default();
///     Ok(vec![Message::user(format!("Sum up {topic}."))])
/// });
/// let server = Server::new("notes", "1.0.0").prompt(summary);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Prompt(pub(crate) PromptSpec);

impl Prompt {
    /// A prompt whose arguments are the `properties` of `input_schema`. A client sends them as
    /// strings, and the handler gets them with the schema's types.
    pub fn new<F>(
        name: &str,
        description: &str,
        input_schema: Value,
        write: impl Fn(Value, CallContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ToolResult<Vec<Message>>> + Send + 'static,
    {
        let handler = handler(write, |messages| Ok(Output::messages(messages)));
        let input = SchemaSource::Supplied(input_schema);
        Self(PromptSpec {
            common: HandlerSpec::new(name, description, input, handler),
            completers: Vec::new(),
        })
    }

    /// Suggests values for one argument, while the user types.
    pub fn complete<F>(
        mut self,
        argument: impl Into<String>,
        suggest: impl Fn(Completion, CallContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ToolResult<Vec<String>>> + Send + 'static,
    {
        self.0
            .completers
            .push((argument.into(), completer(suggest)));
        self
    }

    shared_options!();
}

impl fmt::Debug for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prompt")
            .field("name", &self.0.common.name)
            .finish_non_exhaustive()
    }
}
