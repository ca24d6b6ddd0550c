//! Serves something that stands for another server, a mock or a proxy, on plain JSON.

use std::sync::Arc;

use rmcp::{ErrorData, ServerHandler, model as rm};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::service::{
    Endpoint, Link,
    wire::{self, Context},
};
use crate::{
    handler::context::{Caller, ClientInfo, Era},
    pipeline::SERVER_INFO_KEY,
    wire::NewerBlock,
    wire::Refusal,
};

/// Keys of `_meta` with this prefix describe one connection, and are not passed to the next.
const PROTOCOL_KEYS: &str = "io.modelcontextprotocol/";
/// These speak to our own transport, which a server behind a guard must not.
const RUNTIME_KEYS: &str = "mcp-runtime/";
const MAX_UNSENT_REPORTS: usize = 64;

pub(crate) trait StandIn: Send + Sync + 'static {
    /// `serverInfo`, `capabilities` and `instructions`, as in a handshake.
    fn info(&self) -> Value;

    /// What a call's `Mcp-Param-*` headers are checked against.
    fn input_schema(&self, tool: &str) -> Option<Value>;

    /// The result of a request. The future is dropped if the client cancels.
    ///
    /// `params._meta` has only the client's own keys, such as `traceparent`. If the client wants
    /// progress, `progress` takes it as `{progress, total, message}`.
    fn answer(
        &self,
        method: &str,
        params: Value,
        client: &ClientInfo,
        caller: Option<&Caller>,
        progress: Option<mpsc::Sender<Value>>,
    ) -> impl Future<Output = Result<Value, Refusal>> + Send;
}

pub(crate) struct Relay<S>(pub Arc<S>);

impl<S: StandIn> Endpoint for Relay<S> {
    type Handler = Self;

    fn connect(&self, _: Link, _: CancellationToken) -> Self {
        Self(Arc::clone(&self.0))
    }
}

type Reply<T> = Result<T, ErrorData>;

impl<S: StandIn> Relay<S> {
    /// The stand-in's result, in the client's version of the protocol.
    async fn pass(&self, method: &str, params: impl Serialize, context: Context) -> Reply<Value> {
        let (sink, reports) = mpsc::channel(MAX_UNSENT_REPORTS);
        let progress = context.meta.get_progress_token().map(|_| sink);
        let version = context.protocol_version().unwrap_or_default();
        let client = wire::client(None, Some(&version), context.client_capabilities().as_ref());
        let params = with_own_meta(json!(params), &context);
        let origin = wire::origin(&context);
        let caller = origin.caller.as_deref();
        let answer = Box::pin((self.0).answer(method, params, &client, caller, progress));
        let answer = async {
            let cut_off = origin.permit.as_ref().map(|it| it.stops.all.clone());
            let answer = reporting(&context, reports, answer);
            let answer = cut_off
                .unwrap_or_default()
                .run_until_cancelled_owned(answer)
                .await;
            let message = "The server stopped before the request was done. A write may have run.";
            answer.unwrap_or_else(|| Err(Refusal::new(Refusal::INTERNAL, message)))
        };
        let answer = Box::pin(context.ct.run_until_cancelled(answer)).await;
        let mut result = match answer.unwrap_or_else(|| Err(Refusal::cancelled())) {
            Ok(Value::Object(fields)) => fields,
            Ok(_) => {
                return Err(ErrorData::internal_error(
                    "the result is not an object",
                    None,
                ));
            }
            Err(it) => return Err(ErrorData::new(rm::ErrorCode(it.code), it.message, it.data)),
        };

        // The server behind may speak the other era.
        let is_question = result.contains_key("inputRequests");
        result.retain(|key, _| !matches!(&**key, "resultType" | "ttlMs" | "cacheScope"));
        let mut meta = match result.shift_remove("_meta") {
            Some(Value::Object(meta)) => meta,
            _ => Map::new(),
        };
        meta.retain(|key, _| key != SERVER_INFO_KEY && !key.starts_with(RUNTIME_KEYS));
        if wire::era(&context) == Era::Modern {
            let kind = if is_question {
                "input_required"
            } else {
                "complete"
            };
            result.insert("resultType".into(), kind.into());
            if !is_question && (method.ends_with("/list") || method == "resources/read") {
                result.insert("ttlMs".into(), 0.into());
                result.insert("cacheScope".into(), "private".into());
            }
            meta.insert(SERVER_INFO_KEY.into(), json!(self.get_info().server_info));
        }
        if !meta.is_empty() {
            result.insert("_meta".into(), meta.into());
        }
        blocks(&mut result).for_each(|block| downgrade(block, version.as_str()));
        Ok(result.into())
    }
}

fn with_own_meta(mut params: Value, context: &Context) -> Value {
    let mut params = params
        .as_object_mut()
        .map(std::mem::take)
        .unwrap_or_default();
    params.shift_remove("_meta");
    let mut meta = context.meta.0.0.clone();
    meta.retain(|key, _| key != "progressToken" && !key.starts_with(PROTOCOL_KEYS));
    if !meta.is_empty() {
        params.insert("_meta".into(), meta.into());
    }
    params.into()
}

/// Sends progress under the client's own token while `work` runs: only what increases, and none
/// after the result. A client that reads slowly does not hold `work` up.
async fn reporting<T>(
    context: &Context,
    mut reports: mpsc::Receiver<Value>,
    work: impl Future<Output = T>,
) -> T {
    let forward = async {
        let mut last = f64::NEG_INFINITY;
        // It ends with `work`, which owns the sender.
        while let Some(mut report) = reports.recv().await {
            report["progressToken"] = json!(context.meta.get_progress_token());
            if let Ok(params) = wire::typed::<rm::ProgressNotificationParam>(report)
                && params.progress > last
            {
                last = params.progress;
                let _ = context.peer.notify_progress(params).await;
            }
        }
    };
    tokio::join!(work, forward).0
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

/// A block becomes text if its kind came with a later version than the client's.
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

/// The result as `Complete`, or the questions that a modern client must answer first.
fn response<Complete, Response>(result: Value) -> Reply<Response>
where
    Complete: DeserializeOwned,
    Response: From<Complete> + From<rm::InputRequiredResult>,
{
    match result["resultType"] == "input_required" {
        true => wire::typed::<rm::InputRequiredResult>(result).map(Response::from),
        false => wire::typed::<Complete>(result).map(Response::from),
    }
}

impl<S: StandIn> ServerHandler for Relay<S> {
    fn get_info(&self) -> rm::ServerConfig {
        let given = self.0.info();
        let capabilities = wire::typed(given["capabilities"].clone()).unwrap_or_default();
        let mut info = rm::ServerConfig::new(capabilities);
        info.server_info = wire::typed(given["serverInfo"].clone()).unwrap_or_default();
        info.instructions = given["instructions"].as_str().map(str::to_owned);
        info
    }

    /// rmcp reads the input schema from this to check `Mcp-Param-*` headers.
    fn get_tool(&self, name: &str) -> Option<rm::Tool> {
        let Value::Object(schema) = self.0.input_schema(name)? else {
            return None;
        };
        Some(rm::Tool::new(name.to_owned(), "", schema))
    }

    async fn list_tools(
        &self,
        request: Option<rm::PaginatedRequestParams>,
        context: Context,
    ) -> Reply<rm::ListToolsResult> {
        wire::typed(self.pass("tools/list", request, context).await?)
    }

    async fn call_tool(
        &self,
        request: rm::CallToolRequestParams,
        context: Context,
    ) -> Reply<rm::CallToolResponse> {
        response::<rm::CallToolResult, _>(self.pass("tools/call", request, context).await?)
    }

    async fn list_prompts(
        &self,
        request: Option<rm::PaginatedRequestParams>,
        context: Context,
    ) -> Reply<rm::ListPromptsResult> {
        wire::typed(self.pass("prompts/list", request, context).await?)
    }

    async fn get_prompt(
        &self,
        request: rm::GetPromptRequestParams,
        context: Context,
    ) -> Reply<rm::GetPromptResponse> {
        response::<rm::GetPromptResult, _>(self.pass("prompts/get", request, context).await?)
    }

    async fn list_resources(
        &self,
        request: Option<rm::PaginatedRequestParams>,
        context: Context,
    ) -> Reply<rm::ListResourcesResult> {
        wire::typed(self.pass("resources/list", request, context).await?)
    }

    async fn list_resource_templates(
        &self,
        request: Option<rm::PaginatedRequestParams>,
        context: Context,
    ) -> Reply<rm::ListResourceTemplatesResult> {
        wire::typed(
            self.pass("resources/templates/list", request, context)
                .await?,
        )
    }

    async fn read_resource(
        &self,
        request: rm::ReadResourceRequestParams,
        context: Context,
    ) -> Reply<rm::ReadResourceResponse> {
        response::<rm::ReadResourceResult, _>(self.pass("resources/read", request, context).await?)
    }
}
