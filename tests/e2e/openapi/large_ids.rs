//! Ids past 2^53, which a JavaScript host rounds.

use std::process::Command;

use mcp_runtime::testing::Client;
use serde_json::json;

use super::{Api, COMMAND, description, parameter};

#[tokio::test]
async fn a_rounded_id_is_refused_and_the_operator_is_warned_of_a_large_one() {
    // An API that is written in TypeScript declares its ids as numbers.
    for id_type in ["integer", "number"] {
        check_ids_of(id_type).await;
    }
}

async fn check_ids_of(id_type: &str) {
    let api = Api::answering(200, "application/json", r#"{"id": 725653563933458433}"#).await;
    let operation =
        json!({"operationId": "read", "parameters": [parameter("path", "id", id_type)]});
    let described = description(json!({"/posts/{id}": {"get": operation}}));
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("api.json");
    std::fs::write(&file, described.to_string()).unwrap();
    let mut command = Command::new(COMMAND);
    command
        .arg("openapi")
        .arg(file)
        .args(["--base-url", &api.url]);
    let client = Client::command(command).connect().await;

    let rounded = client
        .call("read", json!({"id": 725_653_563_933_458_400_u64}))
        .await;
    rounded.expect_invalid("id").expect_error("as a string");
    assert_eq!(api.count(), 0);

    let exact = client
        .call("read", json!({"id": "725653563933458433"}))
        .await;
    let note = exact.expect_success().raw()["structuredContent"]["mcp-runtime/note"].as_str();
    assert!(note.unwrap().ends_with(" id=725653563933458433."));
    assert_eq!(api.last().line, "GET /posts/725653563933458433");
    client.wait_for_stderr("an integer past 2^53").await;
}
