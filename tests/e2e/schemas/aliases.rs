//! `#[serde(alias)]` on the variants of an enum.

use mcp_runtime::{hooks::Denied, prelude::*, testing::Client};
use serde_json::{Value, json};

#[mcp_type]
#[serde(rename_all = "snake_case")]
enum Role {
    #[serde(alias = "root", alias = "superuser")]
    Admin,
    Guest,
    /// Pays the bills.
    #[serde(alias = "payer")]
    AccountOwner,
}

#[mcp_type]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Internal {
    #[serde(alias = "round")]
    Circle { radius: u32 },
    #[serde(alias = "dot")]
    Point,
}

#[mcp_type]
#[serde(tag = "kind", content = "value", rename_all = "snake_case")]
enum Adjacent {
    #[serde(alias = "num")]
    Number(u32),
    Text(String),
}

#[mcp_type]
#[serde(rename_all = "snake_case")]
enum External {
    #[serde(alias = "num")]
    Number(u32),
    Text(String),
    #[serde(alias = "nil")]
    Nothing,
}

#[mcp_type]
#[serde_with::skip_serializing_none]
struct Choices {
    role: Option<Role>,
    roles: Option<Vec<Role>>,
    internal: Option<Internal>,
    adjacent: Option<Adjacent>,
    external: Option<External>,
}

#[mcp_server]
mod picker {
    use super::*;

    /// Gives its arguments back.
    #[mcp_tool(annotations(read_only))]
    async fn pick(#[arg(flatten)] choices: Choices) -> Choices {
        choices
    }
}

#[tokio::test]
async fn an_alias_stands_for_its_variant_in_every_kind_of_enum() {
    let client = Client::in_memory(picker::server()).connect().await;
    for (field, sent, meant) in [
        ("role", json!("root"), json!("admin")),
        ("role", json!("Payer"), json!("account_owner")),
        (
            "roles",
            json!(["guest", "superuser"]),
            json!(["guest", "admin"]),
        ),
        ("internal", json!({"kind": "dot"}), json!({"kind": "point"})),
        (
            "internal",
            json!({"kind": "round", "radius": "2"}),
            json!({"kind": "circle", "radius": 2}),
        ),
        (
            "adjacent",
            json!({"kind": "num", "value": 1}),
            json!({"kind": "number", "value": 1}),
        ),
        ("external", json!({"num": 1}), json!({"number": 1})),
        ("external", json!("nil"), json!("nothing")),
    ] {
        let result = client.call("pick", json!({field: sent})).await;
        assert_eq!(result.expect_success().structured()[field], meant);
    }
    client
        .call("pick", json!({"role": "boss"}))
        .await
        .expect_invalid("role");

    let tool = client.tool("pick").await;
    let role = &tool["inputSchema"]["properties"]["role"];
    assert_eq!(role["enum"], json!(["admin", "guest", "account_owner"]));
    assert!(!tool.to_string().contains("root"), "{tool:#}");
}

#[tokio::test]
async fn an_alias_cannot_slip_past_a_policy() {
    let server = picker::server().authorize(async |access| {
        match access.argument::<Value>("role")? == "admin" {
            true => Err(Denied::because("Nobody is made an admin here.")),
            false => Ok(()),
        }
    });
    let client = Client::in_memory(server).connect().await;
    let result = client.call("pick", json!({"role": "root"})).await;
    result.expect_error("Nobody is made an admin here.");
}
