//! Which scopes the metadata and the challenges tell a client to ask for.

use axum::{Json, Router, routing::get};
use serde_json::{Value, json};

use super::jwt::{Key, PUBLIC_URL, serve};
use super::process::{Fixture, Process};
use super::providers::{METADATA, changed};
use super::wire::{Http, Response};

/// A server whose tools need `notes:export` and `notes:write`, and its issuer.
struct Deployment {
    _server: Process,
    http: Http,
    key: Key,
    issuer: String,
}

impl Deployment {
    /// `metadata` is added to the issuer's.
    async fn start(metadata: Value, variables: &[(&str, &str)]) -> Self {
        let key = Key::new("one");
        let keys = Json(json!({ "keys": [key.public()] }));
        let issuer = serve(|origin| {
            let usual = json!({ "issuer": origin, "jwks_uri": format!("{origin}/keys") });
            let metadata = Json(changed(usual, metadata));
            Router::new()
                .route("/keys", get(async move || keys))
                .fallback(async move || metadata)
        });
        let issuer = issuer.await;
        let mut fixture = Fixture::http()
            .setup("wrapping")
            .env("MCP_OAUTH_ISSUER", &issuer)
            .env("MCP_PUBLIC_URL", PUBLIC_URL);
        for (name, value) in variables {
            fixture = fixture.env(name, value);
        }
        let (_server, http) = fixture.listening().await;
        Self {
            _server,
            http,
            key,
            issuer,
        }
    }

    /// The scopes in the metadata, and those in the first challenge.
    async fn advertised(&self) -> (Value, String) {
        let anonymous = self.http.without("authorization");
        let metadata = anonymous.to(METADATA).expect(200).await.json();
        let challenge = named_scopes(&anonymous.expect(401).await);
        (metadata["scopes_supported"].clone(), challenge)
    }

    fn holding(&self, claims: Value) -> Http {
        let usual =
            json!({ "iss": self.issuer, "aud": PUBLIC_URL, "sub": "a", "exp": 4_000_000_000_u64 });
        self.http.bearer(&self.key.sign(&changed(usual, claims)))
    }

    async fn step_up(&self, claims: Value) -> String {
        let call = self.holding(claims).call("scoped", json!({}));
        named_scopes(&call.expect(403).await)
    }
}

fn named_scopes(refusal: &Response) -> String {
    let challenge = refusal.header("www-authenticate");
    let (_, rest) = challenge.split_once(" scope=\"").unwrap_or_default();
    rest.split('"').next().unwrap().to_owned()
}

#[tokio::test]
async fn a_client_that_registers_is_told_of_the_tools_scopes_that_the_issuer_lists() {
    let listed = json!(["mcp", "notes:write", "unrelated"]);
    let all = json!(["mcp", "notes:export", "notes:write"]);
    for (metadata, in_metadata, in_challenge) in [
        (
            json!({ "scopes_supported": listed, "registration_endpoint": "/register" }),
            json!(["mcp", "notes:write"]),
            "mcp notes:write",
        ),
        (
            json!({ "scopes_supported": listed }),
            json!(["mcp", "notes:write"]),
            "mcp",
        ),
        (
            json!({ "registration_endpoint": "/register" }),
            all.clone(),
            "mcp",
        ),
        (json!({ "scopes_supported": "not a list" }), all, "mcp"),
    ] {
        let deployment = Deployment::start(metadata, &[("MCP_REQUIRED_SCOPES", "mcp")]).await;
        let expected = (in_metadata, in_challenge.to_owned());
        assert_eq!(deployment.advertised().await, expected);
    }
}

#[tokio::test]
async fn the_scopes_of_tools_that_are_not_offered_are_not_advertised() {
    for (variable, scopes) in [
        ("MCP_READ_ONLY", json!(["notes:export"])),
        ("MCP_HIDE_TOOLS_WITHOUT_SCOPES", Value::Null),
    ] {
        let deployment = Deployment::start(json!({}), &[(variable, "true")]).await;
        assert_eq!(deployment.advertised().await.0, scopes);
    }
}

#[tokio::test]
async fn a_challenge_names_the_scopes_held_as_the_client_asked_for_them() {
    let roles = ("MCP_OAUTH_SCOPE_CLAIMS", "scope,scp,roles");
    let plain = Deployment::start(json!({}), &[roles]).await;
    let claims = json!({ "scope": "openid notes:export a\u{7}b", "roles": ["staff"] });
    let named = plain.step_up(claims).await;
    assert_eq!(named, "notes:write openid notes:export");

    let many: Vec<_> = (0..1000).map(|number| format!("scope-{number}")).collect();
    let named = plain.step_up(json!({ "scp": many })).await;
    assert!(named.starts_with("notes:write scope-0 ") && named.len() < 2100);

    let prefixed = Deployment::start(json!({}), &[("MCP_OAUTH_SCOPE_PREFIX", "api")]).await;
    for (claims, named) in [
        // Entra ID leaves the prefix out of a token, and Cognito keeps it.
        (json!({ "scp": "read email" }), "api/read email"),
        (json!({ "scope": "api/read aws.user" }), "api/read aws.user"),
    ] {
        let expected = format!("api/notes:write {named}");
        assert_eq!(prefixed.step_up(claims).await, expected);
    }
}

#[tokio::test]
async fn offline_access_is_asked_for_but_neither_required_nor_prefixed() {
    let variables = [
        ("MCP_OAUTH_SCOPE_PREFIX", "api://guid/"),
        ("MCP_REQUIRED_SCOPES", "mcp offline_access"),
    ];
    let metadata = json!({ "scopes_supported": ["openid", "offline_access"] });
    let deployment = Deployment::start(metadata, &variables).await;
    let scopes = ["api://guid/mcp", "offline_access"];
    let expected = (json!(scopes), scopes.join(" "));
    assert_eq!(deployment.advertised().await, expected);

    let claims = json!({ "scp": "mcp" });
    deployment.holding(claims.clone()).expect(200).await;
    assert_eq!(
        deployment.step_up(claims).await,
        "api://guid/mcp offline_access api://guid/notes:write"
    );
}
