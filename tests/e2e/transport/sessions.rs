//! The legacy sessions that a server keeps with `MCP_HTTP_SESSIONS`.

use std::time::{Duration, SystemTime};

use rustix::process::Signal;
use serde_json::json;

use super::auth::holding;
use super::process::{Fixture, soon};
use super::wire::{
    call, cancel, decline, held, initialize, listen, modern, request, text, with_progress,
};

fn fixture() -> Fixture {
    Fixture::http().env("MCP_HTTP_SESSIONS", "true")
}

#[tokio::test]
async fn legacy_requests_need_their_session_and_modern_ones_none() {
    let (_server, http) = fixture().listening().await;
    let echo = call(1, "echo", json!({ "text": "hi" }));
    http.message(&echo).expect(400).await;
    http.message(&modern(echo.clone())).expect(200).await;

    let session = http.in_session().await;
    let reply = session
        .message(&echo)
        .with("accept", "application/json")
        .expect(200)
        .await;
    assert_eq!(reply.header("content-type"), "application/json");
    assert_eq!(text(&reply.json()), "hi");
    session.to("DELETE /mcp").expect(202).await;
    session.message(&echo).expect(404).await;
}

#[tokio::test]
async fn a_session_belongs_to_its_caller() {
    let (_server, http) = fixture().setup("verifier").listening().await;
    let session = holding(&http, json!({ "id": "ada" })).in_session().await;
    let other = holding(&session, json!({ "id": "bob" }));
    for line in ["POST /mcp", "GET /mcp", "DELETE /mcp"] {
        other.to(line).expect(404).await;
    }
    // A new token of the same caller keeps the session, and brings its own scopes.
    session.call("scoped", json!({})).expect(403).await;
    let renewed = holding(&session, json!({ "id": "ada", "scope": "notes:write" }));
    renewed
        .call("scoped", json!({}))
        .expect(200)
        .await
        .saying("scoped ran");
}

#[tokio::test]
async fn a_stream_of_changes_ends_when_its_token_expires_in_both_eras() {
    let (_server, http) = fixture().setup("verifier").listening().await;
    let session = holding(&http, json!({ "id": "ada" })).in_session().await;
    for request in [http.message(&listen()), session.to("GET /mcp")] {
        // On a slow machine, a token may expire before its request arrives.
        for seconds in 1.. {
            let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
            let expiry = now() + seconds;
            let brief = holding(&request, json!({ "id": "ada", "exp": expiry }));
            let mut stream = brief.open().await;
            stream.read_until("\r\n\r\n").await;
            if stream.closed().await.starts_with("HTTP/1.1 200") {
                assert!(now() >= expiry);
                break;
            }
            assert!(now() >= expiry, "the token was refused");
        }
    }
}

#[tokio::test]
async fn sessions_are_bounded_in_number() {
    let (_server, http) = fixture()
        .env("MCP_HTTP_MAX_SESSIONS", "2")
        .listening()
        .await;
    let first = http.in_session().await;
    let second = http.in_session().await;
    let refusal = http
        .message(&initialize())
        .expect(503)
        .await
        .saying("MCP_HTTP_MAX_SESSIONS");
    // That is when the first would expire, after half an hour unused.
    let wait: u64 = refusal.header("retry-after").parse().unwrap();
    assert!((1500..=1800).contains(&wait), "{wait}");
    first.to("DELETE /mcp").expect(202).await;
    http.in_session().await;
    second.expect(200).await;
}

#[tokio::test]
async fn an_idle_session_gives_up_its_place() {
    let fixture = fixture()
        .env("MCP_HTTP_MAX_SESSIONS", "1")
        .env("MCP_HTTP_SESSION_IDLE_MS", "200");
    let (_server, http) = fixture.listening().await;
    let opening = http.message(&initialize());
    let first = opening.expect(200).await;
    soon("a free place", async {
        while opening.open().await.response().await.status != 200 {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    })
    .await;
    http.with("mcp-session-id", first.header("mcp-session-id"))
        .expect(404)
        .await;
}

#[tokio::test]
async fn a_lost_connection_cancels_nothing_but_a_notification_does() {
    let (server, http) = fixture().listening().await;
    let session = http.in_session().await;
    let lost = session.message(&held("read", "lost")).open().await;
    server.says("lost started").await;
    drop(lost);

    let _waiting = session.message(&held("read", "cancelled")).open().await;
    server.says("cancelled started").await;
    session.message(&cancel("cancelled")).expect(202).await;
    server.says("cancelled dropped").await;

    server.release("lost");
    server.says("lost finished").await;
}

#[tokio::test]
async fn a_notification_stream_does_not_hold_up_shutdown() {
    let (server, http) = fixture().listening().await;
    let mut stream = http.in_session().await.to("GET /mcp").open().await;
    stream.read_until("200 OK").await;
    server.signal(Signal::TERM);
    stream.response().await;
    server.exits_cleanly().await;
}

#[tokio::test]
async fn a_question_is_asked_on_the_stream_of_its_call() {
    let (_server, http) = fixture().listening().await;
    let session = http.in_session().await;
    let mut asking = session.call("ask", json!({})).open().await;
    let question = asking.event("elicitation/create").await;
    session.message(&decline(&question)).expect(202).await;
    assert!(asking.response().await.json()["result"]["content"].is_array());
}

#[tokio::test]
async fn a_lost_stream_is_resumed_from_its_last_event() {
    let (server, http) = fixture().listening().await;
    let session = http.in_session().await;
    let mut lost = session
        .message(&with_progress(held("read", "slow")))
        .open()
        .await;
    // The first request of a session has the stream 1, which opens with the event 0.
    lost.read_until("id: 1/0\n").await;
    server.says("slow started").await;
    drop(lost);
    server.release("slow");
    let resumed = session.to("GET /mcp").with("last-event-id", "1/0");
    assert_eq!(text(&resumed.expect(200).await.json()), "slow released");
}

#[tokio::test]
async fn changes_and_log_messages_reach_the_client() {
    let binary = env!("CARGO_BIN_EXE_conformance-fixture");
    let fixture = Fixture::of(binary)
        .on_http()
        .env("MCP_HTTP_SESSIONS", "true");
    let (_server, http) = fixture.listening().await;
    let session = http.in_session().await;
    let mut events = session.to("GET /mcp").open().await;
    let change = session.call("test_trigger_prompt_change", json!({}));
    change.expect(200).await;
    events.event("notifications/prompts/list_changed").await;

    let logging = session.call("test_logging_tool", json!({}));
    assert!(
        !logging
            .expect(200)
            .await
            .body
            .contains("notifications/message")
    );
    let set_level = request(2, "logging/setLevel", json!({ "level": "info" }));
    session.message(&set_level).expect(200).await;
    logging.expect(200).await.saying("notifications/message");
}
