//! The test client.

use std::{
    collections::HashSet,
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{
    CallResult, Output, RawRequest, RequestError, Subscription,
    journal::{Entries, Journal, WAIT_LIMIT},
    launch::Running,
};
use crate::{
    client::{Connection, Tracker},
    contract::tool_json,
    guard::CallTool,
    handler::context::Era,
    wire::Method,
};

/// A connection to a server under test. Dropping it stops a server that it started.
///
/// Start from [`in_memory`](Self::in_memory), [`stdio`](Self::stdio), [`http`](Self::http),
/// [`command`](Self::command) or [`url`](Self::url). It needs a tokio runtime.
///
/// ```test_harness
/// use mcp_runtime::{prelude::*, serde_json::json, testing::Client};
///
/// #[mcp_server]
/// mod hello {
///     /// Greet someone.
///     #[mcp_tool(annotations(read_only))]
///     async fn greet(name: String) -> String {
///         format!("Hello, {name}!")
///     }
/// }
///
/// #[mcp_runtime::test]
/// async fn it_greets_by_name() {
///     let client = Client::in_memory(hello::server()).connect().await;
///     let result = client.call("greet", json!({"name": "Ada"})).await;
///     assert_eq!(result.text(), "Hello, Ada!");
/// }
/// ```
pub struct Client {
    connection: Arc<Connection>,
    journal: Journal,
    server: Running,
    next_progress_token: AtomicU64,
    subscriptions: Mutex<tokio::task::JoinSet<()>>,
}

impl Client {
    pub(super) fn new(connection: Connection, journal: Journal, server: Running) -> Self {
        Self {
            connection: Arc::new(connection),
            journal,
            server,
            next_progress_token: AtomicU64::new(1),
            subscriptions: Mutex::default(),
        }
    }

    /// Calls a tool, answering its questions as scripted, and following it if it becomes a task.
    /// Dropping the future cancels the call.
    pub async fn call(&self, tool: &str, arguments: Value) -> CallResult {
        let params = json!({"name": tool, "arguments": arguments});
        self.send_call(tool, params, &Tracker::default()).await
    }

    /// Like [`call`](Self::call), but asks for progress and collects it. A task's reports have
    /// only a `message`.
    pub async fn call_with_progress(&self, tool: &str, arguments: Value) -> CallResult {
        let token = self.next_progress_token.fetch_add(1, Ordering::Relaxed);
        let token = format!("progress-{token}");
        let meta = json!({"progressToken": token});
        let params = json!({"name": tool, "arguments": arguments, "_meta": meta});
        let statuses = Arc::new(std::sync::Mutex::new(Vec::new()));
        let seen = Arc::clone(&statuses);
        let tracker = Tracker {
            on_progress: Some(Arc::new(move |status: &Value| {
                seen.lock()
                    .iter_mut()
                    .for_each(|it| it.push(status.clone()));
            })),
            ..Tracker::default()
        };
        let mut result = self.send_call(tool, params, &tracker).await;
        result.progress = self.journal.read(|entries| {
            let params = entries.notifications().map(|message| &message["params"]);
            let own = params.filter(|params| params["progressToken"] == *token);
            own.cloned().collect()
        });
        (statuses.lock().iter_mut()).for_each(|it| result.progress.append(it));
        result
    }

    /// Reads a resource, answering its questions as scripted.
    pub async fn read_resource(&self, uri: &str) -> Result<Value, RequestError> {
        patiently(
            self.connection
                .complete(Method::ReadResource.name(), json!({"uri": uri})),
        )
        .await
    }

    /// Gets a prompt, answering its questions as scripted. Each argument is a string.
    pub async fn get_prompt(&self, name: &str, arguments: Value) -> Result<Value, RequestError> {
        let params = json!({"name": name, "arguments": arguments});
        patiently(self.connection.complete(Method::GetPrompt.name(), params)).await
    }

    /// Subscribes to an event from now on, by a stream, which needs the modern era.
    ///
    /// # Panics
    ///
    /// If the server refuses.
    pub async fn subscribe(&self, event: &str, arguments: Value) -> Subscription {
        // Two at once could not tell their streams apart.
        let _alone = self.subscriptions.lock().await;
        let params = json!({"name": event, "arguments": arguments});
        Subscription::open(Arc::clone(&self.connection), self.journal.clone(), params).await
    }

    async fn send_call(&self, tool: &str, params: Value, tracker: &Tracker) -> CallResult {
        let calling = (self.connection).complete_tracked(Method::CallTool.name(), params, tracker);
        CallResult {
            tool: tool.to_owned(),
            outcome: patiently(calling).await,
            progress: Vec::new(),
            structured: std::sync::OnceLock::new(),
        }
    }

    /// Follows `nextCursor` to the end and returns each page. Panics if one fails.
    pub async fn pages(&self, tool: &str, mut arguments: Value) -> Vec<CallResult> {
        let definition = self.tool(tool).await;
        let mut pages = Vec::new();
        let mut cursors = HashSet::new();
        loop {
            let page = self.call(tool, arguments.clone()).await;
            let next = tool_json::next_cursor(page.expect_success().raw());
            pages.push(page);
            let Some(cursor) = next else { return pages };
            assert!(
                cursors.insert(cursor.clone()),
                "`{tool}` gave the cursor {cursor:?} twice, so its pages never end"
            );
            arguments[tool_json::cursor_argument(&definition)] = cursor.into();
        }
    }

    /// The items of all [`pages`](Self::pages), decoded.
    pub async fn walk<T: DeserializeOwned>(&self, tool: &str, arguments: Value) -> Vec<T> {
        let pages = self.pages(tool, arguments).await;
        let items = |page: &CallResult| {
            let data = tool_json::data(page.raw());
            let fields = data.as_object().into_iter().flatten();
            let mut lists = fields
                .filter(|(_, it)| it.is_array())
                .map(|(name, _)| &**name);
            // A page's list comes after its other fields.
            let name = lists.next_back().filter(|_| !data["items"].is_array());
            page.decode_at::<Vec<T>>(&format!("/{}", name.unwrap_or("items")))
        };
        pages.iter().flat_map(items).collect()
    }

    /// Every tool definition, in the protocol's shape.
    ///
    /// They are as the server sent them, with any fields and tools that a host would drop.
    pub async fn tools(&self) -> Vec<Value> {
        match patiently(self.connection.tools()).await {
            Ok(tools) => tools,
            Err(error) => panic!("cannot list the tools: {error}"),
        }
    }

    /// One tool's definition. Panics if the server does not list it.
    pub async fn tool(&self, name: &str) -> Value {
        let tools = self.tools().await;
        tool_json::find(&tools, name).cloned().unwrap_or_else(|| {
            let names: Vec<_> = tools.iter().map(tool_json::name).collect();
            panic!("the server has no tool `{name}`; it lists {names:?}")
        })
    }

    /// Sends any request, once: an `input_required` result comes back as it is.
    ///
    /// What the era needs in `_meta` is added, and keys of `params._meta` win over it.
    pub async fn request(&self, method: &str, params: Value) -> Result<Value, RequestError> {
        patiently(self.connection.request(method, params)).await
    }

    /// Sends any notification.
    pub async fn notify(&self, method: &str, params: Value) {
        if let Err(error) = self.connection.notify(method, params).await {
            panic!("cannot send {method}: {error}");
        }
    }

    /// Opens a modern subscription, such as `{"toolsListChanged": true}`, for the client's life.
    /// Returns the filter that the server acknowledged.
    pub async fn listen(&self, filter: Value) -> Value {
        const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
        let acknowledgements = |entries: &Entries| -> Vec<Value> {
            let all = entries.notifications();
            all.filter(|it| it["method"] == ACKNOWLEDGED)
                .cloned()
                .collect()
        };
        let mut subscriptions = self.subscriptions.lock().await;
        let earlier = self.journal.read(acknowledgements).len();
        let connection = Arc::clone(&self.connection);
        let (end, ended) = tokio::sync::oneshot::channel();
        subscriptions.spawn(async move {
            let params = json!({"notifications": filter});
            let _ = end.send(connection.request(Method::Listen.name(), params).await);
        });
        let next = |entries: &Entries| acknowledgements(entries).into_iter().nth(earlier);
        tokio::select! {
            biased;
            acknowledged = self.journal.wait_for(next) => match acknowledged {
                Some(message) => message["params"]["notifications"].clone(),
                None => panic!("the server never acknowledged the subscription"),
            },
            Ok(outcome) = ended => panic!("the server refused the subscription: {outcome:?}"),
        }
    }

    /// Every message from the server so far, in order.
    pub fn received(&self) -> Vec<Value> {
        self.journal.read(|entries| entries.received.clone())
    }

    /// The notifications so far, in order, each with its `method` and `params`.
    pub fn notifications(&self) -> Vec<Value> {
        (self.journal).read(|entries| entries.notifications().cloned().collect())
    }

    /// The first notification with this method, as soon as there is one.
    pub async fn wait_for_notification(&self, method: &str) -> Value {
        let find = |entries: &Entries| {
            let mut all = entries.notifications();
            all.find(|message| message["method"] == method).cloned()
        };
        self.journal.wait_for(find).await.unwrap_or_else(|| {
            let seen = Value::from(self.notifications());
            panic!("{method} never came; the notifications were {seen:#}")
        })
    }

    /// What the server has asked the client, in either era, each as `{method, params}`.
    pub fn questions(&self) -> Vec<Value> {
        let mut questions = Vec::new();
        for message in self.received() {
            if let Some(inputs) = message["result"]["inputRequests"].as_object() {
                questions.extend(inputs.values().cloned());
            } else if let (Some(_), Some(method)) = (message.get("id"), message.get("method")) {
                questions.push(json!({"method": method, "params": message["params"]}));
            }
        }
        questions
    }

    /// The server's `protocolVersion`, `capabilities`, `serverInfo` and `instructions`.
    pub fn server_info(&self) -> Value {
        self.connection.server_info().clone()
    }

    /// The era that the connection speaks.
    pub fn era(&self) -> Era {
        self.connection.era()
    }

    /// What the server's process has written to stderr so far.
    pub fn stderr(&self) -> String {
        self.journal.read(|entries| entries.stderr.clone())
    }

    /// The first line of the server's stderr that contains `text`, as soon as there is one.
    pub async fn wait_for_stderr(&self, text: &str) -> String {
        let find = |entries: &Entries| {
            let line = entries.stderr.lines().find(|line| line.contains(text));
            line.map(str::to_owned)
        };
        let line = self.journal.wait_for(find).await;
        line.unwrap_or_else(|| panic!("{text:?} never came on stderr:\n{}", self.stderr()))
    }

    pub(super) fn has_key(&self, key: &str) -> bool {
        self.server.keys.contains(key)
    }

    #[cfg(feature = "http")]
    #[track_caller]
    pub(super) fn callers(&self) -> &super::callers::Callers {
        let callers = self.server.callers.as_ref();
        callers.expect("this client is not from `Client::in_memory(..).caller(..)`")
    }

    /// The id of the server's process. Panics if the client started none.
    #[track_caller]
    pub fn pid(&self) -> u32 {
        let pid = self.server.process.as_ref().and_then(|child| child.pid());
        pid.expect("this client started no process")
    }

    /// The URL that the client speaks to. Panics unless it uses HTTP.
    #[track_caller]
    pub fn endpoint(&self) -> &str {
        self.server.remote().url.as_str()
    }

    /// The `MCP_API_KEY` of a server that [`http`](Self::http) started. Panics for any other.
    #[track_caller]
    pub fn api_key(&self) -> &str {
        (self.server.api_key.as_deref()).expect("this client gave its server no API key")
    }

    /// An HTTP request to change by hand. As it is, it is a valid `ping` with the client's
    /// credentials. Panics unless the client uses HTTP.
    #[track_caller]
    pub fn raw_http(&self) -> RawRequest {
        RawRequest::new(self.server.remote().clone())
    }

    /// A request to one of the server's routes, such as `"POST /webhooks/payments?attempt=2"`. It has the
    /// client's credentials and an empty body. Panics unless the client uses HTTP, as one in memory
    /// does once it has a `caller`.
    #[track_caller]
    pub fn route(&self, method_and_path: &str) -> RawRequest {
        let parts = method_and_path.trim().split_once(' ');
        let (method, path) = parts.expect("write a method and then a path, as in \"GET /version\"");
        let request = self.raw_http().method(&method.to_ascii_uppercase());
        request.path(path.trim_start()).body([])
    }

    /// Disconnects, stops a server that the client started, and returns all that it wrote.
    pub async fn stop(mut self) -> Output {
        self.subscriptions.get_mut().shutdown().await;
        self.connection.close().await;
        let status = self.server.stop().await;
        Output::new(status, self.journal.take(), self.server)
    }
}

async fn patiently<T>(
    request: impl Future<Output = Result<T, RequestError>>,
) -> Result<T, RequestError> {
    let late = || RequestError::unanswered(format!("no answer in {} s", WAIT_LIMIT.as_secs()));
    (tokio::time::timeout(WAIT_LIMIT, request).await).unwrap_or_else(|_| Err(late()))
}

impl CallTool for Client {
    async fn call_tool(
        &self,
        name: &str,
        arguments: Value,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        Ok(self.call(name, arguments).await.outcome?)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut client = f.debug_struct("Client");
        client.field("era", &self.era()).finish_non_exhaustive()
    }
}
