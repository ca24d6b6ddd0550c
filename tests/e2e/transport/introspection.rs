//! Opaque tokens, against an issuer on loopback that follows RFC 7662.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;

use super::jwt::{PUBLIC_URL, serve};
use super::process::Fixture;
use super::providers::changed;

const CLIENT_ID: &str = "MCP_OAUTH_INTROSPECTION_CLIENT_ID";
const SECRET: &str = "MCP_OAUTH_INTROSPECTION_SECRET";
const URL: &str = "MCP_OAUTH_INTROSPECTION_URL";
/// `notes:a%2Bsecret%3A1`, which is the login after RFC 6749's form-encoding.
const LOGIN: &str = "Basic bm90ZXM6YSUyQnNlY3JldCUzQTE=";

/// A 400 whose body breaks off after its head has been sent.
async fn cut_short() -> (StatusCode, Body) {
    let broken = futures_util::stream::once(async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        Err::<String, _>(std::io::Error::other("it broke off"))
    });
    (StatusCode::BAD_REQUEST, Body::from_stream(broken))
}

struct Issuer {
    url: String,
    requests: Arc<AtomicUsize>,
}

impl Issuer {
    async fn start() -> Self {
        let requests = Arc::<AtomicUsize>::default();
        let counted = Arc::clone(&requests);
        let introspect = async move |headers: HeaderMap, form: String| {
            counted.fetch_add(1, Ordering::Relaxed);
            if headers["authorization"] != LOGIN {
                return Err((StatusCode::UNAUTHORIZED, ""));
            }
            assert_eq!(headers["content-type"], "application/x-www-form-urlencoded");
            let changes = match form.split('&').find_map(|it| it.strip_prefix("token=")) {
                Some("good%2B%26%3D") => json!({ "jti": "good+&=" }),
                Some("by-name") => json!({ "sub": null, "username": "grace", "exp": null }),
                Some("member") => json!({ "org": "acme" }),
                Some("elsewhere") => json!({ "aud": ["https://other.test"] }),
                Some("nowhere") => json!({ "aud": null }),
                Some("expired") => json!({ "exp": 1 }),
                Some("early") => json!({ "nbf": 3_900_000_000_u64 }),
                Some("foreign") => json!({ "iss": "https://other.test" }),
                Some("refresh") => json!({ "token_type": "refresh_token" }),
                Some("bound") => json!({ "token_type": "DPoP", "cnf": { "jkt": "k" } }),
                Some("vague") => json!({ "active": "true" }),
                Some("misshapen") => return Err((StatusCode::BAD_REQUEST, "")),
                Some("login-refused") => {
                    return Err((StatusCode::BAD_REQUEST, r#"{"error":"invalid_client"}"#));
                }
                Some("no-verdict") => json!({ "active": null }),
                Some("down") => return Err((StatusCode::BAD_GATEWAY, "")),
                Some("busy") => return Err((StatusCode::TOO_MANY_REQUESTS, "")),
                Some("maintenance") => return Err((StatusCode::OK, "<h1>Back soon</h1>")),
                Some("slow-to-refuse") => {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    json!({ "active": false })
                }
                _ => json!({ "active": false }),
            };
            let usual = json!({
                "active": true, "sub": "ada", "client_id": "app", "scope": "a b",
                "aud": PUBLIC_URL, "token_type": "Bearer", "exp": 4_000_000_000_u64,
            });
            Ok(Json(changed(usual, changes)))
        };
        let url = serve(|origin| {
            let endpoint = format!("{origin}/introspect");
            let metadata = Json(json!({ "issuer": origin, "introspection_endpoint": endpoint }));
            Router::new()
                .route(
                    "/.well-known/oauth-authorization-server",
                    get(async move || metadata),
                )
                .route("/moved", post(async || Redirect::temporary("/introspect")))
                .route("/cut-short", post(cut_short))
                .route("/introspect", post(introspect))
        });
        Self {
            url: url.await,
            requests,
        }
    }

    fn fixture(&self) -> Fixture {
        let fixture = Fixture::http().env("MCP_PUBLIC_URL", PUBLIC_URL);
        let fixture = fixture.env("MCP_OAUTH_ISSUER", &self.url);
        fixture.env(CLIENT_ID, "notes").env(SECRET, "a+secret:1")
    }

    fn requests(&self) -> usize {
        self.requests.load(Ordering::Relaxed)
    }
}

#[tokio::test]
async fn an_opaque_token_needs_the_tenant_claim_too() {
    let issuer = Issuer::start().await;
    let fixture = issuer.fixture().env("MCP_OAUTH_TENANT_CLAIM", "org");
    let (_server, http) = fixture.listening().await;
    http.bearer("member").expect(200).await;
    let refusal = http.bearer("by-name").expect(401).await;
    refusal.saying("no `org` claim");
}

#[tokio::test]
async fn an_active_token_names_its_caller_and_is_asked_about_once() {
    let issuer = Issuer::start().await;
    let (_server, http) = issuer.fixture().listening().await;
    let whoami = http.bearer("good+&=").call("whoami", json!({}));
    let together = (0..8).map(|_| whoami.expect(200));
    for response in futures_util::future::join_all(together).await {
        let caller = response.structured();
        assert_eq!(
            (&caller["id"], &caller["scopes"]),
            (&json!("ada"), &json!(["a", "b"]))
        );
        assert!(!response.body.contains("good+"), "{response:?}");
    }
    assert_eq!(issuer.requests(), 1);
    let by_name = whoami.bearer("by-name").expect(200).await;
    assert_eq!(by_name.structured()["id"], "grace");
}

#[tokio::test]
async fn an_opaque_token_meets_every_check_that_a_jwt_does() {
    let issuer = Issuer::start().await;
    let (_server, http) = issuer.fixture().listening().await;
    for (token, why) in [
        ("revoked", "not active"),
        ("vague", "not active"),
        ("misshapen", "refused by the issuer"),
        ("elsewhere", "not issued for this server"),
        ("nowhere", "MCP_OAUTH_CLIENT_IDS"),
        ("expired", "expired"),
        ("early", "not valid yet"),
        ("foreign", "another issuer"),
        ("refresh", "not an access token"),
        ("bound", "DPoP"),
    ] {
        http.bearer(token).expect(401).await.saying(why);
    }
}

#[tokio::test]
async fn requests_with_one_dead_token_share_the_issuers_answer() {
    let issuer = Issuer::start().await;
    let (_server, http) = issuer.fixture().listening().await;
    let http = http.bearer("slow-to-refuse");
    futures_util::future::join_all((0..100).map(|_| http.expect(401))).await;
    // A request that a busy machine held up until after the answer asks again.
    assert!(issuer.requests() < 10, "{} requests", issuer.requests());
}

#[tokio::test]
async fn an_answer_that_is_no_verdict_does_not_send_the_caller_to_sign_in() {
    let issuer = Issuer::start().await;
    let (server, http) = issuer.fixture().listening().await;
    for (token, status) in [
        ("login-refused", 500),
        ("no-verdict", 500),
        ("down", 503),
        ("busy", 503),
        ("maintenance", 503),
    ] {
        http.bearer(token).expect(status).await;
    }
    server.says("400 Bad Request: invalid_client").await;
    server.says("502 Bad Gateway").await;

    let cut_short = format!("{}/cut-short", issuer.url);
    let (_server, http) = issuer.fixture().env(URL, &cut_short).listening().await;
    http.bearer("any").expect(503).await;
}

#[tokio::test]
async fn a_mistake_in_the_settings_is_the_operators_and_not_the_callers() {
    let issuer = Issuer::start().await;
    let said = issuer.fixture().without(SECRET).refusal().await;
    assert!(said.contains(SECRET), "{said}");

    let moved = issuer.fixture().env(URL, &format!("{}/moved", issuer.url));
    for (fixture, status, requests) in [
        (moved, "307", 0),
        (issuer.fixture().env(SECRET, "a-wrong-one"), "401", 1),
    ] {
        let (server, http) = fixture.listening().await;
        http.bearer("by-name").expect(500).await;
        server.says(&format!("answered {status}")).await;
        assert_eq!(issuer.requests(), requests);
    }
}
