//! `mcp-runtime guard`.

use mcp_runtime::{
    Era,
    testing::{Client, Connect},
};
use serde_json::json;

use super::{COMMAND, ECHO, guard};
use crate::pipeline::kept::handle_of;

fn guarding(server: Connect, options: &[&str], target: &str) -> Connect {
    guard(server, &[options, &["--", target]].concat())
}

#[tokio::test]
async fn it_lists_caps_and_redacts_on_both_transports_in_both_eras() {
    let options = [
        "--allow",
        "echo,echo_json",
        "--redact",
        "--max-bytes",
        "1000",
    ];
    for era in [Era::Legacy, Era::Modern] {
        for server in [Client::stdio(COMMAND), Client::http(COMMAND)] {
            let client = guarding(server.era(era), &options, ECHO).connect().await;
            let names: Vec<_> = client
                .tools()
                .await
                .iter()
                .map(|it| it["name"].clone())
                .collect();
            assert_eq!(names, ["echo", "echo_json"]);
            client
                .call("note_list", json!({}))
                .await
                .expect_error("TOOL_DENIED");
            let large = client.call("echo", json!({"text": "a".repeat(1000)})).await;
            large.expect_error("OUTPUT_TOO_LARGE");
            let result = client
                .call("echo_json", json!({"text": "ask ada@example.com"}))
                .await;
            assert_eq!(result.structured()["text"], "ask [redacted]");
            assert!(!result.raw().to_string().contains("ada@"));
            assert_eq!(client.stop().await.exit_code(), Some(0));
        }
    }
}

#[tokio::test]
async fn over_http_it_wants_the_key_and_stops_a_slow_call() {
    let slow = env!("CARGO_BIN_EXE_transport-fixture");
    let client = guarding(Client::http(COMMAND), &["--timeout-ms", "20"], slow)
        .connect()
        .await;
    client
        .raw_http()
        .without_header("authorization")
        .send()
        .await
        .expect_status(401);
    let held = client
        .call("read_until_released", json!({"tag": "never"}))
        .await;
    held.expect_error("TIMEOUT");
}

#[tokio::test]
async fn resources_pass_only_without_an_allowlist() {
    let target = env!("CARGO_BIN_EXE_conformance-fixture");
    for (options, passes) in [(&[][..], true), (&["--allow", "test_simple_text"], false)] {
        let client = guarding(Client::stdio(COMMAND), options, target)
            .connect()
            .await;
        let read = client.read_resource("test://static-text").await;
        let prompt = client.get_prompt("test_simple_prompt", json!({})).await;
        assert_eq!(
            [read.is_ok(), prompt.is_ok()],
            [passes; 2],
            "{read:?} {prompt:?}"
        );
        assert_eq!(
            client.server_info()["capabilities"]["resources"].is_object(),
            passes
        );
    }
}

#[tokio::test]
async fn an_allowed_tool_has_its_view_and_no_other_resource() {
    let target = env!("CARGO_BIN_EXE_conformance-fixture");
    let options = ["--allow", "notes,star", "--redact", "--max-bytes", "1000"];
    let direct = Client::stdio(target).connect().await;
    let address = async |tool| direct.tool(tool).await["_meta"]["ui"]["resourceUri"].take();
    let allowed = json!({"uri": address("notes").await});
    let page = direct
        .request("resources/read", allowed.clone())
        .await
        .unwrap();
    for (era, not_found) in [(Era::Legacy, -32002), (Era::Modern, -32602)] {
        let server = Client::stdio(COMMAND).era(era);
        let client = guarding(server, &options, target).connect().await;
        let offered = &client.server_info()["capabilities"];
        assert!(offered["resources"].is_object() && offered["prompts"].is_null());
        assert!(offered["extensions"]["io.modelcontextprotocol/ui"].is_object());
        let read = client.request("resources/read", allowed.clone()).await;
        assert_eq!(read.unwrap()["contents"], page["contents"]);

        let listed = client.request("resources/list", json!({})).await.unwrap();
        assert_eq!(listed["resources"].as_array().unwrap().len(), 1);
        assert_eq!(listed["resources"][0]["uri"], allowed["uri"]);
        assert_eq!(
            listed["resources"][0]["_meta"],
            page["contents"][0]["_meta"]
        );
        let templates = client.request("resources/templates/list", json!({})).await;
        assert_eq!(templates.unwrap()["resourceTemplates"], json!([]));
        for uri in [address("note").await, json!("test://static-text")] {
            let refused = client.request("resources/read", json!({"uri": uri})).await;
            assert_eq!(refused.unwrap_err().code(), Some(not_found));
        }
        assert_eq!(client.tools().await.len(), 2);
    }
    let without_views = Client::stdio(COMMAND)
        .era(Era::Modern)
        .capabilities(json!({}));
    let client = guarding(without_views, &options, target).connect().await;
    let tools = client.tools().await;
    assert_eq!((tools.len(), &tools[0]["name"]), (1, &json!("notes")));
}

#[tokio::test]
async fn it_keeps_a_large_result_of_any_server_after_redacting_it() {
    let server = guarding(
        Client::stdio(COMMAND),
        &["--redact", "--max-bytes", "1500"],
        ECHO,
    );
    let client = server.env("MCP_KEEP_OVERSIZE", "true").connect().await;
    for (tool, pointer, start) in [("echo", "", "echo: "), ("echo_json", "/text", "")] {
        let outline = client
            .call(tool, json!({"text": "ask ada@example.com\n".repeat(500)}))
            .await;
        assert_eq!(outline.is_error(), tool == "echo_json");
        let place = json!({"handle": handle_of(&outline.text()), "pointer": pointer});
        let pages = client.pages("read_result", place).await;
        assert!(
            pages
                .iter()
                .all(|page| page.raw().to_string().len() <= 1500)
        );
        let texts = pages
            .iter()
            .filter_map(|page| page.raw()["content"][0]["text"].as_str());
        assert_eq!(
            texts.collect::<String>(),
            start.to_owned() + &"ask [redacted]\n".repeat(500)
        );
    }
}

#[tokio::test]
async fn its_target_does_not_inherit_the_secrets_that_it_uses() {
    let key = "the-state-key-of-the-guard-0123456789";
    let folder = tempfile::tempdir().unwrap();
    let inherited = folder.path().join("environment");
    let script = format!("env > '{}'; exec '{ECHO}'", inherited.display());
    let server = Client::http(COMMAND)
        .env("MCP_KEEP_OVERSIZE", "true")
        .env("MCP_STATE_KEY", key)
        .file("previous", format!("{key}-before"))
        .env("MCP_STATE_KEY_PREVIOUS_FILE", "previous")
        .env("TARGETS_OWN_TOKEN", "its-own");
    guard(server, &["--", "sh", "-c", &script]).connect().await;
    let inherited = std::fs::read_to_string(inherited).unwrap();
    assert!(inherited.contains("TARGETS_OWN_TOKEN=its-own"));
    assert!(!inherited.contains("MCP_STATE_KEY"));
}
