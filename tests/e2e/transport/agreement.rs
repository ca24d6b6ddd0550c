//! A request gets the same messages on stdio, on HTTP, and in a session of either kind.

use proptest::{
    prelude::*,
    sample::select,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};
use tokio::io::AsyncBufReadExt;

use super::{
    process::{Fixture, Process},
    wire::{Http, call, modern, request},
};

type Headers = Vec<(&'static str, String)>;

const CASES: usize = 900;

const MODERN: &str = r#""io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}"#;

/// The first choice is the usual one, so that most requests have one oddity or none.
fn mostly(choices: &[&str]) -> impl Strategy<Value = String> + use<> {
    let choices: Vec<String> = choices.iter().map(ToString::to_string).collect();
    prop_oneof![5 => Just(choices[0].clone()), 1 => select(choices)]
}

/// A request's text, and the headers that HTTP needs for it.
fn requests(is_modern: bool) -> impl Strategy<Value = (String, Headers)> {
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
    (head, method, name, arguments, meta).prop_map(move |(head, method, name, arguments, meta)| {
        let tool = name.split('"').nth(1).unwrap_or_default();
        let uri = format!("note://{tool}");
        let params = match &*method {
            "resources/read" => format!(r#""uri":"{uri}"{meta}"#),
            "tools/list" => meta.trim_start_matches(',').to_owned(),
            _ => format!(r#""name":{name}{arguments}{meta}"#),
        };
        let target = if method == "resources/read" {
            &uri
        } else {
            tool
        };
        let headers = if meta.contains("protocolVersion") {
            vec![
                ("mcp-protocol-version", "2026-07-28".to_owned()),
                ("mcp-method", method.clone()),
                ("mcp-name", target.to_owned()),
            ]
        } else {
            vec![("mcp-protocol-version", "2025-11-25".to_owned())]
        };
        (
            format!(r#"{{{head},"method":"{method}","params":{{{params}}}}}"#),
            headers,
        )
    })
}

fn seeded(is_modern: bool) -> Vec<(String, Headers)> {
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(9),
        ..Config::default()
    });
    let strategy = requests(is_modern);
    (0..CASES)
        .map(|_| strategy.new_tree(&mut runner).unwrap().current())
        .collect()
}

fn unusual(fixture: Fixture) -> Fixture {
    fixture.setup("unusual").env("MCP_RATE_LIMIT", "none")
}

async fn post(server: &Http, body: &str, headers: &Headers) -> Vec<Value> {
    let mut request = server.body(body);
    for (name, value) in headers {
        request = request.with(name, value);
    }
    messages(&request.open().await.response().await.body)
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
async fn a_handler_sees_the_client_its_meta_and_the_headers() {
    let (_server, http) = unusual(Fixture::http()).listening().await;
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
        let request = http.message(&message).with("x-other", "1");
        let seen = request.expect(200).await.json()["result"]["structuredContent"].take();
        assert_eq!(seen["client"], client);
        assert_eq!(seen["meta"], json!([1]));
        assert_eq!(seen["headers"], json!(["1", null]));
    }
}

/// The requests whose answer does not depend on the transport. The others show the caller, have
/// an argument that HTTP must repeat in a header, or panic with a message that only stdio shows.
fn comparable_requests(is_modern: bool) -> Vec<(String, Headers)> {
    let differ = [
        "whoami",
        "describe_request",
        "scoped",
        "routed",
        "\\u006f",
        r#""assorted","arguments":{"bytes":2}"#,
    ];
    let mut requests = seeded(is_modern);
    requests.retain(|(line, _)| {
        line.contains("protocolVersion") == is_modern
            && !differ.iter().any(|text| line.contains(text))
    });
    assert!(requests.len() > CASES / 3, "{}", requests.len());
    requests
}

#[tokio::test]
async fn a_modern_request_is_answered_alike_on_stdio_and_http() {
    let mut on_stdio = unusual(Fixture::stdio()).spawn();
    let (_server, http) = unusual(Fixture::http()).listening().await;
    for (line, headers) in comparable_requests(true) {
        let (expected, seen) =
            tokio::join!(reply(&mut on_stdio, &line), post(&http, &line, &headers));
        assert_eq!(expected, seen, "{line}");
    }
}

#[tokio::test]
async fn a_legacy_request_is_answered_alike_on_stdio_and_in_a_session() {
    for keeps_sessions in [false, true] {
        let mut on_stdio = unusual(Fixture::stdio()).initialized().await;
        let fixture =
            unusual(Fixture::http()).env("MCP_HTTP_SESSIONS", &keeps_sessions.to_string());
        let (_server, http) = fixture.listening().await;
        let session = http.in_session().await;
        let mut requests = comparable_requests(false);
        // These wait for an answer on another connection.
        requests.retain(|(line, _)| !line.contains("\"ask"));
        if keeps_sessions {
            let set_level = request(1, "logging/setLevel", json!({"level": "info"}));
            requests.insert(requests.len() / 2, (set_level.to_string(), Headers::new()));
        }
        for (line, headers) in requests {
            let (expected, seen) =
                tokio::join!(reply(&mut on_stdio, &line), post(&session, &line, &headers));
            assert_eq!(expected, seen, "{line}");
        }
    }
}

#[tokio::test]
async fn numbers_keep_their_digits_on_every_transport() {
    const WIDE: &str = r#"{"value":123456789012345678901234567}"#;
    let line = call(1, "wide", json!("?"))
        .to_string()
        .replace("\"?\"", WIDE);
    // In the structured content, the runtime's note stands before the number.
    let expected = format!(".\",{},\"isError\"", &WIDE[1..]);
    let mut server = unusual(Fixture::stdio()).initialized().await;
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
    let (_server, http) = unusual(Fixture::http()).listening().await;
    http.body(&*line).expect(200).await.saying(&expected);
    let fixture = unusual(Fixture::http()).env("MCP_HTTP_SESSIONS", "true");
    let (_server, http) = fixture.listening().await;
    let session = http.in_session().await.body(&*line);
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
    let (_server, http) = unusual(Fixture::http()).listening().await;
    for (arguments, header, status) in [
        (json!({"text": "é"}), "mcp-param-text:=?base64?w6k=?=", 200),
        (json!({"bytes": 3}), "mcp-param-bytes:3.0", 200),
        (json!({"text": null}), "x-other:1", 200),
        (json!({"text": "a"}), "mcp-param-text:b", 400),
        (json!({"text": "a"}), "x-other:1", 400),
        (json!({}), "mcp-param-text:a", 400),
        (json!({"words": "a"}), "mcp-param-text:a", 200),
        (json!({"words": "a"}), "mcp-param-text:b", 400),
        (json!({"words": "a"}), "x-other:1", 400),
    ] {
        let (name, value) = header.split_once(':').unwrap();
        for tool in ["routed", "steered"] {
            let request = http.message(&modern(call(1, tool, arguments.clone())));
            let reply = request.with(name, value).expect(status).await.json();
            assert_eq!(reply["error"]["code"] == -32020, status == 400, "{reply}");
        }
    }
}
