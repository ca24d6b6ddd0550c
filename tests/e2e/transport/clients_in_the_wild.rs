//! Requests as real clients and proxies write them, and what those need in return.

use serde_json::{Value, json};

use super::process::Fixture;
use super::wire::{call, held, initialize, modern, ping, request, text, with_progress};

#[tokio::test]
async fn an_empty_list_is_an_empty_object_as_php_writes_it() {
    let mut server = Fixture::stdio().spawn();
    let mut opening = initialize();
    opening["params"]["capabilities"] = json!({"elicitation": {"form": []}, "sampling": []});
    let mut nameless = modern(call(4, "limited", json!([])));
    nameless["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!([]);
    for message in [
        opening,
        request(1, "ping", json!([])),
        request(2, "tools/list", json!([])),
        request(
            3,
            "tools/call",
            json!({"name": "limited", "arguments": [], "_meta": []}),
        ),
        nameless,
    ] {
        server
            .write(format!("{message}\n").replace("/", "\\/"))
            .await;
        let reply = server.receive().await;
        assert!(
            reply["result"].is_object() && reply["result"]["isError"] != true,
            "{reply}"
        );
    }
    let (_server, http) = Fixture::http().listening().await;
    let reply = http
        .message(&request(1, "ping", json!([])))
        .expect(200)
        .await;
    assert_eq!(reply.json()["result"], json!({}));
}

#[tokio::test]
async fn a_silent_call_becomes_a_stream_that_is_kept_alive() {
    let (server, http) = Fixture::http().listening().await;
    let mut stream = http.message(&modern(held("read", "slow"))).open().await;
    let only_json = http.with("accept", "application/json");
    let whole = only_json.message(&held("read", "slow")).open().await;
    stream.read_until("text/event-stream").await;
    // The first comment comes with the head, and the second after the next silence.
    stream.read_until(":\n\n\r\n3\r\n:\n\n").await;
    server.release("slow");
    assert_eq!(
        text(&stream.response().await.having(200).json()),
        "slow released"
    );
    let whole = whole.response().await;
    assert_eq!(whole.header("content-type"), "application/json");
}

#[tokio::test]
async fn the_path_may_end_in_a_slash() {
    for (setup, path) in [("", "/mcp/"), ("mounted", "/tools/mcp/")] {
        let (_server, http) = Fixture::http().setup(setup).listening().await;
        let reply = http.to(&format!("POST {path}")).expect(200).await;
        assert_eq!(reply.json()["result"], json!({}));
    }
}

#[tokio::test]
async fn a_compressed_body_is_refused_as_such() {
    let (_server, http) = Fixture::http().listening().await;
    let refusal = http.with("content-encoding", "gzip").expect(415).await;
    assert_eq!(
        refusal
            .saying("must not be compressed")
            .header("accept-encoding"),
        "identity"
    );
    http.with("content-encoding", "Identity").expect(200).await;
}

#[tokio::test]
async fn a_malformed_initialize_is_told_its_field() {
    let (_server, http) = Fixture::http().listening().await;
    let mut on_stdio = Fixture::stdio().spawn();
    for (pointer, value, expected) in [
        (
            "/params",
            json!({"capabilities": {}}),
            "`protocolVersion` is required",
        ),
        ("/params", Value::Null, "`protocolVersion` is required"),
        (
            "/params/clientInfo",
            json!({"name": "a"}),
            "`clientInfo.version` is required",
        ),
        (
            "/params/protocolVersion",
            json!(2025),
            "`protocolVersion` is of the wrong type",
        ),
        (
            "/params/capabilities",
            json!({"roots": "hunter2"}),
            "`capabilities.roots` is of the wrong type",
        ),
    ] {
        let mut opening = initialize();
        *opening.pointer_mut(pointer).unwrap() = value;
        on_stdio.send(&opening).await;
        let error = json!({"code": -32602, "message": format!("Invalid params: {expected}")});
        assert_eq!(on_stdio.receive().await["error"], error);
        assert_eq!(
            http.message(&opening).expect(200).await.json()["error"],
            error
        );
    }
    on_stdio.send(&initialize()).await;
    assert!(on_stdio.receive().await["result"].is_object());
    on_stdio.send(&ping(1)).await;
    assert_eq!(on_stdio.receive().await["result"], json!({}));
}

#[tokio::test]
async fn progress_can_be_a_fraction() {
    let mut server = Fixture::stdio().setup("unusual").initialized().await;
    server
        .send(&with_progress(call(1, "talk", json!({}))))
        .await;
    let expected = json!({"progressToken": "progress", "progress": 0.25, "total": 1.0, "message": "a quarter"});
    assert_eq!(server.receive().await["params"], expected);
}

#[tokio::test]
async fn an_unknown_log_level_is_refused_before_the_tool_runs() {
    let mut server = Fixture::stdio().spawn();
    let mut message = modern(held("write", "loud"));
    message["params"]["_meta"]["io.modelcontextprotocol/logLevel"] = "loud".into();
    server.send(&message).await;
    assert_eq!(server.receive().await["error"]["code"], -32602);
    server.close_stdin();
    assert!(!server.exits_cleanly().await.contains("loud started"));
}

#[tokio::test]
async fn a_form_tells_in_words_a_format_that_forms_lack() {
    let mut server = Fixture::stdio().setup("unusual").spawn();
    let mut message = modern(call(1, "ask_for_id", json!({})));
    message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
        json!({"elicitation": {}});
    server.send(&message).await;
    let reply = server.receive().await;
    let form = &reply["result"]["inputRequests"]["id"]["params"]["requestedSchema"];
    let expected = json!({"type": "string", "description": "Which? Format: uuid."});
    assert_eq!(form["properties"]["id"], expected, "{reply}");
}

#[tokio::test]
async fn a_subscription_is_acknowledged_only_for_what_will_be_served() {
    let listen = |uris: Value| {
        let filter = json!({"notifications": {"resourceSubscriptions": uris}});
        modern(request(1, "subscriptions/listen", filter))
    };
    let mut server = Fixture::stdio().setup("unusual").spawn();
    server.send(&listen(json!(vec!["note://a"; 1025]))).await;
    assert_eq!(server.receive().await["error"]["code"], -32602);
    let mixed = listen(json!(["note://a", "other://b"]));
    server.send(&mixed).await;
    let accepted = &server.receive().await["params"]["notifications"];
    assert_eq!(accepted["resourceSubscriptions"], json!(["note://a"]));

    let (_server, http) = Fixture::http().setup("unusual").listening().await;
    let mut stream = http.message(&mixed).open().await;
    stream
        .read_until(r#""resourceSubscriptions":["note://a"]"#)
        .await;
}
