//! A server made of tool definitions and closures.

use std::{collections::HashMap, error::Error, fmt, future::pending, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use rmcp::model::ServerConfig;
use serde_json::{Value, json};

use super::{CallResult, Client, Connect, launch::Place};
use crate::{
    contract::tool_json::{self, error_result},
    contract::{
        aliases,
        file::{Contract, ToolList},
        sample,
    },
    guard::CallTool,
    handler::context::Era,
    schema::Validator,
    service::{
        Answering, Peer, Service, ServiceRequest,
        relay::{self, Relayed},
    },
    wire::Method,
    wire::Refusal,
};

type Closure = Box<dyn Fn(Value) -> BoxFuture<'static, Result<Value, String>> + Send + Sync>;

/// Stands in for a server, given its tool definitions. It checks arguments as they are, and repairs
/// nothing.
///
/// ```
/// use mcp_runtime::{serde_json::json, testing::Mock};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let tools = json!([{"name": "greet", "inputSchema": {"type": "object", "required": ["name"]}}]);
/// let mock = Mock::new(&tools).on("greet", |arguments| async move {
///     Ok::<_, String>(json!(format!("Hello, {}", arguments["name"])))
/// });
/// assert_eq!(mock.call("greet", json!({"name": 7})).await.text(), "Hello, 7");
/// mock.call("greet", json!({})).await.expect_invalid("name");
/// # }
/// ```
pub struct Mock {
    definitions: Vec<Value>,
    tools: HashMap<String, MockTool>,
    latency: Duration,
}

struct MockTool {
    input: Validator,
    /// The result when there is no closure.
    canned: Value,
    closure: Option<Closure>,
}

impl Mock {
    /// Takes a list of definitions, or a contract file's contents. A tool answers with its entry
    /// in the file's `results`, or else with a value made to fit its output schema.
    ///
    /// # Panics
    ///
    /// If a definition has no name of its own, or a schema that is not valid.
    #[track_caller]
    pub fn new(definitions: &Value) -> Self {
        let contract = ToolList::of(definitions).and_then(ToolList::into_contract);
        match contract.and_then(Self::from_contract) {
            Ok(mock) => mock,
            Err(problem) => panic!("cannot mock these definitions: {problem}"),
        }
    }

    pub(crate) fn from_contract(mut contract: Contract) -> Result<Self, String> {
        let mut tools = HashMap::new();
        for definition in &contract.tools {
            let name = tool_json::name(definition);
            let tool = MockTool::new(definition, contract.results.remove(name));
            let tool = tool.map_err(|problem| format!("the tool {name:?}: {problem}"))?;
            tools.insert(name.to_owned(), tool);
        }
        if let Some(stray) = contract.results.keys().next() {
            return Err(format!("`results` names {stray:?}, which is no tool"));
        }
        Ok(Self {
            definitions: contract.tools,
            tools,
            latency: Duration::ZERO,
        })
    }

    /// Answers a tool with a closure of its arguments. The closure gives text as a JSON string, a
    /// whole result as an object with a `content` list, or any other JSON as data.
    ///
    /// # Panics
    ///
    /// If there is no such tool.
    #[must_use]
    #[track_caller]
    pub fn on<F, E>(
        mut self,
        tool: &str,
        answer: impl Fn(Value) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Value, E>> + Send + 'static,
        E: fmt::Display,
    {
        let Some(mocked) = self.tools.get_mut(tool) else {
            panic!("the mock has no tool `{tool}`");
        };
        mocked.closure = Some(Box::new(move |arguments| {
            let outcome = answer(arguments);
            async { outcome.await.map_err(|error| error.to_string()) }.boxed()
        }));
        self
    }

    /// Makes every call wait this long first.
    #[must_use]
    pub fn latency(mut self, latency: Duration) -> Self {
        self.latency = latency;
        self
    }

    /// The definitions, as they were given.
    pub fn tools(&self) -> &[Value] {
        &self.definitions
    }

    /// Calls a tool with no protocol. An unknown tool or a failing closure is an error result.
    pub async fn call(&self, tool: &str, arguments: Value) -> CallResult {
        self.call_until(tool, arguments, pending()).await
    }

    /// Like [`call`](Self::call), but ends with an error result once `cancel` resolves.
    pub async fn call_until(
        &self,
        tool: &str,
        arguments: Value,
        cancel: impl Future<Output = ()>,
    ) -> CallResult {
        let result = tokio::select! {
            biased;
            () = cancel => error_result(format_args!("{tool} was cancelled")),
            outcome = self.respond(tool, arguments) => {
                outcome.unwrap_or_else(|refusal| error_result(refusal.message))
            }
        };
        CallResult {
            tool: tool.to_owned(),
            outcome: Ok(result),
            progress: Vec::new(),
            structured: std::sync::OnceLock::new(),
        }
    }

    async fn respond(&self, name: &str, mut arguments: Value) -> Result<Value, Refusal> {
        let unknown = || Refusal::new(Refusal::INVALID_PARAMS, format!("Tool {name:?} not found"));
        let definition = aliases::find(&self.definitions, name).ok_or_else(unknown)?;
        let tool = &self.tools[tool_json::name(definition)];
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
        if arguments.is_null() {
            arguments = json!({});
        }
        for (alias, real) in aliases::of_arguments(definition) {
            if let Some(fields) = arguments.as_object_mut()
                && let Some(value) = fields.shift_remove(alias)
                && fields.insert(real.to_owned(), value).is_some()
            {
                return Ok(error_result(format_args!(
                    "Input validation error: {real}: was sent twice, also as `{alias}`"
                )));
            }
        }
        if let Err(problems) = tool.input.check_value(&arguments) {
            return Ok(error_result(format_args!(
                "Input validation error: {problems}"
            )));
        }
        let Some(closure) = &tool.closure else {
            return Ok(tool.canned.clone());
        };
        let answer = std::panic::AssertUnwindSafe(async { closure(arguments).await });
        Ok(match answer.catch_unwind().await {
            Ok(answer) => answer.map_or_else(error_result, as_result),
            Err(_) => error_result(format_args!("the closure of {name} panicked")),
        })
    }
}

impl MockTool {
    fn new(definition: &Value, canned: Option<Value>) -> Result<Self, String> {
        let compile = |key: &str| {
            Validator::supplied(definition[key].clone()).map_err(|why| format!("{key}: {why}"))
        };
        let schema = &definition["outputSchema"];
        let output = (!schema.is_null())
            .then(|| compile("outputSchema"))
            .transpose()?;
        let canned = match (canned.map(as_result), output) {
            (Some(result), Some(output)) if !tool_json::is_error(&result) => {
                (output.check_value(&result["structuredContent"]))
                    .map_err(|why| format!("its result does not fit its output schema: {why}"))?;
                result
            }
            (Some(result), _) => result,
            (None, Some(output)) => sample::candidates(schema)
                .find(|candidate| output.check_value(candidate).is_ok())
                .map_or_else(|| error_result(NO_SAMPLE), as_data),
            (None, None) => as_result(format!("{} was called", tool_json::name(definition)).into()),
        };
        Ok(Self {
            input: compile("inputSchema")?,
            canned,
            closure: None,
        })
    }
}

const NO_SAMPLE: &str =
    "the mock cannot make up a value for this output schema; give the tool a canned result";

fn as_result(answer: Value) -> Value {
    let is_whole = |blocks: &Vec<Value>| blocks.iter().all(|block| block["type"].is_string());
    match answer {
        Value::String(text) => json!({"content": [{"type": "text", "text": text}]}),
        whole if whole["content"].as_array().is_some_and(is_whole) => whole,
        data => as_data(data),
    }
}

fn as_data(data: Value) -> Value {
    json!({"content": [{"type": "text", "text": data.to_string()}], "structuredContent": data})
}

impl Service for Mock {
    fn describe(&self, _: bool) -> ServerConfig {
        let server = json!({"name": "mock", "version": env!("CARGO_PKG_VERSION")});
        relay::describe(&json!({"serverInfo": server, "capabilities": {"tools": {}}}))
    }

    fn answer<'a>(&'a self, request: Box<ServiceRequest>, peer: Peer<'a>) -> Answering<'a> {
        let name = request.params.name.as_deref();
        let tool = name.and_then(|name| aliases::find(&self.definitions, name));
        let input_schema = tool.map(|tool| tool["inputSchema"].clone());
        let produce = move |Relayed {
                                method, mut params, ..
                            }: Relayed<'_>| async move {
            let arguments = params["arguments"].take();
            match method {
                Method::ListTools => {
                    let tools = self.definitions.iter().map(aliases::without);
                    Ok(json!({"tools": tools.collect::<Value>()}))
                }
                Method::CallTool => self.respond(tool_json::name(&params), arguments).await,
                _ => Err(Refusal::method_not_found(method)),
            }
        };
        Box::pin(async move { relay::answer(self, &request, peer, input_schema, produce).await })
    }
}

impl CallTool for Mock {
    async fn call_tool(
        &self,
        name: &str,
        arguments: Value,
    ) -> Result<Value, Box<dyn Error + Send + Sync>> {
        Ok(self.call(name, arguments).await.outcome?)
    }
}

impl Client {
    /// Serves a mock in this process, through the real protocol.
    pub fn mock(mock: Mock) -> Connect {
        Connect::new(Place::Mock(Arc::new(mock))).era(Era::Modern)
    }
}

impl fmt::Debug for Mock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.definitions.iter().map(tool_json::name).collect();
        f.debug_struct("Mock")
            .field("tools", &names)
            .finish_non_exhaustive()
    }
}
