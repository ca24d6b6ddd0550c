//! Starting a server with sign-in: its settings, its metadata, its store, and every kind of server.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::flow::*;
use super::provider::{CLIENT_ID, CLIENT_SECRET, Provider, s256};
use crate::transport::process::Fixture;
use crate::transport::wire::request;

#[tokio::test]
async fn a_client_finds_everything_from_the_challenge() {
    let (_provider, site) = deploy(|fixture| fixture.env("MCP_ALLOWED_ORIGINS", "page.test")).await;
    let challenge = site.http.expect(401).await;
    let challenge = challenge.header("www-authenticate");
    let path = challenge
        .split(ORIGIN)
        .nth(1)
        .unwrap()
        .trim_end_matches('"');
    let resource = site.http.to(&format!("GET {path}")).expect(200).await;
    assert_eq!(resource.json()["authorization_servers"], json!([ORIGIN]));

    let metadata = site.http.to("GET /.well-known/oauth-authorization-server");
    let shared = metadata
        .with("origin", "https://page.test")
        .expect(200)
        .await;
    assert_eq!(
        shared.header("access-control-allow-origin"),
        "https://page.test"
    );
    assert_eq!(shared.json()["issuer"], ORIGIN);
    assert_eq!(
        shared.json()["token_endpoint"],
        "https://notes.test/oauth/token"
    );
    assert_eq!(
        shared.json()["scopes_supported"],
        json!(["notes:read", "offline_access"])
    );
    metadata
        .with("origin", "https://other.test")
        .expect(403)
        .await;

    let preflight = |path: &str| {
        let request = site
            .http
            .to(&format!("OPTIONS {path}"))
            .with("origin", "https://page.test");
        request.with("access-control-request-method", "POST")
    };
    preflight("/oauth/token").expect(204).await;
    preflight("/oauth/authorize").expect(405).await;
    site.http.to("GET /oauth/token").expect(405).await;
    let wants_secret = json!({"token_endpoint_auth_method": "client_secret_post"});
    let registered = site.registration(wants_secret).expect(201).await.json();
    assert_eq!(registered["token_endpoint_auth_method"], "none");
}

#[tokio::test]
async fn a_grant_outlives_a_restart_and_a_new_key_and_no_token_is_stored_or_logged() {
    const OLD_KEY: &str = "the-state-key-that-was-used-before";
    let provider = Provider::start(Value::Null).await;
    let home = TempDir::new().unwrap();
    let fixture = || {
        let fixture = signing_in(Fixture::stdio(), &provider.url).env("LOG_LEVEL", "debug");
        fixture.env("HOME", home.path().to_str().unwrap())
    };
    let site = Site::start(fixture().env("MCP_STATE_KEY", OLD_KEY)).await;
    let tokens = site.sign_in(&provider, json!({})).await;
    let caller = site.caller(&tokens).await;
    let file = ".local/state/mcp-runtime/transport-fixture-notes-test-mcp.redb";
    let stored = std::fs::read(home.path().join(file)).unwrap();
    let written = format!(
        "{}{}{caller}",
        String::from_utf8_lossy(&stored),
        site.process.stderr()
    );
    let ours = ["access_token", "refresh_token"].map(|name| tokens[name].as_str().unwrap());
    let ours = ours.iter().flat_map(|token| token.split('.').skip(2));
    for secret in ours.chain(["providers-", CLIENT_SECRET]) {
        assert!(!written.contains(secret), "{secret}");
    }
    assert!(!tokens.to_string().contains("providers-"));
    // Later releases must look for the grant under this name.
    let realm = s256(&format!("{RESOURCE} {} {CLIENT_ID}", provider.url));
    let id = caller["claims"]["sid"].as_str().unwrap();
    assert!(written.contains(&format!(
        "transport-fixture:1:sign-in:{}:grant:{id}",
        &realm[..16]
    )));

    let client_id = site.client_id.clone();
    drop(site);
    let restart = async |fixture| Site {
        client_id: client_id.clone(),
        ..Site::start(fixture).await
    };
    // Without the old key, the client is told to sign in again, and not to wait.
    restart(fixture()).await.assert_ended(&tokens).await;
    let site = restart(fixture().env("MCP_STATE_KEY_PREVIOUS", OLD_KEY)).await;
    let tokens = site.refreshed(&tokens).await;
    drop(site);
    restart(fixture()).await.with(&tokens).expect(200).await;
    let shorter_list = fixture().env("MCP_SIGN_IN_ALLOW", "bob@example.com");
    restart(shorter_list).await.assert_ended(&tokens).await;
}

#[tokio::test]
async fn the_command_serves_an_api_a_guard_and_a_mock_behind_sign_in() {
    let provider = Provider::start(Value::Null).await;
    let contract = concat!(env!("CARGO_MANIFEST_DIR"), "/contract.json");
    let api = json!({
        "openapi": "3.0.3",
        "info": {"title": "Notes", "version": "1"},
        "paths": {"/notes": {"get": {"operationId": "list_notes"}}},
    });
    for words in [
        &["openapi", "api.json", "--base-url", &provider.url][..],
        &["guard", "--", env!("CARGO_BIN_EXE_echo-fixture")],
        &["mock", contract],
    ] {
        let mut fixture = Fixture::of(env!("CARGO_BIN_EXE_command-fixture"));
        std::fs::write(fixture.folder.path().join("api.json"), api.to_string()).unwrap();
        fixture.command.args(words);
        // The guard then has a second use for its one store.
        let fixture = signing_in(fixture, &provider.url).env("MCP_KEEP_OVERSIZE", "true");
        let site = Site::start(fixture).await;
        site.http.expect(401).await;
        let tokens = site.sign_in(&provider, json!({})).await;
        let list = site
            .with(&tokens)
            .message(&request(1, "tools/list", json!({})));
        list.expect(200).await.saying("inputSchema");
    }
}

#[tokio::test]
async fn a_mounted_server_keeps_its_endpoints_under_its_own_path() {
    let provider = Provider::start(Value::Null).await;
    let fixture = signing_in(Fixture::stdio(), &provider.url).setup("mounted");
    let fixture = fixture.env("MCP_PUBLIC_URL", "https://notes.test/team/mcp");
    let (_process, http) = fixture.listening().await;
    let metadata = http.to("GET /.well-known/oauth-authorization-server/team");
    let metadata = metadata.expect(200).await.json();
    assert_eq!(metadata["issuer"], "https://notes.test/team");
    assert_eq!(
        metadata["token_endpoint"],
        "https://notes.test/team/oauth/token"
    );
    for (path, status) in [("/team", 400), ("/tools", 400), ("", 418)] {
        let post = http.to(&format!("POST {path}/oauth/token"));
        post.expect(status).await;
    }
}

#[tokio::test]
async fn a_setting_that_is_missing_or_unsafe_stops_the_start() {
    // Nothing is fetched at start-up.
    let provider = Provider::start(Value::Null).await;
    let any_tenant = format!("{}/common/v2.0", provider.url);
    for (key, value, advice) in [
        ("MCP_SIGN_IN_ALLOW", "", "nobody gets in by default"),
        (
            "MCP_SIGN_IN_ALLOW",
            "@example.com=a:b,c:d",
            "not valid at \"c:d\"",
        ),
        (
            "MCP_SIGN_IN_ALLOW",
            "id:1=notes:read,role:admin",
            "write role:admin=",
        ),
        ("MCP_SIGN_IN_ALLOW", "org:acme", "only GitHub knows"),
        (
            "MCP_SIGN_IN_CLIENT_SECRET",
            "",
            "https://notes.test/oauth/callback",
        ),
        (
            "MCP_SIGN_IN_PINNED_CLIENTS",
            "absent.json",
            "MCP_SIGN_IN_PINNED_CLIENTS names",
        ),
        ("MCP_SIGN_IN", "entra", "expected github, google"),
        ("MCP_SIGN_IN", "http://login.test", "must use https"),
        ("MCP_SIGN_IN", &any_tenant, "your tenant's id"),
        ("MCP_PUBLIC_URL", "", "needs MCP_PUBLIC_URL"),
        ("MCP_PUBLIC_URL", "http://notes.test/mcp", "must use https"),
        ("MCP_STATE_KEY", "", "needs MCP_STATE_KEY"),
        (
            "MCP_REQUIRED_SCOPES",
            "admin",
            "gives nobody the scope admin",
        ),
        ("MCP_OAUTH_ISSUER", &provider.url, "its own issuer"),
        ("FIXTURE_SETUP", "verifier", "cannot be combined"),
        ("HOME", "", "no home folder"),
    ] {
        let fixture = signing_in(Fixture::stdio(), &provider.url).env(key, value);
        let refusal = fixture.refusal().await;
        assert!(refusal.contains(advice), "{key}={value}: {refusal}");
    }
}

#[tokio::test]
async fn a_list_that_lets_nobody_in_or_use_a_tool_gets_a_warning() {
    let (_provider, site) = deploy(|fixture| {
        let fixture = fixture.env("MCP_OAUTH_TENANT_CLAM", "org");
        fixture.env("MCP_SIGN_IN_ALLOW", "tenant:acme=notes:wrte")
    })
    .await;
    for warning in [
        "set MCP_OAUTH_TENANT_CLAIM to the claim",
        "gives nobody the scope notes:write",
        "MCP_OAUTH_TENANT_CLAM has no effect; did you mean MCP_OAUTH_TENANT_CLAIM?",
    ] {
        site.process.says(warning).await;
    }
}
