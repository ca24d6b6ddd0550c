//! The store's records and the audit file's lines.
//!
//! `store.json` is all that Redis held when the server was killed, and `issued.json` is what its
//! client had been given. Tasks and request states expire, so the clock was set to the year 2200.
#![cfg(unix)]

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Value, json};

use super::KEY;
use crate::transport::{
    process::{Fixture, Process, soon},
    wire::{Http, modern, request, text},
};

const ENTRIES: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/e2e/stored_formats/83c26b5/store.json"
);
const AUDIT_LINES: &str = include_str!("83c26b5/audit.jsonl");

fn issued(name: &str) -> Value {
    let all: Value = serde_json::from_str(include_str!("83c26b5/issued.json")).unwrap();
    all[name].clone()
}

/// A server on the recorded store, and a request from the caller who owns the records.
async fn serve() -> (Process, Http) {
    let fixture = Fixture::http()
        .setup("stored")
        .without("MCP_API_KEY")
        .env("STORED_ENTRIES", ENTRIES)
        .env("MCP_STATE_KEY", KEY)
        .env("MCP_OAUTH_TENANT_CLAIM", "org")
        .env("MCP_KEEP_OVERSIZE", "true")
        .env("MCP_TASK_LEASE_MS", "2000")
        .env("MCP_AUDIT_PATH", "audit.jsonl");
    let (server, http) = fixture.listening().await;
    (server, member_of("acme", &http))
}

fn member_of(tenant: &str, http: &Http) -> Http {
    let claims = json!({"id": "ada", "org": tenant, "scope": "jobs:run"});
    http.bearer(&claims.to_string())
}

async fn send(http: &Http, method: &str, params: Value) -> Value {
    let mut message = modern(request(1, method, params));
    message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({
        "elicitation": {},
        "extensions": {"io.modelcontextprotocol/tasks": {}},
    });
    let mut http = http.message(&message);
    if let Some(id) = message["params"]["taskId"].as_str() {
        http = http.with("mcp-name", id);
    }
    http.open().await.response().await.json()
}

async fn finished(http: &Http, id: &Value) -> Value {
    let polling = async {
        loop {
            let mut reply = send(http, "tasks/get", json!({"taskId": id})).await;
            if reply["result"]["status"] != "working" {
                return reply["result"].take();
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    soon("the end of the task", polling).await
}

#[tokio::test]
async fn a_finished_task_gives_its_result_to_its_owner_alone() {
    let (_server, http) = serve().await;
    let id = issued("finishedTask");
    let task = finished(&http, &id).await;
    assert_eq!(task["status"], "completed");
    assert_eq!(text(&task), "é \"x\" 18446744073709551615");

    let stranger = member_of("globex", &http);
    let reply = send(&stranger, "tasks/get", json!({"taskId": id})).await;
    assert_eq!(reply["error"]["code"], -32602);
}

#[tokio::test]
async fn a_running_task_goes_on_from_its_checkpoint_as_its_caller() {
    let (_server, http) = serve().await;
    let task = finished(&http, &issued("runningTask")).await;
    assert_eq!(text(&task), "3..5 for ada of acme with jobs:run");
}

#[tokio::test]
async fn a_kept_result_can_be_read() {
    let (_server, http) = serve().await;
    let arguments = json!({"handle": issued("handle"), "pointer": "/items"});
    let params = json!({"name": "read_result", "arguments": arguments});
    let reply = send(&http, "tools/call", params).await;
    let page: Value = serde_json::from_str(text(&reply)).unwrap();
    assert_eq!(page["items"], json!([0, 1, 4, 9, 16]));
}

async fn confirm(http: &Http, state: Value) -> Value {
    let answer = json!({"action": "accept", "content": {"agreed": true}});
    let params = json!({
        "name": "erase",
        "arguments": {},
        "requestState": state,
        "inputResponses": {"sure": answer},
    });
    send(http, "tools/call", params).await
}

#[tokio::test]
async fn a_used_request_state_does_not_write_again() {
    let (_server, http) = serve().await;
    let reply = confirm(&http, issued("usedRequestState")).await;
    assert_eq!(reply["result"]["isError"], true, "{reply}");
    assert!(text(&reply).contains("did not run again"), "{reply}");
}

#[tokio::test]
async fn an_unused_request_state_writes_once() {
    let (_server, http) = serve().await;
    let state = issued("unusedRequestState");
    assert_eq!(text(&confirm(&http, state.clone()).await), "erased");
    assert_eq!(confirm(&http, state).await["result"]["isError"], true);
}

/// Each field with its value, or with its form if the value differs from run to run.
fn stable_fields(line: &str) -> BTreeMap<String, Value> {
    let mut fields: BTreeMap<String, Value> = serde_json::from_str(line).unwrap();
    for (name, value) in &mut fields {
        *value = match (name.as_str(), &*value) {
            ("time", Value::String(time)) => time.replace(char::is_numeric, "0").into(),
            ("taskId", Value::String(id)) => id.len().into(),
            ("durationMs" | "resultBytes", Value::Number(_)) => "a number".into(),
            _ => continue,
        };
    }
    fields
}

#[tokio::test]
async fn audit_lines_keep_every_field() {
    let (server, http) = serve().await;
    let call = json!({"name": "repeat", "arguments": {"text": "again"}});
    let started = send(&http, "tools/call", call).await;
    finished(&http, &started["result"]["taskId"]).await;
    http.without("authorization").expect(401).await;

    let written = std::fs::read_to_string(server.folder.path().join("audit.jsonl")).unwrap();
    let written: Vec<_> = written.lines().map(stable_fields).collect();
    assert_eq!(AUDIT_LINES.lines().count(), 4);
    for released in AUDIT_LINES.lines().map(stable_fields) {
        let has_all = |line: &BTreeMap<String, Value>| {
            let mut fields = released.iter();
            fields.all(|(name, value)| line.get(name) == Some(value))
        };
        assert!(written.iter().any(has_all), "{released:?} in {written:#?}");
    }
}
