//! What a release gave to clients, or wrote to a repository, must open in every later one.
//!
//! Each folder holds what `server.rs` or `jobs.rs` wrote on that commit. Never write one again.

mod records;
mod server;

use mcp_runtime::{
    Answer,
    testing::{Client, RequestError, assert_no_breaking_changes, definitions},
};
use serde_json::{Value, json};

use server::stored;

const KEY: &str = "a-key-that-signed-the-stored-formats";

fn tokens() -> Value {
    serde_json::from_str(include_str!("444baf8/tokens.json")).unwrap()
}

async fn connect(key: &str) -> Client {
    let connect = Client::in_memory(stored::server()).env("MCP_STATE_KEY", key);
    connect.on_elicitation(|_| Answer::Cancel).connect().await
}

#[tokio::test]
async fn cursors_continue_their_walks() {
    for (cursors, key) in [("unsignedCursors", ""), ("signedCursors", KEY)] {
        let (client, cursors) = (connect(key).await, &tokens()[cursors]);
        let label = "é \"x\"";
        let arguments = json!({"label": label, "limit": 1, "cursor": cursors["count"]});
        let page = client.call("count", arguments).await;
        assert_eq!(
            page.structured()["items"],
            json!([{"id": 3, "label": label}])
        );

        let arguments = json!({"limit": 4, "cursor": cursors["digits"]});
        let page = client.call("digits", arguments).await;
        assert_eq!(page.structured()["items"], json!([4, 5, 6, 7]));
    }
}

/// Answers the second question, with a state that holds the answer to the first. A state lasts 15
/// minutes, so the release wrote these while its clock was set to the start of `year`.
async fn resume(year: &str) -> Result<Value, RequestError> {
    let call = json!({
        "name": "join",
        "arguments": {"with": "-"},
        "requestState": tokens()["requestStates"][year],
        "inputResponses": {"second": {"action": "accept", "content": {"word": "new"}}},
    });
    connect(KEY).await.request("tools/call", call).await
}

#[tokio::test]
async fn a_request_state_gives_its_answers_until_it_expires() {
    let result = resume("2200").await.unwrap();
    assert_eq!(result["content"][0]["text"], "old-new");
    let refusal = resume("2020").await.unwrap_err();
    assert!(refusal.message().contains("it has expired"), "{refusal}");
}

#[test]
fn a_contract_file_shows_no_break_but_a_real_one() {
    let folder = tempfile::tempdir().unwrap();
    // A copy, because MCP_UPDATE_CONTRACT would rewrite the file.
    let file = folder.path().join("contract.json");
    std::fs::write(&file, include_str!("444baf8/contract.json")).unwrap();
    let tools = definitions(stored::server());
    assert_no_breaking_changes(&file, &tools);
    let without_one = std::panic::catch_unwind(|| assert_no_breaking_changes(&file, &tools[1..]));
    assert!(without_one.is_err());
}
