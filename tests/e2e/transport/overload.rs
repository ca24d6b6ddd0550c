//! More than a server can take.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::auth::holding;
use super::process::{Fixture, soon};
use super::wire::{Connection, Http, call, cancel, held, ping, text};

pub async fn until_status(request: &Http, status: u16) {
    soon("the status", async {
        while request.open().await.response().await.status != status {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}

#[tokio::test]
async fn http_answers_503_past_the_cap_and_recovers() {
    let (server, http) = Fixture::http()
        .env("MCP_MAX_CONCURRENT_CALLS", "2")
        .listening()
        .await;
    let first = http.message(&held("read", "first")).open().await;
    let second = http.message(&held("write", "second")).open().await;
    server.says("first started").await;
    server.says("second started").await;
    // A writing handler keeps its place after its client has left.
    drop(second);
    server.says("second saw the cancellation").await;

    let echo = http.call("echo", json!({ "text": "hi" }));
    let refusal = echo.expect(503).await;
    assert_eq!(
        (refusal.header("retry-after"), &refusal.json()["id"]),
        ("1", &json!(1))
    );
    http.expect(200).await;
    http.to("GET /health").expect(200).await;

    server.release("first");
    first.response().await.having(200);
    until_status(&echo, 200).await;
}

#[tokio::test]
async fn unsent_replies_are_capped_too() {
    let fixture = Fixture::http().env("MCP_MAX_CONCURRENT_CALLS", "1");
    let (_server, http) = fixture
        .env("MCP_MAX_RESULT_BYTES", "100000000")
        .listening()
        .await;
    // Each is more than the buffers of a socket hold.
    let mut unread = http
        .call("filler", json!({ "bytes": 12 << 20 }))
        .open()
        .await;
    unread.read_until("200 OK").await;
    let echo = http.call("echo", json!({ "text": "hi" }));
    until_status(&echo, 200).await;
    let mut also_unread = http
        .call("filler", json!({ "bytes": 12 << 20 }))
        .open()
        .await;
    also_unread.read_until("200 OK").await;

    echo.expect(503).await;
    // A ping adds nothing to what is unsent.
    http.expect(200).await;
    drop((unread, also_unread));
    until_status(&echo, 200).await;
}

#[tokio::test]
async fn one_caller_cannot_take_every_place() {
    let fixture = Fixture::http()
        .setup("verifier")
        .env("MCP_MAX_CALLS_PER_CALLER", "2");
    let (server, http) = fixture
        .env("MCP_MAX_RESULT_BYTES", "100000000")
        .listening()
        .await;
    let [ada, bob] = ["ada", "bob"].map(|id| holding(&http, json!({ "id": id })));
    let running = ada.message(&held("read", "slow")).open().await;
    server.says("slow started").await;
    // A reply that she does not read keeps its place too.
    let mut unread = ada
        .call("filler", json!({ "bytes": 12 << 20 }))
        .open()
        .await;
    unread.read_until("200 OK").await;

    let echo = |caller: &Http| caller.call("echo", json!({ "text": "hi" }));
    let refusal = echo(&ada)
        .expect(429)
        .await
        .saying("MCP_MAX_CALLS_PER_CALLER");
    assert_eq!(refusal.header("retry-after"), "1");
    ada.expect(200).await;
    echo(&bob).expect(200).await;
    server.release("slow");
    running.response().await.having(200);
    until_status(&echo(&ada), 200).await;
}

#[tokio::test]
async fn by_default_a_caller_without_a_tenant_leaves_places_for_the_others() {
    let fixture = Fixture::http().setup("verifier");
    let (server, http) = fixture
        .env("MCP_MAX_CONCURRENT_CALLS", "8")
        .listening()
        .await;
    let [ada, bob] = ["ada", "bob"].map(|id| holding(&http, json!({ "id": id })));
    let mut running = Vec::new();
    for number in 0..7 {
        running.push(
            ada.message(&held("read", &format!("slow{number}")))
                .open()
                .await,
        );
        server.says(&format!("slow{number} started")).await;
    }
    let echo = |caller: &Http| caller.call("echo", json!({ "text": "hi" }));
    let refusal = echo(&ada)
        .expect(429)
        .await
        .saying("you are over your share");
    assert_eq!(refusal.header("retry-after"), "1");
    echo(&bob).expect(200).await;
}

#[tokio::test]
async fn replies_that_one_caller_does_not_read_keep_nobody_else_out() {
    let fixture = Fixture::http()
        .setup("verifier")
        .env("MCP_MAX_CONCURRENT_CALLS", "1");
    let (_server, http) = fixture
        .env("MCP_MAX_RESULT_BYTES", "100000000")
        .listening()
        .await;
    let [ada, bob] = ["ada", "bob"].map(|id| holding(&http, json!({ "id": id })));
    let mut unread = ada
        .call("filler", json!({ "bytes": 12 << 20 }))
        .open()
        .await;
    unread.read_until("200 OK").await;
    let echo = |caller: &Http| caller.call("echo", json!({ "text": "hi" }));
    echo(&ada).expect(429).await.saying("unread replies");
    until_status(&echo(&bob), 200).await;
}

#[tokio::test]
async fn slow_and_idle_connections_time_out_but_slow_calls_do_not() {
    let fixture = Fixture::http().env("MCP_HTTP_IDLE_TIMEOUT_MS", "1500");
    let (server, http) = fixture.listening().await;
    let slow_call = http.message(&held("read", "slow")).open().await;
    server.says("slow started").await;

    let silent = Connection::to(http.port).await;
    let mut half_a_head = Connection::to(http.port).await;
    half_a_head
        .stream
        .write_all(b"POST /mcp HTTP/1.1\r\n")
        .await
        .unwrap();
    let half_a_body = http.with("content-length", "1000").open().await;
    let kept_alive = http.without("connection").open().await;

    assert_eq!(silent.closed().await, "");
    assert!(!half_a_head.closed().await.contains("200 OK"));
    half_a_body.response().await.having(408);
    kept_alive.response().await.having(200);
    server.release("slow");
    slow_call.response().await.having(200);
}

#[tokio::test]
async fn a_client_that_stops_reading_is_dropped() {
    let fixture = Fixture::http().env("MCP_HTTP_IDLE_TIMEOUT_MS", "1500");
    let (server, http) = fixture
        .env("MCP_MAX_RESULT_BYTES", "100000000")
        .listening()
        .await;
    let mut unread = http
        .call("filler", json!({ "bytes": 12 << 20 }))
        .open()
        .await;
    unread.read_until("200 OK").await;
    // The grace period is an hour, so only the timeout can end this connection.
    server.signal(rustix::process::Signal::TERM);
    server.exits_cleanly().await;
    assert!(unread.closed().await.len() < 12 << 20);
}

#[tokio::test]
async fn rates_count_for_each_caller_and_say_when_to_retry() {
    for (server_wide, tool) in [("none", "limited"), ("2/h", "whoami")] {
        let fixture = Fixture::http()
            .setup("verifier")
            .env("MCP_RATE_LIMIT", server_wide);
        let (_server, http) = fixture.listening().await;
        for id in ["ada", "bob"] {
            let request = holding(&http, json!({ "id": id })).call(tool, json!({}));
            for _ in 0..2 {
                assert_ne!(request.expect(200).await.json()["result"]["isError"], true);
            }
            let refusal = request.expect(200).await.json();
            assert_eq!(refusal["result"]["isError"], true);
            assert!(text(&refusal).to_lowercase().contains("retry"), "{refusal}");
        }
    }
}

#[tokio::test]
async fn at_the_cap_stdio_still_takes_pings_and_cancellations() {
    let mut server = Fixture::stdio()
        .env("MCP_MAX_CONCURRENT_CALLS", "1")
        .initialized()
        .await;
    for tag in ["running", "withdrawn", "next"] {
        server.send(&held("read", tag)).await;
    }
    server.says("running started").await;
    server.send(&ping(1)).await;
    assert_eq!(server.receive().await["id"], 1);
    assert!(!server.stderr().contains("next started"));

    server.send(&cancel("withdrawn")).await;
    server.send(&cancel("running")).await;
    server.release("next");
    server.close_stdin();
    let ids: Vec<_> = server
        .rest()
        .await
        .iter()
        .map(|reply| reply["id"].clone())
        .collect();
    assert_eq!(ids, ["next"]);
    assert!(!server.exits_cleanly().await.contains("withdrawn started"));
}

#[tokio::test]
async fn at_the_cap_stdio_still_takes_answers() {
    let mut server = Fixture::stdio()
        .env("MCP_MAX_CONCURRENT_CALLS", "1")
        .initialized()
        .await;
    server.send(&call(1, "ask", json!({}))).await;
    server
        .send(&call(2, "echo", json!({ "text": "behind" })))
        .await;
    let question = server.receive().await;
    let result = json!({ "action": "decline" });
    server
        .send(&json!({ "jsonrpc": "2.0", "id": question["id"], "result": result }))
        .await;
    assert_eq!(server.receive().await["id"], 1);
    assert_eq!(text(&server.receive().await), "behind");
}

#[tokio::test]
async fn stdio_stops_reading_while_nobody_reads_and_loses_nothing() {
    const CALLS: u64 = 800;
    let mut server = Fixture::stdio()
        .env("MCP_MAX_CONCURRENT_CALLS", "16")
        .initialized()
        .await;
    let mut stdin = server.child.stdin.take().unwrap();
    let (progress, mut sent) = tokio::sync::watch::channel(0);
    tokio::spawn(async move {
        for id in 0..CALLS {
            let line = call(id, "echo", json!({ "text": format!("{id:8000}") })).to_string() + "\n";
            stdin.write_all(line.as_bytes()).await.unwrap();
            progress.send_replace(id);
        }
    });
    // A busy machine may end this wait early, which only makes the bound easier to meet.
    while let Ok(Ok(())) = tokio::time::timeout(Duration::from_millis(700), sent.changed()).await {}
    assert!(
        *sent.borrow() < CALLS / 2,
        "it read {} calls ahead",
        *sent.borrow()
    );

    let replies = server.rest().await;
    let echoed = |reply: &Value| {
        assert_eq!(text(reply).trim(), reply["id"].to_string());
        reply["id"].as_u64().unwrap()
    };
    assert_eq!(
        replies.iter().map(echoed).collect::<BTreeSet<_>>(),
        (0..CALLS).collect()
    );
    assert_eq!(replies.len() as u64, CALLS);
}

#[tokio::test]
async fn a_line_over_the_limit_is_refused_by_its_id_and_the_next_is_served() {
    let mut server = Fixture::stdio()
        .env("MCP_MAX_BODY_BYTES", "1000")
        .initialized()
        .await;
    server
        .send(&call(1, "echo", json!({ "text": "x".repeat(300_000) })))
        .await;
    server.send(&ping(2)).await;
    let refusal = server.receive().await;
    assert_eq!(
        (&refusal["id"], &refusal["error"]["code"]),
        (&json!(1), &json!(-32600))
    );
    assert!(refusal.to_string().contains("MCP_MAX_BODY_BYTES"));
    assert_eq!(server.receive().await["id"], 2);
}
