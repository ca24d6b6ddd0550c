//! A client's message: what it weighs, and the form in which rmcp gets it.

use std::sync::Arc;

use futures_util::future::join_all;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ErrorCode, ErrorData, JsonRpcMessage};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    envelope::Envelope,
    initialize,
    message::{self, Malformed},
    session::MAX_SUBSCRIPTIONS,
    tolerance,
};
use crate::{
    handler::context::{Caller, Origin, TASKS_EXTENSION},
    handler::hooks::Trail,
    pipeline::{Pipeline, Refusal},
};

/// A pipeline reads arguments as text. All else becomes a tree, so its values are counted.
const MAX_VALUES: usize = 50_000;
/// What a value costs at most while rmcp decodes and copies it.
const BYTES_PER_VALUE: usize = 1024;
/// So little text cannot hold enough values to matter.
const UNCOUNTED_BYTES: usize = 512;

/// A message that is within the limits, and otherwise unchecked.
pub(crate) struct Incoming<'a> {
    pipeline: Option<&'a Pipeline>,
    envelope: Option<Envelope<'a>>,
    /// The text before the arguments, the arguments that rmcp is spared, and the text after them.
    parts: (&'a str, Option<&'a str>, &'a str),
    /// What rmcp gets in place of a large `initialize`.
    cut_down: Option<String>,
    /// An estimate of the memory that serving it takes, in bytes.
    pub weight: usize,
}

pub(crate) struct ForRmcp {
    pub message: ClientJsonRpcMessage,
    /// What `message` was decoded from.
    #[cfg_attr(not(feature = "http"), expect(dead_code))]
    pub json: Value,
    /// They go round rmcp, in the request's [`Origin`](crate::handler::context::Origin).
    pub arguments: Option<Arc<str>>,
}

impl<'a> Incoming<'a> {
    pub fn read(
        bytes: &'a [u8],
        pipeline: Option<&'a Pipeline>,
        trail: &Trail,
    ) -> Result<Self, Malformed> {
        let text = str::from_utf8(bytes).map_err(|_| message::diagnose(bytes, None))?;
        let envelope = Envelope::parse(text);
        if let (Some(pipeline), Some(Envelope { id, method, params })) = (pipeline, &envelope) {
            let target = match &**method {
                "tools/call" | "prompts/get" => params.name.as_deref(),
                _ => params.uri.as_deref(),
            };
            pipeline.note_request(trail, || id.clone().into_json_value(), method, target);
        }
        let arguments = envelope.as_ref().filter(|_| pipeline.is_some());
        let parts = match arguments.and_then(|it| it.params.arguments) {
            Some(arguments) => {
                let start = arguments.as_ptr().addr() - text.as_ptr().addr();
                let after = &text[start + arguments.len()..];
                (&text[..start], Some(arguments), after)
            }
            None => (text, None, ""),
        };
        let opening = envelope.as_ref().filter(|it| it.method == "initialize");
        let cut_down = opening.and_then(|it| initialize::cut_down(text, &it.id));
        let values = match &cut_down {
            Some(kept) => count_values(kept),
            None => count_values(parts.0) + count_values(parts.2),
        };
        if values > MAX_VALUES {
            let reason = format!(
                "Invalid request: the message holds over {MAX_VALUES} JSON values{}; send less",
                pipeline.map_or("", |_| " outside its arguments"),
            );
            return Err(Malformed::new(
                bytes,
                ErrorData::invalid_request(reason, None),
            ));
        }
        Ok(Self {
            pipeline,
            envelope,
            parts,
            cut_down,
            weight: bytes.len() + values * BYTES_PER_VALUE,
        })
    }

    pub(super) fn envelope(&self) -> Option<&Envelope<'a>> {
        self.envelope.as_ref()
    }

    pub async fn for_rmcp(
        &self,
        caller: Option<&Arc<Caller>>,
        trail: &Trail,
    ) -> Result<ForRmcp, Malformed> {
        let (before, arguments, after) = self.parts;
        let without_arguments = || [before, arguments.map_or("", |_| "{}"), after].concat();
        let text = self.cut_down.clone().unwrap_or_else(without_arguments);
        let unreadable = |why| message::diagnose(text.as_bytes(), Some(&why));
        let invalid = |problem: &str| {
            let error = ErrorData::invalid_params(format!("Invalid params: {problem}"), None);
            Malformed::new(text.as_bytes(), error)
        };
        let mut json: Map<String, Value> = serde_json::from_str(&text).map_err(unreadable)?;
        tolerance::mend(&mut json);
        let mut json = Value::Object(json);
        let is_modern = json["params"]["_meta"][super::wire::VERSION_KEY].is_string();
        if is_modern && json["method"] == "subscriptions/listen" {
            require_tasks_for_task_ids(&json["params"])
                .map_err(|error| Malformed::new(text.as_bytes(), error))?;
        }
        let checked = match json["method"].as_str() {
            Some("initialize") if !is_modern => initialize::check(&json["params"]),
            Some("subscriptions/listen") => self.narrow_subscription(&mut json, caller).await,
            _ => Ok(()),
        };
        checked.map_err(|problem| invalid(&problem).well_framed())?;
        let message = ClientJsonRpcMessage::deserialize(&json).map_err(unreadable)?;
        if let (Some(pipeline), JsonRpcMessage::Request(sent)) = (self.pipeline, &message) {
            let id = || sent.id.clone().into_json_value();
            pipeline.note_request(trail, id, sent.request.method(), target(&sent.request));
        }
        // rmcp's own error would quote the value.
        if let JsonRpcMessage::Request(sent) = &message
            && matches!(&sent.request, ClientRequest::CustomRequest(raw) if raw.method == "tools/call")
        {
            return Err(invalid(
                "`name` must be a string, and `arguments` an object",
            ));
        }
        Ok(ForRmcp {
            message,
            json,
            arguments: arguments.map(Arc::from),
        })
    }

    /// rmcp acknowledges the URIs as it gets them, so those that will never be served must go first.
    async fn narrow_subscription(
        &self,
        json: &mut Value,
        caller: Option<&Arc<Caller>>,
    ) -> Result<(), String> {
        let uris = json.pointer_mut("/params/notifications/resourceSubscriptions");
        let Some(Value::Array(uris)) = uris else {
            return Ok(());
        };
        if uris.len() > MAX_SUBSCRIPTIONS {
            return Err(format!(
                "`resourceSubscriptions` may hold at most {MAX_SUBSCRIPTIONS} URIs"
            ));
        }
        if let Some(pipeline) = self.pipeline {
            let origin = &Origin {
                caller: caller.cloned(),
                ..Origin::default()
            };
            let verdicts = std::mem::take(uris).into_iter().map(|uri| async move {
                match uri.as_str() {
                    Some(text) if pipeline.authorize_subscription(text, origin).await.is_err() => {
                        None
                    }
                    _ => Some(uri),
                }
            });
            uris.extend(join_all(verdicts).await.into_iter().flatten());
        }
        Ok(())
    }
}

/// Only a client with the Tasks extension may ask to hear about tasks.
fn require_tasks_for_task_ids(params: &Value) -> Result<(), ErrorData> {
    let declared = &params["_meta"]["io.modelcontextprotocol/clientCapabilities"];
    if params["notifications"]["taskIds"].is_null()
        || declared["extensions"][TASKS_EXTENSION].is_object()
    {
        return Ok(());
    }
    let needed = json!({"extensions": {TASKS_EXTENSION: {}}});
    Err(ErrorData::new(
        ErrorCode(Refusal::MISSING_CAPABILITY),
        format!("`taskIds` needs a client with the capability {needed}."),
        Some(json!({"requiredCapabilities": needed})),
    ))
}

/// The tool, prompt or resource that a request names.
pub(crate) fn target(request: &ClientRequest) -> Option<&str> {
    match request {
        ClientRequest::CallToolRequest(call) => Some(&call.params.name),
        ClientRequest::GetPromptRequest(get) => Some(&get.params.name),
        ClientRequest::ReadResourceRequest(read) => Some(&read.params.uri),
        ClientRequest::SubscribeRequest(subscribe) => Some(&subscribe.params.uri),
        ClientRequest::CompleteRequest(complete) => {
            let reference = &complete.params.r#ref;
            reference.as_prompt_name().or(reference.as_resource_uri())
        }
        _ => None,
    }
}

/// At least the number of values in a piece of JSON that starts outside a string.
fn count_values(json: &str) -> usize {
    if json.len() <= UNCOUNTED_BYTES {
        return 0;
    }
    let (mut values, mut in_string, mut bytes) = (1, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match (in_string, byte) {
            (_, b'"') => in_string = !in_string,
            (true, b'\\') => drop(bytes.next()),
            (false, b',' | b'[' | b'{') => values += 1,
            _ => {}
        }
    }
    values
}

#[cfg(test)]
pub(super) fn decode(bytes: &[u8]) -> Result<ForRmcp, Malformed> {
    let trail = Trail::default();
    let incoming = Incoming::read(bytes, None, &trail)?;
    futures_util::FutureExt::now_or_never(incoming.for_rmcp(None, &trail)).unwrap()
}
