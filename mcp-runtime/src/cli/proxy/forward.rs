//! Passes each request to the target under the policy, and its outcome back.

use std::{
    collections::HashMap,
    future::pending,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use rmcp::model::ServerConfig;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{
    eras, header_arguments,
    kept::Keeper,
    views::{self, Views},
};
use crate::{
    catalog::not_found,
    client::{Connection, RequestError, Tracker},
    contract::{header_arguments::HeaderArguments, tool_json},
    guard::{GuardError, Policy},
    handler::{context::VIEWS_EXTENSION, tool::views_capability},
    mutex::lock,
    service::{
        Answering, Peer, Service, ServiceRequest,
        relay::{self, Relayed},
    },
    wire::{Era, Method, Refusal},
};

pub(super) struct Proxy {
    server: Arc<Connection>,
    policy: Arc<Policy>,
    view_policy: Policy,
    /// From the last listing.
    views: Mutex<Views>,
    keeper: Option<Keeper>,
    /// By tool, from the last listing.
    input_schemas: Mutex<HashMap<String, Value>>,
    /// Whether any tool of that listing had them, even one that callers may not see.
    has_header_arguments: AtomicBool,
}

impl Proxy {
    pub fn new(server: Arc<Connection>, policy: Policy, keeper: Option<Keeper>) -> Self {
        Self {
            server,
            view_policy: policy.for_views(),
            views: Mutex::default(),
            policy: Arc::new(policy),
            keeper,
            input_schemas: Mutex::default(),
            has_header_arguments: AtomicBool::new(false),
        }
    }

    /// An allowlist of tools would mean little if resources gave the same data, so only views pass.
    fn offers(&self, capability: &str) -> bool {
        let passes = match capability {
            "tools" => true,
            "resources" if !self.views().is_empty() => true,
            _ => self.policy.allowed.is_none(),
        };
        passes && self.server.offers(capability)
    }

    fn views(&self) -> MutexGuard<'_, Views> {
        self.views.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The tools that callers may see. Their schemas are kept, to check headers against.
    pub fn adopt(&self, mut tools: Vec<Value>) -> Vec<Value> {
        let has_headers = |tool: &Value| header_arguments::are_in(&tool["inputSchema"]);
        (self.has_header_arguments).store(tools.iter().any(has_headers), Ordering::Relaxed);
        tools.retain(|tool| {
            let name = tool_json::name(tool);
            let is_usable =
                !self.server.mirrors_arguments() || HeaderArguments::of(tool).invalid.is_empty();
            if !is_usable {
                tracing::warn!("The tool {name:?} is not listed: its `x-mcp-header` is not valid");
            }
            is_usable && self.policy.admit(name).is_ok()
        });
        if let Some(keeper) = &self.keeper {
            tools.push(keeper.definition(&tools));
        }
        *self.views() = Views::of(&tools);
        let schema = |it: &Value| (tool_json::name(it).to_owned(), it["inputSchema"].clone());
        let known = self.input_schemas.lock();
        *known.unwrap_or_else(PoisonError::into_inner) = tools.iter().map(schema).collect();
        tools
    }

    /// The input schema of the tool that a request calls, to check its headers against.
    async fn schema_for(&self, request: &ServiceRequest) -> Result<Option<Value>, Refusal> {
        let context = &request.context;
        let has_headers = request.method == Method::CallTool
            && context.era == Era::Modern
            && context.origin.headers.is_some();
        let name = request.params.name.as_deref();
        let Some(name) = name.filter(|_| has_headers) else {
            return Ok(None);
        };
        let known = || lock(&self.input_schemas).get(name).cloned();
        let may_have_headers =
            || self.has_header_arguments.load(Ordering::Relaxed) && self.policy.admit(name).is_ok();
        let schema = match known() {
            Some(schema) => schema,
            None if may_have_headers() => {
                self.adopt(self.whole_list(Method::ListTools, "tools").await?);
                known().ok_or_else(|| header_arguments::unlisted_tool(name))?
            }
            None => return Ok(None),
        };
        let arguments = request.params.arguments.as_deref().unwrap_or("{}");
        header_arguments::check_names(&schema, arguments)?;
        Ok(Some(schema))
    }

    async fn pass_on(&self, request: Relayed<'_>, lacks_views: bool) -> Result<Value, Refusal> {
        let method = request.method;
        let has_allowlist = self.policy.allowed.is_some();
        let reads_view = method == Method::ReadResource && self.views().include(&request.params);
        let capability = method.name().split('/').next().unwrap_or_default();
        match method {
            _ if !self.offers(capability) => Err(Refusal::method_not_found(method)),
            Method::ListTools => self.list_tools(lacks_views).await,
            Method::CallTool => self.call_tool(request).await,
            Method::ListResources if has_allowlist => self.list_views().await,
            Method::ListTemplates if has_allowlist => Ok(json!({"resourceTemplates": []})),
            Method::ReadResource if has_allowlist && !reads_view => {
                let uri = request.params["uri"].as_str().unwrap_or_default();
                Err(not_found::resource(uri))
            }
            _ => {
                let policy = if reads_view {
                    &self.view_policy
                } else {
                    &self.policy
                };
                let forwarded = self.forward(method.name(), request, policy).await;
                forwarded.map_err(|error| Refusal::new(Refusal::INTERNAL, error.to_string()))?
            }
        }
    }

    async fn list_tools(&self, lacks_views: bool) -> Result<Value, Refusal> {
        let mut tools = self.adopt(self.whole_list(Method::ListTools, "tools").await?);
        if lacks_views {
            tools.retain(|tool| !views::is_for_views(tool));
        }
        Ok(json!({"tools": tools}))
    }

    /// They come as one page, since the target's cursors could name what is withheld.
    async fn list_views(&self) -> Result<Value, Refusal> {
        let mut resources = self.whole_list(Method::ListResources, "resources").await?;
        resources.retain(|resource| self.views().include(resource));
        let screened = self.view_policy.screen(
            Method::ListResources.name(),
            json!({"resources": resources}),
        );
        screened.map_err(|error| Refusal::new(Refusal::INTERNAL, error.to_string()))
    }

    async fn whole_list(&self, method: Method, key: &str) -> Result<Vec<Value>, Refusal> {
        let late = |_| {
            Refusal::new(
                Refusal::INTERNAL,
                format!("TIMEOUT: the server listed no {key}"),
            )
        };
        let listing = self.server.list(method.name(), key);
        let listed = tokio::time::timeout(self.policy.timeout, listing).await;
        (listed.map_err(late)?).map_err(|error| self.refusal(&error))
    }

    async fn call_tool(&self, request: Relayed<'_>) -> Result<Value, Refusal> {
        let name = tool_json::name(&request.params).to_owned();
        if let Some(keeper) = self.keeper.as_ref().filter(|it| it.reads_as(&name)) {
            let arguments = &request.params["arguments"];
            return Ok(keeper
                .read_page(arguments, request.caller, self.policy.max_bytes)
                .await);
        }
        let call = async {
            self.policy.admit(&name)?;
            self.forward(&name, request, &self.policy).await
        };
        call.await.unwrap_or_else(|error| {
            tracing::warn!(code = error.code(), "The guard stopped a call");
            Ok(tool_json::error_result(error))
        })
    }

    /// `name` is what an error of the guard calls the request.
    async fn forward(
        &self,
        name: &str,
        mut request: Relayed<'_>,
        policy: &Policy,
    ) -> Result<Result<Value, Refusal>, GuardError> {
        let visit = eras::take_visit(&mut request.params);
        if visit == Some(eras::Visit::Declined) {
            let message = format!("The user declined to open the page that {name} needs.");
            return Ok(eras::failure(request.method, message));
        }
        let mut tracker = Tracker::default();
        if let Some(sink) = request.progress.take() {
            let policy = Arc::clone(&self.policy);
            tracker.on_progress = Some(Arc::new(move |it: &Value| report(&policy, it, &sink)));
        }
        let sending =
            (self.server).complete_tracked(request.method.name(), request.params.take(), &tracker);
        match policy.limit(name, sending, pending()).await {
            Ok(Ok(result)) => self.fit(name, result, &request, policy).await.map(Ok),
            Ok(Err(error)) if error.is_too_large() => Err(policy.too_large(name, None)),
            Ok(Err(error)) => Ok(eras::translate(
                self.refusal(&error),
                &request,
                visit.is_some(),
            )),
            Err(_) if !tracker.was_sent.load(Ordering::Relaxed) => Err(policy.unsent(name)),
            Err(stopped) => Err(stopped),
        }
    }

    /// Only with a keeper can a result that is over the cap get this far.
    async fn fit(
        &self,
        name: &str,
        result: Value,
        request: &Relayed<'_>,
        policy: &Policy,
    ) -> Result<Value, GuardError> {
        let (Some(keeper), cap) = (&self.keeper, policy.max_bytes) else {
            return Ok(result);
        };
        let bytes = result.to_string().len();
        let outline = match request.method {
            _ if bytes <= cap => return Ok(result),
            Method::CallTool => keeper.keep(name, result, request.caller, cap).await,
            _ => None,
        };
        outline.ok_or_else(|| policy.too_large(name, Some(bytes)))
    }

    fn refusal(&self, error: &RequestError) -> Refusal {
        let code = error.code().and_then(|code| code.try_into().ok());
        let mut refusal = json!({"message": error.message(), "data": error.data()});
        if refusal.to_string().len() > self.policy.max_bytes {
            refusal = json!({"message": "OUTPUT_TOO_LARGE: the server's error is over the limit"});
        }
        self.policy.redactor.data(&mut refusal);
        let message = refusal["message"].as_str().unwrap_or_default().to_owned();
        Refusal {
            data: Some(refusal["data"].take()).filter(|data| !data.is_null()),
            ..Refusal::new(code.unwrap_or(Refusal::INTERNAL), message)
        }
    }
}

/// A message is capped and redacted as a result is. A caller who reads slowly misses reports.
fn report(policy: &Policy, progress: &Value, sink: &mpsc::Sender<Value>) {
    const MAX_MESSAGE_BYTES: usize = 4096;
    let message = progress["message"].as_str();
    let message = message.filter(|it| it.len() <= policy.max_bytes.min(MAX_MESSAGE_BYTES));
    let mut message = json!(message);
    policy.redactor.data(&mut message);
    let [done, total] = ["progress", "total"].map(|key| progress[key].as_f64());
    let _ = sink.try_send(json!({"progress": done, "total": total, "message": message}));
}

impl Service for Proxy {
    /// No change of the server's is passed on, so no capability says that it is.
    fn describe(&self, _: bool) -> ServerConfig {
        let mut info = self.server.server_info().clone();
        let offered = ["tools", "resources", "prompts"]
            .into_iter()
            .filter(|capability| self.offers(capability));
        info["capabilities"] = offered.map(|capability| (capability, json!({}))).collect();
        if self.views().use_extension() {
            info["capabilities"]["extensions"][VIEWS_EXTENSION] = views_capability();
        }
        relay::describe(&info)
    }

    fn answer<'a>(&'a self, request: Box<ServiceRequest>, peer: Peer<'a>) -> Answering<'a> {
        Box::pin(async move {
            let input_schema = self.schema_for(&request).await?;
            relay::answer(self, &request, peer, input_schema, |relayed| {
                self.pass_on(relayed, request.context.lacks_views())
            })
            .await
        })
    }
}
