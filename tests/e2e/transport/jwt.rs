//! The JWT verifier, against an issuer on loopback.

use std::sync::{Arc, Mutex};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use axum::{Json, Router, http::StatusCode, routing::get};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::process::Fixture;

pub const PUBLIC_URL: &str = "https://notes.test/mcp";

pub struct Key {
    id: String,
    private: EncodingKey,
}

impl Key {
    pub fn new(id: &str) -> Self {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        let private = EncodingKey::from_ec_der(pair.to_pkcs8v1().unwrap().as_ref());
        Self {
            id: id.into(),
            private,
        }
    }

    pub fn public(&self) -> Value {
        let mut jwk = json!(Jwk::from_encoding_key(&self.private, Algorithm::ES256).unwrap());
        jwk["kid"] = json!(self.id);
        jwk
    }

    pub fn sign(&self, claims: &Value) -> String {
        sign(Algorithm::ES256, &self.id, &self.private, claims)
    }

    pub fn sign_as(&self, header_type: &str, claims: &Value) -> String {
        let mut header = Header::new(Algorithm::ES256);
        (header.kid, header.typ) = (Some(self.id.clone()), Some(header_type.into()));
        jsonwebtoken::encode(&header, claims, &self.private).unwrap()
    }
}

pub fn sign(algorithm: Algorithm, key_id: &str, key: &EncodingKey, claims: &Value) -> String {
    let mut header = Header::new(algorithm);
    header.kid = Some(key_id.into());
    jsonwebtoken::encode(&header, claims, key).unwrap()
}

/// Serves on a free loopback port, and returns the origin that `routes` was given.
pub async fn serve(routes: impl FnOnce(&str) -> Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes(&origin)).into_future());
    origin
}

#[derive(Default)]
struct Published {
    /// `None` while the issuer is down.
    keys: Option<Vec<Value>>,
    fetches: usize,
}

pub struct Issuer {
    url: String,
    published: Arc<Mutex<Published>>,
}

impl Issuer {
    /// It has a path and only OpenID Connect's metadata, which is the last place to be tried.
    pub async fn start(keys: Option<Vec<Value>>) -> Self {
        let published = Arc::new(Mutex::new(Published { keys, fetches: 0 }));
        let shared = Arc::clone(&published);
        let keys = async move || {
            let mut published = shared.lock().unwrap();
            published.fetches += 1;
            let keys = published.keys.as_ref().ok_or(StatusCode::BAD_GATEWAY);
            keys.map(|keys| Json(json!({ "keys": keys })))
        };
        let origin = serve(|origin| {
            let url = format!("{origin}/tenant");
            let metadata = Json(json!({ "issuer": url, "jwks_uri": format!("{url}/keys") }));
            Router::new()
                .route(
                    "/tenant/.well-known/openid-configuration",
                    get(async move || metadata),
                )
                .route("/tenant/keys", get(keys))
        });
        let url = format!("{}/tenant", origin.await);
        Self { url, published }
    }

    pub fn fixture(&self) -> Fixture {
        Fixture::http()
            .env("MCP_OAUTH_ISSUER", &self.url)
            .env("MCP_PUBLIC_URL", PUBLIC_URL)
    }

    pub fn claims(&self) -> Value {
        json!({ "iss": self.url, "aud": PUBLIC_URL, "sub": "ada", "exp": 4_000_000_000_u64 })
    }

    fn claims_with(&self, name: &str, value: Value) -> Value {
        let mut claims = self.claims();
        claims[name] = value;
        claims
            .as_object_mut()
            .unwrap()
            .retain(|_, value| !value.is_null());
        claims
    }

    fn publish(&self, keys: Option<Vec<Value>>) {
        self.published.lock().unwrap().keys = keys;
    }

    fn fetches(&self) -> usize {
        self.published.lock().unwrap().fetches
    }
}

#[tokio::test]
async fn a_good_token_names_the_caller_and_the_keys_are_fetched_once() {
    let key = Key::new("one");
    let issuer = Issuer::start(Some(vec![json!({ "kty": "unheard-of" }), key.public()])).await;
    let (_server, http) = issuer.fixture().listening().await;
    assert_eq!(issuer.fetches(), 0);
    for (claim, scopes) in [("scope", json!("a b")), ("scp", json!(["a", "b"]))] {
        let claims = issuer.claims_with(claim, scopes);
        let request = http.bearer(&key.sign(&claims)).call("whoami", json!({}));
        let expected = json!({ "id": "ada", "scopes": ["a", "b"], "claims": claims });
        assert_eq!(request.expect(200).await.structured(), expected);
    }
    assert_eq!(issuer.fetches(), 1);
}

#[tokio::test]
async fn issuer_audience_time_signature_and_algorithm_are_checked() {
    let key = Key::new("one");
    let secret = json!({ "kty": "oct", "kid": "shared", "k": "c2hhcmVk" });
    let issuer = Issuer::start(Some(vec![key.public(), secret])).await;
    let (_server, http) = issuer.fixture().listening().await;
    let changed = |name, value| key.sign(&issuer.claims_with(name, value));
    http.bearer(&changed("aud", json!(["https://other.test", PUBLIC_URL])))
        .expect(200)
        .await;

    let good = key.sign(&issuer.claims());
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", good.split('.').nth(1).unwrap());
    let shared = EncodingKey::from_secret(b"shared").unwrap();
    for (token, why) in [
        (
            changed("iss", json!("https://other.test")),
            "another issuer",
        ),
        (changed("iss", Value::Null), "`iss`"),
        (
            changed("aud", json!("https://other.test")),
            "not issued for this server",
        ),
        (changed("aud", Value::Null), "not issued for this server"),
        (changed("exp", json!(1)), "expired"),
        (changed("exp", Value::Null), "`exp`"),
        (changed("nbf", json!(3_900_000_000_u64)), "not valid yet"),
        (changed("sub", Value::Null), "`sub`"),
        (
            Key::new("one").sign(&issuer.claims()),
            "not signed with a key of the issuer",
        ),
        (
            sign(Algorithm::HS256, "shared", &shared, &issuer.claims()),
            "public-key algorithm",
        ),
        (unsigned, "public-key algorithm"),
        (super::process::KEY.into(), "not a JWT"),
    ] {
        http.bearer(&token).expect(401).await.saying(why);
    }
}

#[tokio::test]
async fn the_audience_can_differ_from_the_public_url() {
    let key = Key::new("one");
    let issuer = Issuer::start(Some(vec![key.public()])).await;
    let (_server, http) = issuer
        .fixture()
        .env("MCP_OAUTH_AUDIENCE", "api://notes")
        .listening()
        .await;
    http.bearer(&key.sign(&issuer.claims_with("aud", json!("api://notes"))))
        .expect(200)
        .await;
    http.bearer(&key.sign(&issuer.claims())).expect(401).await;
}

#[tokio::test]
async fn rotation_is_followed_but_unknown_keys_cannot_flood_the_issuer() {
    let (old, new) = (Key::new("old"), Key::new("new"));
    let issuer = Issuer::start(Some(vec![old.public()])).await;
    let started = std::time::Instant::now();
    let (_server, http) = issuer.fixture().listening().await;
    http.bearer(&old.sign(&issuer.claims())).expect(200).await;

    issuer.publish(Some(vec![new.public()]));
    http.bearer(&new.sign(&issuer.claims())).expect(200).await;
    http.bearer(&old.sign(&issuer.claims())).expect(401).await;

    for index in 0..50 {
        let token = sign(
            Algorithm::ES256,
            &format!("unknown-{index}"),
            &old.private,
            &issuer.claims(),
        );
        http.bearer(&token).expect(401).await;
    }
    let ration = 3 + started.elapsed().as_secs() / 5;
    assert!(
        issuer.fetches() as u64 <= ration,
        "{} fetches",
        issuer.fetches()
    );
}

#[tokio::test]
async fn a_remembered_token_ends_with_its_key_or_its_expiry() {
    let (old, new) = (Key::new("one"), Key::new("two"));
    let issuer = Issuer::start(Some(vec![old.public()])).await;
    let (_server, http) = issuer.fixture().listening().await;
    let remembered = old.sign(&issuer.claims());
    http.bearer(&remembered).expect(200).await;

    // Another key takes the old one's id.
    issuer.publish(Some(vec![Key::new("one").public(), new.public()]));
    let expiry = jsonwebtoken::get_current_timestamp() + 3;
    let mut claims = issuer.claims();
    claims["exp"] = expiry.into();
    let brief = new.sign(&claims);
    http.bearer(&brief).expect(200).await;
    http.bearer(&remembered).expect(401).await;

    while jsonwebtoken::get_current_timestamp() <= expiry {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    http.bearer(&brief).expect(401).await;
}

#[tokio::test]
async fn an_issuer_that_is_down_is_a_503_until_its_keys_are_known() {
    let key = Key::new("one");
    let issuer = Issuer::start(None).await;
    let (server, http) = issuer.fixture().listening().await;
    let http = http.bearer(&key.sign(&issuer.claims()));
    assert_eq!(http.expect(503).await.header("retry-after"), "5");
    server.says("MCP_OAUTH_ISSUER").await;

    issuer.publish(Some(vec![key.public()]));
    http.expect(200).await;
    issuer.publish(None);
    http.expect(200).await;
}

#[tokio::test]
async fn a_set_without_a_usable_key_is_an_outage_and_the_known_keys_stay() {
    let (known, unknown) = (Key::new("known"), Key::new("unknown"));
    for keys in [vec![], vec![json!({ "kty": "unheard-of" })]] {
        let issuer = Issuer::start(Some(vec![known.public()])).await;
        let (server, http) = issuer.fixture().listening().await;
        http.bearer(&known.sign(&issuer.claims())).expect(200).await;

        issuer.publish(Some(keys));
        let rotated = http.bearer(&unknown.sign(&issuer.claims()));
        rotated.expect(503).await;
        server.says("has no usable key").await;
        let unseen = known.sign(&issuer.claims_with("sub", json!("grace")));
        http.bearer(&unseen).expect(200).await;
    }
}

#[tokio::test]
async fn an_outage_is_not_logged_for_each_request() {
    let issuer = Issuer::start(None).await;
    let started = std::time::Instant::now();
    let (server, http) = issuer.fixture().listening().await;
    let http = http.bearer(&Key::new("one").sign(&issuer.claims()));
    for _ in 0..100 {
        http.expect(503).await;
    }
    server.signal(Signal::TERM);
    let log = server.exits_cleanly().await;
    let seconds = started.elapsed().as_secs() as usize;
    let errors = log.matches("ERROR").count();
    assert!((1..=1 + seconds / 10).contains(&errors), "{log}");
    assert!(log.lines().count() <= 10 + seconds, "{log}");
}

#[tokio::test]
async fn an_issuer_needs_a_resource_to_check_tokens_against() {
    let issuer = Issuer::start(None).await;
    let said = issuer.fixture().without("MCP_PUBLIC_URL").refusal().await;
    assert!(said.contains("MCP_PUBLIC_URL"), "{said}");
}
