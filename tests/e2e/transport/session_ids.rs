//! Legacy clients on HTTP under default settings, where a session id carries the handshake.

use serde_json::{Value, json};

use super::auth::holding;
use super::process::{Fixture, Process};
use super::wire::{Connection, Http, call, cancel, decline, held, initialize, text};

/// Ada's session, as she would reach it on each of two replicas.
async fn replicas() -> (Process, Http, Http) {
    let fixture = Fixture::http().setup("replicas");
    let fixture = fixture.env(
        "MCP_STATE_KEY",
        "a-state-key-that-both-of-the-replicas-share",
    );
    let (server, http) = fixture.listening().await;
    let ada = holding(&http.to("POST /first"), json!({ "id": "ada" }));
    let first = ada.in_session().await;
    let second = first.to("POST /second");
    (server, first, second)
}

async fn ask(session: &Http) -> (Connection, Value) {
    let mut asking = session.call("ask", json!({})).open().await;
    let question = asking.event("elicitation/create").await;
    (asking, question)
}

async fn assert_succeeds(call: Connection) {
    let reply = call.response().await.json();
    let result = &reply["result"];
    assert!(result.is_object() && result["isError"] != true, "{reply}");
}

#[tokio::test]
async fn an_answer_reaches_its_call_from_any_replica_and_counts_once() {
    let (_server, first, second) = replicas().await;
    for answering in [&first, &second] {
        let (asking, question) = ask(&first).await;
        let answer = answering.message(&decline(&question));
        answer.expect(202).await;
        assert_succeeds(asking).await;
        answer.expect(400).await.saying("No question is waiting");
    }
}

#[tokio::test]
async fn only_the_session_that_was_asked_can_answer() {
    let (_server, first, second) = replicas().await;
    let (asking, question) = ask(&first).await;
    let answer = decline(&question);
    for replica in [&first, &second] {
        let bob_with_her_id = holding(replica, json!({ "id": "bob" }));
        bob_with_her_id.message(&answer).expect(404).await;
        let bob = bob_with_her_id.in_session().await;
        let her_other_session = replica.in_session().await;
        for stranger in [bob, her_other_session, replica.without("mcp-session-id")] {
            stranger.message(&answer).expect(400).await;
        }
    }
    second.message(&answer).expect(202).await;
    assert_succeeds(asking).await;
}

#[tokio::test]
async fn a_cancellation_reaches_its_call_from_any_replica() {
    let (server, first, second) = replicas().await;
    for (tag, cancelling) in [("near", &first), ("far", &second)] {
        let running = first.message(&held("read", tag)).open().await;
        server.says(&format!("{tag} started")).await;
        cancelling.message(&cancel(tag)).expect(202).await;
        server.says(&format!("{tag} dropped")).await;
        let response = running.response().await;
        assert!(!response.body.contains("jsonrpc"), "{response:?}");
    }
}

#[tokio::test]
async fn another_session_cannot_cancel_a_call_by_its_id() {
    let (server, first, second) = replicas().await;
    let running = first.message(&held("read", "mine")).open().await;
    server.says("mine started").await;
    for replica in [&first, &second] {
        let bob = holding(replica, json!({ "id": "bob" })).in_session().await;
        for stranger in [bob, replica.in_session().await] {
            stranger.message(&cancel("mine")).expect(202).await;
        }
    }
    server.release("mine");
    assert_eq!(text(&running.response().await.json()), "mine released");
}

#[tokio::test]
async fn a_cancelled_call_withdraws_its_question() {
    let (_server, first, second) = replicas().await;
    let (mut asking, question) = ask(&first).await;
    second.message(&cancel(1)).expect(202).await;
    let withdrawal = asking.event("notifications/cancelled").await;
    assert_eq!(withdrawal["params"]["requestId"], question["id"]);
}

#[tokio::test]
async fn a_lost_connection_still_cancels_a_call() {
    let (server, http) = Fixture::http().listening().await;
    let session = http.in_session().await;
    let lost = session.message(&held("read", "lost")).open().await;
    server.says("lost started").await;
    drop(lost);
    server.says("lost dropped").await;
}

#[tokio::test]
async fn replicas_without_a_shared_store_say_that_they_need_one() {
    let (_first_server, first) = Fixture::http().listening().await;
    let (_second_server, second) = Fixture::http().listening().await;
    let opened = first.message(&initialize()).expect(200).await;
    let id = opened.header("mcp-session-id");
    let first = first.with("mcp-session-id", id);
    let second = second.with("mcp-session-id", id);
    let (asking, question) = ask(&first).await;
    let answer = decline(&question);
    second
        .message(&answer)
        .expect(400)
        .await
        .saying("MCP_STORE_URL");
    first.message(&answer).expect(202).await;
    assert_succeeds(asking).await;
}

#[tokio::test]
async fn a_client_that_cannot_be_asked_is_told_why() {
    let (_server, http) = Fixture::http().listening().await;
    let only_json = http.in_session().await.with("accept", "application/json");
    for client in [http, only_json] {
        let refusal = client.call("ask", json!({})).expect(200).await;
        refusal.saying("must send the Mcp-Session-Id");
    }
}

#[tokio::test]
async fn a_foreign_id_is_ignored_and_a_damaged_one_is_unknown() {
    let (_server, http) = Fixture::http().listening().await;
    let foreign = http.with("mcp-session-id", "0b7c1d52-7a55-4a0e-9d0e-3f1c5a1e8b11");
    foreign.expect(200).await;
    let damaged = http.with("mcp-session-id", "1.AAAA");
    damaged.expect(404).await.saying("send `initialize`");
    let session = http.in_session().await;
    session.to("GET /mcp").expect(405).await;
    session.to("DELETE /mcp").expect(405).await;
}

#[tokio::test]
async fn a_page_fits_the_host_that_the_handshake_named() {
    let (_server, http) = Fixture::http().setup("unusual").listening().await;
    let mut opening = initialize();
    opening["params"]["clientInfo"]["name"] = json!("codex-mcp-client");
    let opened = http.message(&opening).expect(200).await;
    let codex = http.with("mcp-session-id", opened.header("mcp-session-id"));
    let large = call(1, "page", json!({ "count": 80, "bytes": 1000 }));
    let size = async |client: &Http| text(&client.message(&large).expect(200).await.json()).len();
    let fitted = size(&codex).await;
    assert!((10_000..=11_500).contains(&fitted), "{fitted}");
    assert!(size(&http.in_session().await).await > 80_000);
}
