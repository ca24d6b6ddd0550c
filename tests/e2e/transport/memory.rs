//! Messages and results that would cost far more than their size.
#![cfg(target_os = "linux")]

use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::overload::until_status;
use super::process::{Fixture, Process};
use super::wire::{Connection, call, held, initialize, ping, request, text};

const MEGABYTE: usize = 1_000_000;

/// Holds the server to 4 GB of address space, past which it would abort.
fn confine(server: &Process) {
    let pid = Pid::from_raw(server.child.id().unwrap().cast_signed());
    let (current, maximum) = (Some(4_000_000_000), Some(4_000_000_000));
    prlimit(pid, Resource::As, Rlimit { current, maximum }).unwrap();
}

/// The field of the kernel's status, in bytes.
fn memory(server: &Process, field: &str) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.child.id().unwrap()));
    let (_, rest) = status.as_ref().unwrap().split_once(field).unwrap();
    rest.split_whitespace()
        .next()
        .unwrap()
        .parse::<usize>()
        .unwrap()
        * 1024
}

fn assert_peak_below(server: &Process, megabytes: usize) {
    let peak = memory(server, "VmHWM:") / MEGABYTE;
    assert!(peak < megabytes, "the server grew to {peak} MB");
}

/// Each with whether it is a request.
fn crowded_messages(objects: usize) -> Vec<(String, bool)> {
    let crowd = vec![r#"{"":0}"#; objects].join(",");
    let heads = [
        r#""id":1,"method":"ping""#,
        r#""id":1,"method":"no/such""#,
        r#""id":1,"method":"tools/list""#,
        r#""method":"notifications/initialized""#,
    ];
    let message =
        |head| format!(r#"{{"jsonrpc":"2.0",{head},"params":{{"_meta":{{"a":[{crowd}]}}}}}}"#);
    heads
        .map(|head| (message(head), head.contains("\"id\"")))
        .into()
}

#[tokio::test]
async fn a_crowded_message_is_refused_over_the_limit_and_cheap_under_it() {
    // glibc keeps freed memory for each thread, which would add up the peaks of several messages.
    let pooled = |fixture: Fixture| fixture.env("MALLOC_ARENA_MAX", "1");
    let mut on_stdio = pooled(Fixture::stdio()).initialized().await;
    let (on_http, http) = pooled(Fixture::http()).listening().await;
    confine(&on_stdio);
    confine(&on_http);
    for (objects, is_refused) in [(590_000, true), (24_000, false)] {
        for (message, is_request) in crowded_messages(objects) {
            let response = http.body(&*message).open().await.response().await;
            assert_eq!(response.body.contains("over 50000 JSON values"), is_refused);
            on_stdio.write(message + "\n").await;
            if is_request {
                let reply = on_stdio.receive().await;
                assert_eq!(
                    (&reply["id"], reply["error"]["code"] == -32600),
                    (&json!(1), is_refused)
                );
            }
        }
    }
    on_stdio.send(&ping(2)).await;
    assert_eq!(on_stdio.receive().await["id"], 2);
    // A debug build starts at about 30 MB.
    assert_peak_below(&on_stdio, 110);
    assert_peak_below(&on_http, 110);
}

#[tokio::test]
async fn arguments_are_never_a_tree() {
    let (server, http) = Fixture::http().listening().await;
    confine(&server);
    let crowd = vec!["{}"; 1_300_000].join(",");
    let message = call(1, "absent", json!({"rows": 0})).to_string();
    let message = message.replace("\"rows\":0", &format!("\"rows\":[{crowd}]"));
    http.body(message)
        .expect(200)
        .await
        .saying("Tool absent not found");
    assert_peak_below(&server, 100);
}

#[tokio::test]
async fn unfinished_bodies_share_a_budget_that_small_calls_pass() {
    let (server, http) = Fixture::http().listening().await;
    confine(&server);
    let large = http.call("echo", json!({"text": "x".repeat(4 * MEGABYTE)}));
    let bytes = large.bytes();
    let mut unfinished = Vec::new();
    for _ in 0..500 {
        let mut connection = Connection::to(http.port).await;
        // It fails once the server has refused and closed.
        let _ = connection.stream.write_all(&bytes[..bytes.len() - 1]).await;
        unfinished.push(connection);
    }
    let refusal = large
        .body("")
        .with("content-length", "4000000")
        .expect(503)
        .await;
    assert_eq!(
        refusal
            .saying("MCP_MAX_BUFFERED_BYTES")
            .header("retry-after"),
        "1"
    );
    let small = http.call("echo", json!({"text": "small"}));
    assert_eq!(text(&small.expect(200).await.json()), "small");
    assert_peak_below(&server, 400);
    drop(unfinished);
    until_status(
        &http.call("echo", json!({"text": "x".repeat(3 * MEGABYTE)})),
        200,
    )
    .await;
}

/// The same call, with 60 kB of padding.
fn heavy(mut message: Value) -> Value {
    message["params"]["_meta"]["example/padding"] = " ".repeat(60_000).into();
    message
}

#[tokio::test]
async fn a_running_call_keeps_its_part_of_the_budget() {
    let budget = |fixture: Fixture| fixture.env("MCP_MAX_BUFFERED_BYTES", "100000");
    let (server, http) = budget(Fixture::http()).listening().await;
    let running = http.message(&heavy(held("read", "first"))).open().await;
    server.says("first started").await;
    let second = http.message(&heavy(ping(2)));
    second.expect(503).await;
    server.release("first");
    running.response().await.having(200);
    until_status(&second, 200).await;

    let mut server = budget(Fixture::stdio()).initialized().await;
    server.send(&heavy(held("read", "first"))).await;
    server
        .send(&heavy(call("large", "echo", json!({"text": ""}))))
        .await;
    server
        .send(&call("small", "echo", json!({"text": ""})))
        .await;
    assert_eq!(server.receive().await["id"], "small");
    server.release("first");
    assert_eq!(server.receive().await["id"], "first");
    assert_eq!(server.receive().await["id"], "large");
}

#[tokio::test]
async fn a_session_keeps_only_the_capabilities_that_are_used() {
    let (server, http) = Fixture::http()
        .env("MCP_HTTP_SESSIONS", "true")
        .listening()
        .await;
    confine(&server);
    let mut opening = initialize();
    opening["params"]["capabilities"]["experimental"] =
        json!({"a": {"b": vec![json!({"": 0}); 57_000]}});
    let open = async || {
        let response = http.message(&opening).expect(200).await;
        http.with("mcp-session-id", response.header("mcp-session-id"))
    };
    let session = open().await;
    for _ in 0..20 {
        open().await;
    }
    // Kept whole, they would be 300 MB.
    assert_peak_below(&server, 100);
    let mut seen = session.call("describe_request", json!({})).open().await;
    seen.read_until("structuredContent").await;
    let seen = seen.closed().await;
    assert!(
        seen.contains("elicitation") && seen.contains("transport-tests"),
        "{seen}"
    );
    assert!(!seen.contains("experimental"), "{seen}");
}

#[tokio::test]
async fn a_huge_result_is_not_serialized_to_its_end() {
    let mut on_stdio = Fixture::stdio().setup("unusual").initialized().await;
    let (on_http, http) = Fixture::http().setup("unusual").listening().await;
    confine(&on_stdio);
    confine(&on_http);
    let mut ask = async |tool, arguments| {
        let message = request(
            1,
            "tools/call",
            json!({"name": tool, "arguments": arguments}),
        );
        on_stdio.send(&message).await;
        let (one, other) = (
            on_stdio.receive().await,
            http.message(&message).expect(200).await,
        );
        assert_eq!(one, other.json());
        text(&one).to_owned()
    };
    for (tool, count, bytes, expected) in [
        ("list", 2_000_000, 100, "items, over the 100 item limit"),
        (
            "list",
            50,
            4 * MEGABYTE,
            "is more than 1048576 bytes, over the 262144 byte limit",
        ),
        ("page", 100, 2_120_000, "not even one item fits"),
        ("page", 100, 200_000, "not even one item fits"),
    ] {
        let said = ask(tool, json!({"count": count, "bytes": bytes})).await;
        assert!(said.contains(expected), "{said}");
        let serialized: usize = ask("serialized", json!({})).await.parse().unwrap();
        assert!(serialized < 10 * MEGABYTE, "{tool} serialized {serialized}");
    }
    let page = ask("page", json!({"count": 100, "bytes": 50_000})).await;
    let page: Value = serde_json::from_str(&page).unwrap();
    assert_eq!(page["items"].as_array().unwrap().len(), 2);
    let said = ask("filler", json!({"bytes": 212 * MEGABYTE})).await;
    assert!(said.contains("is more than 1048576 bytes"), "{said}");
    assert_peak_below(&on_http, 320);
}
