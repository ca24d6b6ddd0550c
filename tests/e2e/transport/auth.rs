//! The key, a verifier of the user's own, and scopes.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::process::{Fixture, KEY};
use super::wire::{Http, call, modern, request, text};

const PUBLIC_URL: &str = "https://notes.test/mcp";
const METADATA: &str = "/.well-known/oauth-protected-resource";

/// The fixture's verifier believes whatever a token says in JSON.
pub fn holding(http: &Http, token: Value) -> Http {
    http.bearer(&token.to_string())
}

#[tokio::test]
async fn only_the_exact_key_passes() {
    let (_server, http) = Fixture::http()
        .env("MCP_AUTH_DISABLED", "true")
        .listening()
        .await;
    http.with("authorization", &format!("bearer  {KEY}"))
        .expect(200)
        .await;
    for request in [
        http.bearer(""),
        http.bearer(&KEY[1..]),
        http.bearer(&KEY.to_uppercase()),
        http.bearer(&format!("{KEY}x")),
        http.also("authorization", "Bearer another"),
    ] {
        let refusal = request.expect(401).await;
        assert_eq!(
            refusal.header("www-authenticate"),
            r#"Bearer error="invalid_token""#
        );
        assert_eq!(refusal.json()["error"], "invalid_token");
    }
}

#[tokio::test]
async fn a_request_with_no_bearer_token_is_challenged_without_an_error_code() {
    let (_server, http) = Fixture::http().listening().await;
    let anonymous = http.without("authorization");
    for request in [
        anonymous.to(&format!("POST /mcp?access_token={KEY}")),
        anonymous.with("x-api-key", KEY),
        anonymous.with("authorization", KEY),
        anonymous.with("authorization", &format!("Basic {KEY}")),
        anonymous,
    ] {
        let refusal = request.expect(401).await.saying("Authorization header");
        assert_eq!(refusal.header("www-authenticate"), r#"Bearer realm="mcp""#);
    }
}

#[tokio::test]
async fn the_key_may_come_in_a_header_of_its_own_that_handlers_never_see() {
    let fixture = Fixture::http().env("MCP_API_KEY_HEADER", " X-API-Key");
    let (_server, http) = fixture.listening().await;
    let anonymous = http.without("authorization");
    let keyed = anonymous.with("x-api-key", KEY).with("x-copy", KEY);
    for request in [
        keyed.clone(),
        keyed.bearer("a-gateways-own-token"),
        http.with("x-api-key", "another-key"),
    ] {
        for name in ["x-api-key", "x-copy"] {
            let seen = request.call("header", json!({ "name": name }));
            assert_eq!(text(&seen.expect(200).await.json()), "-");
        }
    }
    for request in [
        keyed.with("x-api-key", &KEY[1..]),
        keyed.also("x-api-key", KEY),
    ] {
        let refusal = request.expect(401).await;
        assert!(refusal.header("www-authenticate").contains("invalid_token"));
    }
    anonymous.expect(401).await.saying("x-api-key");

    let preflight = anonymous
        .to("OPTIONS /mcp")
        .with("origin", "http://localhost:5173")
        .with("access-control-request-method", "POST")
        .with("access-control-request-headers", "x-api-key");
    let answer = preflight.expect(204).await;
    assert_eq!(answer.header("access-control-allow-headers"), "x-api-key");

    for name in ["X-API-Key: secret", "Host", "Mcp-Name"] {
        let said = Fixture::http()
            .env("MCP_API_KEY_HEADER", name)
            .refusal()
            .await;
        assert!(said.contains("MCP_API_KEY_HEADER is not valid"), "{said}");
    }
}

#[tokio::test]
async fn a_handler_sees_the_caller_and_the_headers_but_never_the_key() {
    let fixture = Fixture::http().env("MCP_API_KEY_SCOPES", "a, b c");
    let (_server, http) = fixture.listening().await;
    let caller = http
        .call("whoami", json!({}))
        .expect(200)
        .await
        .structured();
    assert_eq!(
        caller,
        json!({ "id": "api-key", "scopes": ["a", "b", "c"], "claims": {} })
    );

    let http = http
        .with("x-tenant", "acme")
        .with("x-api-key", KEY)
        .with("cookie", &format!("k={KEY}"));
    for (name, seen) in [
        ("X-Tenant", "acme"),
        ("authorization", "-"),
        ("x-api-key", "-"),
        ("cookie", "-"),
    ] {
        let message = call(1, "header", json!({ "name": name }));
        for message in [modern(message.clone()), message] {
            assert_eq!(
                text(&http.message(&message).expect(200).await.json()),
                seen,
                "{name}"
            );
        }
    }
}

#[tokio::test]
async fn a_verifier_replaces_the_key_and_cannot_be_disabled() {
    let fixture = Fixture::http()
        .setup("verifier")
        .env("MCP_AUTH_DISABLED", "true");
    let (_server, http) = fixture.listening().await;
    http.expect(401).await;
    http.without("authorization").expect(401).await;

    let ada = holding(&http, json!({ "id": "ada", "tenant": "acme" }));
    let caller = ada.call("whoami", json!({})).expect(200).await.structured();
    assert_eq!(
        (&caller["id"], &caller["claims"]["tenant"]),
        (&json!("ada"), &json!("acme"))
    );
    let elsewhere = holding(
        &http,
        json!({ "id": "ada", "resource": "https://other.test" }),
    );
    elsewhere.expect(401).await.saying("MCP_PUBLIC_URL");
}

#[tokio::test]
async fn the_gate_checks_expiry_resource_and_scopes_whatever_the_verifier_says() {
    let fixture = Fixture::http()
        .setup("verifier")
        .env("MCP_PUBLIC_URL", PUBLIC_URL);
    let (_server, http) = fixture.env("MCP_REQUIRED_SCOPES", "mcp").listening().await;
    let good =
        json!({ "id": "ada", "scope": "mcp", "resource": PUBLIC_URL, "exp": 4_000_000_000_u64 });
    holding(&http, good.clone()).expect(200).await;

    for (claim, value, status, error) in [
        ("exp", json!(1), 401, "invalid_token"),
        (
            "resource",
            json!("https://notes.test/other"),
            401,
            "invalid_token",
        ),
        ("resource", Value::Null, 401, "invalid_token"),
        ("scope", json!("other"), 403, "insufficient_scope"),
    ] {
        let mut token = good.clone();
        token[claim] = value;
        let scope = if status == 403 { "mcp other" } else { "mcp" };
        let expected = format!(
            r#"Bearer error="{error}", scope="{scope}", resource_metadata="https://notes.test{METADATA}/mcp""#
        );
        assert_eq!(
            holding(&http, token)
                .expect(status)
                .await
                .header("www-authenticate"),
            expected
        );
    }
}

#[tokio::test]
async fn metadata_needs_no_token_and_its_url_can_be_overridden() {
    let fixture = Fixture::http()
        .setup("verifier")
        .env("MCP_PUBLIC_URL", PUBLIC_URL);
    let fixture = fixture
        .env("MCP_OAUTH_ISSUER", "https://login.test")
        .env("MCP_REQUIRED_SCOPES", "mcp");
    let fixture = fixture.env("MCP_RESOURCE_METADATA_URL", "https://cdn.test/notes.json");
    let (_server, http) = fixture.listening().await;
    let anonymous = http.without("authorization");
    for path in [format!("{METADATA}/mcp"), METADATA.to_owned()] {
        let expected = json!({
            "resource": PUBLIC_URL,
            "authorization_servers": ["https://login.test"],
            "scopes_supported": ["mcp", "notes:write"],
            "bearer_methods_supported": ["header"],
        });
        assert_eq!(
            anonymous
                .to(&format!("GET {path}"))
                .expect(200)
                .await
                .json(),
            expected
        );
    }
    let refusal = anonymous.expect(401).await;
    assert!(
        refusal
            .header("www-authenticate")
            .ends_with(r#"="https://cdn.test/notes.json""#)
    );
}

#[tokio::test]
async fn a_fault_in_the_verifier_is_a_500_that_leaks_nothing() {
    let (server, http) = Fixture::http().setup("verifier").listening().await;
    for fault in ["error", "panic"] {
        let response = holding(&http, json!({ "fault": fault, "id": "hunter2" }))
            .expect(500)
            .await;
        assert!(!response.body.contains("hunter2") && !response.body.contains("store is down"));
    }
    holding(&http, json!({ "id": "ada" })).expect(200).await;
    server.signal(Signal::TERM);
    let log = server.exits_cleanly().await;
    assert!(
        log.contains("store is down") && !log.contains("hunter2"),
        "{log}"
    );
}

#[tokio::test]
async fn a_tools_scopes_are_named_in_a_403_and_can_be_implied() {
    let fixture = Fixture::http()
        .setup("verifier")
        .env("MCP_REQUIRED_SCOPES", "notes:read");
    let (_server, http) = fixture.listening().await;
    let message = call(1, "scoped", json!({}));
    for message in [modern(message.clone()), message] {
        let as_holder_of =
            |scope| holding(&http, json!({ "id": "a", "scope": scope })).message(&message);
        let refusal = as_holder_of("notes:read")
            .expect(403)
            .await
            .saying("notes:write");
        let expected = r#"Bearer error="insufficient_scope", scope="notes:read notes:write""#;
        assert_eq!(refusal.header("www-authenticate"), expected);
        for scope in ["notes:write", "admin"] {
            assert_eq!(
                text(&as_holder_of(scope).expect(200).await.json()),
                "scoped ran"
            );
        }
    }
}

#[tokio::test]
async fn no_spelling_of_a_request_runs_a_tool_without_its_scopes() {
    let (_server, http) = Fixture::http().listening().await;
    let scoped = call(1, "scoped", json!({}));
    http.message(&scoped)
        .with("mcp-name", "whoami")
        .expect(403)
        .await;
    http.message(&modern(scoped))
        .with("mcp-name", "whoami")
        .expect(403)
        .await;
    http.body(r#"{"jsonrpc":"2.0","id":1,"method":"tools\/call","params":{"name":"sc\u006fped"}}"#)
        .expect(403)
        .await;
    for rest in [
        r#""method":"tools/call","params":{"name":"whoami","name":"scoped"}"#,
        r#""method":"tools/call","params":{"name":"scoped","name":"whoami"}"#,
        r#""method":"tools/call","params":{"name":"whoami"},"params":{"name":"scoped"}"#,
        r#""method":"tools/call","params":{"name":"scoped"},"params":{"name":"whoami"}"#,
        r#""method":"ping","method":"tools/call","params":{"name":"scoped"}"#,
    ] {
        let request = http.body(format!(r#"{{"jsonrpc":"2.0","id":1,{rest}}}"#));
        let response = request.open().await.response().await;
        assert!(
            response.status < 500 && !response.body.contains("scoped ran"),
            "{response:?}"
        );
    }
}

#[tokio::test]
async fn stdio_has_no_caller_and_is_trusted() {
    let mut server = Fixture::stdio()
        .env("MCP_REQUIRED_SCOPES", "mcp")
        .initialized()
        .await;
    server.send(&call(1, "scoped", json!({}))).await;
    assert_eq!(text(&server.receive().await), "scoped ran");
    server.send(&call(2, "whoami", json!({}))).await;
    assert_eq!(
        server.receive().await["result"]["structuredContent"]["id"],
        Value::Null
    );
}

#[tokio::test]
async fn a_filter_decides_what_each_caller_can_list_and_call() {
    let (_server, http) = Fixture::http().setup("verifier").listening().await;
    for (id, sees_echo) in [("ada", true), ("guest", false)] {
        let http = holding(&http, json!({ "id": id }));
        let list = http
            .message(&request(1, "tools/list", json!({})))
            .expect(200)
            .await
            .json();
        let tools = list["result"]["tools"].as_array().unwrap();
        assert_eq!(tools.iter().any(|tool| tool["name"] == "echo"), sees_echo);
        assert!(tools.iter().any(|tool| tool["name"] == "whoami"));
        let reply = http
            .call("echo", json!({ "text": "hi" }))
            .expect(200)
            .await
            .json();
        assert_eq!(reply["error"]["code"] == -32602, !sees_echo, "{reply}");
    }
    // A challenge would give away that the tool exists.
    let hidden = holding(&http, json!({ "id": "guest" })).call("scoped", json!({}));
    assert_eq!(hidden.expect(200).await.json()["error"]["code"], -32602);
}
