//! What the client says when the server asks it something.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{RequestError, elicited};
use crate::{handler::context::Answer, wire::Method, wire::Refusal};

type Script<T> = Arc<dyn Fn(&Value) -> T + Send + Sync>;

/// The client declares a capability for each kind of answer that it has.
#[derive(Clone, Default)]
pub(crate) struct Answers {
    pub elicitation: Option<Script<Answer<Value>>>,
    pub sampling: Option<Script<String>>,
    pub roots: Option<Vec<String>>,
    /// Declared in place of what the answers imply.
    pub capabilities: Option<Value>,
    /// What the client calls itself, if not by its own name.
    pub name: Option<String>,
}

impl Answers {
    /// Answers a `{method, params}` object: a legacy request, or one entry of `inputRequests`.
    pub(super) fn answer(&self, question: &Value) -> Result<Value, RequestError> {
        let method = question["method"].as_str().unwrap_or_default();
        let params = &question["params"];
        let answer = match method {
            method if method == Method::Ping.name() => Some(json!({})),
            "elicitation/create" => self.elicitation.as_ref().map(|ask| elicited(ask(params))),
            "sampling/createMessage" => self.sampling.as_ref().map(|ask| sampled(&ask(params))),
            "roots/list" => self.roots.as_ref().map(|roots| {
                let roots: Vec<_> = roots.iter().map(|uri| json!({"uri": uri})).collect();
                json!({"roots": roots})
            }),
            _ => None,
        };
        answer.ok_or_else(|| {
            let message = format!("this client has no answer to {method}");
            RequestError::refused(&json!({"code": Refusal::METHOD_NOT_FOUND, "message": message}))
        })
    }

    /// The response to a legacy server's request.
    pub(super) fn respond(&self, request: &Value) -> Value {
        let mut response = json!({"jsonrpc": "2.0", "id": request["id"]});
        match self.answer(request) {
            Ok(answer) => response["result"] = answer,
            Err(it) => response["error"] = json!({"code": it.code(), "message": it.message()}),
        }
        response
    }

    pub(super) fn declared(&self) -> Value {
        let implied = [
            (self.elicitation.as_ref()).map(|_| ("elicitation", json!({"form": {}, "url": {}}))),
            self.sampling.as_ref().map(|_| ("sampling", json!({}))),
            self.roots.as_ref().map(|_| ("roots", json!({}))),
        ];
        (self.capabilities.clone()).unwrap_or_else(|| implied.into_iter().flatten().collect())
    }
}

pub(crate) fn sampled(text: &str) -> Value {
    json!({
        "role": "assistant",
        "content": {"type": "text", "text": text},
        "model": "scripted",
        "stopReason": "endTurn",
    })
}
