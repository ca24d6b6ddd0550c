//! Readiness, start-up hooks, metrics, and configuration outside a server.

use std::time::Duration;

use futures_util::future::join_all;
use mcp_runtime::testing::Client;
use mcp_runtime::{Server, ToolError};
use rustix::process::Signal;
use serde_json::json;

use super::process::{Fixture, Process, soon};
use super::wire::{Http, call, initialize, request, text};

const TOKEN: &str = "the-token-of-the-shop";
const NOT_READY: &str = r#"{"status":"not ready"}"#;

/// The fixture looks for these files.
fn shop(fixture: Fixture, setup: &str, files: &[&str]) -> Fixture {
    for file in files {
        std::fs::write(fixture.folder.path().join(file), "").unwrap();
    }
    fixture.setup(setup).env("SHOP_TOKEN", TOKEN)
}

fn remove(server: &Process, file: &str) {
    std::fs::remove_file(server.folder.path().join(file)).unwrap();
}

fn anonymous(http: &Http, path: &str) -> Http {
    http.without("authorization").to(&format!("GET {path}"))
}

async fn becomes(probe: &Http, status: u16) {
    let probing = async {
        while probe.open().await.response().await.status != status {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    soon("another answer to the probe", probing).await;
}

async fn metrics_page(server: &Process) -> Http {
    let url = server.says("Metrics are at http://127.0.0.1:").await;
    let port = url.split('/').next().unwrap().parse().unwrap();
    anonymous(&Http::new(port), "/metrics")
}

#[tokio::test]
async fn ready_follows_the_state_and_the_checks_and_tells_only_the_log() {
    for (file, cause) in [
        (
            "state-fails",
            "Not ready: shop is unavailable: state refused",
        ),
        ("state-panics", "state broke"),
        ("check-fails", "Not ready: check refused"),
        ("check-panics", "check broke"),
    ] {
        let (server, http) = shop(Fixture::http(), "shop", &[file]).listening().await;
        let probe = anonymous(&http, "/ready");
        for _ in 0..3 {
            assert_eq!(probe.expect(503).await.body, NOT_READY);
        }
        anonymous(&http, "/health").expect(200).await;
        remove(&server, file);
        becomes(&probe, 200).await;
        server.says("Ready again").await;
        let log = server.stderr();
        assert_eq!(log.matches(cause).count(), 1, "{log}");
        assert!(!log.contains(TOKEN), "{log}");

        server.release("check-fails");
        becomes(&probe, 503).await;
    }
}

#[tokio::test]
async fn probes_share_one_run_of_a_check_that_hangs() {
    let fixture = shop(Fixture::http(), "shop", &["check-waits"]);
    let (server, http) = fixture.listening().await;
    let probe = anonymous(&http, "/ready");
    for _ in 0..2 {
        join_all((0..50).map(|_| probe.expect(503))).await;
    }
    remove(&server, "check-waits");
    becomes(&probe, 200).await;
    server.says("Ready again").await;
    assert_eq!(server.stderr().matches("waiting for check").count(), 1);
}

#[tokio::test]
async fn the_probe_is_guarded_as_the_health_check_is() {
    let (_server, http) = Fixture::http().listening().await;
    let probe = anonymous(&http, "/ready");
    probe.expect(200).await.saying(r#"{"status":"ready"}"#);
    probe.to("HEAD /ready").expect(200).await;
    probe.to("DELETE /ready").expect(401).await;
    probe.with("origin", "https://other.test").expect(403).await;
}

#[tokio::test]
async fn a_programs_own_use_of_the_path_wins() {
    for (setup, body) in [
        ("shop-moved", "healthy"),
        ("shop-mounted-get", "the host's own"),
        ("shop-mounted-any", "the host's own"),
    ] {
        let fixture = shop(Fixture::http(), setup, &["check-fails"]);
        let (_server, http) = fixture.listening().await;
        anonymous(&http, "/ready").expect(200).await.saying(body);
        http.expect(200).await;
    }
}

#[tokio::test]
async fn each_mounted_server_has_its_own_probe() {
    let fixture = shop(Fixture::http(), "shop-mounted-twice", &["check-fails"]);
    let (_server, http) = fixture.listening().await;
    anonymous(&http, "/ready").expect(503).await;
    anonymous(&http, "/b/ready").expect(200).await;

    let (_server, http) = Fixture::http().setup("shop-nested").listening().await;
    anonymous(&http, "/shop/up")
        .expect(200)
        .await
        .saying("ready");
    anonymous(&http, "/shop/ready").expect(418).await;
}

#[tokio::test]
async fn a_server_that_is_stopping_is_not_ready() {
    let (server, http) = Fixture::http().setup("shop-mounted").listening().await;
    let probe = anonymous(&http, "/ready");
    becomes(&probe, 200).await;
    anonymous(&http, "/elsewhere").expect(418).await;
    server.signal(Signal::USR1);
    server.says("shutdown began").await;
    assert_eq!(probe.expect(503).await.body, NOT_READY);
}

#[tokio::test]
async fn on_start_has_the_configuration_the_state_and_the_handle() {
    let fixture = Fixture::stdio().setup("shop-hook").env("SHELVES", "7");
    let mut server = fixture.initialized().await;
    server.send(&call(1, "late", json!({}))).await;
    assert_eq!(text(&server.receive().await), "on_start: hello from Oslo");
    // It printed this, which must not reach the client.
    server.says("opening 7 shelves in Oslo").await;
}

#[tokio::test]
async fn requests_wait_for_on_start_and_the_health_check_does_not() {
    for setup in ["shop-hook", "shop-mounted"] {
        let fixture = shop(Fixture::http(), setup, &["start-waits"]);
        let (server, http) = fixture.listening().await;
        let waiting = http.call("late", json!({})).open().await;
        anonymous(&http, "/health").expect(200).await;
        anonymous(&http, "/ready").expect(503).await;
        remove(&server, "start-waits");
        waiting
            .response()
            .await
            .having(200)
            .saying("on_start: hello");
        becomes(&anonymous(&http, "/ready"), 200).await;
    }
}

#[tokio::test]
async fn a_signal_stops_a_server_whose_on_start_hangs() {
    for fixture in [Fixture::stdio(), Fixture::http()] {
        let server = shop(fixture, "shop-hook", &["start-waits"]).spawn();
        server.says("waiting for start").await;
        server.signal(Signal::TERM);
        server.exits_cleanly().await;
    }
}

#[tokio::test]
async fn a_failure_in_on_start_stops_start_up() {
    for (file, cause) in [
        ("start-fails", "on_start failed: start refused"),
        ("start-panics", "start broke"),
    ] {
        for fixture in [Fixture::stdio(), Fixture::http()] {
            let said = shop(fixture, "shop-hook", &[file]).refusal().await;
            assert!(said.contains(cause) && !said.contains(TOKEN), "{said}");
        }
        let fixture = shop(Fixture::http(), "shop-mounted", &[file]);
        let (server, http) = fixture.listening().await;
        assert!(!http.expect(503).await.body.contains(cause));
        anonymous(&http, "/ready").expect(503).await;
        server.says(cause).await;
    }

    let server = Server::new("a", "1").on_start(|_, _| async { Err(ToolError::new("no")) });
    let error = Client::in_memory(server).try_connect().await.unwrap_err();
    assert!(error.to_string().contains("on_start failed: no"), "{error}");
}

#[tokio::test]
async fn a_stdio_server_counts_its_calls() {
    let fixture = shop(Fixture::stdio(), "shop", &["about-waits"]);
    let mut server = fixture.env("MCP_METRICS_PORT", "0").spawn();
    let page = metrics_page(&server).await;
    let before = page.expect(200).await.saying("\nmcp_calls_in_flight 0\n");
    before.saying(r#"mcp_credential_status{key="SHOP_TOKEN",status="unverified"} 1"#);

    for message in [
        initialize(),
        call(1, "invoices", json!({})),
        call(2, "invoices", json!({})),
        call(3, "change", json!({"made_up": 1})),
        call(4, "search", json!({})),
        call(5, "made_up", json!({})),
        request(6, "made_up/method", json!({})),
        request(7, "resources/read", json!({"uri": "billing://terms"})),
        request(8, "resources/read", json!({"uri": "billing://made_up"})),
    ] {
        server.send(&message).await;
        server.receive().await;
    }
    server.send(&call(9, "about", json!({}))).await;
    server.says("waiting for about").await;

    let body = page.expect(200).await.body;
    for line in [
        r#"mcp_requests_total{method="tools/call",name="invoices",outcome="ok"} 2"#,
        r#"mcp_requests_total{method="tools/call",name="change",outcome="invalid_arguments"} 1"#,
        r#"mcp_requests_total{method="tools/call",name="search",outcome="error"} 1"#,
        r#"mcp_requests_total{method="resources/read",name="terms",outcome="ok"} 1"#,
        r#"mcp_request_duration_seconds_count{method="tools/call",name="invoices"} 2"#,
        r#"mcp_result_size_bytes_bucket{method="tools/call",name="invoices",le="1024"} 2"#,
        r#"mcp_credential_status{key="SHOP_TOKEN",status="unverified"} 0"#,
        r#"mcp_credential_status{key="SHOP_TOKEN",status="rejected"} 1"#,
        "mcp_calls_in_flight 1",
    ] {
        assert!(body.lines().any(|it| it == line), "no {line} in {body}");
    }
    assert!(!body.contains("made_up") && !body.contains(TOKEN), "{body}");

    remove(&server, "about-waits");
    server.receive().await;
    page.expect(200).await.saying("\nmcp_calls_in_flight 0\n");
    server.close_stdin();
    server.exits_cleanly().await;
}

#[tokio::test]
async fn the_methods_of_extensions_are_counted() {
    let fixture = Fixture::of(env!("CARGO_BIN_EXE_conformance-fixture"));
    let mut server = fixture.env("MCP_METRICS_PORT", "0").initialized().await;
    server.send(&request(1, "skills/list", json!({}))).await;
    server.receive().await;
    let metrics = metrics_page(&server).await.expect(200).await;
    metrics.saying(r#"mcp_requests_total{method="skills/list",name="",outcome="ok"} 1"#);
}

#[tokio::test]
async fn the_metrics_port_serves_metrics_alone() {
    let fixture = Fixture::http().setup("shop").env("MCP_METRICS_PORT", "0");
    let (server, http) = fixture.listening().await;
    let page = metrics_page(&server).await;
    http.call("invoices", json!({})).expect(200).await;
    let metrics = page
        .expect(200)
        .await
        .saying(r#"name="invoices",outcome="ok"} 1"#);
    assert!(metrics.header("content-type").contains("version=0.0.4"));
    page.to("GET /mcp").expect(404).await;
    page.to("DELETE /metrics").expect(405).await;
    page.with("host", "rebound.test").expect(403).await;
    http.to("GET /metrics").expect(404).await;

    for port in [page.port.to_string().as_str(), "70000"] {
        let said = Fixture::stdio()
            .env("MCP_METRICS_PORT", port)
            .refusal()
            .await;
        assert!(said.contains("MCP_METRICS_PORT"), "{said}");
    }
}

#[tokio::test]
async fn settings_load_as_a_servers_would() {
    for (key, value, greeting) in [
        ("GREETING", "hei", "hei"),
        ("MCP_TRANSPORT", "stdio", "hello"),
        ("MCP_TRANSPORT", "HTTP", "from the file"),
        ("MCP_ENV_FILE", ".env", "from the file"),
    ] {
        let fixture = Fixture::stdio().setup("shop-load").env(key, value);
        let file = fixture.folder.path().join(".env");
        std::fs::write(file, "GREETING='from the file'").unwrap();
        let said = fixture.spawn().exits_cleanly().await;
        assert_eq!(said, format!("its own load\nloaded: {greeting}\n"));
    }
    let fixture = Fixture::stdio().setup("shop-load").env("SHELVES", "many");
    let said = fixture.refusal().await;
    assert!(said.contains("SHELVES is not valid"), "{said}");
}
