//! The dispatcher as an rmcp handler, for rmcp's transports.
//!
//! Nothing else refers to rmcp's service machinery, so the linker leaves it out of a server that
//! does not use this adapter.
#![expect(deprecated, reason = "the legacy era is still served")]

mod sink;

use std::{
    fmt,
    sync::{Arc, Once},
};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, model,
    service::{RequestContext, SubscriptionContext},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    Dispatcher, Link, ParsedRequest, Service, Session,
    meta::{Meta, client_info},
};
use crate::{
    handler::context::Caller,
    wire::{Method, Params, Refusal},
};
use sink::PeerSink;

type Context = RequestContext<RoleServer>;
type RmcpResult<T> = Result<T, ErrorData>;

/// A server as an [`rmcp::ServerHandler`]. [`Server::into_rmcp`](crate::Server::into_rmcp) makes one.
///
/// A value serves one connection. A clone serves another connection to the same server.
pub struct RmcpServer {
    dispatcher: Arc<Dispatcher>,
    session: Arc<Session>,
    background: Arc<Once>,
    /// This is cancelled when the connection's handler is dropped.
    closed: CancellationToken,
}

impl RmcpServer {
    pub(crate) fn new(service: Arc<dyn Service>) -> Self {
        Self::connect(service, Arc::new(Once::new()))
    }

    fn connect(service: Arc<dyn Service>, background: Arc<Once>) -> Self {
        let closed = CancellationToken::new();
        Self {
            dispatcher: Arc::new(Dispatcher::new(service, closed.clone())),
            session: Arc::default(),
            background,
            closed,
        }
    }

    async fn pass<T: DeserializeOwned>(
        &self,
        method: Method,
        params: impl Serialize,
        context: Context,
    ) -> RmcpResult<T> {
        // This is boxed, because rmcp keeps the futures of all its methods on one stack frame.
        let result = Box::pin(self.dispatch(method, json!(params), context)).await?;
        typed(serde_json::from_str(&result))
    }

    async fn dispatch(
        &self,
        method: Method,
        params: Value,
        context: Context,
    ) -> RmcpResult<String> {
        let dispatcher = &self.dispatcher;
        if let Some(instance) = dispatcher.instance() {
            let not_started = |_| {
                ErrorData::internal_error("The server could not start; its log has the cause", None)
            };
            instance.startup.start().await.map_err(not_started)?;
        }
        self.background
            .call_once(|| dispatcher.service.spawn_background());

        let link = self.link(method, &context);
        let request = ParsedRequest {
            id: context.id.clone(),
            method: Ok(method),
            params: split(params),
            meta: Meta::new(context.meta.0.0.clone()),
        };
        let pending_record = dispatcher.pending_record();
        dispatcher.note(&request, &pending_record);
        let mut request = match dispatcher.accept(request, link) {
            Ok(request) => request,
            Err(refusal) => return dispatcher.finish(Err(refusal), &pending_record),
        };
        let sink = PeerSink::new(context.peer.clone(), Arc::clone(&dispatcher.inbox));
        request.context.origin.pending_record = pending_record;
        request.context.origin.caller = caller(&context);
        request.context.cancel = context.ct.clone();
        #[cfg(feature = "unstable-rmcp")]
        {
            request.context.raw = Some(Arc::new(context));
        }
        dispatcher.result(request, &sink).await
    }

    /// rmcp's stateless HTTP gives each request a new handler, which has seen no handshake.
    fn link(&self, method: Method, context: &Context) -> Link {
        if method == Method::Initialize || self.session.client().is_some() {
            return Link::Lasting(Arc::clone(&self.session));
        }
        Link::Stateless(client_info(
            &context.protocol_version().unwrap_or_default(),
            None,
            None,
        ))
    }
}

/// Each row is a method of rmcp's trait that passes its parameters on, with its result.
macro_rules! pass_on {
    ($($name:ident($params:ty) -> $result:ty = $method:ident;)+) => {$(
        async fn $name(&self, params: $params, context: Context) -> RmcpResult<$result> {
            self.pass(Method::$method, params, context).await
        }
    )+};
}

/// The same, for the methods whose result is empty.
macro_rules! acknowledge {
    ($($name:ident($params:ty) = $method:ident;)+) => {$(
        async fn $name(&self, params: $params, context: Context) -> RmcpResult<()> {
            self.pass::<Value>(Method::$method, params, context).await.map(drop)
        }
    )+};
}

type Page = Option<model::PaginatedRequestParams>;

impl ServerHandler for RmcpServer {
    pass_on! {
        list_tools(Page) -> model::ListToolsResult = ListTools;
        list_prompts(Page) -> model::ListPromptsResult = ListPrompts;
        list_resources(Page) -> model::ListResourcesResult = ListResources;
        list_resource_templates(Page) -> model::ListResourceTemplatesResult = ListTemplates;
        list_skills(Page) -> model::ListSkillsResult = ListSkills;
        get_skill(model::GetSkillRequestParams) -> model::GetSkillResult = GetSkill;
        read_resource_directory(model::ReadResourceDirectoryRequestParams) -> model::ReadResourceDirectoryResult = ReadDirectory;
        complete(model::CompleteRequestParams) -> model::CompleteResult = Complete;
        get_task(model::GetTaskParams) -> model::GetTaskResult = GetTask;
    }

    acknowledge! {
        set_level(model::SetLevelRequestParams) = SetLogLevel;
        subscribe(model::SubscribeRequestParams) = Subscribe;
        unsubscribe(model::UnsubscribeRequestParams) = Unsubscribe;
        update_task(model::UpdateTaskParams) = UpdateTask;
        cancel_task(model::CancelTaskParams) = CancelTask;
    }

    fn get_info(&self) -> model::ServerConfig {
        self.dispatcher.service.describe(true)
    }

    /// rmcp's HTTP server checks `Mcp-Param-*` headers against this schema.
    fn get_tool(&self, name: &str) -> Option<model::Tool> {
        let instance = self.dispatcher.instance()?;
        let schema =
            instance
                .shared
                .catalog
                .inspect_target(Method::CallTool.name(), name, None, |entry| {
                    entry.input.published().as_object().cloned()
                });
        Some(model::Tool::new(name.to_owned(), "", schema??))
    }

    async fn initialize(
        &self,
        params: model::InitializeRequestParams,
        context: Context,
    ) -> RmcpResult<model::InitializeResult> {
        let sink = PeerSink::new(context.peer.clone(), Arc::clone(&self.dispatcher.inbox));
        let result = self.pass(Method::Initialize, params, context).await?;
        if let Some(watching) = self.dispatcher.watch_changes(&self.session, Arc::new(sink)) {
            tokio::spawn(watching);
        }
        Ok(result)
    }

    async fn call_tool(
        &self,
        params: model::CallToolRequestParams,
        context: Context,
    ) -> RmcpResult<model::CallToolResponse> {
        let result: Value = self.pass(Method::CallTool, params, context).await?;
        if result["resultType"] == "task" {
            return typed(serde_json::from_value(result)).map(model::CallToolResponse::Task);
        }
        result_or_questions::<model::CallToolResult, _>(result)
    }

    async fn get_prompt(
        &self,
        params: model::GetPromptRequestParams,
        context: Context,
    ) -> RmcpResult<model::GetPromptResponse> {
        result_or_questions::<model::GetPromptResult, _>(
            self.pass(Method::GetPrompt, params, context).await?,
        )
    }

    async fn read_resource(
        &self,
        params: model::ReadResourceRequestParams,
        context: Context,
    ) -> RmcpResult<model::ReadResourceResponse> {
        result_or_questions::<model::ReadResourceResult, _>(
            self.pass(Method::ReadResource, params, context).await?,
        )
    }

    /// rmcp narrows this to the capabilities, and acknowledges the subscription by itself.
    /// Serves the methods for which rmcp has no types.
    async fn on_custom_request(
        &self,
        request: model::CustomRequest,
        context: Context,
    ) -> RmcpResult<model::CustomResult> {
        let Some(method) = Method::named(&request.method) else {
            let code = model::ErrorCode::METHOD_NOT_FOUND;
            return Err(ErrorData::new(code, request.method, None));
        };
        let result = self.pass(method, request.params, context).await;
        result.map(model::CustomResult::new)
    }

    fn accepted_subscription_filter(
        &self,
        requested: &model::SubscriptionFilter,
    ) -> Option<model::SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> RmcpResult<()> {
        let params = json!({"notifications": subscription.accepted()});
        let context = subscription.request_context().clone();
        self.pass::<Value>(Method::Listen, params, context)
            .await
            .map(drop)
    }
}

impl Clone for RmcpServer {
    fn clone(&self) -> Self {
        Self::connect(
            Arc::clone(&self.dispatcher.service),
            Arc::clone(&self.background),
        )
    }
}

impl Drop for RmcpServer {
    fn drop(&mut self) {
        self.closed.cancel();
    }
}

impl fmt::Debug for RmcpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RmcpServer").finish_non_exhaustive()
    }
}

/// A client on HTTP is never trusted as one on stdio is. Unless the program's middleware has named
/// it, it holds no scope.
fn caller(context: &Context) -> Option<Arc<Caller>> {
    let request = context.extensions.get::<http::request::Parts>()?;
    let named = request.extensions.get::<Caller>().cloned();
    Some(Arc::new(named.unwrap_or_else(|| Caller::new("anonymous"))))
}

fn split(params: Value) -> Params {
    let Value::Object(mut others) = params else {
        return Params::default();
    };
    others.retain(|key, value| key != "_meta" && !value.is_null());
    Params {
        name: others
            .remove("name")
            .and_then(|name| serde_json::from_value(name).ok()),
        arguments: others
            .remove("arguments")
            .map(|arguments| arguments.to_string()),
        others,
    }
}

fn result_or_questions<Complete, Response>(result: Value) -> RmcpResult<Response>
where
    Complete: DeserializeOwned,
    Response: From<Complete> + From<model::InputRequiredResult>,
{
    if result["resultType"] == "input_required" {
        return typed::<model::InputRequiredResult>(serde_json::from_value(result))
            .map(Response::from);
    }
    typed::<Complete>(serde_json::from_value(result)).map(Response::from)
}

fn typed<T>(decoded: serde_json::Result<T>) -> RmcpResult<T> {
    decoded.map_err(|_| ErrorData::internal_error(Refusal::unrepresentable().message, None))
}
