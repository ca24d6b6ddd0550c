//! What a model reads when a call fails.

use std::{fmt, io, time::Duration};

use mcp_runtime::{Era, prelude::*, testing::Client};
use serde_json::json;

#[mcp_type]
struct Filter {
    #[arg(min_length = 2)]
    tag: String,
}

#[mcp_type]
struct Score {
    #[arg(min = 0)]
    value: f64,
}

#[derive(Debug)]
struct LoadFailed(io::Error);

impl fmt::Display for LoadFailed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("could not load")
    }
}

impl std::error::Error for LoadFailed {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.0)
    }
}

#[mcp_server(name = "faults")]
mod faults {
    use super::*;

    /// Takes nested arguments.
    #[mcp_tool(annotations(read_only))]
    async fn find(filter: Filter, tags: Vec<u8>) -> String {
        format!("{} {}", filter.tag, tags.len())
    }

    /// Fails in the chosen way.
    #[mcp_tool(annotations(read_only))]
    async fn fail(how: String) -> ToolResult<Score> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "no such file");
        match &*how {
            "chain" => Err(LoadFailed(missing()))?,
            "anyhow" => Err(anyhow::Error::new(missing())
                .context("reading")
                .context("syncing"))?,
            "coded" => Err(ToolError::new("too late")
                .code("EXPIRED")
                .details(json!({"days": 3}))),
            "argument" => Err(ToolError::invalid_argument("filter.tag", "is retired")),
            "long" => Err(ToolError::new("\"é".repeat(200_000))),
            "panic" => panic!("index {}", how.len()),
            "blocking panic" => blocking(|| panic!("on a thread")).await,
            _ => Ok(Score { value: -1.0 }),
        }
    }

    /// Writes, and then fails in the chosen way.
    #[mcp_tool(annotations(additive), timeout = "20ms")]
    async fn write(how: String) -> Score {
        match &*how {
            "panic" => panic!("half way"),
            "hang" => std::future::pending().await,
            _ => Score { value: f64::NAN },
        }
    }

    /// Never ends.
    #[mcp_tool(annotations(read_only))]
    async fn hang() {
        std::future::pending().await
    }

    /// Answers in the older shape.
    #[mcp_tool(annotations(read_only))]
    async fn older(works: bool) -> Reply<Score> {
        Reply::success_or_error(works.then_some(Score { value: 1.5 }).ok_or("no luck"))
    }
}

async fn connect() -> Client {
    Client::in_memory(faults::server()).connect().await
}

#[tokio::test]
async fn every_problem_is_given_with_its_path_and_no_value() {
    let arguments = json!({"filter": {"tag": "§"}, "tags": [1, "hunter2"]});
    let text = connect().await.call("find", arguments).await.text();
    assert!(text.starts_with("Input validation error: "), "{text}");
    assert!(
        text.contains("filter.tag: ") && text.contains("; tags[1]: "),
        "{text}"
    );
    assert!(!text.contains('§') && !text.contains("hunter2"), "{text}");
}

#[tokio::test]
async fn an_unknown_tool_is_a_protocol_error_with_the_nearest_name() {
    for era in [Era::Legacy, Era::Modern] {
        let client = Client::in_memory(faults::server()).era(era).connect().await;
        let result = client.call("fnd", json!({})).await;
        let error = result.request_error().unwrap();
        assert_eq!(error.code(), Some(-32602));
        assert_eq!(error.message(), "Tool fnd not found. Did you mean find?");
    }
}

#[tokio::test]
async fn an_error_shows_its_code_causes_and_details() {
    let client = connect().await;
    for (how, texts) in [
        ("chain", &["could not load: no such file"][..]),
        ("anyhow", &["syncing: reading: no such file"]),
        ("coded", &["EXPIRED: too late", r#"{"days":3}"#]),
        ("argument", &["Invalid arguments: filter.tag: is retired"]),
    ] {
        let result = client.call("fail", json!({"how": how})).await;
        let blocks: Vec<_> = texts
            .iter()
            .map(|text| json!({"type": "text", "text": text}))
            .collect();
        assert_eq!(result.raw()["content"], json!(blocks));
        assert!(result.is_error() && result.raw().get("structuredContent").is_none());
    }
}

#[tokio::test]
async fn a_huge_error_is_cut_to_the_byte_cap() {
    let result = connect().await.call("fail", json!({"how": "long"})).await;
    result.expect_error("more bytes]");
    assert!(result.raw().to_string().len() <= 262_144);
}

#[tokio::test]
async fn map_error_can_downcast_the_original() {
    let server = faults::server().map_error(|error| match error.downcast_ref::<io::Error>() {
        Some(cause) => ToolError::new(format!("disk says {:?}", cause.kind())),
        None => error,
    });
    let client = Client::in_memory(server).connect().await;
    for (how, text) in [
        ("chain", "disk says NotFound"),
        ("anyhow", "disk says NotFound"),
        ("coded", "too late"),
    ] {
        client
            .call("fail", json!({"how": how}))
            .await
            .expect_error(text);
    }
}

#[tokio::test]
async fn a_panic_is_an_error_result_and_the_next_call_works() {
    let client = connect().await;
    for (how, message) in [("panic", "index 5"), ("blocking panic", "on a thread")] {
        let result = client.call("fail", json!({"how": how})).await;
        assert_eq!(
            result.expect_error("").text(),
            format!("fail: the handler panicked: {message}.")
        );
    }
    let result = client
        .call("find", json!({"filter": {"tag": "ok"}, "tags": []}))
        .await;
    assert_eq!(result.expect_success().text(), "ok 0");
}

#[tokio::test]
async fn a_result_that_breaks_its_schema_is_an_error() {
    let result = connect().await.call("fail", json!({"how": "low"})).await;
    result.expect_error("does not match its output schema: value: ");
    assert!(!result.text().contains("repeated"));
}

#[tokio::test]
async fn a_failed_write_says_whether_it_ran() {
    let client = connect().await;
    for (how, text) in [
        ("nan", "The call ran and must not be repeated."),
        ("panic", "panicked: half way. The call may have run"),
        ("hang", "timed out after 20 ms. The call may have run"),
    ] {
        client
            .call("write", json!({"how": how}))
            .await
            .expect_error(text);
    }
}

#[tokio::test]
async fn the_nearest_timeout_wins() {
    let ms = Duration::from_millis;
    for (server, expected) in [
        (faults::server(), "after 10 ms"),
        (faults::server().timeout(ms(11)), "after 11 ms"),
        (
            faults::server()
                .timeout(ms(11))
                .tool_timeout("hang", ms(12)),
            "after 12 ms",
        ),
    ] {
        let connect = Client::in_memory(server).env("MCP_TOOL_TIMEOUT_MS", "10");
        connect
            .call_once("hang", json!({}))
            .await
            .expect_error(expected);
    }
}

#[tokio::test]
async fn the_older_shape_is_the_text_and_its_data_is_structured() {
    let client = connect().await;
    let success = client.call("older", json!({"works": true})).await;
    assert_eq!(
        success.expect_success().text(),
        r#"{"success":true,"data":{"value":1.5}}"#
    );
    assert_eq!(success.structured(), &json!({"value": 1.5}));
    let failure = client.call("older", json!({"works": false})).await;
    assert_eq!(
        failure.expect_error("").text(),
        r#"{"success":false,"error":"no luck"}"#
    );
}
