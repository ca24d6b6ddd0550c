//! Handlers as they were written for rmcp.

use mcp_runtime::{Era, prelude::*, testing::Client};
use rmcp::{
    ErrorData,
    handler::server::wrapper::Parameters,
    model::{CallToolResult, ReadResourceResult, ResourceContents},
};
use serde_json::{Value, json};

const TOKEN: &str = "tok-5f2c9a71d3e8";
/// The signature of a PNG file.
const PNG: &str = "iVBORw0KGgo=";

#[derive(Config)]
struct Settings {
    /// Only here to be masked.
    #[allow(dead_code)]
    ported_token: Secret,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Search {
    query: String,
    /// How many to find
    limit: u32,
}

#[mcp_server(name = "ported", title = "Ported tools", config = Settings)]
mod tools {
    use super::*;

    /// Returns the result that it is sent.
    #[mcp_tool(annotations(read_only), limits(bytes = 2000))]
    async fn relay(result: Value) -> Result<CallToolResult, ErrorData> {
        let data = Some(json!({"token": TOKEN}));
        serde_json::from_value(result).map_err(|_| ErrorData::invalid_params("not a result", data))
    }

    /// Images, as rmcp takes them and as text.
    #[mcp_tool(annotations(destructive_hint = false))]
    async fn draw() -> Reply {
        Reply::new(Content::image(PNG, "image/png"))
            .with(Content::image("<svg/>", "image/svg+xml"))
            .with(Content::audio("T2dnUw==", "audio/ogg"))
    }

    /// Unwraps its arguments.
    #[mcp_tool(annotations(read_only))]
    async fn unwrapped(Parameters(search): Parameters<Search>) -> String {
        format!("{} {}", search.query, search.limit)
    }

    /// Keeps its arguments wrapped.
    #[mcp_tool(annotations(read_only))]
    async fn wrapped(search: Parameters<Search>) -> String {
        format!("{} {}", search.0.query, search.0.limit)
    }

    /// Takes its arguments apart, and any limit.
    #[mcp_tool(annotations(read_only))]
    async fn unclamped(#[arg(flatten, clamp = false)] Search { query, limit }: Search) -> String {
        format!("{query} {limit}")
    }

    /// A note.
    #[mcp_resource(uri = "notes://{name}")]
    async fn note(name: String) -> Result<ReadResourceResult, ErrorData> {
        match name.as_str() {
            "first" => Ok(ReadResourceResult::new(vec![ResourceContents::text(
                TOKEN,
                "notes://1",
            )])),
            _ => Err(ErrorData::resource_not_found("no such note", None)),
        }
    }
}

async fn connect() -> Client {
    let connect = Client::in_memory(tools::server());
    connect.env("PORTED_TOKEN", TOKEN).connect().await
}

#[tokio::test]
async fn a_call_tool_result_goes_out_as_rmcp_would_send_it() {
    let client = connect().await;
    assert_eq!(client.tool("relay").await.get("outputSchema"), None);
    let content = json!([
        {"type": "text", "text": "Hi", "annotations": {"audience": ["user"]}},
        {"type": "image", "data": "AAEC", "mimeType": "image/x-raw", "_meta": {"a": 1}},
        {"type": "audio", "data": "AAEC", "mimeType": "audio/pcm"},
        {"type": "resource_link", "uri": "a://b", "name": "b", "description": "The b."},
        {"type": "resource", "resource": {"uri": "a://c", "text": "c", "_meta": {"d": 2}}},
        {"type": "resource", "resource": {"uri": "a://e", "mimeType": "a/b", "blob": "AAEC"}},
    ]);
    let sent = json!({"content": content, "structuredContent": {"n": 1}, "_meta": {"f": 3}});
    let result = client.call("relay", json!({"result": sent})).await;
    assert_eq!(result.expect_success().raw()["content"], content);
    assert_eq!(result.structured(), &json!({"n": 1}));
    assert_eq!(result.raw()["_meta"]["f"], 3);
}

#[tokio::test]
async fn a_call_tool_result_keeps_its_error_and_is_masked_and_capped() {
    let client = connect().await;
    let relay = async |result: Value| client.call("relay", json!({"result": result})).await;
    let text = |text: &str| json!([{"type": "text", "text": text}]);

    relay(json!({"content": text("no luck"), "isError": true}))
        .await
        .expect_error("no luck");
    let only_data = json!({"content": [], "structuredContent": {"why": 4}, "isError": true});
    relay(only_data).await.expect_error(r#"{"why":4}"#);
    relay(json!({"content": text(&"x".repeat(2500))}))
        .await
        .expect_error("2000");
    let broken = json!([{"type": "image", "data": "<svg/>", "mimeType": "image/svg+xml"}]);
    relay(json!({"content": broken}))
        .await
        .expect_error("`data` is not base64");

    let content = json!([{"type": "text", "text": TOKEN, "_meta": {"a": [TOKEN]}}]);
    let result = relay(json!({"content": content, "structuredContent": {"b": TOKEN}})).await;
    let whole = result.expect_success().raw().to_string();
    assert!(!whole.contains(TOKEN), "{whole}");
}

#[tokio::test]
async fn error_data_gives_its_message_and_then_its_data() {
    let result = connect().await.call("relay", json!({"result": 1})).await;
    let content = &result.expect_error("not a result").raw()["content"];
    assert_eq!(content[0]["text"], "not a result");
    let data: Value = content[1]["text"].as_str().unwrap().parse().unwrap();
    assert!(
        data["token"].is_string() && data["token"] != TOKEN,
        "{data}"
    );
}

#[tokio::test]
async fn a_read_resource_result_is_its_contents() {
    let client = connect().await;
    let read = client.read_resource("notes://first").await.unwrap();
    assert_eq!(read["contents"][0]["uri"], "notes://1");
    assert!(!read.to_string().contains(TOKEN), "{read}");
    let missing = client.read_resource("notes://other").await.unwrap_err();
    let unknown = client.read_resource("other://x").await.unwrap_err();
    assert_eq!(missing.code(), unknown.code());
}

#[tokio::test]
async fn media_arrives_encoded_once() {
    let result = connect().await.call("draw", json!({})).await;
    let data = [0, 1, 2].map(|index| &result.raw()["content"][index]["data"]);
    assert_eq!(data, [PNG, "PHN2Zy8+", "T2dnUw=="]);
}

#[tokio::test]
async fn a_tool_that_is_not_destructive_is_additive() {
    let hints = &connect().await.tool("draw").await["annotations"];
    assert_eq!(
        [&hints["readOnlyHint"], &hints["destructiveHint"]],
        [false, false]
    );
}

#[tokio::test]
async fn the_server_has_the_title_of_its_attribute() {
    let connect = Client::in_memory(tools::server()).era(Era::Legacy);
    let client = connect.env("PORTED_TOKEN", TOKEN).connect().await;
    assert_eq!(client.server_info()["serverInfo"]["title"], "Ported tools");
}

#[tokio::test]
async fn parameters_and_patterns_are_flattened() {
    let client = connect().await;
    for tool in ["unwrapped", "wrapped", "unclamped"] {
        let schema = &client.tool(tool).await["inputSchema"];
        assert_eq!(schema["required"], json!(["query", "limit"]), "{tool}");
        let result = client.call(tool, json!({"query": "a", "limit": 3})).await;
        assert_eq!(result.text(), "a 3", "{tool}");
    }
}

#[tokio::test]
async fn a_flattened_limit_states_its_bounds_unless_it_opts_out() {
    let client = connect().await;
    let described = async |tool| {
        client.tool(tool).await["inputSchema"]["properties"]["limit"]["description"].take()
    };
    assert_eq!(
        described("unwrapped").await,
        "How many to find. From 1 to 100."
    );
    assert_eq!(described("unclamped").await, "How many to find");
    for (limit, given, note) in [(0, "a 1", "raised to 1"), (500, "a 100", "lowered to 100")] {
        let arguments = json!({"query": "a", "limit": limit});
        let clamped = client.call("unwrapped", arguments.clone()).await;
        assert_eq!(clamped.raw()["content"][0]["text"], given);
        assert!(clamped.text().contains(note), "{}", clamped.text());
        assert_eq!(
            client.call("unclamped", arguments).await.text(),
            format!("a {limit}")
        );
    }
}

#[mcp_server(name = "of-another-rmcp")]
mod of_another_rmcp {
    use super::*;

    #[mcp_type(output)]
    #[serde(rename_all = "camelCase")]
    struct ForeignResult {
        content: Vec<String>,
        structured_content: Option<String>,
        is_error: Option<bool>,
    }

    /// Fails.
    #[mcp_tool(annotations(read_only))]
    async fn fail() -> ForeignResult {
        ForeignResult {
            content: Vec::new(),
            structured_content: None,
            is_error: Some(true),
        }
    }
}

#[test]
fn the_result_type_of_another_rmcp_stops_start_up() {
    let error = of_another_rmcp::server()
        .into_rmcp()
        .err()
        .unwrap()
        .to_string();
    assert!(error.contains("is not the one of rmcp 3"), "{error}");
}
