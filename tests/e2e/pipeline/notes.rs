//! What the runtime says about a result must reach a model that is shown only structured content.

use std::collections::BTreeMap;

use mcp_runtime::{
    Limits,
    prelude::*,
    testing::{CallResult, Client},
};
use serde_json::{Map, Value, json};

const NOTE: &str = "mcp-runtime/note";
const ID: u64 = 725_653_563_933_458_433;

#[mcp_type]
#[serde(deny_unknown_fields)]
struct Closed {
    limit: u32,
}

#[mcp_server(name = "notes")]
mod tools {
    use super::*;

    /// Numbers from the first one on.
    #[mcp_tool(annotations(read_only))]
    async fn numbers(#[arg(as_text, default = 0)] first: u64, limit: usize) -> Vec<u64> {
        (first..).take(limit).collect()
    }

    /// A result that allows no other field.
    #[mcp_tool(annotations(read_only))]
    async fn closed(limit: u32) -> Closed {
        Closed { limit }
    }

    /// A result whose keys are data.
    #[mcp_tool(annotations(read_only))]
    async fn map(limit: u32) -> BTreeMap<String, String> {
        [("limit".to_owned(), limit.to_string())].into()
    }

    /// Gives back any object.
    #[mcp_tool(annotations(read_only))]
    async fn any(
        call: CallContext,
        value: Map<String, Value>,
        _limit: Option<u32>,
    ) -> Map<String, Value> {
        call.register_secret("TOKEN", "tok-1234567890abcdef");
        value
    }

    /// Takes nothing.
    #[mcp_tool(annotations(read_only))]
    async fn all() -> Vec<u8> {
        vec![1]
    }
}

async fn connect() -> Client {
    let client = Client::in_memory(tools::server());
    client.env("MCP_IGNORE_ARGUMENTS", "trace").connect().await
}

pub(super) fn note(result: &CallResult) -> &str {
    let note = result.expect_success().raw()["structuredContent"][NOTE].as_str();
    note.unwrap_or_default()
}

#[tokio::test]
async fn a_lowered_limit_is_noted_in_the_data_and_in_a_text_of_its_own() {
    let client = connect().await;
    let result = client.call("numbers", json!({"limit": 500})).await;
    assert!(note(&result).contains("limit was lowered to 100"));
    let data = json!({"items": Vec::from_iter(0..100)});
    assert_eq!(result.text(), format!("{data}\n{}", note(&result)));
    assert_eq!(result.decode::<Value>(), data);
    assert_eq!(result.structured(), &data);

    let plain = client.call("numbers", json!({"limit": 2})).await;
    assert_eq!(plain.raw()["structuredContent"], json!({"items": [0, 1]}));
}

#[tokio::test]
async fn masking_is_noted_in_the_data() {
    let arguments = json!({"value": {"token": "tok-1234567890abcdef"}});
    let result = connect().await.call("any", arguments).await;
    assert!(note(&result).starts_with("This result was masked"));
}

#[tokio::test]
async fn data_with_no_place_for_a_note_stays_as_it_is() {
    let client = connect().await;
    let own = json!({NOTE: "mine"});
    for (tool, arguments, expected) in [
        ("closed", json!({"limit": 500}), json!({"limit": 100})),
        ("map", json!({"limit": 500}), json!({"limit": "100"})),
        ("any", json!({"limit": 500, "value": own}), own.clone()),
    ] {
        let result = client.call(tool, arguments).await;
        assert_eq!(result.expect_success().raw()["structuredContent"], expected);
        assert!(result.text().contains("limit was lowered"), "{tool}");
    }
    let empty = client.call("any", json!({"limit": 500, "value": {}})).await;
    assert!(note(&empty).contains("limit was lowered"));
}

#[tokio::test]
async fn the_digits_of_large_integers_are_noted_within_the_byte_cap() {
    let arguments = json!({"first": ID.to_string(), "limit": 100});
    let call = async |cap| {
        let server = tools::server().limits(Limits::new().bytes(cap));
        let client = Client::in_memory(server);
        client.call_once("numbers", arguments.clone()).await
    };
    let roomy = call(100_000).await;
    for index in 0..100 {
        assert!(note(&roomy).contains(&format!(" items[{index}]={}", ID + index)));
    }
    assert_eq!(roomy.structured()["items"][0], ID);
    assert!(note(&call(10_000).await).contains("more are not listed"));

    let bytes_of_data = roomy.raw().to_string().len() - note(&roomy).len();
    assert_eq!(note(&call(bytes_of_data + 10).await), "");
}

#[tokio::test]
async fn a_filter_that_a_tool_without_arguments_ignored_is_noted() {
    let client = connect().await;
    let filtered = client.call("all", json!({"status": "archived"})).await;
    assert!(note(&filtered).contains("takes no arguments"));
    let harmless = json!({"random_string": "x", "trace": 1, "status": null, "input": {}});
    assert_eq!(note(&client.call("all", harmless).await), "");
}
