//! Tokens and documents in the shapes that identity providers describe in their manuals.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use axum::{Json, Router, routing::get};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::jwt::{Issuer, Key, PUBLIC_URL, serve, sign};
use super::process::Fixture;
use super::wire::Http;

pub const METADATA: &str = "GET /.well-known/oauth-protected-resource/mcp";

struct Provider {
    key: Key,
    issuer: Issuer,
}

impl Provider {
    async fn start() -> Self {
        let key = Key::new("one");
        let issuer = Issuer::start(Some(vec![key.public()])).await;
        Self { key, issuer }
    }

    /// A good token with these changes. A null removes its claim.
    fn token(&self, header_type: &str, changes: Value) -> String {
        let claims = changed(self.issuer.claims(), changes);
        self.key.sign_as(header_type, &claims)
    }

    fn holding(&self, http: &Http, changes: Value) -> Http {
        http.bearer(&self.token("JWT", changes))
    }
}

pub fn changed(mut claims: Value, changes: Value) -> Value {
    let fields = claims.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    claims
}

#[tokio::test]
async fn a_token_that_says_it_is_no_access_token_is_refused() {
    let provider = Provider::start().await;
    let (_server, http) = provider.issuer.fixture().listening().await;
    for (header_type, claims) in [
        ("at+jwt", json!({})),
        ("application/AT+JWT", json!({})),
        ("application/okta-internal-at+jwt", json!({})),
        ("JWT", json!({ "token_use": "access" })),
        ("JWT", json!({ "typ": "Bearer", "nonce": "n" })),
        ("JWT", json!({ "scp": "a", "nonce": "n" })),
    ] {
        let token = provider.token(header_type, claims);
        http.bearer(&token).expect(200).await;
    }
    let logout = json!({ "events": { "http://schemas.openid.net/event/backchannel-logout": {} } });
    for (header_type, claims, why) in [
        ("logout+jwt", json!({}), "logout+jwt"),
        ("application/secevent+jwt", json!({}), "secevent+jwt"),
        ("dpop+jwt", json!({}), "dpop+jwt"),
        ("JWT", json!({ "token_use": "id" }), "not an access token"),
        ("at+jwt", json!({ "typ": "ID" }), "not an access token"),
        ("JWT", json!({ "typ": "Refresh", "scope": "a" }), "Refresh"),
        ("JWT", json!({ "nonce": "n", "roles": ["a"] }), "ID token"),
        ("JWT", json!({ "at_hash": "h" }), "ID token"),
        ("JWT", logout, "logout"),
        ("at+jwt", json!({ "cnf": { "jkt": "k" } }), "DPoP"),
        ("at+jwt", json!({ "cnf": { "x5t#S256": "c" } }), "bound"),
    ] {
        let token = provider.token(header_type, claims);
        http.bearer(&token).expect(401).await.saying(why);
    }
}

#[tokio::test]
async fn cognito_tokens_need_a_listed_client_and_a_wrong_audience_never_passes() {
    let provider = Provider::start().await;
    let cognito = json!({
        "aud": null, "client_id": "app", "token_use": "access", "scope": "notes/notes:write",
    });
    let (_server, http) = provider.issuer.fixture().listening().await;
    let unlisted = provider.holding(&http, cognito.clone());
    unlisted.expect(401).await.saying("MCP_OAUTH_CLIENT_IDS");

    let fixture = provider.issuer.fixture();
    let fixture = fixture.env("MCP_OAUTH_CLIENT_IDS", "web, app");
    let fixture = fixture.env("MCP_OAUTH_SCOPE_PREFIX", "notes/");
    let (_server, http) = fixture.listening().await;
    let listed = provider.holding(&http, cognito.clone());
    let call = listed.call("scoped", json!({}));
    call.expect(200).await.saying("scoped ran");
    for (claim, value) in [
        ("client_id", json!("other")),
        ("client_id", Value::Null),
        ("aud", json!("https://other.test")),
        ("aud", json!("app")),
        ("aud", json!([])),
        ("aud", json!(7)),
    ] {
        let mut claims = cognito.clone();
        claims[claim] = value;
        let refusal = provider.holding(&http, claims).expect(401).await;
        refusal.saying("not issued for this server");
    }
}

#[tokio::test]
async fn entra_scopes_are_advertised_in_full_and_compared_without_their_prefix() {
    let provider = Provider::start().await;
    for (prefix, required) in [
        ("api://guid/", "mcp.access"),
        (" api://guid", "api://guid/mcp.access"),
    ] {
        let fixture = provider.issuer.fixture().env("MCP_OAUTH_AUDIENCE", "guid");
        let fixture = fixture.env("MCP_OAUTH_SCOPE_PREFIX", prefix);
        let fixture = fixture.env("MCP_REQUIRED_SCOPES", required);
        let (_server, http) = fixture.listening().await;
        let metadata = http.to(METADATA).expect(200).await.json();
        assert_eq!(
            metadata["scopes_supported"],
            json!(["api://guid/mcp.access", "api://guid/notes:write"])
        );

        let user = provider.holding(&http, json!({ "aud": "guid", "scp": "mcp.access" }));
        user.expect(200).await;
        let refusal = user.call("scoped", json!({})).expect(403).await;
        let scope = r#"scope="api://guid/mcp.access api://guid/notes:write""#;
        assert!(
            refusal.header("www-authenticate").contains(scope),
            "{refusal:?}"
        );
    }
}

#[tokio::test]
async fn roles_are_scopes_only_if_the_operator_says_so() {
    let provider = Provider::start().await;
    let claims = json!({ "scp": "a", "roles": ["b"], "realm_access": { "roles": ["c"] } });
    for (listed, scopes) in [
        ("", json!(["a"])),
        ("scp, roles", json!(["a", "b"])),
        ("/realm_access/roles", json!(["c"])),
    ] {
        let fixture = provider.issuer.fixture();
        let fixture = fixture.env("MCP_OAUTH_SCOPE_CLAIMS", listed);
        let (_server, http) = fixture.listening().await;
        let whoami = provider
            .holding(&http, claims.clone())
            .call("whoami", json!({}));
        assert_eq!(whoami.expect(200).await.structured()["scopes"], scopes);
    }
}

#[tokio::test]
async fn the_issuer_is_found_past_a_strangers_metadata_and_advertised_as_it_spells_itself() {
    let key = Key::new("one");
    let keys = Json(json!({ "keys": [key.public()] }));
    let origin = serve(|origin| {
        let metadata = |issuer: &str, keys: &str| {
            let document = Json(json!({ "issuer": issuer, "jwks_uri": format!("{origin}{keys}") }));
            get(async move || document)
        };
        let (strangers, own) = (
            metadata("https://other.test", "/none"),
            metadata(&format!("{origin}/"), "/keys"),
        );
        Router::new()
            .route("/.well-known/oauth-authorization-server", strangers.clone())
            .route("/.well-known/oauth-authorization-server/common", strangers)
            .route("/.well-known/openid-configuration", own)
            .route("/keys", get(async move || keys))
    })
    .await;
    let fixture = |issuer: &str| {
        let fixture = Fixture::http().env("MCP_PUBLIC_URL", PUBLIC_URL);
        fixture.env("MCP_OAUTH_ISSUER", issuer).listening()
    };
    let issuer = format!("{origin}/");
    let claims = json!({ "iss": issuer, "aud": PUBLIC_URL, "sub": "a", "exp": 4_000_000_000_u64 });

    let (_server, http) = fixture(&origin).await;
    let metadata = http.to(METADATA).expect(200).await.json();
    assert_eq!(metadata["authorization_servers"], json!([issuer]));
    http.bearer(&key.sign(&claims)).expect(200).await;

    let common = format!("{origin}/common");
    let (server, http) = fixture(&common).await;
    let metadata = http.to(METADATA).expect(200).await.json();
    assert_eq!(metadata["authorization_servers"], json!([common]));
    http.bearer(&key.sign(&claims)).expect(500).await;
    server
        .says(r#"names another issuer, "https://other.test""#)
        .await;
}

#[tokio::test]
async fn an_rsa_key_may_have_leading_zeros_and_one_that_is_useless_is_reported() {
    /// What PKCS #8 puts before the PKCS #1 form of a 2048-bit key.
    const PKCS8_HEAD_BYTES: usize = 26;
    let pkcs8 = KeyPair::generate(KeySize::Rsa2048)
        .unwrap()
        .as_der()
        .unwrap();
    let private = EncodingKey::from_rsa_der(&pkcs8.as_ref()[PKCS8_HEAD_BYTES..]);
    let mut public = json!(Jwk::from_encoding_key(&private, Algorithm::RS256).unwrap());
    public["n"] = json!(format!("AAAA{}==", public["n"].as_str().unwrap()));
    public["kid"] = json!("rsa");
    let short = json!({ "kty": "RSA", "kid": "short", "n": "_".repeat(128), "e": "AQAB" });

    let issuer = Issuer::start(Some(vec![short, public])).await;
    let (server, http) = issuer.fixture().listening().await;
    let token = sign(Algorithm::RS256, "rsa", &private, &issuer.claims());
    http.bearer(&token).expect(200).await;
    server
        .says(r#""short" cannot be used: an RSA key must have 2048 bits"#)
        .await;
}

#[tokio::test]
async fn the_usual_port_does_not_count_in_an_audience() {
    let provider = Provider::start().await;
    let fixture = provider.issuer.fixture();
    let fixture = fixture.env("MCP_PUBLIC_URL", "https://notes.test:443/mcp");
    let (_server, http) = fixture.listening().await;
    provider.holding(&http, json!({})).expect(200).await;
    let other_port = json!({ "aud": "https://notes.test:8443/mcp" });
    provider.holding(&http, other_port).expect(401).await;
}

#[tokio::test]
async fn the_log_says_why_a_token_was_refused_and_holds_no_token() {
    let provider = Provider::start().await;
    let (server, http) = provider.issuer.fixture().listening().await;
    let refused = [
        (
            json!({ "aud": "api://other" }),
            r#"it names ["api://other"]"#,
        ),
        (
            json!({ "iss": "https://other.test" }),
            r#"another issuer, "https://other.test""#,
        ),
        (json!({ "exp": 1 }), "has expired"),
    ];
    let refused = refused.map(|(claims, why)| (provider.token("JWT", claims), why));
    http.without("authorization").expect(401).await;
    for (token, _) in &refused {
        http.bearer(token).expect(401).await;
    }
    server.signal(Signal::TERM);
    let log = server.exits_cleanly().await;
    let lines: Vec<_> = log.lines().filter(|it| it.contains("Refused")).collect();
    assert_eq!(lines.len(), refused.len(), "{log}");
    for (line, (token, why)) in lines.iter().zip(&refused) {
        assert!(line.contains(why) && !log.contains(token), "{log}");
    }
}
