//! Spans and durations, as a collector gets them.

use axum::{Router, http::HeaderMap};
use mcp_runtime::{Annotations, Reply, Server, Tool, testing::Client, upstream::Upstream};
use opentelemetry_proto::tonic::{
    common::v1::any_value, metrics::v1::metric::Data, trace::v1::Span,
};
use serde_json::json;

const ECHO: &str = env!("CARGO_BIN_EXE_echo-fixture");

fn traceparent(trace: u8, span: u8) -> String {
    let hex = |byte: u8, times| format!("{byte:02x}").repeat(times);
    format!("00-{}-{}-01", hex(trace, 16), hex(span, 8))
}

fn attribute<'a>(span: &'a Span, key: &str) -> Option<&'a str> {
    let pair = span.attributes.iter().find(|pair| pair.key == key)?;
    match pair.value.as_ref()?.value.as_ref()? {
        any_value::Value::StringValue(text) => Some(text),
        _ => None,
    }
}

#[tokio::test]
async fn each_call_is_a_span_under_its_traceparent_and_a_duration() {
    let (endpoint, received) = super::collector::start().await;
    let server = Client::stdio(ECHO);
    let client = server
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
        .connect()
        .await;
    let meta = json!({"traceparent": traceparent(0xab, 0xcd)});
    let call = json!({"name": "echo", "arguments": {"text": "a"}, "_meta": meta});
    client.request("tools/call", call).await.unwrap();
    client.call("boom", json!({})).await.expect_error("boom");
    assert_eq!(client.stop().await.exit_code(), Some(0));

    let received = received.lock().unwrap();
    let [echo, boom] = &received.spans[..] else {
        panic!("{received:?}");
    };
    assert_eq!(echo.name, "tools/call echo");
    assert_eq!(
        (&*echo.trace_id, &*echo.parent_span_id),
        (&[0xab; 16][..], &[0xcd; 8][..])
    );
    assert_eq!(attribute(echo, "mcp.method.name"), Some("tools/call"));
    assert_eq!(attribute(echo, "gen_ai.tool.name"), Some("echo"));
    assert_eq!(attribute(echo, "error.type"), None);
    assert_eq!(attribute(boom, "error.type"), Some("tool_error"));

    let metric = received.metrics.last().unwrap();
    assert_eq!(
        (&*metric.name, &*metric.unit),
        ("mcp.server.operation.duration", "s")
    );
    let Some(Data::Histogram(histogram)) = &metric.data else {
        panic!("{metric:?}");
    };
    assert_eq!(
        histogram
            .data_points
            .iter()
            .map(|point| point.count)
            .sum::<u64>(),
        2
    );
}

#[tokio::test]
async fn a_span_has_the_requests_id_and_links_to_the_span_of_its_http_request() {
    let (endpoint, received) = super::collector::start().await;
    let server = Client::http(ECHO).env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint);
    let client = server.connect().await;
    // A write runs on a task of its own.
    let write = json!({"name": "note_create", "arguments": {"name": "a", "body": ""}});
    let meta = json!({"traceparent": traceparent(3, 4)});
    let read = json!({"name": "echo", "arguments": {"text": "a"}, "_meta": meta});
    for (id, params) in [(json!(7), write), (json!("x".repeat(999)), read)] {
        let call = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        let request = client.raw_http().header("traceparent", &traceparent(1, 2));
        request
            .body(call.to_string())
            .send()
            .await
            .expect_status(200);
    }
    client.stop().await;

    let received = received.lock().unwrap();
    let [write, read] = &received.spans[..] else {
        panic!("{received:?}");
    };
    for (span, id, parent) in [(write, "7", 2), (read, &*"x".repeat(128), 4)] {
        assert_eq!(attribute(span, "jsonrpc.request.id"), Some(id));
        assert_eq!(attribute(span, "network.transport"), Some("tcp"));
        assert_eq!(attribute(span, "network.protocol.name"), Some("http"));
        assert_eq!(span.parent_span_id, [parent; 8]);
        let links = span.links.iter().map(|it| (&*it.trace_id, &*it.span_id));
        assert_eq!(links.collect::<Vec<_>>(), [(&[1; 16][..], &[2; 8][..])]);
    }
    let metrics = format!("{:?}", received.metrics);
    assert!(metrics.contains("mcp.method.name") && !metrics.contains("jsonrpc.request.id"));
}

#[tokio::test]
async fn an_unknown_name_gets_a_span_that_does_not_repeat_it() {
    let (endpoint, received) = super::collector::start().await;
    let server = Client::stdio(super::FIXTURE).env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint);
    let client = server.connect().await;
    let requests = [
        ("tools/call", json!({"name": "made_up"}), "-32602"),
        ("prompts/get", json!({"name": "made_up"}), "-32602"),
        ("resources/read", json!({"uri": "no://made_up"}), "-32002"),
    ];
    for (method, params, _) in &requests {
        client.request(method, params.clone()).await.unwrap_err();
    }
    client.stop().await;

    let received = received.lock().unwrap();
    assert_eq!(received.spans.len(), requests.len(), "{received:?}");
    for (span, (method, _, code)) in received.spans.iter().zip(requests) {
        assert_eq!(span.name, method);
        assert_eq!(attribute(span, "rpc.status_code"), Some(code));
        assert_eq!(attribute(span, "error.type"), None);
    }
    assert!(!format!("{received:?}").contains("made_up"));
}

#[tokio::test]
async fn only_true_disables_the_sdk_and_no_value_stops_the_server() {
    for (value, spans, warns) in [
        (" TRUE", 0, false),
        ("False", 1, false),
        ("1", 1, true),
        ("yes", 1, true),
        ("maybe", 1, true),
    ] {
        let (endpoint, received) = super::collector::start().await;
        let server = Client::stdio(ECHO).env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint);
        let client = server.env("OTEL_SDK_DISABLED", value).connect().await;
        client
            .call("echo", json!({"text": "a"}))
            .await
            .expect_success();
        let output = client.stop().await;
        assert_eq!(received.lock().unwrap().spans.len(), spans, "{value}");
        assert_eq!(output.stderr().contains("OTEL_SDK_DISABLED"), warns);
    }
}

#[tokio::test]
async fn the_upstream_client_passes_the_trace_on() {
    let show = async |headers: HeaderMap| {
        let value = |name| headers.get(name).map_or("-", |it| it.to_str().unwrap());
        format!("{} {}", value("traceparent"), value("tracestate"))
    };
    let api = Upstream::new(&super::serve(Router::new().fallback(show)).await).unwrap();
    let schema = json!({"type": "object"});
    let tool = Tool::new(
        "ask",
        "Asks.",
        Annotations::additive(),
        schema,
        move |_, call| {
            let request = api.get("/");
            async move { Ok(Reply::new(request.send(&call).await?.text().into_owned())) }
        },
    );
    let client = Client::in_memory(Server::new("asker", "1").tool(tool));
    let client = client.connect().await;
    assert_eq!(client.call("ask", json!({})).await.text(), "- -");

    // This process has no tracer, so the client's own span is the newest.
    let meta = json!({"traceparent": traceparent(1, 2), "tracestate": "a=b"});
    let result = client.request("tools/call", json!({"name": "ask", "_meta": meta}));
    assert_eq!(
        result.await.unwrap()["content"][0]["text"],
        format!("{} a=b", traceparent(1, 2))
    );
}

#[cfg(unix)]
#[test]
fn a_switch_that_is_not_even_text_does_not_stop_the_server() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt, process::Command};

    let mut server = Command::new(ECHO);
    server
        .env_clear()
        .env("OTEL_SDK_DISABLED", OsStr::from_bytes(b"\xFF"));
    let output = server.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}
