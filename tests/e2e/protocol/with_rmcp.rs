//! rmcp's client against our transports, and our server on rmcp's.

use std::{process::Stdio, sync::Arc};

use mcp_runtime::{
    Caller, Era, RmcpServer,
    prelude::*,
    testing::{Client, Connect},
};
use rmcp::{
    ClientHandler, ErrorData, RoleClient, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResult, ClientConfig, ElicitRequestParams, ElicitResult,
    },
    service::{ClientLifecycleMode, ClientServiceExt, RequestContext, RunningService},
    transport::{
        IntoTransport, StreamableHttpClientTransport, StreamableHttpService,
        streamable_http_server::session::local::LocalSessionManager,
    },
};
use serde_json::{Value, json};

use super::ERAS;

const FIXTURE: &str = env!("CARGO_BIN_EXE_conformance-fixture");

/// A host whose user fills in every form.
struct Host;

impl ClientHandler for Host {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.capabilities = typed(json!({"elicitation": {"form": {}}}));
        config
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let content = match json!(request)["requestedSchema"]["properties"].get("color") {
            Some(_) => json!({"color": "green"}),
            None => json!({"name": "Ada"}),
        };
        Ok(typed(json!({"action": "accept", "content": content})))
    }
}

type RmcpClient = RunningService<RoleClient, Host>;

fn typed<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

async fn connect<E: std::error::Error + Send + Sync + 'static, A>(
    era: Era,
    transport: impl IntoTransport<RoleClient, E, A>,
) -> RmcpClient {
    let mode = match era {
        Era::Legacy => ClientLifecycleMode::Initialize,
        _ => ClientLifecycleMode::Discover {
            preferred_versions: vec![typed(json!("2026-07-28"))],
        },
    };
    Host.serve_with_lifecycle(transport, mode).await.unwrap()
}

async fn call(client: &RmcpClient, name: &str, arguments: Value) -> CallToolResult {
    let params: CallToolRequestParams = typed(json!({"name": name, "arguments": arguments}));
    client.call_tool(params).await.unwrap()
}

fn text(result: &CallToolResult) -> &str {
    &result.content[0].as_text().unwrap().text
}

/// rmcp decodes each result into its own types, and fails on what does not fit them.
async fn use_the_fixture(client: RmcpClient) {
    let tools = client.list_all_tools().await.unwrap();
    assert!(tools.iter().any(|tool| tool.name == "greet"));
    let greeting = call(&client, "greet", json!({"name": "Ada"})).await;
    assert_eq!(text(&greeting), "Hello, Ada!");
    let failure = call(&client, "test_error_handling", json!({})).await;
    assert_eq!(failure.is_error, Some(true));
    let dialogue = call(&client, "test_input_required_result_multi_round", json!({})).await;
    assert_eq!(text(&dialogue), "Ada likes green");

    let resources = client.list_all_resources().await.unwrap();
    assert!(!resources.is_empty());
    for resource in resources {
        let read = client.read_resource(typed(json!({"uri": resource.uri})));
        assert!(!read.await.unwrap().contents.is_empty());
    }
    assert!(
        !client
            .list_all_resource_templates()
            .await
            .unwrap()
            .is_empty()
    );
    assert!(!client.list_all_prompts().await.unwrap().is_empty());
    let prompt = client.get_prompt(typed(json!({"name": "test_simple_prompt"})));
    assert_eq!(prompt.await.unwrap().messages.len(), 1);
    client.cancel().await.unwrap();
}

#[tokio::test]
async fn rmcps_client_uses_a_server_on_stdio() {
    for era in ERAS {
        let mut server = tokio::process::Command::new(FIXTURE)
            .env_clear()
            .env("LOG_LEVEL", "off")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
        use_the_fixture(connect(era, pipes).await).await;
    }
}

#[cfg(unix)]
#[tokio::test]
async fn rmcps_client_uses_a_server_on_http() {
    use crate::transport::process::Fixture;

    for keeps_sessions in ["false", "true"] {
        let fixture = Fixture::of(FIXTURE)
            .on_http()
            .without("MCP_API_KEY")
            .env("MCP_AUTH_DISABLED", "true")
            .env("MCP_HTTP_SESSIONS", keeps_sessions);
        let (_server, http) = fixture.listening().await;
        let url = format!("http://127.0.0.1:{}/mcp", http.port);
        for era in ERAS {
            let transport = StreamableHttpClientTransport::from_uri(&*url);
            use_the_fixture(connect(era, transport).await).await;
        }
    }
}

#[mcp_type]
struct Person {
    name: String,
}

#[mcp_server(name = "adapted")]
mod adapted {
    use super::*;

    /// Doubles a small number.
    #[mcp_tool(annotations(read_only))]
    async fn double(#[arg(max = 10)] number: u8) -> String {
        (number * 2).to_string()
    }

    /// Needs a scope.
    #[mcp_tool(annotations(read_only), scopes = ["vault"])]
    async fn secret() -> &'static str {
        "opened"
    }

    /// Asks who is there.
    #[mcp_tool(annotations(read_only))]
    async fn welcome(context: CallContext) -> ToolResult<String> {
        context.progress(1, 2, "asking");
        let person = context.elicit::<Person>("who", "Who is there?").await?;
        Ok(person.accepted().ok_or("Nobody answered.")?.name)
    }
}

#[tokio::test]
async fn the_adapter_serves_on_a_stream_of_rmcp() {
    let handler = adapted::server().into_rmcp().unwrap();
    for era in ERAS {
        let (server_end, client_end) = tokio::io::duplex(4096);
        let serving = tokio::spawn(handler.clone().serve(server_end));
        let client = connect(era, client_end).await;
        assert_eq!(client.list_all_tools().await.unwrap().len(), 3);
        let _server = serving.await.unwrap().unwrap();
        assert_eq!(
            text(&call(&client, "double", json!({"number": "4"})).await),
            "8"
        );
        let refused = call(&client, "double", json!({"number": 11})).await;
        assert_eq!(refused.is_error, Some(true), "{refused:?}");
        assert_eq!(text(&call(&client, "welcome", json!({})).await), "Ada");
    }
}

async fn on_rmcps_http(handler: RmcpServer, caller: Option<Caller>) -> Connect {
    let sessions = Arc::new(LocalSessionManager::default());
    let service =
        StreamableHttpService::new(move || Ok(handler.clone()), sessions, Default::default());
    let mut app = axum::Router::new().route_service("/mcp", service);
    if let Some(caller) = caller {
        app = app.layer(axum::Extension(caller));
    }
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, app).await });
    Client::url(url)
}

#[tokio::test]
async fn the_adapter_serves_on_rmcps_http() {
    for era in ERAS {
        let connect = on_rmcps_http(adapted::server().into_rmcp().unwrap(), None).await;
        let connect = connect.on_elicitation(|_| Answer::Accept(json!({"name": "Ada"})));
        let client = connect.era(era).connect().await;
        assert_eq!(
            client.call("double", json!({"number": 4})).await.text(),
            "8"
        );
        assert_eq!(client.call("welcome", json!({})).await.text(), "Ada");
    }
}

#[tokio::test]
async fn on_rmcps_http_a_scope_needs_a_caller_who_holds_it() {
    let holder = Caller::new("ada").with_scopes(["vault"]);
    for (caller, is_allowed) in [
        (None, false),
        (Some(Caller::new("bob")), false),
        (Some(holder), true),
    ] {
        let connect = on_rmcps_http(adapted::server().into_rmcp().unwrap(), caller).await;
        let client = connect.connect().await;
        let reply = client
            .request("tools/call", json!({"name": "secret"}))
            .await;
        assert_eq!(
            format!("{reply:?}").contains("opened"),
            is_allowed,
            "{reply:?}"
        );
    }
}
