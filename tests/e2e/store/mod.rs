//! The store in a file, and changing the state key. `tests/clients/stores.test.ts` has Redis.

mod confirmations;
#[cfg(unix)]
mod file;
mod key_rotation;

use std::time::Duration;

use mcp_runtime::testing::Client;
use serde_json::{Value, json};

const KEY: &str = "the-state-key-of-the-store-tests";

/// Calls a tool, and follows neither its question nor its task.
async fn send(client: &Client, tool: &str, arguments: Value) -> Value {
    let params = json!({"name": tool, "arguments": arguments});
    client.request("tools/call", params).await.unwrap()
}

/// The text of a task's result, once it has one.
async fn end_of(client: &Client, task: &Value) -> String {
    let params = json!({"taskId": task["taskId"]});
    for _ in 0..3000 {
        let task = client.request("tasks/get", params.clone()).await.unwrap();
        if task["status"] != "working" {
            return text(&task["result"]).to_owned();
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("{task} never ended")
}

fn text(result: &Value) -> &str {
    let text = result["content"][0]["text"].as_str();
    text.unwrap_or_else(|| panic!("no text in {result}"))
}

/// The `params` that answer yes to the question `confirm`.
fn confirmation(tool: &str, arguments: Value, question: &Value) -> Value {
    json!({
        "name": tool,
        "arguments": arguments,
        "requestState": question["requestState"],
        "inputResponses": {"confirm": {"action": "accept", "content": {"confirm": true}}},
    })
}
