//! An operator can follow one request through the log and the audit file.

use std::{
    collections::HashSet,
    fs,
    path::Path,
    sync::{Arc, Mutex},
};

use mcp_runtime::{prelude::*, testing::Client, tracing};
use serde_json::{Value, json};

use super::FIXTURE;

const TOKEN: &str = "planted-7f3a9c1e5b2d8046";

fn json_lines(text: &str) -> Vec<Value> {
    let lines = text.lines();
    lines
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect()
}

fn audited_calls(path: &Path) -> Vec<Value> {
    let mut lines = json_lines(&fs::read_to_string(path).unwrap());
    lines.retain(|line| line["method"] == "tools/call");
    lines
}

#[tokio::test]
async fn the_log_the_audit_line_and_the_model_name_a_request_alike() {
    let mut seen = HashSet::new();
    for server in [Client::stdio, Client::stdio, Client::http] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("audit.jsonl");
        let server = server(FIXTURE)
            .env("LEAK_SECRET", TOKEN)
            .env("LOG_LEVEL", "info")
            .env("LOG_FORMAT", "json")
            .env("MCP_AUDIT_PATH", path.to_str().unwrap());
        let client = server.connect().await;
        let failed = client.call("query", json!({"way": "internal"})).await;
        for exit in ["tracing", "blocking"] {
            let arguments = json!({"exit": exit, "email": "ada@example.com"});
            client.call("spill", arguments).await.expect_success();
        }
        let log = json_lines(client.stop().await.stderr());

        let calls = audited_calls(&path);
        assert_eq!(calls.len(), 3);
        let reference = calls[0]["requestRef"].as_str().unwrap();
        assert!(failed.text().ends_with(&format!("reference {reference}.")));
        for call in calls {
            let is_its_own = |line: &&Value| line["requestRef"] == call["requestRef"];
            // Between the call and its result stands the handler's own line.
            assert_eq!(log.iter().filter(is_its_own).count(), 3, "{call} {log:#?}");
            assert!(seen.insert(call["requestRef"].to_string()), "{call}");
        }
    }
}

#[tokio::test]
async fn a_panics_line_has_what_the_operator_asked_for_and_says_how_to_get_the_rest() {
    for (detail, backtrace) in [("false", "0"), ("false", "1"), ("true", "0"), ("true", "1")] {
        let server = Client::stdio(FIXTURE)
            .env("LEAK_SECRET", TOKEN)
            .env("LOG_FORMAT", "json")
            .env("LOG_ERROR_DETAIL", detail)
            .env("RUST_LIB_BACKTRACE", "0")
            .env("RUST_BACKTRACE", backtrace);
        let client = server.connect().await;
        let arguments = json!({"exit": "panic", "email": "ada@example.com"});
        let result = client.call("spill", arguments).await;
        assert!(!result.raw().to_string().contains("leak::spill"));

        let output = client.stop().await;
        assert!(!output.stderr().contains(TOKEN));
        let log = json_lines(output.stderr());
        let line = log.iter().find(|line| line["outcome"] == "panic").unwrap();
        let has = |field: &str, text| line[field].as_str().is_some_and(|all| all.contains(text));
        assert_eq!(
            has("detail", "[SECRET] for ada"),
            detail == "true",
            "{line}"
        );
        assert_eq!(has("hint", "LOG_ERROR_DETAIL=true"), detail == "false");
        assert_eq!(has("backtrace", "leak::spill"), backtrace == "1", "{line}");
        assert_eq!(has("hint", "RUST_BACKTRACE=1"), backtrace == "0");
    }
}

#[mcp_server]
mod orders {
    use super::*;

    /// Refund an order.
    #[mcp_tool(annotations(destructive))]
    async fn refund(context: CallContext) -> ToolResult<String> {
        context.register_call_secret("CARD", TOKEN);
        context.audit("order", 6);
        context.audit("order", 7);
        context.audit("outcome", "ok\"}\n");
        context.audit(TOKEN, format!("{}{TOKEN}", "x".repeat(1020)));
        for number in 0..40 {
            context.audit(&format!("item{number}"), number);
        }
        Err(ToolError::new("The bank said no."))
    }

    /// Export the orders.
    #[mcp_tool(annotations(read_only), task)]
    async fn export(context: CallContext) -> String {
        context.audit("rows", 12);
        "done".to_owned()
    }

    /// Count the orders.
    #[mcp_tool(annotations(read_only))]
    async fn count() -> String {
        tracing::info!("counting");
        "12".to_owned()
    }
}

#[tokio::test]
async fn a_handlers_fields_are_masked_bounded_and_kept_apart_also_in_a_task() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("audit.jsonl");
    let server = Client::in_memory(orders::server()).env("MCP_AUDIT_PATH", path.to_str().unwrap());
    let tasks = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    let client = server.capabilities(tasks).connect().await;
    client.call("refund", json!({})).await.expect_error("bank");
    client.call("export", json!({})).await.expect_success();
    client.stop().await;

    let calls = audited_calls(&path);
    let refund = &calls[0];
    assert_eq!(refund["outcome"], "error");
    assert_eq!(refund["fields"]["order"], "7");
    assert_eq!(refund["fields"]["outcome"], "ok\"}\n");
    let cut = format!("{}[SEC...", "x".repeat(1020));
    assert_eq!(refund["fields"]["[SECRET]"], cut);
    assert_eq!(refund["fields"].as_object().unwrap().len(), 32);
    assert_eq!(refund["fieldsDropped"], 11);

    let ending = |outcome: &str| {
        calls
            .iter()
            .find(|line| line["outcome"] == outcome)
            .unwrap()
    };
    let start = ending("task_started");
    let run = ending("ok");
    assert_eq!(start.get("fields"), None);
    assert_eq!(run["fields"], json!({"rows": "12"}));
    assert_eq!(run["taskId"], start["taskId"]);
    assert_ne!(run["requestRef"], start["requestRef"]);
}

#[tokio::test]
async fn a_programs_own_subscriber_learns_the_request_of_a_handlers_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let writer = Arc::new(file.reopen().unwrap());
    // With only one subscriber, tracing lets another test's thread decide that nobody listens.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let _subscriber =
        tracing::subscriber::set_default(tracing_subscriber::fmt().with_writer(writer).finish());
    let last = Arc::new(Mutex::new(String::new()));
    let noted = Arc::clone(&last);
    let server = orders::server().on_finished(move |record| {
        *noted.lock().unwrap() = record.request_ref();
    });
    Client::in_memory(server)
        .call_once("count", json!({}))
        .await
        .expect_success();

    let log = fs::read_to_string(file.path()).unwrap();
    let line = log.lines().find(|line| line.contains("counting")).unwrap();
    let field = format!("requestRef={}", last.lock().unwrap());
    assert!(line.contains(&field), "{field} in {log}");
}
