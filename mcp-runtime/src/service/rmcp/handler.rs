//! One connection's rmcp handler: each method of the protocol, handed to the pipeline.
#![expect(deprecated, reason = "the legacy era is still served")]

use std::sync::{Arc, Mutex, PoisonError};

use futures_util::FutureExt;
use rmcp::{ErrorData, ServerHandler, model as rm, service::SubscriptionContext};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::sync::broadcast::Receiver;
use tokio_util::sync::CancellationToken;

use super::verbatim;
use crate::{
    handler::context::{Era, Origin, Resume, TASKS_EXTENSION},
    handler::events::ChangeEvent,
    handler::tool::{Completion, SKILLS_EXTENSION, VIEW_MIME_TYPE, VIEWS_EXTENSION},
    pipeline::{Completable, List, Pipeline, TaskRequests},
    service::{
        Link,
        connection::{Connection, Sender, Wanted},
        session::Handshake,
        wire::{self, Context},
    },
    wire::Refusal,
};

type Reply<T> = Result<T, ErrorData>;

pub(crate) struct Handler {
    /// Its `stopping` also fires when the connection ends.
    pub(super) connection: Connection,
    /// Receivers made before a subscription is acknowledged, so that no later event is missed.
    pub(super) early_changes: Mutex<Vec<Receiver<ChangeEvent>>>,
}

impl Handler {
    pub fn new(pipeline: Arc<Pipeline>, link: Link, stopping: &CancellationToken) -> Self {
        Self {
            connection: Connection {
                pipeline,
                link,
                stopping: stopping.child_token(),
            },
            early_changes: Mutex::default(),
        }
    }

    fn error(&self, refusal: Refusal) -> ErrorData {
        wire::error(self.connection.pipeline.masker(), refusal)
    }

    fn refuse(&self, refusal: Refusal, origin: &Origin) -> ErrorData {
        origin.trail.end(refusal.outcome);
        self.error(refusal)
    }

    async fn show_task(&self, id: &str, origin: &Origin) -> Reply<rm::GetTaskResult> {
        let requests = TaskRequests::new(&self.connection.pipeline, origin);
        let task = match Box::pin(requests.get(id)).await {
            Ok((task, true)) => wire::questions(&task).map(|task| task.to_string()),
            task => task.map(|(task, _)| task),
        };
        verbatim::wrap_task(task.map_err(|refusal| self.refuse(refusal, origin))?)
    }

    async fn run(
        &self,
        wanted: Wanted<'_>,
        resume: Option<Resume>,
        context: Context,
    ) -> Reply<String> {
        tracing::trace!("Answering through rmcp");
        let era = wire::era(&context);
        // On stateless HTTP, rmcp makes up whatever details a legacy request does not give.
        let is_known = self.connection.link.can_ask(era);
        let info = match era {
            Era::Modern => context.meta.client_info(),
            Era::Legacy => context.client_info().filter(|_| is_known),
        };
        let capabilities = context.client_capabilities().filter(|_| is_known);
        let version = context.protocol_version();
        let sender = Sender {
            id: context.id.clone(),
            era,
            client: wire::client(info, version.as_ref(), capabilities.as_ref()),
            meta: Some(Arc::new(context.meta.0.0.clone())),
            resume,
            peer: Some(context.peer.clone()),
            #[cfg(feature = "unstable-rmcp")]
            raw: Some(Arc::new(context.clone())),
        };
        // A client that has gone is no reason to fail the call.
        let notify = |it| context.peer.send_notification(it).map(drop);
        let (origin, cancel) = (wire::origin(&context), context.ct.clone());
        // Boxed, because rmcp copies each request's future several times as it spawns it.
        Box::pin((self.connection).run(wanted, sender, origin, cancel, notify)).await
    }

    /// Only what the server really has. `can_notify` is whether the client can be reached later.
    fn capabilities(&self, can_notify: bool) -> rm::ServerCapabilities {
        let (pipeline, catalog) = (&self.connection.pipeline, &self.connection.pipeline.catalog);
        let announces = can_notify && pipeline.can_change();
        let list = if announces {
            json!({"listChanged": true})
        } else {
            json!({})
        };
        let mut all = json!({});
        if self.offers(List::Tools) {
            all["tools"] = list.clone();
        }
        if catalog.has_prompts() {
            all["prompts"] = list.clone();
        }
        if catalog.has_resources() {
            all["resources"] = list;
            if announces {
                all["resources"]["subscribe"] = true.into();
            }
        }
        if catalog.has_views() {
            all["extensions"][VIEWS_EXTENSION] = json!({"mimeTypes": [VIEW_MIME_TYPE]});
        }
        if catalog.has_skills() {
            all["extensions"][SKILLS_EXTENSION] = json!({"directoryRead": true});
        }
        if pipeline.offers_completion() {
            all["completions"] = json!({});
        }
        if pipeline.catalog.has_tasks() {
            all["extensions"][TASKS_EXTENSION] = json!({});
        }
        if can_notify && self.can_log() {
            all["logging"] = json!({});
        }
        wire::typed(all).unwrap_or_default()
    }

    fn can_log(&self) -> bool {
        let mut can_log = self.connection.pipeline.can_change();
        self.connection
            .pipeline
            .catalog
            .each_entry(|entry| can_log |= entry.takes_context);
        can_log
    }

    fn offers(&self, list: List) -> bool {
        let catalog = &self.connection.pipeline.catalog;
        match list {
            List::Tools => catalog.has_tools() || self.connection.pipeline.can_change(),
            List::Prompts => catalog.has_prompts(),
            List::Skills => catalog.has_skills(),
            List::Resources | List::Templates => catalog.has_resources(),
        }
    }

    async fn list<Method: rm::ConstString, T: DeserializeOwned>(
        &self,
        list: List,
        request: Option<rm::PaginatedRequestParams>,
        context: Context,
    ) -> Reply<T> {
        if !self.offers(list) {
            return Err(ErrorData::method_not_found::<Method>());
        }
        let cursor = request.and_then(|request| request.cursor);
        let cursor = cursor.as_deref().filter(|cursor| !cursor.is_empty());
        let caller = wire::origin(&context).caller;
        let (pipeline, era) = (&self.connection.pipeline, wire::era(&context));
        let result = Box::pin(pipeline.list(list, cursor, caller.as_ref(), era)).await;
        wire::typed(result.map_err(|refusal| self.error(refusal))?)
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        self.connection.stopping.cancel();
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> rm::ServerConfig {
        let identity = &self.connection.pipeline.identity;
        let mut info = rm::ServerConfig::new(self.capabilities(true));
        info.server_info = wire::typed(identity.server_info()).unwrap_or_default();
        info.instructions.clone_from(&identity.instructions);
        info
    }

    async fn initialize(
        &self,
        request: rm::InitializeRequestParams,
        context: Context,
    ) -> Reply<rm::InitializeResult> {
        let mut result = self.negotiate_initialize(&request)?;
        let Some(session) = self.connection.link.session() else {
            result.capabilities = self.capabilities(false);
            return Ok(result);
        };
        let mut negotiated = request;
        negotiated.protocol_version = result.protocol_version.clone();
        let client = wire::client(
            Some(negotiated.client_info.clone()),
            Some(&negotiated.protocol_version),
            Some(&negotiated.capabilities),
        );
        context.peer.set_peer_info(negotiated);
        let peer = context.peer.clone();
        if session.set_handshake(Handshake { peer, client }) {
            self.forward_changes(context.peer, Arc::clone(session));
        }
        Ok(result)
    }

    async fn list_tools(
        &self,
        request: Option<rm::PaginatedRequestParams>,
        context: Context,
    ) -> Reply<rm::ListToolsResult> {
        self.list::<rm::ListToolsRequestMethod, _>(List::Tools, request, context)
            .await
    }

    async fn list_prompts(
        &self,
        request: Option<rm::PaginatedRequestParams>,
        context: Context,
    ) -> Reply<rm::ListPromptsResult> {
        self.list::<rm::ListPromptsRequestMethod, _>(List::Prompts, request, context)
            .await
    }

    async fn list_skills(
        &self,
        request: Option<rm::PaginatedRequestParams>,
        context: Context,
    ) -> Reply<rm::ListSkillsResult> {
        self.list::<rm::ListSkillsRequestMethod, _>(List::Skills, request, context)
            .await
    }

    async fn get_skill(
        &self,
        request: rm::GetSkillRequestParams,
        context: Context,
    ) -> Reply<rm::GetSkillResult> {
        let (pipeline, caller) = (&self.connection.pipeline, wire::origin(&context).caller);
        let skill = pipeline.get_skill(&request.uri, caller.as_ref(), wire::era(&context));
        wire::typed(
            Box::pin(skill)
                .await
                .map_err(|refusal| self.error(refusal))?,
        )
    }

    async fn read_resource_directory(
        &self,
        request: rm::ReadResourceDirectoryRequestParams,
        context: Context,
    ) -> Reply<rm::ReadResourceDirectoryResult> {
        let (pipeline, caller) = (&self.connection.pipeline, wire::origin(&context).caller);
        let files = pipeline.read_directory(&request.uri, caller.as_ref(), wire::era(&context));
        wire::typed(
            Box::pin(files)
                .await
                .map_err(|refusal| self.error(refusal))?,
        )
    }

    async fn list_resources(
        &self,
        request: Option<rm::PaginatedRequestParams>,
        context: Context,
    ) -> Reply<rm::ListResourcesResult> {
        self.list::<rm::ListResourcesRequestMethod, _>(List::Resources, request, context)
            .await
    }

    async fn list_resource_templates(
        &self,
        request: Option<rm::PaginatedRequestParams>,
        context: Context,
    ) -> Reply<rm::ListResourceTemplatesResult> {
        self.list::<rm::ListResourceTemplatesRequestMethod, _>(List::Templates, request, context)
            .await
    }

    async fn call_tool(
        &self,
        request: rm::CallToolRequestParams,
        context: Context,
    ) -> Reply<rm::CallToolResponse> {
        let (name, arguments) = (&*request.name, &*arguments(request.arguments, &context));
        let resume = resume(request.request_state, request.input_responses);
        let result = self.run(Wanted::Tool { name, arguments }, resume, context);
        verbatim::wrap::<rm::CallToolResult>("content", result.await?).map(Into::into)
    }

    async fn get_prompt(
        &self,
        request: rm::GetPromptRequestParams,
        context: Context,
    ) -> Reply<rm::GetPromptResponse> {
        let (name, arguments) = (&*request.name, &*arguments(request.arguments, &context));
        let resume = resume(request.request_state, request.input_responses);
        let result = self.run(Wanted::Prompt { name, arguments }, resume, context);
        verbatim::wrap::<rm::GetPromptResult>("messages", result.await?).map(Into::into)
    }

    async fn read_resource(
        &self,
        request: rm::ReadResourceRequestParams,
        context: Context,
    ) -> Reply<rm::ReadResourceResponse> {
        let resume = resume(request.request_state, request.input_responses);
        let result = self.run(Wanted::Resource { uri: &request.uri }, resume, context);
        verbatim::wrap::<rm::ReadResourceResult>("contents", result.await?).map(Into::into)
    }

    async fn complete(
        &self,
        request: rm::CompleteRequestParams,
        context: Context,
    ) -> Reply<rm::CompleteResult> {
        let target = match &request.r#ref {
            _ if !self.connection.pipeline.offers_completion() => None,
            rm::Reference::Prompt(prompt) => Some(Completable::Prompt(&prompt.name)),
            rm::Reference::Resource(resource) => Some(Completable::Resource(&resource.uri)),
            _ => None,
        };
        let target = target.ok_or_else(ErrorData::method_not_found::<rm::CompleteRequestMethod>)?;
        let others = request.context.and_then(|context| context.arguments);
        let completion = Completion {
            typed: request.argument.value,
            others: others.into_iter().flatten().collect(),
        };
        let wanted = Wanted::Completion(target, &request.argument.name, completion);
        wire::parsed(&self.run(wanted, None, context).await?)
    }

    async fn get_task(
        &self,
        request: rm::GetTaskParams,
        context: Context,
    ) -> Reply<rm::GetTaskResult> {
        self.show_task(&request.task_id, &wire::origin(&context))
            .await
    }

    async fn update_task(&self, request: rm::UpdateTaskParams, context: Context) -> Reply<()> {
        let origin = wire::origin(&context);
        let requests = TaskRequests::new(&self.connection.pipeline, &origin);
        let responses = request.input_responses.into_iter().collect();
        let updated = Box::pin(requests.update(&request.task_id, &responses)).await;
        updated.map_err(|refusal| self.refuse(refusal, &origin))
    }

    async fn cancel_task(&self, request: rm::CancelTaskParams, context: Context) -> Reply<()> {
        let origin = wire::origin(&context);
        let requests = TaskRequests::new(&self.connection.pipeline, &origin);
        let cancelled = Box::pin(requests.cancel(&request.task_id)).await;
        cancelled.map_err(|refusal| self.refuse(refusal, &origin))
    }

    async fn set_level(&self, request: rm::SetLevelRequestParams, _: Context) -> Reply<()> {
        if let Some(session) = self.connection.link.session() {
            session.set_log_level(wire::typed(json!(request.level))?);
        }
        Ok(())
    }

    async fn subscribe(&self, request: rm::SubscribeRequestParams, context: Context) -> Reply<()> {
        let session = self.connection.link.session();
        let Some(session) = session.filter(|_| self.connection.pipeline.can_change()) else {
            return Err(ErrorData::method_not_found::<rm::SubscribeRequestMethod>());
        };
        let (pipeline, origin) = (&self.connection.pipeline, wire::origin(&context));
        let allowed = Box::pin(pipeline.authorize_subscription(&request.uri, &origin)).await;
        let subscribed = allowed.and_then(|()| session.subscribe(request.uri));
        subscribed.map_err(|refusal| self.refuse(refusal, &origin))
    }

    async fn unsubscribe(&self, request: rm::UnsubscribeRequestParams, _: Context) -> Reply<()> {
        if let Some(session) = self.connection.link.session() {
            session.unsubscribe(&request.uri);
        }
        Ok(())
    }

    /// rmcp narrows this to the capabilities.
    fn accepted_subscription_filter(
        &self,
        requested: &rm::SubscriptionFilter,
    ) -> Option<rm::SubscriptionFilter> {
        let early = self.early_changes.lock();
        early
            .unwrap_or_else(PoisonError::into_inner)
            .extend(self.connection.pipeline.changes());
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Reply<()> {
        Box::pin(self.serve_subscription(subscription)).await;
        Ok(())
    }

    /// rmcp also sends a request here if it knows the method and cannot decode the parameters.
    async fn on_custom_request(
        &self,
        request: rm::CustomRequest,
        context: Context,
    ) -> Reply<rm::CustomResult> {
        let is_legacy = wire::era(&context) == Era::Legacy;
        let has_tasks = !is_legacy && self.connection.pipeline.catalog.has_tasks();
        let expected = match &*request.method {
            "prompts/get" => "`name` must be a string, and `arguments` an object",
            "resources/read" => "`uri` must be a string",
            "resources/subscribe" | "resources/unsubscribe" if is_legacy => {
                "`uri` must be a string"
            }
            "skills/get" | "resources/directory/read" if self.offers(List::Skills) => {
                "`uri` must be a string"
            }
            "subscriptions/listen" if !is_legacy => "`notifications` must be an object",
            "tasks/get" | "tasks/cancel" if has_tasks => "`taskId` must be a string",
            "tasks/update" if has_tasks => {
                "`taskId` must be a string, and `inputResponses` an object"
            }
            "completion/complete" => "`ref` and `argument` are required",
            "logging/setLevel" if is_legacy => "`level` must be a log level, such as info",
            _ => {
                return Err(ErrorData::new(
                    rm::ErrorCode::METHOD_NOT_FOUND,
                    "Method not found",
                    None,
                ));
            }
        };
        Err(ErrorData::invalid_params(
            format!("Invalid params: {expected}."),
            None,
        ))
    }
}

/// As they were sent. Only a message with a repeated key brings them through rmcp.
fn arguments(decoded: Option<Map<String, Value>>, context: &Context) -> Arc<str> {
    let serialize = || {
        Value::Object(decoded.unwrap_or_default())
            .to_string()
            .into()
    };
    wire::origin(context).arguments.unwrap_or_else(serialize)
}

fn resume(state: Option<String>, responses: Option<rm::InputResponses>) -> Option<Resume> {
    Resume::of(state, responses.map(|it| it.into_iter().collect()))
}
