//! One record for each request, in the audit file and for the hook.

use std::{fs, path::Path};

use serde_json::{Value, json};

use super::auth::holding;
use super::process::{Fixture, Process};
use super::wire::{call, cancel, held, ping, request, text};

const FILE: &str = "audit.jsonl";

fn audited(fixture: Fixture) -> Fixture {
    fixture.setup("guarded").env("MCP_AUDIT_PATH", FILE)
}

fn lines(server: &Process, name: &str) -> Vec<Value> {
    let text = fs::read_to_string(server.folder.path().join(name)).unwrap();
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn ids(server: &Process, name: &str) -> Value {
    lines(server, name)
        .iter()
        .map(|line| line["requestId"].clone())
        .collect()
}

fn summary(line: &Value) -> Value {
    json!([
        line["requestId"],
        line["method"],
        line["name"],
        line["outcome"]
    ])
}

/// Each request, and the name and outcome in its record.
fn requests() -> Vec<(Value, Value, &'static str)> {
    let tool = |id, name, arguments, outcome| (call(id, name, arguments), json!(name), outcome);
    vec![
        (ping(1), Value::Null, "ok"),
        (request(2, "tools/list", json!({})), Value::Null, "ok"),
        (request(3, "no/such", json!({})), Value::Null, "not_found"),
        tool(4, "echo", json!({"text": "hunter2"}), "ok"),
        tool(5, "echo", json!({"other": "hunter2"}), "invalid_arguments"),
        tool(6, "absent", json!({}), "not_found"),
        tool(7, "internal", json!({}), "not_found"),
        tool(8, "account", json!({"owner_id": "hunter2"}), "denied"),
        tool(9, "account", json!({"owner_id": "hook refuses"}), "error"),
        tool(10, "filler", json!({"bytes": 300_000}), "too_large"),
        tool(11, "limited", json!({}), "ok"),
        tool(12, "limited", json!({}), "ok"),
        tool(13, "limited", json!({}), "rate_limited"),
        tool(14, "stuck", json!({}), "timeout"),
        tool(15, "pay", json!({"amount": 101}), "forbidden"),
        (
            request(16, "resources/read", json!({"uri": "file://hunter2"})),
            json!("file"),
            "denied",
        ),
        (
            request(17, "resources/read", json!({"uri": "no://hunter2"})),
            Value::Null,
            "not_found",
        ),
        // The hook panics on this one, which must cost neither the line nor the reply.
        (ping("panic"), Value::Null, "ok"),
    ]
}

fn assert_recorded(server: &Process) -> Vec<Value> {
    let lines = lines(server, FILE);
    let expected = requests()
        .into_iter()
        .map(|(it, name, outcome)| json!([it["id"], it["method"], name, outcome]));
    assert_eq!(
        lines[1..].iter().map(summary).collect::<Vec<_>>(),
        expected.collect::<Vec<_>>()
    );
    assert_eq!(
        summary(&lines[0]),
        json!(["initialize", "initialize", null, "ok"])
    );
    for line in &lines {
        assert!(!line.to_string().contains("hunter2"), "{line}");
        assert!(line["time"].as_str().unwrap().ends_with('Z') && line["durationMs"].is_number());
        assert_eq!(line["version"], 1);
    }
    lines
}

#[tokio::test]
async fn each_request_on_stdio_has_one_line() {
    let mut server = audited(Fixture::stdio()).initialized().await;
    for (message, ..) in requests() {
        server.send(&message).await;
        server.receive().await;
    }
    let before = assert_recorded(&server).len();

    // A question makes the handler run twice, in one request.
    server.send(&call(20, "ask", json!({}))).await;
    let question = server.receive().await;
    server
        .send(&json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "decline"}}))
        .await;
    server.receive().await;
    server.send(&held("read", "reader")).await;
    server.says("reader started").await;
    server.send(&cancel("reader")).await;
    server.says(r#"finished "reader" as cancelled"#).await;
    server.write("not JSON\n").await;
    server.receive().await;
    let outcomes: Value = lines(&server, FILE)[before..]
        .iter()
        .map(|it| it["outcome"].clone())
        .collect();
    assert_eq!(outcomes, json!(["ok", "cancelled", "invalid_request"]));
}

#[tokio::test]
async fn each_request_on_http_has_one_line() {
    for keeps_sessions in ["false", "true"] {
        let (server, http) = audited(Fixture::http())
            .env("MCP_HTTP_SESSIONS", keeps_sessions)
            .listening()
            .await;
        let ada = holding(&http, json!({"id": "ada", "scope": "pay"}));
        let ada = ada.in_session().await;
        http.to("GET /health").expect(200).await;
        for (message, ..) in requests() {
            ada.message(&message).open().await.response().await;
        }
        let recorded = assert_recorded(&server);
        assert!(
            recorded
                .iter()
                .all(|line| line["caller"] == "ada" && line["tenant"].is_null())
        );

        http.bearer("hunter2").expect(401).await;
        let last = lines(&server, FILE).split_off(recorded.len());
        assert_eq!(
            last.iter().map(summary).collect::<Vec<_>>(),
            [json!([null, null, null, "unauthenticated"])]
        );
    }
}

#[tokio::test]
async fn a_write_whose_client_left_is_recorded_as_it_really_ended() {
    let (server, http) = audited(Fixture::http()).listening().await;
    let ada = holding(&http, json!({"id": "ada"}));
    for (tool, outcome) in [("read", "cancelled"), ("write", "ok")] {
        let connection = ada.message(&held(tool, tool)).open().await;
        server.says(&format!("{tool} started")).await;
        drop(connection);
        server
            .says(if tool == "read" {
                "read dropped"
            } else {
                "write saw the cancellation"
            })
            .await;
        server.release(tool);
        server
            .says(&format!("finished \"{tool}\" as {outcome}"))
            .await;
    }
    assert_eq!(ids(&server, FILE), json!(["read", "write"]));
}

#[tokio::test]
async fn no_line_is_lost_to_rotation_or_to_a_file_that_cannot_be_written() {
    let (server, http) = audited(Fixture::http()).listening().await;
    let ada = holding(&http, json!({"id": "ada", "scope": "pay"}));
    let path = |name| server.folder.path().join(name);
    ada.message(&ping(1)).expect(200).await;
    fs::rename(path(FILE), path("rotated")).unwrap();
    ada.message(&ping(2)).expect(200).await;
    assert_eq!(
        (ids(&server, "rotated"), ids(&server, FILE)),
        (json!([1]), json!([2]))
    );

    fs::remove_file(path(FILE)).unwrap();
    fs::create_dir(path(FILE)).unwrap();
    let pay = |id| ada.message(&call(id, "pay", json!({"amount": id})));
    let refusal = pay(3).expect(200).await.json();
    assert!(
        text(&refusal).contains("cannot write its audit file"),
        "{refusal}"
    );
    ada.message(&call(4, "echo", json!({"text": "a read"})))
        .expect(200)
        .await
        .saying("a read");
    server.says("Cannot write the audit file").await;

    fs::remove_dir(path(FILE)).unwrap();
    pay(5).expect(200).await.saying("paid");
    assert_eq!(ids(&server, FILE), json!([3, 4, 5]));
    assert_eq!(lines(&server, FILE)[0]["outcome"], "unavailable");
    server.says("paid 5").await;
    assert!(!server.stderr().contains("paid 3"));
}

/// Opening a named pipe that nobody reads hangs, as a write to a dead disk does.
fn hang_on(path: &Path) {
    let made = std::process::Command::new("mkfifo").arg(path).status();
    assert!(made.unwrap().success());
}

#[tokio::test]
async fn a_write_that_hangs_makes_the_file_unwritable_until_it_ends() {
    let fixture = audited(Fixture::http()).env("TOKIO_WORKER_THREADS", "1");
    let path = fixture.folder.path().join(FILE);
    hang_on(&path);
    let (server, http) = fixture.listening().await;
    let ada = holding(&http, json!({"id": "ada", "scope": "pay"}));
    let pay = |id| ada.message(&call(id, "pay", json!({"amount": id})));
    ada.message(&ping(1)).expect(200).await;
    server.says("a write has hung for 2s").await;
    for id in 2..5 {
        let refusal = pay(id).expect(200).await;
        refusal.saying("cannot write its audit file");
    }
    http.to("GET /ready").expect(503).await;

    let pipe = server.folder.path().join("pipe");
    fs::rename(&path, &pipe).unwrap();
    let first: Value = serde_json::from_str(&fs::read_to_string(pipe).unwrap()).unwrap();
    assert_eq!(first["requestId"], 1);
    server.says("can be written again").await;
    pay(5).expect(200).await.saying("paid");
    assert_eq!(ids(&server, FILE), json!([2, 3, 4, 5]));
    server.says("paid 5").await;
    let log = server.stderr();
    assert_eq!(log.matches("paid ").count(), 1, "{log}");
    assert_eq!(log.matches("Cannot write the audit").count(), 1, "{log}");
}

#[tokio::test]
async fn a_server_whose_audit_file_hangs_still_stops_and_counts_what_is_lost() {
    let fixture = audited(Fixture::stdio());
    hang_on(&fixture.folder.path().join(FILE));
    let mut server = fixture.initialized().await;
    server.send(&ping(1)).await;
    server.receive().await;
    server.close_stdin();
    let log = server.exits_cleanly().await;
    assert!(log.contains("lost=2"), "{log}");
}

#[tokio::test]
async fn a_line_that_was_cut_short_is_not_joined_to_the_next() {
    let (server, http) = audited(Fixture::http()).listening().await;
    let ada = holding(&http, json!({"id": "ada"}));
    let path = server.folder.path().join(FILE);
    for id in [1, 2] {
        fs::write(&path, r#"{"version":1,"ti"#).unwrap();
        ada.message(&ping(id)).expect(200).await;
        let text = fs::read_to_string(&path).unwrap();
        let (cut, whole) = text.split_once('\n').unwrap();
        assert_eq!(cut, r#"{"version":1,"ti"#);
        assert_eq!(
            serde_json::from_str::<Value>(whole).unwrap()["requestId"],
            id
        );
    }
}

#[tokio::test]
async fn log_lines_name_the_request_and_a_callers_mistake_is_a_warning() {
    let mut server = Fixture::stdio().initialized().await;
    server.send(&call(41, "echo", json!({}))).await;
    server.send(&call(42, "stuck", json!({}))).await;
    server.close_stdin();
    server.rest().await;
    let log = server.exits_cleanly().await;
    for (id, level) in [("requestId=41", " WARN "), ("requestId=42", "ERROR ")] {
        let lines: Vec<_> = log.lines().filter(|line| line.contains(id)).collect();
        assert!(lines.len() == 2 && lines[1].contains(level), "{log}");
    }
}
