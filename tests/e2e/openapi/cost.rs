//! The memory that replies and schemas take, in a real process.
#![cfg(target_os = "linux")]

use std::io::Write;

use flate2::{Compression, write::GzEncoder};

use super::*;

const REPLY_BYTES: usize = 3_000_000;

fn serve(api: &Api, description: &Value) -> Connect {
    let mut server = Client::stdio(COMMAND).file("api.json", description.to_string());
    for word in ["openapi", "api.json", "--base-url", &api.url] {
        server = server.arg(word);
    }
    // glibc keeps freed memory for each thread, which would add up the peaks of several calls.
    server.env("MALLOC_ARENA_MAX", "1")
}

fn peak_bytes(client: &Client) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", client.pid())).unwrap();
    let (_, peak) = status.split_once("VmHWM:").unwrap();
    let kibibytes: usize = peak.split_whitespace().next().unwrap().parse().unwrap();
    kibibytes * 1024
}

/// As many parts as fill `bytes`, with commas between them.
fn parts(bytes: usize, part: impl Fn(usize) -> String) -> String {
    let mut text = part(0);
    for index in 1.. {
        if text.len() >= bytes {
            break;
        }
        text.extend([",", &part(index)]);
    }
    text
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// Calls a tool on a small reply and then on a large one of the same shape, and gives that result.
async fn within_three_times(tool: &str, is_gzip: bool, body: fn(usize) -> String) -> String {
    let bodies = [20_000, REPLY_BYTES].map(|bytes| match is_gzip {
        true => Bytes::from(gzip(&body(bytes))),
        false => Bytes::from(body(bytes)),
    });
    let encoding = if is_gzip { "gzip" } else { "identity" };
    let api = Api::start(move |seen| {
        let headers = [
            ("content-type", "application/json"),
            ("content-encoding", encoding),
        ];
        (headers, bodies[seen.number("which").unwrap()].clone()).into_response()
    });
    let api = api.await;
    let operation = |id: &str, kind: &str| {
        json!({"get": {
            "operationId": id,
            "parameters": [parameter("query", "which", "integer")],
            "responses": {"200": json_of(json!({"type": kind}))},
        }})
    };
    let paths = json!({
        "/all": operation("list", "array"),
        "/one": operation("read", "object"),
        "/any": operation("fetch", "string"),
    });
    let client = serve(&api, &description(paths)).connect().await;
    let _ = client.call(tool, json!({"which": 0})).await;
    let before = peak_bytes(&client);
    let result = client.call(tool, json!({"which": 1})).await;
    let added = peak_bytes(&client) - before;
    assert!(added < 3 * REPLY_BYTES, "{added} bytes");
    result.text()
}

#[tokio::test]
async fn a_page_of_short_numbers_costs_less_than_three_times_its_reply() {
    let digits = |bytes| format!("[{}]", parts(bytes, |index| (index % 10).to_string()));
    let page = within_three_times("list", false, digits).await;
    assert_says(&page, r#"{"items":[0,1,2,"#);
    assert_says(&page, "nextCursor");
}

#[tokio::test]
async fn a_page_of_compressed_rows_costs_less_than_three_times_its_reply() {
    let rows = |bytes| {
        let rows = parts(bytes, |id| format!(r#"{{"id":{id}}}"#));
        format!(r#"{{"data":[{rows}],"region":"eu"}}"#)
    };
    let page = within_three_times("list", true, rows).await;
    assert_says(&page, r#"{"region":"eu","items":[{"id":0},"#);
}

#[tokio::test]
async fn a_reply_that_is_no_page_costs_less_than_three_times_its_size() {
    let thing = |bytes| {
        format!(
            r#"{{"id":1,"cells":[{}]}}"#,
            parts(bytes, |_| r#""""#.into())
        )
    };
    // A tool that may have to serve text in pages lets its result grow to any size.
    for tool in ["read", "fetch"] {
        assert_says(&within_three_times(tool, false, thing).await, "byte limit");
    }
}

#[tokio::test]
async fn many_calls_at_once_take_no_more_than_the_budget_and_one_reply() {
    const BUDGET_BYTES: usize = 10_000_000;
    let item = format!(r#""{}""#, "x".repeat(1_000));
    let body = format!("[{}]", parts(REPLY_BYTES, |_| item.clone()));
    let api = Api::answering(200, "application/json", body).await;
    let list =
        json!({"operationId": "list", "responses": {"200": json_of(json!({"type": "array"}))}});
    let server = serve(&api, &description(json!({"/all": {"get": list}})));
    let server = server.env("MCP_MAX_BUFFERED_BYTES", BUDGET_BYTES.to_string());
    let client = server.connect().await;
    let call = || client.call("list", json!({"limit": 1}));
    call().await.expect_success();
    let before = peak_bytes(&client);
    for result in futures_util::future::join_all((0..12).map(|_| call())).await {
        result.expect_success();
    }
    // Each connection has buffers of its own.
    let added = peak_bytes(&client) - before;
    assert!(
        added < BUDGET_BYTES + 3 * REPLY_BYTES + 12 * 1_000_000,
        "{added} bytes"
    );
}

/// Definitions that all reach each other, and operations that each start at another of them.
fn tangle(tools: usize) -> Value {
    let to = |index: usize| json!({"$ref": format!("#/components/schemas/T{}", index % 100)});
    let definition = |index: usize| {
        let mut properties = Value::from_iter((0..10).map(|field| {
            let schema = json!({"type": "string", "maxLength": 9});
            (format!("f{field}"), schema)
        }));
        properties["next"] = to(index + 1);
        let schema = json!({"type": "object", "properties": properties});
        (format!("T{index}"), schema)
    };
    let code = json!({"type": "string", "enum": Vec::from_iter(0..3_000)});
    let path = |index: usize| {
        let operation = json!({
            "operationId": format!("t{index}"),
            "parameters": [{"$ref": "#/components/parameters/code"}],
            "requestBody": json_of(to(index)),
        });
        (format!("/t{index}"), json!({"post": operation}))
    };
    let mut tangle = description((0..tools).map(path).collect());
    tangle["components"] = json!({
        "schemas": Value::from_iter((0..100).map(definition)),
        "parameters": {"code": {"in": "query", "name": "code", "schema": code}},
    });
    tangle
}

#[tokio::test]
async fn tools_share_the_schemas_that_they_have_in_common() {
    let api = Api::agreeable().await;
    let client = serve(&api, &tangle(40)).connect().await;
    let mut after_the_first = None;
    for index in 0..40 {
        let tool = format!("t{index}");
        let valid = json!({"code": "7", "next": {"next": {"f1": "short"}}});
        client.call(&tool, valid).await.expect_success();
        let invalid = json!({"code": "x", "next": {"next": {"f1": "far too long"}}});
        (client.call(&tool, invalid).await)
            .expect_invalid(r#"code: must be one of "0", "1""#)
            .expect_invalid("next.next.f1: must");
        after_the_first.get_or_insert_with(|| peak_bytes(&client));
    }
    // A copy of their own would be 2 MB for each.
    let added = peak_bytes(&client) - after_the_first.unwrap();
    assert!(added < 39 * 200_000, "{added} bytes");
}
