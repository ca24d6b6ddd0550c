//! Asking the client's model.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Question, asking::decode_as};
use crate::{
    handler::context::{CallContext, Capability},
    handler::result::{Message, ToolResult},
};

const DEFAULT_MAX_TOKENS: u32 = 1024;

/// A request for the client's model. A string converts into one message from the user.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct Sampling {
    messages: Vec<Message>,
    max_tokens: u32,
    #[serde(flatten)]
    options: Map<String, Value>,
}

impl Sampling {
    /// Asks for the next message of this conversation, in at most 1,024 tokens.
    pub fn new(messages: impl IntoIterator<Item = Message>) -> Self {
        Self {
            messages: messages.into_iter().collect(),
            max_tokens: DEFAULT_MAX_TOKENS,
            options: Map::new(),
        }
    }

    /// The most tokens that the answer may have.
    pub fn max_tokens(mut self, max_tokens: u32) -> Self {
        self.max_tokens = max_tokens;
        self
    }

    /// The system prompt.
    pub fn system_prompt(self, prompt: impl Into<String>) -> Self {
        self.option("systemPrompt", prompt.into())
    }

    /// Any other parameter of `sampling/createMessage`, such as `temperature` or `modelPreferences`.
    pub fn option(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.options.insert(name.into(), value.into());
        self
    }
}

impl From<String> for Sampling {
    fn from(text: String) -> Self {
        Self::new([Message::user(text)])
    }
}

impl From<&str> for Sampling {
    fn from(text: &str) -> Self {
        Self::from(text.to_owned())
    }
}

/// What the client's model said.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sampled {
    content: Value,
    model: String,
    stop_reason: Option<String>,
}

impl Sampled {
    /// Its text blocks, joined.
    pub fn text(&self) -> String {
        let texts = self.content().iter();
        texts.filter_map(|block| block["text"].as_str()).collect()
    }

    /// All its blocks, in the protocol's shape.
    pub fn content(&self) -> &[Value] {
        match &self.content {
            Value::Array(blocks) => blocks,
            block => std::slice::from_ref(block),
        }
    }

    /// The model that answered.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// Why it stopped, such as `endTurn` or `maxTokens`.
    pub fn stop_reason(&self) -> Option<&str> {
        self.stop_reason.as_deref()
    }
}

impl CallContext {
    /// Asks the client's model. It replays like [`elicit`](Self::elicit).
    ///
    /// # Errors
    ///
    /// If the call has already used `key` for another question, or the request offers tools to a
    /// client that did not declare `sampling.tools`.
    pub async fn sample(&self, key: &str, request: impl Into<Sampling>) -> ToolResult<Sampled> {
        let params = serde_json::to_value(request.into())?;
        let offers_tools = params.get("tools").or(params.get("toolChoice")).is_some();
        let needs = if offers_tools {
            Capability::SamplingWithTools
        } else {
            Capability::Sampling
        };
        let question = Question::new(self.masker(), needs, "sampling/createMessage", params);
        self.ask(key, question, |response| {
            decode_as(response, "a sampled message")
        })
        .await
    }
}
