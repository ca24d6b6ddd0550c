//! An error's causes are for the operator, who is the caller only on stdio.

use mcp_runtime::{prelude::*, testing::Client};
use serde_json::json;

use super::FIXTURE;

const TOKEN: &str = "planted-7f3a9c1e5b2d8046";
const CAUSE: &str = "SELECT salary FROM staff WHERE key = '[SECRET]'";

async fn failures(client: &Client) -> Vec<String> {
    let mut texts = Vec::new();
    for way in ["plain", "flag", "unwrap"] {
        texts.push(client.call("query", json!({"way": way})).await.text());
    }
    texts.push(client.call("degraded", json!({})).await.text());
    let refusal = client.read_resource("staff://all").await.unwrap_err();
    texts.push(refusal.message().to_owned());
    texts
}

#[tokio::test]
async fn a_remote_caller_gets_only_the_errors_own_message() {
    let server = Client::http(FIXTURE).env("LEAK_SECRET", TOKEN);
    let client = server.env("LOG_ERROR_DETAIL", "true").connect().await;
    assert_eq!(
        failures(&client).await,
        [
            "database error",
            r#"{"success":false,"error":"database error"}"#,
            "query: the handler panicked.",
            "leak is unavailable: cannot log in with [SECRET]",
            "database error",
        ]
    );
    client.wait_for_stderr(CAUSE).await;
}

#[tokio::test]
async fn a_caller_of_a_guard_on_http_is_remote_too() {
    let guard = Client::http(env!("CARGO_BIN_EXE_command-fixture")).env("LEAK_SECRET", TOKEN);
    let client = guard.arg("guard").arg("--").arg(FIXTURE).connect().await;
    for text in failures(&client).await {
        assert!(!text.contains("SELECT"), "{text}");
    }
}

#[tokio::test]
async fn a_local_caller_gets_the_causes_too() {
    let server = Client::stdio(FIXTURE).env("LEAK_SECRET", TOKEN);
    for text in failures(&server.connect().await).await {
        assert!(text.contains(CAUSE), "{text}");
    }
}

#[tokio::test]
async fn an_internal_error_is_logged_under_the_reference_that_the_model_gets() {
    for server in [Client::stdio(FIXTURE), Client::http(FIXTURE)] {
        let client = server.env("LEAK_SECRET", TOKEN).connect().await;
        let result = client.call("query", json!({"way": "internal"})).await;
        let text = result.expect_error("internal error").text();
        assert!(!text.contains("database"), "{text}");
        let reference = text.trim_end_matches('.').rsplit(' ').next().unwrap();
        let output = client.stop().await;
        let mut lines = output.stderr().lines();
        let line = lines.find(|line| line.contains("Internal error")).unwrap();
        assert!(line.contains(&format!("requestRef={reference} ")), "{line}");
        assert!(line.contains(&format!("database error: {CAUSE}")), "{line}");
    }
}

#[mcp_server]
mod shelf {
    use super::*;

    fn look_up(title: &str) -> ToolResult<String> {
        let error = match title {
            "" => ToolError::invalid_argument("title", "must not be empty"),
            "gone" => ToolError::not_found("No such book."),
            _ => ToolError::new("Lent out.").code("lent"),
        };
        Err(error.details(json!({"until": 3})))
    }

    /// Borrows a book.
    #[mcp_tool(annotations(read_only))]
    async fn borrow(title: String) -> anyhow::Result<String> {
        let book = look_up(&title)?;
        Ok(book.to_uppercase())
    }

    /// One book.
    #[mcp_resource(uri = "book://{title}")]
    async fn book(title: String) -> anyhow::Result<String> {
        Ok(look_up(&title)?)
    }
}

#[tokio::test]
async fn a_tool_error_keeps_its_kind_code_and_details_on_its_way_through_anyhow() {
    let server = Client::in_memory(shelf::server());
    let client = server.era(mcp_runtime::Era::Legacy).connect().await;
    let lent = client.call("borrow", json!({"title": "Emma"})).await;
    let blocks = &lent.raw()["content"];
    assert_eq!(blocks[0]["text"], "lent: Lent out.");
    assert_eq!(blocks[1]["text"], r#"{"until":3}"#);
    let empty = client.call("borrow", json!({"title": ""})).await;
    empty.expect_error("Invalid arguments: title: must not be empty");
    let gone = client.read_resource("book://gone").await.unwrap_err();
    assert_eq!(
        (gone.code(), gone.message()),
        (Some(-32002), "No such book.")
    );
}
