//! The fast lane answers exactly as rmcp does.

use proptest::{
    prelude::*,
    sample::select,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::AsyncBufReadExt;

use super::{
    process::{Fixture, Process},
    wire::{Http, call, initialize, modern, request},
};

const CASES: usize = 900;
const ON_THE_LANE: &str = "Answering on the fast lane";

const MODERN: &str = r#""io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}"#;

/// The first choice is the usual one, so that most requests have one oddity or none.
fn mostly(choices: &[&str]) -> impl Strategy<Value = String> + use<> {
    let choices: Vec<String> = choices.iter().map(ToString::to_string).collect();
    prop_oneof![5 => Just(choices[0].clone()), 1 => select(choices)]
}

/// A request's text, and the headers to set, repeat (`+`) or remove (no value).
fn requests(is_modern: bool) -> impl Strategy<Value = (String, Vec<String>)> {
    let usual_name = select(vec![
        "echo",
        "assorted",
        "wide",
        "talk",
        "routed",
        "ask",
        "ask_for_id",
    ]);
    let odd_name = select(vec![
        r#""filler""#,
        r#""scoped""#,
        r#""whoami""#,
        r#""describe_request""#,
        r#""absent""#,
        r#""ech\u006f""#,
        "7",
        r#""echo","name":"scoped""#,
    ]);
    let name = prop_oneof![
        4 => usual_name.prop_map(|name| format!("\"{name}\"")),
        1 => odd_name.prop_map(str::to_owned),
    ];
    let arguments = select(vec![
        r#","arguments":{"text":"a\n\u00e9\ud83d\ude00"}"#,
        r#", "arguments" : { "text" : "spaced" } "#,
        r#","arguments":{"text":"a","text":"b"}"#,
        r#","arguments":{"text":1,"text":"b"}"#,
        r#","arguments":{"text":"\ud83d"}"#,
        r#","arguments":{"text":1e999}"#,
        r#","arguments":{"bytes":"3"}"#,
        r#","arguments":{"bytes":3.0,"other":[]}"#,
        r#","arguments":{"text":"a"},"arguments":{}"#,
        r#","arguments":{"text":"a",}"#,
        r#","arguments":{"value":123456789012345678901234567}"#,
        r#","arguments":{"bytes":1}"#,
        r#","arguments":{"bytes":2}"#,
        r#","arguments":{"bytes":4}"#,
        r#","arguments":{"bytes":5}"#,
        r#","inputResponses":{"name":{"action":"decline"},"id":{"action":"cancel"}}"#,
        r#","inputResponses":{"name":{"action":"accept","content":{"name":1}}}"#,
        r#","arguments":null"#,
        r#","arguments":[]"#,
        r#","requestState":"x""#,
        "",
    ]);
    let with = |rest: &str| format!(r#","_meta":{{{MODERN}{rest}}}"#);
    let mut metas = vec![
        with(""),
        String::new(),
        with(r#","progressToken":1,"example/key":[1]"#),
        with(r#","progressToken":{}"#),
        with(r#","progressToken":"p","io.modelcontextprotocol/logLevel":"info""#),
        r#","_meta":{"progressToken":"p"}"#.into(),
        with(r#","io.modelcontextprotocol/clientInfo":{"name":1}"#),
        with(r#","io.modelcontextprotocol/logLevel":"loud""#),
        with("").replace("2026-07-28", "2099-01-01"),
        with("").replace("2026-07-28", "2025-11-25"),
        with("").replace("Capabilities", "Other"),
        r#","_meta":null"#.into(),
    ];
    metas.swap(0, usize::from(!is_modern));
    let meta = mostly(&metas.iter().map(String::as_str).collect::<Vec<_>>());
    let head = mostly(&[
        r#""jsonrpc":"2.0","id":1"#,
        r#""id":"a\"","jsonrpc":"2.0""#,
        r#""jsonrpc":"2.0","id":-0"#,
        r#""jsonrpc":"2.0","id":1.0"#,
        r#""jsonrpc":"1.0","id":1"#,
        r#""jsonrpc":"2.0","id":1,"extra":1"#,
    ]);
    let method = mostly(&["tools/call", "tools/list", "prompts/get", "resources/read"]);
    let header = mostly(&[
        "x-other:1",
        "mcp-name:scoped",
        "mcp-name:",
        "+mcp-name:echo",
        "mcp-name:=?base64?ZWNobw==?=",
        "mcp-method:tools/list",
        "mcp-method:",
        "mcp-protocol-version:",
        "mcp-protocol-version:2025-03-26",
        "mcp-protocol-version:2026-07-28",
        "mcp-protocol-version:soon",
        "mcp-session-id:1",
        "mcp-param-text:a",
        "mcp-param-bytes:3",
        "accept:application/json",
        "accept:text/event-stream",
        "accept:",
    ]);
    (head, method, name, arguments, meta, header).prop_map(
        move |(head, method, name, arguments, meta, header)| {
            let tool = name.split('"').nth(1).unwrap_or_default();
            let uri = format!("note://{tool}");
            let params = match &*method {
                "resources/read" => format!(r#""uri":"{uri}"{meta}"#),
                "tools/list" => meta.trim_start_matches(',').to_owned(),
                _ => format!(r#""name":{name}{arguments}{meta}"#),
            };
            let mut headers = vec!["mcp-protocol-version:2025-11-25".to_owned(), header];
            if is_modern {
                let target = if method == "resources/read" {
                    &uri
                } else {
                    tool
                };
                let usual = [
                    "mcp-protocol-version:2026-07-28".into(),
                    format!("mcp-method:{method}"),
                    format!("mcp-name:{target}"),
                ];
                headers.splice(..1, usual);
            }
            (
                format!(r#"{{{head},"method":"{method}","params":{{{params}}}}}"#),
                headers,
            )
        },
    )
}

fn seeded(is_modern: bool) -> Vec<(String, Vec<String>)> {
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(9),
        ..Config::default()
    });
    let strategy = requests(is_modern);
    (0..CASES)
        .map(|_| strategy.new_tree(&mut runner).unwrap().current())
        .collect()
}

fn with_lane(fixture: Fixture, is_on: bool) -> Fixture {
    let fixture = fixture
        .setup("unusual")
        .env("LOG_LEVEL", "trace")
        .env("MCP_RATE_LIMIT", "none");
    fixture.env("MCP_FAST_LANE", &is_on.to_string())
}

/// Without this the test could compare rmcp with itself.
fn assert_routes(fast: &Process, slow: &Process) {
    let on_the_lane = fast.stderr().matches(ON_THE_LANE).count();
    assert!(on_the_lane > CASES / 5, "{on_the_lane}");
    assert!(!slow.stderr().contains(ON_THE_LANE));
}

async fn post(server: &Http, body: &str, headers: &[String]) -> (u16, Value) {
    let mut request = server.body(body);
    for (name, value) in headers.iter().filter_map(|header| header.split_once(':')) {
        request = match name.strip_prefix('+') {
            Some(name) => request.also(name, value),
            None if value.is_empty() => request.without(name),
            None => request.with(name, value),
        };
    }
    let response = request.open().await.response().await;
    match response.body.contains('{') {
        true => (response.status, messages(&response.body).into()),
        false => (response.status, response.body.into()),
    }
}

/// Those of a stream, or the one of a plain body.
fn messages(body: &str) -> Vec<Value> {
    let lines = body
        .lines()
        .map(|line| line.trim_start_matches("data:").trim());
    lines
        .filter(|line| line.starts_with('{'))
        .map(comparable)
        .collect()
}

/// Without what each process makes up for itself.
fn comparable(message: &str) -> Value {
    fn blank(value: &mut Value) {
        for (key, member) in value.as_object_mut().into_iter().flatten() {
            match &**key {
                "requestState" | "elicitationId" => *member = member.is_string().into(),
                _ => blank(member),
            }
        }
        value.as_array_mut().into_iter().flatten().for_each(blank);
    }
    let mut message = serde_json::from_str(message).unwrap();
    blank(&mut message);
    message
}

/// Every message up to the response. It declines each question.
async fn reply(server: &mut Process, line: &str) -> Vec<Value> {
    server.write(format!("{line}\n")).await;
    let mut seen = Vec::new();
    loop {
        let message = comparable(&server.receive().await.to_string());
        seen.push(message.clone());
        match message["method"].as_str() {
            None => return seen,
            Some("elicitation/create") => {
                let result = json!({"action": "decline"});
                server
                    .send(&json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
                    .await;
            }
            Some(_) => {}
        }
    }
}

#[tokio::test]
async fn over_http() {
    let (fast, to_fast) = with_lane(Fixture::http(), true).listening().await;
    let (slow, to_slow) = with_lane(Fixture::http(), false).listening().await;
    for (body, headers) in [seeded(false), seeded(true)].concat() {
        let replies = tokio::join!(
            post(&to_fast, &body, &headers),
            post(&to_slow, &body, &headers)
        );
        assert_eq!(replies.0, replies.1, "{body} {headers:?}");
    }
    assert_routes(&fast, &slow);
}

#[tokio::test]
async fn a_handler_sees_the_same_context_on_both_routes() {
    let (fast, to_fast) = with_lane(Fixture::http(), true).listening().await;
    let (_slow, to_slow) = with_lane(Fixture::http(), false).listening().await;
    let mut legacy = call(1, "describe_request", json!({}));
    legacy["params"]["_meta"]["example/key"] = json!([1]);
    let nameless = modern(legacy.clone());
    let mut named = nameless.clone();
    named["params"]["_meta"]["io.modelcontextprotocol/clientInfo"] =
        json!({"name": "host", "version": "2"});
    for (message, client) in [
        (legacy, Value::Null),
        (nameless, Value::Null),
        (named, json!("host")),
    ] {
        let seen = async |server: &Http| {
            let request = server.message(&message).with("x-other", "1");
            request.expect(200).await.json()["result"]["structuredContent"].take()
        };
        let on_the_lane = seen(&to_fast).await;
        assert_eq!(on_the_lane, seen(&to_slow).await);
        assert_eq!(on_the_lane["client"], client);
        assert_eq!(on_the_lane["meta"], json!([1]));
        assert_eq!(on_the_lane["headers"], json!(["1", null]));
    }
    fast.signal(Signal::TERM);
    assert_eq!(fast.exits_cleanly().await.matches(ON_THE_LANE).count(), 3);
}

#[tokio::test]
async fn over_stdio() {
    for is_modern in [false, true] {
        let open = async |is_on| {
            let fixture = with_lane(Fixture::stdio(), is_on);
            if !is_modern {
                return fixture.initialized().await;
            }
            let mut process = fixture.spawn();
            process
                .send(&modern(request(0, "tools/list", json!({}))))
                .await;
            process.receive().await;
            process
        };
        let (mut fast, mut slow) = (open(true).await, open(false).await);
        for (line, _) in seeded(is_modern) {
            let replies = tokio::join!(reply(&mut fast, &line), reply(&mut slow, &line));
            assert_eq!(replies.0, replies.1, "{line}");
        }
        assert_routes(&fast, &slow);
    }
}

async fn open_session(http: &Http) -> Http {
    let opened = http.message(&initialize()).expect(200).await;
    http.with("mcp-session-id", opened.header("mcp-session-id"))
}

/// A session is rmcp's, and a legacy stdio connection is the lane's nearest thing to one.
#[tokio::test]
async fn in_a_session() {
    let mut fast = with_lane(Fixture::stdio(), true).initialized().await;
    let fixture = with_lane(Fixture::http(), true).env("MCP_HTTP_SESSIONS", "true");
    let (slow, http) = fixture.listening().await;
    let session = open_session(&http).await;
    let set_level = request(1, "logging/setLevel", json!({"level": "info"})).to_string();
    let lines = seeded(false).into_iter().map(|(line, _)| line);
    // These need the headers of the other era, show the caller, or wait for an answer on another connection.
    let differ = [
        "io.modelcontextprotocol",
        "whoami",
        "describe_request",
        "scoped",
        "\"ask",
        // Only stdio shows a panic's message.
        r#""assorted","arguments":{"bytes":2}"#,
    ];
    let mut lines: Vec<_> = lines
        .filter(|line| !differ.iter().any(|it| line.contains(it)))
        .collect();
    lines.insert(lines.len() / 2, set_level);
    for line in lines {
        let (expected, (_, seen)) =
            tokio::join!(reply(&mut fast, &line), post(&session, &line, &[]));
        // rmcp sends a session's log messages on its other stream.
        let unlogged = |all: Vec<Value>| {
            all.into_iter()
                .filter(|it| it["method"] != "notifications/message")
        };
        let seen = serde_json::from_value(seen).unwrap();
        assert!(
            unlogged(expected.clone()).eq(unlogged(seen)),
            "{line}: {expected:?}"
        );
    }
    assert_routes(&fast, &slow);
}

#[tokio::test]
async fn numbers_keep_their_digits_on_every_route() {
    const WIDE: &str = r#"{"value":123456789012345678901234567}"#;
    let line = call(1, "wide", json!("?"))
        .to_string()
        .replace("\"?\"", WIDE);
    let expected = format!("\"structuredContent\":{WIDE}");
    for is_on in [true, false] {
        let mut server = with_lane(Fixture::stdio(), is_on).initialized().await;
        server.write(format!("{line}\n")).await;
        let mut reply = String::new();
        server
            .stdout
            .as_mut()
            .unwrap()
            .read_line(&mut reply)
            .await
            .unwrap();
        assert!(reply.contains(&expected), "{reply}");
        let (_server, http) = with_lane(Fixture::http(), is_on).listening().await;
        http.body(&*line).expect(200).await.saying(&expected);
    }
    let fixture = with_lane(Fixture::http(), true).env("MCP_HTTP_SESSIONS", "true");
    let (_server, http) = fixture.listening().await;
    let session = open_session(&http).await.body(&*line);
    for accept in ["application/json", "text/event-stream"] {
        session
            .with("accept", accept)
            .expect(200)
            .await
            .saying(&expected);
    }
}

#[tokio::test]
async fn an_argument_and_its_header_must_agree() {
    let (_server, http) = with_lane(Fixture::http(), true).listening().await;
    for (arguments, header, status) in [
        (json!({"text": "é"}), "mcp-param-text:=?base64?w6k=?=", 200),
        (json!({"bytes": 3}), "mcp-param-bytes:3.0", 200),
        (json!({"text": null}), "x-other:1", 200),
        (json!({"text": "a"}), "mcp-param-text:b", 400),
        (json!({"text": "a"}), "x-other:1", 400),
        (json!({}), "mcp-param-text:a", 400),
    ] {
        let (name, value) = header.split_once(':').unwrap();
        let request = http.message(&modern(call(1, "routed", arguments)));
        let reply = request.with(name, value).expect(status).await.json();
        assert_eq!(reply["error"]["code"] == -32020, status == 400, "{reply}");
    }
}
