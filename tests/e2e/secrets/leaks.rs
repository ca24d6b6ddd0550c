//! Plants a secret and an address, and drives both toward every exit.

use mcp_runtime::{
    Answer, Era,
    testing::{Client, Connect, LogFile},
};
use serde_json::{Value, json};

use super::{FIXTURE, collector};

const TOKEN: &str = "planted-7f3a9c1e5b2d8046";
const EMAIL: &str = "planted.person@example.com";

const EXITS: [&str; 11] = [
    "error",
    "details",
    "invalid_argument",
    "map_error",
    "error_reply",
    "panic",
    "text",
    "meta",
    "progress",
    "client_log",
    "question",
];

fn requests() -> Vec<(&'static str, &'static str, Value)> {
    let call = |name: &str, arguments| json!({"name": name, "arguments": arguments});
    let spill = |exit| {
        (
            exit,
            "tools/call",
            call("spill", json!({"exit": exit, "email": EMAIL})),
        )
    };
    let others = [
        ("data", "tools/call", call("data", json!({"email": EMAIL}))),
        ("degraded", "tools/call", call("degraded", json!({}))),
        (
            "validation",
            "tools/call",
            call("data", json!({"email": [EMAIL], TOKEN: EMAIL})),
        ),
        (
            "unknown tool",
            "tools/call",
            call(TOKEN, json!({"email": EMAIL})),
        ),
        (
            "resource",
            "resources/read",
            json!({"uri": format!("leak://{EMAIL}")}),
        ),
        (
            "prompt",
            "prompts/get",
            call("letter", json!({"email": EMAIL})),
        ),
    ];
    EXITS.map(spill).into_iter().chain(others).collect()
}

/// An era, and whether the transport is HTTP.
type Route = (Era, bool);

/// What each exit gave out, and then the logs and the spans.
async fn drive(
    server: Connect,
    (era, is_remote): Route,
) -> (Vec<(&'static str, String)>, [String; 2]) {
    let (endpoint, telemetry) = collector::start().await;
    let server = server
        .era(era)
        .env("LOG_LEVEL", "trace")
        .env("MCP_HTTP_SESSIONS", "true")
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
        .on_elicitation(|_| Answer::Cancel);
    let client = server.connect().await;
    let mut meta = json!({"progressToken": 1});
    match era {
        Era::Legacy => drop(
            client
                .request("logging/setLevel", json!({"level": "debug"}))
                .await,
        ),
        _ => meta["io.modelcontextprotocol/logLevel"] = "debug".into(),
    }
    let mut given = Vec::new();
    for (exit, method, mut params) in requests() {
        let earlier = client.received().len();
        params["_meta"] = meta.clone();
        let reply = client.request(method, params).await;
        let text = format!("{reply:?} {:?}", &client.received()[earlier..]);
        if exit == "panic" && is_remote {
            // No part of its message is sent, so there is nothing to mask.
            assert!(text.contains("spill: the handler panicked.\""), "{text}");
        } else {
            given.push((exit, text));
        }
    }
    let traced = json!({"exit": "tracing", "email": EMAIL});
    client.call("spill", traced).await.expect_success();

    let output = client.stop().await;
    let files = [LogFile::Main, LogFile::Exceptions, LogFile::Debug].map(|file| output.log(file));
    let logs = format!("{}{}{files:?}", output.stderr(), output.stray_stdout());
    let spans = format!("{:?}", telemetry.lock().unwrap());
    assert!(logs.contains("Tool result: spill") && spans.contains("tools/call spill"));
    (given, [logs, spans])
}

fn routes() -> impl Iterator<Item = (Connect, Route)> {
    let in_era = |era| {
        [
            (Client::stdio(FIXTURE), (era, false)),
            (Client::http(FIXTURE), (era, true)),
        ]
    };
    [Era::Legacy, Era::Modern].into_iter().flat_map(in_era)
}

#[tokio::test]
async fn the_secret_takes_no_exit_and_the_address_is_never_logged() {
    for (server, route) in routes() {
        let (given, records) = drive(server.env("LEAK_SECRET", TOKEN), route).await;
        for (exit, text) in given {
            assert!(
                !text.contains(TOKEN) && text.contains("[SECRET"),
                "{exit}: {text}"
            );
        }
        for text in records {
            assert!(!text.contains(TOKEN) && !text.contains(EMAIL), "{text}");
        }
    }
}

#[tokio::test]
async fn with_masking_off_it_takes_every_one() {
    for (server, route) in routes() {
        let (given, [logs, _]) = drive(server.env("LEAK_PLAIN", TOKEN), route).await;
        for (exit, text) in given {
            assert!(text.contains(TOKEN), "{exit}: {text}");
        }
        assert!(logs.contains(TOKEN));
    }
}

#[tokio::test]
async fn a_calls_own_secret_takes_no_exit_of_that_call_and_every_exit_of_another() {
    for (server, route) in routes() {
        let server = server.env("LEAK_PLAIN", TOKEN).env("LEAK_FOR_CALL", "true");
        let (given, [logs, _]) = drive(server, route).await;
        for (exit, text) in given {
            let is_own = EXITS.contains(&exit);
            assert_eq!(text.contains(TOKEN), !is_own, "{exit}: {text}");
            assert!(!is_own || text.contains("[SECRET"), "{exit}: {text}");
        }
        assert!(logs.contains("using [SECRET]"), "{logs}");
        assert!(!logs.contains(TOKEN), "{logs}");
    }
}

#[tokio::test]
async fn a_calls_own_secret_is_masked_in_its_threads_its_spans_and_its_error_detail() {
    let (endpoint, telemetry) = collector::start().await;
    let server = Client::http(FIXTURE)
        .env("LEAK_PLAIN", TOKEN)
        .env("LEAK_FOR_CALL", "true")
        .env("LOG_ERROR_DETAIL", "true")
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint);
    let client = server.connect().await;
    for exit in ["blocking", "error"] {
        let params = json!({"name": "spill", "arguments": {"exit": exit, "email": exit}});
        let call = json!({"jsonrpc": "2.0", "id": TOKEN, "method": "tools/call", "params": params});
        let response = client.raw_http().body(call.to_string()).send().await;
        response.expect_status(200);
    }
    let output = client.stop().await;
    let logs = output.stderr();
    for line in [
        "thread: [SECRET] for blocking",
        "token=[SECRET]",
        "[SECRET] for error",
    ] {
        assert!(logs.contains(line), "no {line} in {logs}");
    }
    let spans = format!("{:?}", telemetry.lock().unwrap());
    assert!(
        spans.contains("[SECRET]") && !spans.contains(TOKEN),
        "{spans}"
    );
}

#[tokio::test]
async fn a_start_up_error_is_masked() {
    let server = Client::stdio(FIXTURE)
        .env("LEAK_SECRET", TOKEN)
        .env("LEAK_MODE", TOKEN);
    let error = server.try_connect().await.unwrap_err().to_string();
    assert!(
        error.contains("no mode is called [SECRET]") && !error.contains(TOKEN),
        "{error}"
    );
}

#[tokio::test]
async fn error_detail_is_logged_masked_and_a_panic_with_its_place() {
    let server = Client::stdio(FIXTURE)
        .env("LEAK_SECRET", TOKEN)
        .env("LOG_ERROR_DETAIL", "true");
    let client = server.connect().await;
    for exit in ["error", "panic"] {
        assert!(
            client
                .call("spill", json!({"exit": exit, "email": "them"}))
                .await
                .is_error()
        );
    }
    let output = client.stop().await;
    let logs = output.stderr();
    assert!(
        logs.contains("[SECRET] for them") && logs.contains("leak.rs:"),
        "{logs}"
    );
    assert!(!logs.contains(TOKEN), "{logs}");
}

#[tokio::test]
async fn a_result_is_marked_and_the_marker_cannot_be_written_back() {
    let client = Client::stdio(FIXTURE)
        .env("LEAK_SECRET", TOKEN)
        .connect()
        .await;
    let read = client.call("data", json!({"email": "a"})).await;
    let masked = &read.structured()["items"][0];
    assert_eq!(masked, "[SECRET:LEAK_SECRET]");
    assert!(read.text().contains("masked"), "{}", read.text());
    client
        .call("save", json!({"text": masked}))
        .await
        .expect_error("the call did not run");
    client
        .call("data", json!({"email": masked}))
        .await
        .expect_success();
    assert_eq!(client.call("reveal", json!({})).await.text(), TOKEN);
}

#[tokio::test]
async fn a_short_secret_is_masked_in_errors_but_never_rewrites_data() {
    let client = Client::stdio(FIXTURE)
        .env("LEAK_SECRET", "postgres")
        .connect()
        .await;
    let read = client.call("data", json!({"email": "a"})).await;
    assert_eq!(read.structured()["items"][0], "postgres");
    let later = json!({"exit": "later", "email": "a-refreshed-token"});
    client
        .call("spill", later)
        .await
        .expect_error("[SECRET] for [SECRET]");
}

#[tokio::test]
async fn what_a_stdio_server_prints_is_masked() {
    let client = Client::stdio(FIXTURE)
        .env("LEAK_SECRET", TOKEN)
        .connect()
        .await;
    let printing = json!({"exit": "print", "email": "ada"});
    client.call("spill", printing).await.expect_success();
    let output = client.stop().await;
    for line in ["to stdout: [SECRET] for ada", "to stderr: [SECRET] for ada"] {
        assert!(output.stderr().contains(line), "{}", output.stderr());
    }
}
