//! Variables that a program sets in its code.

use mcp_runtime::{
    Caller,
    prelude::*,
    testing::{Client, definitions},
};
use serde_json::json;

#[derive(Config)]
struct Settings {
    #[config(default = "hello")]
    greeting: String,
    shop_token: Option<Secret>,
}

#[mcp_server(name = "shop", config = Settings)]
mod shop {
    use super::*;

    /// Gives the configuration.
    #[mcp_tool(annotations(read_only))]
    async fn greet(settings: Env<Settings>) -> String {
        let token = settings.shop_token.as_ref().map_or("", Secret::expose);
        format!("{}{token}", settings.greeting)
    }

    /// Writes.
    #[mcp_tool(annotations(destructive))]
    async fn close() {}
}

async fn greeting<C: Config>(server: Server<C>) -> String {
    let client = Client::in_memory(server).env("GREETING", "environment");
    client.call_once("greet", json!({})).await.text()
}

#[tokio::test]
async fn the_code_wins_over_the_environment() {
    let with = |value: &str| shop::server().variable("GREETING", value);
    assert_eq!(greeting(shop::server()).await, "environment");
    assert_eq!(greeting(with("code")).await, "code");
    assert_eq!(greeting(with("")).await, "hello");
    let secret = with("code").variable("SHOP_TOKEN", "tok-0123456789-abcdef");
    let masked = greeting(secret).await;
    assert_eq!(masked.lines().next(), Some("code[SECRET:SHOP_TOKEN]"));
    let merged = || Server::new("mall", "1.0.0").merge(with("inner"));
    assert_eq!(greeting(merged()).await, "inner");
    assert_eq!(
        greeting(merged().variable("GREETING", "outer")).await,
        "outer"
    );
}

#[tokio::test]
async fn a_variable_of_the_runtime_holds_for_its_own_server_alone() {
    let read_only = shop::server().variable("MCP_READ_ONLY", true);
    assert_eq!(definitions(read_only).len(), 1);
    assert_eq!(definitions(shop::server()).len(), 2);
    let embedded = shop::server().variable("MCP_AUTH_DISABLED", true);
    assert!(embedded.into_router().is_ok());
}

#[test]
fn a_wrong_name_or_value_stops_start_up() {
    for (name, expected) in [
        ("MCP_READONLY", "did you mean MCP_READ_ONLY?"),
        ("mcp_read_only", "did you mean MCP_READ_ONLY?"),
        ("GRETING", "did you mean GREETING?"),
        ("MCP_API_KEY=hunter2", "\"MCP_API_KEY\""),
        ("MCP_READ_ONLY", "MCP_READ_ONLY is not valid"),
    ] {
        let refused = shop::server().variable(name, "maybe").into_rmcp();
        let said = refused.err().unwrap().to_string();
        assert!(
            said.contains(expected) && !said.contains("hunter2"),
            "{said}"
        );
    }
}

#[tokio::test]
async fn merged_servers_keep_their_own_values() {
    let with =
        |prefix: &str, value: &str| shop::server().prefix(prefix).variable("GREETING", value);
    let inner = with("a_", "first").merge(shop::server().prefix("b_"));
    let inner = inner.merge(with("d_", "own"));
    let mall = Server::new("mall", "1.0.0").merge(inner);
    let mall = mall.merge(with("c_", "second")).merge(shop::server());
    let client = Client::in_memory(mall).env("GREETING", "environment");
    let client = client.connect().await;
    for (tool, expected) in [
        ("a_greet", "first"),
        ("b_greet", "first"),
        ("c_greet", "second"),
        ("d_greet", "own"),
        ("greet", "environment"),
    ] {
        assert_eq!(client.call(tool, json!({})).await.text(), expected);
    }
}

#[test]
fn a_merged_server_cannot_set_the_whole_process() {
    let open = shop::server().variable("MCP_AUTH_DISABLED", true);
    let with_keys = shop::server().api_keys(async |_, _| Ok(None));
    for inner in [open, with_keys] {
        let mall = Server::new("mall", "1.0.0").merge(inner);
        let said = mall.into_router().unwrap_err().to_string();
        assert!(said.contains("is for the whole process"), "{said}");
    }
}

#[test]
fn a_secret_that_is_given_as_it_prints_stops_start_up() {
    let server = shop::server().variable("MCP_API_KEY", Secret::new("k".repeat(32)));
    let said = server.into_router().unwrap_err().to_string();
    assert!(said.contains("give `secret.expose()`"), "{said}");
}

#[tokio::test]
async fn a_second_caller_cannot_change_the_settings() {
    let ada = Client::in_memory(shop::server()).caller(Caller::new("ada"));
    let ada = ada.connect().await;
    let bob = ada.caller(Caller::new("bob")).env("GREETING", "hi");
    let said = bob.try_connect().await.unwrap_err().to_string();
    assert!(said.contains("to the first client"), "{said}");
}

#[tokio::test]
async fn a_test_cannot_misspell_a_setting() {
    let client = Client::in_memory(shop::server()).env("MCP_READONLY", "true");
    let said = client.try_connect().await.unwrap_err().to_string();
    assert!(said.contains("did you mean MCP_READ_ONLY?"), "{said}");

    let client = Client::in_memory(near::server()).env("MCP_API_KEYS", "3");
    assert_eq!(client.call_once("keys", json!({})).await.text(), "3");
}

#[derive(Config)]
struct NearlyOurs {
    mcp_api_keys: String,
}

#[mcp_server(config = NearlyOurs)]
mod near {
    use super::*;

    /// Gives a key whose name is nearly one of the runtime's.
    #[mcp_tool(annotations(read_only))]
    async fn keys(settings: Env<NearlyOurs>) -> String {
        settings.mcp_api_keys.clone()
    }
}
