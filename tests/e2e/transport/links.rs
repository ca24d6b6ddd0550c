//! Requests for the links of files that a well-behaved client would not send.

use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::{
    process::Fixture,
    wire::{Connection, Http, text},
};

fn fixture() -> Fixture {
    Fixture::of(env!("CARGO_BIN_EXE_files-fixture")).on_http()
}

/// The path and the query of the link that a call gives.
async fn link_from(call: Http) -> String {
    let reply = call.expect(200).await.json();
    let (_, rest) = text(&reply).split_once("/mcp?").unwrap();
    format!("/mcp?{}", rest.split(' ').next().unwrap())
}

#[tokio::test]
async fn files_on_their_way_are_limited_by_their_owners_share_and_take_nothing_from_calls() {
    let fixture = fixture().without("MCP_API_KEY").env("FILES_CALLERS", "1");
    let eight_places = (16 << 20).to_string();
    let fixture = fixture.env("MCP_MAX_BUFFERED_BYTES", &eight_places);
    let (_server, http) = fixture.listening().await;
    let export = |caller| http.bearer(caller).call("export", json!({"count": 1}));
    let upload = link_from(http.bearer("ada").call("attach", json!({}))).await;
    let put = http.to(&format!("PUT {upload}"));
    // The server asks for the body once the request has its place.
    let stalled = put
        .with("content-length", "1")
        .with("expect", "100-continue");
    let mut held = Vec::new();
    for _ in 0..7 {
        let mut connection = stalled.open().await;
        connection.read_until("100 Continue").await;
        held.push(connection);
    }
    put.expect(429).await.saying("MCP_MAX_BUFFERED_BYTES");
    let of_ada = http.to(&format!("GET {}", link_from(export("ada")).await));
    of_ada.expect(429).await;
    let of_bob = http.to(&format!("GET {}", link_from(export("bob")).await));
    of_bob.expect(200).await;

    for mut connection in held {
        connection.stream.write_all(b"x").await.unwrap();
        connection.closed().await;
    }
    of_ada.expect(200).await;
}

#[tokio::test]
async fn a_request_in_http_1_0_is_taken_for_a_proxys_and_gets_no_link() {
    let (_server, http) = fixture().listening().await;
    let request = http.call("export", json!({"count": 1})).bytes();
    let request = String::from_utf8(request).unwrap();
    let request = request.replacen("HTTP/1.1", "HTTP/1.0", 1);
    let mut connection = Connection::to(http.port).await;
    let stream = &mut connection.stream;
    stream.write_all(request.as_bytes()).await.unwrap();
    let response = connection.response().await;
    response.saying("export did not run");
}
