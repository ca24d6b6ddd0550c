//! What a mock and a guard share. They stand for someone else's server, so they work on plain JSON,
//! and leave that server's schemas, arguments and cursors as they are.

use rmcp::model::{
    self, ConstString, ProgressNotificationMethod, ProgressNotificationParam, ProgressToken,
    ServerConfig, ServerResult,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;

use super::{Peer, Service, ServiceRequest};
use crate::{
    handler::context::{Caller, ClientInfo},
    wire::{Era, Finished, Method, NewerBlock, Refusal, keys},
};

/// These keys of `_meta` are the runtime's own word, which a server behind a guard must not forge.
const RUNTIME_KEYS: &str = "mcp-runtime/";
const MAX_UNSENT_REPORTS: usize = 64;

/// A client's request, in the form in which it can be passed on.
pub(crate) struct Relayed<'a> {
    pub method: Method,
    /// Its `_meta` has only the client's own keys, such as `traceparent`.
    pub params: Value,
    pub client: &'a ClientInfo,
    pub caller: Option<&'a Caller>,
    /// If the client wants progress, this takes it as `{progress, total, message}`.
    pub progress: Option<mpsc::Sender<Value>>,
}

/// `info` has `serverInfo`, `capabilities` and `instructions`, as a handshake does.
pub(crate) fn describe(info: &Value) -> ServerConfig {
    let mut config =
        ServerConfig::new(Deserialize::deserialize(&info["capabilities"]).unwrap_or_default());
    config.server_info = Deserialize::deserialize(&info["serverInfo"]).unwrap_or_default();
    config.instructions = info["instructions"].as_str().map(str::to_owned);
    config
}

/// Has `produce` make the result, and gives it the client's version of the protocol. Its future is
/// dropped if the client cancels. `input_schema` is that of the tool that a call names.
pub(crate) async fn answer<'a, Producing: Future<Output = Result<Value, Refusal>>>(
    service: &dyn Service,
    request: &'a ServiceRequest,
    peer: Peer<'_>,
    #[cfg_attr(not(feature = "http"), expect(unused_variables))] input_schema: Option<Value>,
    produce: impl FnOnce(Relayed<'a>) -> Producing,
) -> Result<Finished, Refusal> {
    let context = &request.context;
    let params = params_to_pass_on(request)?;
    #[cfg(feature = "http")]
    if let (Method::CallTool, Some(schema)) = (request.method, &input_schema) {
        let arguments = request.params.arguments.as_deref().unwrap_or("{}");
        crate::catalog::headers::check_header_arguments(schema, arguments, context)?;
    }
    let token = context.meta.get(keys::PROGRESS_TOKEN);
    let token = token.and_then(|token| ProgressToken::deserialize(token).ok());
    let (progress, reports) = mpsc::channel(MAX_UNSENT_REPORTS);
    let producing = produce(Relayed {
        method: request.method,
        params,
        client: &context.client,
        caller: context.caller(),
        progress: token.is_some().then_some(progress),
    });
    let cut_off = context
        .origin
        .permit
        .as_ref()
        .map(|permit| permit.stops.all.clone());
    let cut_off = cut_off.unwrap_or_default();
    let result = tokio::select! {
        biased;
        () = context.cancel.cancelled() => return Err(Refusal::cancelled()),
        // A client that reads its progress slowly does not hold the work up.
        (result, ()) = async { tokio::join!(producing, report(reports, token, peer)) } => result?,
        () = cut_off.cancelled() => {
            let message = "The server stopped before the request was done. A write may have run.";
            return Err(Refusal::new(Refusal::INTERNAL, message));
        }
    };
    Ok(Finished::success(
        json!(shape(result, service, request)?).to_string(),
    ))
}

fn params_to_pass_on(request: &ServiceRequest) -> Result<Value, Refusal> {
    let sent = &request.params;
    let mut params = Map::new();
    let other_keys: &[&str] = match request.method {
        Method::CallTool | Method::GetPrompt => {
            let expected = "`name` must be a string, and `arguments` an object";
            let (name, _) = sent
                .name_and_arguments()
                .ok_or_else(|| Refusal::invalid_params(expected))?;
            params.insert("name".into(), name.into());
            if let Some(arguments) = &sent.arguments {
                let unreadable = |error| {
                    Refusal::new(
                        Refusal::INVALID_REQUEST,
                        format!("Invalid request: {error}"),
                    )
                };
                params.insert(
                    "arguments".into(),
                    serde_json::from_str(arguments).map_err(unreadable)?,
                );
            }
            &["inputResponses", "requestState"]
        }
        Method::ReadResource => {
            params.insert("uri".into(), sent.require_str("uri")?.into());
            &["inputResponses", "requestState"]
        }
        Method::ListTools | Method::ListPrompts | Method::ListResources | Method::ListTemplates => {
            &["cursor"]
        }
        other => return Err(Refusal::method_not_found(other)),
    };
    for &key in other_keys {
        params.extend(
            sent.others
                .get(key)
                .map(|value| (key.to_owned(), value.clone())),
        );
    }
    // The protocol's own keys describe one connection, and are not passed to the next.
    let mut meta = request.context.meta.to_map();
    meta.retain(|key, _| key != keys::PROGRESS_TOKEN && !key.starts_with(keys::PREFIX));
    if !meta.is_empty() {
        params.insert("_meta".into(), meta.into());
    }
    Ok(params.into())
}

/// Sends progress under the client's own token, and only what increases. This ends with the work
/// that owns the sender, so nothing follows the result.
async fn report(mut reports: mpsc::Receiver<Value>, token: Option<ProgressToken>, peer: Peer<'_>) {
    let mut last = f64::NEG_INFINITY;
    while let Some(mut report) = reports.recv().await {
        report[keys::PROGRESS_TOKEN] = json!(token);
        if let Ok(params) = ProgressNotificationParam::deserialize(&report)
            && params.progress > last
        {
            last = params.progress;
            peer.notify(ProgressNotificationMethod::VALUE, &params)
                .await;
        }
    }
}

/// The server behind may speak the other era, or a later version than the client.
fn shape(
    result: Value,
    service: &dyn Service,
    request: &ServiceRequest,
) -> Result<ServerResult, Refusal> {
    let Value::Object(mut result) = result else {
        return Err(Refusal::new(
            Refusal::INTERNAL,
            "the result is not an object",
        ));
    };
    let is_modern = request.context.era == Era::Modern;
    let is_question = is_modern && result.contains_key("inputRequests");
    result.retain(|key, _| !matches!(&**key, "resultType" | "ttlMs" | "cacheScope"));
    let mut meta = match result.shift_remove("_meta") {
        Some(Value::Object(meta)) => meta,
        _ => Map::new(),
    };
    meta.retain(|key, _| key != keys::SERVER_INFO && !key.starts_with(RUNTIME_KEYS));
    if is_modern {
        let kind = if is_question {
            "input_required"
        } else {
            "complete"
        };
        result.insert("resultType".into(), kind.into());
        meta.insert(
            keys::SERVER_INFO.into(),
            json!(service.describe(false).server_info),
        );
    }
    if !meta.is_empty() {
        result.insert("_meta".into(), meta.into());
    }
    let version = request
        .context
        .client
        .protocol_version
        .as_deref()
        .unwrap_or_default();
    blocks(&mut result).for_each(|block| downgrade(block, version));

    // Only what fits the protocol's type gets through.
    let mut result = match request.method {
        _ if is_question => {
            ServerResult::InputRequiredResult(typed::<model::InputRequiredResult>(result)?)
        }
        Method::CallTool => ServerResult::CallToolResult(typed(result)?),
        Method::GetPrompt => ServerResult::GetPromptResult(typed(result)?),
        Method::ReadResource => ServerResult::ReadResourceResult(typed(result)?),
        Method::ListTools => ServerResult::ListToolsResult(typed(result)?),
        Method::ListPrompts => ServerResult::ListPromptsResult(typed(result)?),
        Method::ListResources => ServerResult::ListResourcesResult(typed(result)?),
        _ => ServerResult::ListResourceTemplatesResult(typed(result)?),
    };
    if is_modern {
        result.fill_missing_cache_hints();
    } else {
        result.strip_result_type_for_legacy_peer();
        result.strip_cache_hints_for_legacy_peer();
        result.strip_non_object_output_for_legacy_peer();
    }
    Ok(result)
}

fn typed<T: DeserializeOwned>(result: Map<String, Value>) -> Result<T, Refusal> {
    serde_json::from_value(result.into()).map_err(|_| Refusal::unrepresentable())
}

/// The content of a tool's result, or of a prompt's messages.
fn blocks(result: &mut Map<String, Value>) -> impl Iterator<Item = &mut Value> {
    result.iter_mut().flat_map(|(key, list)| {
        let items = list.as_array_mut().into_iter().flatten();
        items.filter_map(move |item| match &**key {
            "content" => Some(item),
            "messages" => item.get_mut("content"),
            _ => None,
        })
    })
}

fn downgrade(block: &mut Value, version: &str) {
    let field = |key: &str| block[key].as_str().unwrap_or_default();
    let newer = match field("type") {
        "audio" => NewerBlock::Audio,
        "resource_link" => NewerBlock::ResourceLink {
            name: field("name"),
            uri: field("uri"),
        },
        _ => return,
    };
    if let Some(text) = newer.downgrade(|newer_version| version < newer_version) {
        *block = json!({"type": "text", "text": text});
    }
}
