//! Tokens that the upstream client fetches, against a token endpoint and an API on loopback.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use axum::{
    Json, Router,
    extract::Query,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::future::join_all;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use mcp_runtime::{
    Caller, CredentialStatus, Credentials,
    prelude::*,
    testing::{CallResult, Client},
    upstream::{OAuthClient, Upstream},
};
use serde_json::{Value, json};

use super::tenants::{serve_to_tenants, signed_in};

const KEY: &str = "CLIENT_SECRET";
const SECRET: &str = "a+secret:1";
/// `notes:a%2Bsecret%3A1`, which is the login after RFC 6749's form-encoding.
const LOGIN: &str = "Basic bm90ZXM6YSUyQnNlY3JldCUzQTE=";
const SIGN_IN: &str = "sign in again";

#[mcp_server(name = "notes", state = Upstream)]
mod notes {
    use super::*;

    /// Writes to the API, and tells all that a handler can learn of a failure.
    #[mcp_tool(annotations(destructive))]
    async fn write(api: State<Upstream>, call: CallContext) -> ToolResult<String> {
        let sent = api.post("/notes").send(&call).await;
        let reply = sent.map_err(|error| {
            let body = error.response().map(|it| it.text().into_owned());
            // In capitals, so that no later masking hides what the handler saw.
            format!("{error} {}", format!("{error} {body:?}").to_uppercase())
        });
        Ok(reply?.text().into_owned())
    }

    /// Returns the text.
    #[mcp_tool(annotations(read_only))]
    async fn quote(text: String) -> String {
        text
    }
}

#[derive(Default)]
struct Books {
    /// Each request for a token.
    forms: Vec<HashMap<String, String>>,
    /// The credential of each request to the API.
    presented: Vec<String>,
    /// The API refuses a credential that holds one of these.
    revoked: Vec<&'static str>,
    /// What the token endpoint answers in place of a new token.
    answer: Option<(u16, Value)>,
}

#[derive(Clone)]
struct World {
    url: String,
    books: Arc<Mutex<Books>>,
    health: Credentials,
}

impl World {
    async fn start() -> Self {
        let books = Arc::<Mutex<Books>>::default();
        let (of_issuer, of_api) = (Arc::clone(&books), Arc::clone(&books));
        let token = async move |headers: HeaderMap, form: String| {
            // Long enough for calls that start together to meet.
            tokio::time::sleep(Duration::from_millis(50)).await;
            let (status, answer) = issue(&mut of_issuer.lock().unwrap(), &headers, &form);
            (StatusCode::from_u16(status).unwrap(), Json(answer))
        };
        let api = async move |headers: HeaderMap| {
            let header = headers.get("authorization").or(headers.get("x-api-key"));
            let token = header.unwrap().to_str().unwrap().replace("Bearer ", "");
            let mut books = of_api.lock().unwrap();
            books.presented.push(token.clone());
            match books.revoked.iter().any(|it| token.contains(it)) {
                true => Err(StatusCode::UNAUTHORIZED),
                false => Ok(format!("written with {token}")),
            }
        };
        let routes = Router::new().route("/token", post(token)).fallback(api);
        Self {
            url: super::serve(routes).await,
            books,
            health: Credentials::new(),
        }
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap()
    }

    fn api(&self) -> Upstream {
        Upstream::new(&self.url).unwrap()
    }

    fn client(&self, secret: &str) -> OAuthClient {
        let url = format!("{}/token", self.url);
        OAuthClient::new(&url, "notes", KEY, &Secret::new(secret)).unwrap()
    }

    async fn serve(&self, api: Upstream) -> String {
        let server = notes::server().with_credentials(self.health.clone());
        serve_to_tenants(server.with_state(api)).await
    }

    async fn exchanging(&self) -> String {
        let client = self.client(SECRET).parameter("audience", "notes api");
        self.serve(self.api().token_exchange(client)).await
    }
}

fn issue(books: &mut Books, headers: &HeaderMap, form: &str) -> (u16, Value) {
    let uri = format!("/?{form}").parse().unwrap();
    let Query(form) = Query::<HashMap<String, String>>::try_from_uri(&uri).unwrap();
    let field = |name: &str| form.get(name).map_or("", String::as_str);
    let is_known = match headers.get("authorization") {
        Some(login) => login == LOGIN && field("client_secret").is_empty(),
        None if form.contains_key("client_assertion") => field("client_secret").is_empty(),
        None => (field("client_id"), field("client_secret")) == ("notes", SECRET),
    };
    let tenant = field("subject_token").split('/').next().unwrap();
    let token = format!("issued-token-{}-of-{tenant}.", books.forms.len() + 1);
    books.forms.push(form.clone());
    match &books.answer {
        _ if !is_known => (401, json!({"error": "invalid_client"})),
        Some(answer) => answer.clone(),
        None => (200, json!({"access_token": token, "token_type": "bearer"})),
    }
}

async fn write(client: &Client) -> CallResult {
    client.call("write", json!({})).await
}

async fn write_together(client: &Client) {
    for result in join_all((0..8).map(|_| write(client))).await {
        let text = result.expect_success().text();
        assert!(text.contains("with [SECRET:UPSTREAM_TOKEN]"), "{text}");
    }
}

#[tokio::test]
async fn client_credentials_are_fetched_once_for_all_and_once_more_after_a_401() {
    let world = World::start().await;
    let client = world.client(SECRET).parameter("scope", "a b");
    let url = world.serve(world.api().client_credentials(client)).await;
    let ada = signed_in(&url, "acme/ada/1").await;
    write_together(&ada).await;
    write_together(&signed_in(&url, "globex/bob/1").await).await;
    let form = json!({"grant_type": "client_credentials", "scope": "a b"});
    assert_eq!(json!(world.books().forms), json!([form]));

    world.books().revoked.push("token-1-");
    write_together(&ada).await;
    assert_eq!(world.books().forms.len(), 2);
    assert_eq!(world.health.status(KEY), Some(CredentialStatus::Ok));

    world.books().revoked.push("token");
    write(&ada).await.expect_error("new token was rejected too");
    assert_eq!(world.books().forms.len(), 3);
    assert_eq!(world.health.status(KEY), Some(CredentialStatus::Rejected));
}

#[tokio::test]
async fn a_token_is_kept_no_longer_than_it_lasts() {
    let world = World::start().await;
    let client = world.client(SECRET).secret_in_form();
    let api = world.api().client_credentials(client);
    for (lifetime, fetches) in [(json!(0), 2), (json!("0"), 4), (json!(1e18), 5)] {
        let answer = json!({"access_token": "t", "expires_in": lifetime});
        world.books().answer = Some((200, answer));
        for _ in 0..2 {
            api.get("/").send_outside_call().await.unwrap();
        }
        assert_eq!(world.books().forms.len(), fetches);
    }
}

#[tokio::test]
async fn each_incoming_token_is_exchanged_once_and_never_reaches_the_api() {
    let world = World::start().await;
    let url = world.exchanging().await;
    for token in ["acme/ada/1", "globex/ada/1", "acme/ada/1", "acme/ada/2"] {
        write_together(&signed_in(&url, token).await).await;
    }
    let mut presented = world.books().presented.clone();
    presented.dedup();
    let expected = ["1-of-acme", "2-of-globex", "1-of-acme", "3-of-acme"];
    assert_eq!(presented, expected.map(|it| format!("issued-token-{it}.")));
    let form = json!({
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "subject_token": "acme/ada/1",
        "subject_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "audience": "notes api",
    });
    assert_eq!(json!(world.books().forms[0]), form);

    let bob = signed_in(&url, "globex/bob/1").await;
    let quoted = bob.call("quote", json!({"text": presented[0]})).await;
    assert_eq!(quoted.text(), presented[0]);
}

#[tokio::test]
async fn entra_is_asked_by_its_own_grant() {
    let world = World::start().await;
    let scope = "https://graph.test/User.Read";
    let api = world.api().on_behalf_of(world.client(SECRET), scope);
    let url = world.serve(api).await;
    write_together(&signed_in(&url, "acme/ada/1").await).await;
    let form = json!({
        "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer",
        "assertion": "acme/ada/1",
        "requested_token_use": "on_behalf_of",
        "scope": scope,
    });
    assert_eq!(json!(world.books().forms), json!([form]));

    world.books().answer = Some((400, json!({"error": "interaction_required"})));
    let bob = signed_in(&url, "acme/bob/1").await;
    write(&bob).await.expect_error(SIGN_IN);
}

fn pem(label: &str, der: &[u8]) -> String {
    let text = BASE64_STANDARD.encode(der);
    format!("-----BEGIN {label}-----\n{text}\n-----END {label}-----\n")
}

#[tokio::test]
async fn each_attempt_has_a_new_assertion_however_the_key_was_saved() {
    let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
    let key = pem("PRIVATE KEY", pair.to_pkcs8v1().unwrap().as_ref());
    let clean = format!("{}{key}", pem("CERTIFICATE", b"abc"));
    let public = DecodingKey::from_ec_der(pair.public_key().as_ref());
    let mut validation = Validation::new(Algorithm::ES256);
    validation.set_audience(&["https://login.test/"]);
    validation.set_issuer(&["notes"]);

    let attempts_with = async |line_end: &str| {
        let world = World::start().await;
        world.books().answer = Some((503, json!({})));
        let client = world.client(&clean.replace('\n', line_end));
        let client = client.signed_assertion().unwrap().assertion_key_id("one");
        let client = client.assertion_audience("https://login.test/");
        let api = world.api().client_credentials(client);
        api.get("/").send_outside_call().await.unwrap_err();
        world.books().forms.clone()
    };
    for forms in join_all(["\n", "\r\n", "\\n", " \n\n  "].map(attempts_with)).await {
        let read = |form: &HashMap<String, String>| {
            jsonwebtoken::decode::<Value>(&form["client_assertion"], &public, &validation).unwrap()
        };
        let [first, second] = &forms.iter().map(read).collect::<Vec<_>>()[..] else {
            panic!("{forms:?}");
        };
        assert_ne!(first.claims["jti"], second.claims["jti"]);
        let header = json!({
            "alg": "ES256", "typ": "JWT", "kid": "one",
            // The SHA-1 and the SHA-256 of `abc`.
            "x5t": "qZk-NkcGgWq6PiVxeFDCbJzQ2J0",
            "x5t#S256": "ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0",
        });
        assert_eq!(json!(first.header), header);
    }
}

#[tokio::test]
async fn a_secret_that_is_no_signing_key_is_refused_at_once() {
    let world = World::start().await;
    for (secret, why) in [
        (SECRET.to_owned(), "holds no private key"),
        (pem("CERTIFICATE", b"abc"), "holds no private key"),
        (pem("ENCRYPTED PRIVATE KEY", b"abc"), "holds an encrypted"),
        (pem("PRIVATE KEY", b"abc"), "holds a key that is neither"),
    ] {
        let error = world.client(&secret).signed_assertion().unwrap_err();
        let error = error.to_string();
        assert!(error.starts_with(&format!("{KEY} {why}")), "{error}");
    }
}

#[tokio::test]
async fn a_private_key_is_never_sent_as_a_password() {
    let world = World::start().await;
    let client = || {
        world
            .client(&pem("PRIVATE KEY", b"abc"))
            .assertion_key_id("one")
    };
    for client in [client(), client().secret_in_form()] {
        let api = world.api().client_credentials(client);
        let error = api.get("/").send_outside_call().await.unwrap_err();
        assert!(error.to_string().contains("holds a private key"), "{error}");
    }
    assert!(world.books().forms.is_empty());
}

#[test]
fn a_users_token_goes_to_no_api_in_the_clear() {
    let api = || Upstream::new("http://api.example").unwrap();
    let secret = Secret::new(SECRET);
    let client = OAuthClient::new("https://login.example/token", "notes", KEY, &secret).unwrap();
    let connected = api().connected_account("Calendar", "https://login.example/authorize", client);
    for refused in [api().signed_in_user(), connected] {
        assert!(refused.unwrap_err().to_string().contains("must use https"));
    }
}

#[tokio::test]
async fn one_callers_rejected_token_is_that_callers_news_alone() {
    let world = World::start().await;
    let url = world.exchanging().await;
    world.books().revoked.push("of-acme");
    let ada = signed_in(&url, "acme/ada/1").await;
    write(&ada).await.expect_error(SIGN_IN);
    assert_eq!(world.books().presented.len(), 2);

    let eve = signed_in(&url, "initech/eve/k3y").await;
    let quoting = json!({"error": "invalid_grant", "error_description": "no initech/eve/k3y"});
    for refusal in [(400, quoting), (401, json!({}))] {
        world.books().answer = Some(refusal);
        let text = write(&eve).await.expect_error(SIGN_IN).text();
        assert!(!text.to_lowercase().contains("k3y"), "{text}");
        assert_eq!(world.health.status(KEY), Some(CredentialStatus::Ok));
    }
    world.books().answer = None;
    write_together(&eve).await;
}

#[tokio::test]
async fn what_signing_in_cannot_mend_is_not_blamed_on_the_caller() {
    let world = World::start().await;
    let url = world.exchanging().await;
    for (number, (status, answer, said)) in [
        (400, json!({"error": "invalid_target"}), "operator"),
        (500, json!("down"), "Try again later"),
        (200, json!({"access_token": 7}), "no JSON with"),
        (
            200,
            json!({"access_token": "t", "token_type": "N_A"}),
            "not Bearer",
        ),
        (200, json!({"access_token": "a\nb"}), "line break"),
        (
            200,
            json!({"access_token": "acme/ada/5"}),
            "never passed on",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        world.books().answer = Some((status, answer));
        let ada = signed_in(&url, &format!("acme/ada/{number}")).await;
        let text = write(&ada).await.expect_error(said).text();
        assert!(!text.contains(SIGN_IN), "{text}");
    }
    let url = world.serve(world.api().token_exchange(world.client("wrong")));
    let ada = signed_in(&url.await, "acme/ada/1").await;
    write(&ada).await.expect_error("replace CLIENT_SECRET");
    assert_eq!(world.health.status(KEY), Some(CredentialStatus::Rejected));
    assert!(world.books().presented.is_empty());
}

#[tokio::test]
async fn without_a_token_or_a_secret_nothing_is_sent() {
    let world = World::start().await;
    let call = CallContext::for_test("write").caller(Caller::new("ada"));
    let call = call.build();
    let exchanging = world.api().token_exchange(world.client(SECRET));
    let unset = OAuthClient::new(&world.url, "notes", KEY, None).unwrap();
    let unset = world.api().client_credentials(unset);
    let failing = world
        .api()
        .bearer_from(|_| async { Err("no vault".into()) });
    for (outcome, said) in [
        (exchanging.get("/").send(&call).await, SIGN_IN),
        (
            exchanging.get("/").send_outside_call().await,
            "needs a call",
        ),
        (unset.get("/").send(&call).await, "set CLIENT_SECRET"),
        (failing.get("/").send(&call).await, "not sent: no vault"),
    ] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(said), "{error}");
    }
    let books = world.books();
    assert!(books.forms.is_empty() && books.presented.is_empty());
}

#[tokio::test]
async fn a_function_runs_once_for_each_call_and_once_more_after_a_401() {
    let world = World::start().await;
    let runs = Arc::new(AtomicUsize::new(0));
    let api = world.api().secret_header_from("x-api-key", move |call| {
        let run = runs.fetch_add(1, Ordering::Relaxed);
        async move {
            let tenant = call.caller().and_then(Caller::tenant).ok_or("no tenant")?;
            Ok(Secret::new(format!("{tenant}-{run}")))
        }
    });
    world.books().revoked.extend(["globex-1", "initech"]);
    let call_of = |tenant| {
        let caller = Caller::new("ada").with_tenant(tenant);
        CallContext::for_test("write").caller(caller).build()
    };
    for call in [call_of("acme"), call_of("globex")] {
        for _ in 0..2 {
            api.post("/").send(&call).await.unwrap();
        }
    }
    let error = api.post("/").send(&call_of("initech")).await.unwrap_err();
    assert!(error.to_string().contains(SIGN_IN), "{error}");
    assert_eq!(
        world.books().presented.join(" "),
        "acme-0 acme-0 globex-1 globex-2 globex-2 initech-3 initech-4"
    );
}
