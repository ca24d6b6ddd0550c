//! A server in memory: its callers, and its settings.

use mcp_runtime::{Caller, Era, hooks::Denied, http::HttpOptions, prelude::*, testing::Client};
use serde_json::json;

use super::failure;

#[mcp_server(name = "books")]
mod books {
    use super::*;

    /// Names the caller's tenant.
    #[mcp_tool(annotations(read_only), rate = "1/h")]
    async fn tenant(context: CallContext) -> String {
        let tenant = context.caller().and_then(Caller::tenant);
        tenant.unwrap_or_default().to_owned()
    }

    /// Gives a file, from a task.
    #[mcp_tool(annotations(read_only), task(required))]
    async fn export() -> ToolResult<Download> {
        Ok(Download::from_bytes("books.csv", "id\n7\n"))
    }

    /// Needs a scope.
    #[mcp_tool(annotations(destructive), scopes = ["pay"])]
    async fn pay(#[arg(default)] _note: String) {}
}

/// It is set up as for production, with a key and a host name of its own.
fn server() -> Server {
    let options = HttpOptions::new()
        .path("/api/mcp")
        .api_key("the-key-of-production")
        .allowed_hosts(["books.example.com"])
        .scope_implies("admin", ["pay"]);
    books::server().http(options).authorize(async |access| {
        access.caller().ok_or_else(Denied::hidden)?;
        Ok(())
    })
}

#[tokio::test]
async fn callers_of_one_server_meet_its_policy_scopes_and_rates() {
    let nobody = Client::in_memory(server()).call_once("tenant", json!({}));
    nobody.await.expect_unknown_tool();
    for era in [Era::Modern, Era::Legacy] {
        let ada = Caller::new("ada").with_tenant("acme");
        let ada = Client::in_memory(server()).era(era).caller(ada);
        let ada = ada.connect().await;
        assert_eq!(ada.call("tenant", json!({})).await.text(), "acme");
        ada.call("tenant", json!({}))
            .await
            .expect_error("Rate limit");
        let refused = ada.call("pay", json!({})).await;
        refused.expect_missing_scope("pay");
        failure(async { _ = refused.expect_missing_scope("pa") }).await;

        let admin = Caller::new("ada").with_tenant("globex");
        let admin = ada.caller(admin.with_scopes(["admin"])).connect().await;
        assert_eq!(admin.era(), era);
        assert_eq!(admin.call("tenant", json!({})).await.text(), "globex");
        let paid = admin.call("pay", json!({})).await;
        paid.expect_success();
        failure(async { _ = paid.expect_missing_scope("pay") }).await;
    }
}

#[tokio::test]
async fn a_caller_follows_a_task_and_opens_its_link() {
    let client = Client::in_memory(server()).caller(Caller::new("ada"));
    let client = client.connect().await;
    let exported = client.call("export", json!({})).await;
    assert!(exported.structured()["url"].is_string());
    assert_eq!(exported.download().await, b"id\n7\n");
}

#[tokio::test]
async fn a_caller_is_refused_where_it_would_not_count() {
    let in_memory = Client::in_memory(server()).env("MCP_REQUIRED_SCOPES", "books");
    let binary = Client::stdio(env!("CARGO_BIN_EXE_echo-fixture"));
    for (connect, expected) in [
        (in_memory, "Missing scopes: books"),
        (binary, ".bearer(..)"),
    ] {
        let refused = connect.caller(Caller::new("ada")).try_connect().await;
        let said = refused.unwrap_err().to_string();
        assert!(said.contains(expected), "{said}");
    }
}

#[tokio::test]
async fn a_server_in_memory_has_its_capacities() {
    let by_variable = Client::in_memory(books::server()).env("MCP_MAX_BODY_BYTES", "1000");
    let by_option = Client::in_memory(books::server().max_body_bytes(1000));
    for connect in [by_variable, by_option] {
        let client = connect.connect().await;
        client.call("pay", json!({})).await.expect_success();
        let params = json!({"name": "pay", "arguments": {"note": "x".repeat(1000)}});
        let refused = client.request("tools/call", params).await.unwrap_err();
        assert!(refused.message().contains("limit of 1000 bytes"));
    }
    let wrong = Client::in_memory(books::server()).env("MCP_MAX_CONCURRENT_CALLS", "0");
    let said = wrong.try_connect().await.unwrap_err().to_string();
    assert!(said.contains("MCP_MAX_CONCURRENT_CALLS is not valid"));
}
