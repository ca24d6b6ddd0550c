//! A server that stops leaves nobody without an answer.

use rustix::process::Signal;
use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::process::Fixture;
use super::wire::{Connection, call, held, text};

const CUT_OFF: [(&str, &str); 2] = [
    (
        "read",
        "the server stopped before the call was done. Send it again.",
    ),
    (
        "write",
        "the server stopped before the call was done. The call may have run",
    ),
];

#[tokio::test]
async fn a_call_that_outlasts_the_grace_period_gets_an_error() {
    for (tool, expected) in CUT_OFF {
        let hasty = |fixture: Fixture| fixture.env("MCP_SHUTDOWN_GRACE_MS", "100");
        let mut server = hasty(Fixture::stdio()).initialized().await;
        server.send(&held(tool, "slow")).await;
        server.says("slow started").await;
        server.signal(Signal::TERM);
        let reply = server.receive().await;
        assert!(
            text(&reply).contains(expected) && reply["result"]["isError"] == true,
            "{reply}"
        );
        server.exits_cleanly().await;

        let (server, http) = hasty(Fixture::http()).listening().await;
        let running = http.message(&held(tool, "slow")).open().await;
        server.says("slow started").await;
        server.signal(Signal::TERM);
        running.response().await.having(200).saying(expected);
        server.exits_cleanly().await;
    }
}

#[tokio::test]
async fn a_read_without_a_timeout_does_not_keep_an_orphan_alive() {
    let fixture = Fixture::stdio()
        .setup("unusual")
        .env("MCP_SHUTDOWN_GRACE_MS", "100");
    let mut server = fixture.initialized().await;
    server.send(&call(1, "endless", json!({}))).await;
    server.says("endless started").await;
    server.close_stdin();
    assert!(text(&server.receive().await).contains("the server stopped"));
    server.exits_cleanly().await;
}

/// As a proxy's pool has it: idle when the signal comes, and used just after.
#[tokio::test]
async fn a_kept_alive_connection_is_served_once_more_and_told_to_close() {
    let (server, http) = Fixture::http().listening().await;
    let kept_alive = http.without("connection");
    let mut connection: Connection = kept_alive.open().await;
    connection.read_until("\"result\"").await;
    server.signal(Signal::TERM);
    server.says("SIGTERM").await;
    let late = kept_alive.call("echo", json!({"text": "late"}));
    connection.stream.write_all(&late.bytes()).await.unwrap();
    let both = connection.closed().await;
    let (_, second) = both.split_once("\"result\"").unwrap();
    assert!(
        second.contains("connection: close") && second.contains("late"),
        "{both}"
    );
    server.exits_cleanly().await;
}
