//! A [`CallContext`] for calling a handler with no protocol.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    catalog::caps::DEFAULT_ITEMS,
    handler::context::{Answer, Answers, CallContext, Caller, ClientInfo, GivenAnswer, Request},
};

/// Builds the [`CallContext`] of a unit test. A question with no scripted answer is an error.
///
/// ```
/// use mcp_runtime::{Answer, CallContext, Caller, serde_json::json};
///
/// let context = CallContext::for_test("delete_note")
///     .caller(Caller::new("ci").with_scopes(["notes:write"]))
///     .answer("confirm", Answer::Accept(json!({"sure": true})))
///     .build();
/// assert_eq!(context.caller().map(Caller::id), Some("ci"));
/// ```
#[derive(Debug)]
#[must_use = "call `.build()`"]
pub struct TestContext {
    name: String,
    request: Request,
    capabilities: Value,
    answers: Answers,
}

impl CallContext {
    /// Starts a context for a test that calls the handler of this name itself.
    pub fn for_test(name: impl Into<String>) -> TestContext {
        TestContext {
            name: name.into(),
            request: Request::default(),
            capabilities: json!({}),
            answers: Answers::new(),
        }
    }
}

impl TestContext {
    /// Who makes the call. By default nobody does, as on stdio.
    pub fn caller(mut self, caller: Caller) -> Self {
        self.request.origin.caller = Some(Arc::new(caller));
        self
    }

    /// The client has already given up.
    pub fn cancelled(self) -> Self {
        self.request.cancel.cancel();
        self
    }

    /// The user's answer to the form or URL under this key.
    pub fn answer(mut self, key: impl Into<String>, answer: Answer<Value>) -> Self {
        self.capabilities["elicitation"] = json!({"form": {}, "url": {}});
        self.respond(key.into(), crate::client::elicited(answer))
    }

    /// The model's text for the sampling request under this key.
    pub fn sampled(mut self, key: impl Into<String>, text: &str) -> Self {
        self.capabilities["sampling"] = json!({});
        self.respond(key.into(), crate::client::sampled(text))
    }

    /// The context.
    pub fn build(mut self) -> CallContext {
        self.request.client = Arc::new(ClientInfo {
            capabilities: self.capabilities,
            ..ClientInfo::default()
        });
        let context = CallContext::new(
            self.name.into(),
            self.request,
            Arc::default(),
            DEFAULT_ITEMS,
        );
        context.set_final_answers(self.answers);
        context
    }

    fn respond(mut self, key: String, response: Value) -> Self {
        self.answers.insert(key, GivenAnswer { to: None, response });
        self
    }
}
