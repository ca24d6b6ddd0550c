//! A user's own token at the provider, and their account at a second one.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use futures_util::future::join_all;
use mcp_runtime::Secret;
use mcp_runtime::upstream::{OAuthClient, Upstream};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::flow::{Browser, ORIGIN, Site, attribute, signing_in};
use super::provider::{CLIENT_ID, CLIENT_SECRET, Provider, fields};
use crate::transport::jwt::serve;
use crate::transport::process::Fixture;
use crate::transport::wire::{Response, call, modern, text};

const MASKED: &str = "you sent [SECRET:UPSTREAM_TOKEN]";

#[derive(Default)]
struct Api {
    presented: Vec<String>,
    /// It refuses a token that ends in one of these.
    refused: Vec<&'static str>,
}

/// A server whose tool `ask_api` needs a user's token, and all that it talks to.
struct World {
    site: Site,
    identity: Provider,
    calendar: Provider,
    api: Arc<Mutex<Api>>,
    api_url: String,
}

impl World {
    async fn start(credential: &str) -> Self {
        Self::start_with(|fixture| fixture.env("API_CREDENTIAL", credential)).await
    }

    async fn start_with(change: impl FnOnce(Fixture) -> Fixture) -> Self {
        let api = Arc::<Mutex<Api>>::default();
        let shared = Arc::clone(&api);
        let answer = async move |headers: HeaderMap| {
            let token = &headers["authorization"].to_str().unwrap()["Bearer ".len()..];
            let mut api = shared.lock().unwrap();
            api.presented.push(token.to_owned());
            match api.refused.iter().any(|end| token.ends_with(end)) {
                true => Err(StatusCode::UNAUTHORIZED),
                false => Ok(format!("you sent {token}")),
            }
        };
        let api_url = serve(|_| Router::new().fallback(answer)).await;
        let identity = Provider::start(Value::Null).await;
        let calendar = Provider::start(Value::Null).await;
        let site = Site::start(change(fixture(&identity, &calendar, &api_url))).await;
        Self {
            site,
            identity,
            calendar,
            api,
            api_url,
        }
    }

    async fn restart(mut self, change: impl FnOnce(Fixture) -> Fixture) -> Self {
        self.site.process.signal(Signal::TERM);
        self.site.process.exits_cleanly().await;
        let fixture = fixture(&self.identity, &self.calendar, &self.api_url);
        self.site = Site::start(change(fixture)).await;
        self
    }

    /// The identity provider takes every browser for this person from now on.
    async fn sign_in(&self, subject: &str) -> Value {
        self.identity.change_claims(json!({ "sub": subject }));
        self.site.sign_in(&self.identity, json!({})).await
    }

    async fn ask(&self, tokens: &Value) -> String {
        let request = self.site.with(tokens).call("ask_api", json!({}));
        text(&request.expect(200).await.json()).to_owned()
    }

    /// The path of the link in the call's error.
    async fn link(&self, tokens: &Value) -> String {
        let said = self.ask(tokens).await;
        said.split_once(ORIGIN).expect(&said).1.to_owned()
    }

    /// From the link to the answer that follows the identity provider.
    async fn identify(&self, browser: &mut Browser, link: &str, status: u16) -> Response {
        let page = browser.open(link, 200).await;
        let location = browser.press(&page, "connect").await;
        let query = self.identity.approve(&location);
        browser.come_back(&query, status).await
    }

    /// From the link to the path and query that the second provider sends the browser to.
    async fn approve(&self, browser: &mut Browser, link: &str) -> String {
        let answer = self.identify(browser, link, 303).await;
        let query = self.calendar.approve(answer.header("location"));
        format!("{}?{query}", self.redirect_path())
    }

    fn redirect_path(&self) -> String {
        let host = self.calendar.url.strip_prefix("http://").unwrap();
        format!("/oauth/connected/{host}/auth")
    }

    async fn connect(&self, tokens: &Value) -> Browser {
        let mut browser = self.site.browser();
        let back = self.approve(&mut browser, &self.link(tokens).await).await;
        let page = browser.open(&back, 200).await;
        page.saying("Your Calendar account is connected");
        browser
    }

    fn refuse(&self, end: &'static str) {
        self.api.lock().unwrap().refused.push(end);
    }

    fn last_presented(&self) -> String {
        self.api.lock().unwrap().presented.last().unwrap().clone()
    }
}

fn fixture(identity: &Provider, calendar: &Provider, api_url: &str) -> Fixture {
    signing_in(Fixture::stdio().setup("wrapping"), &identity.url)
        .env("API_CREDENTIAL", "account")
        .env("API_URL", api_url)
        .env("API_ISSUER", &calendar.url)
        .env("API_CLIENT_ID", CLIENT_ID)
        .env("API_CLIENT_KEY", CLIENT_SECRET)
}

#[tokio::test]
async fn each_call_sends_its_own_users_token_at_the_provider_which_is_refreshed_once() {
    let world = World::start("user").await;
    let ada = world.sign_in("ada").await;
    let bob = world.sign_in("bob").await;
    for (tokens, sent) in [(&ada, 1), (&bob, 2), (&ada, 1)] {
        assert_eq!(world.ask(tokens).await, MASKED);
        assert_eq!(
            world.last_presented(),
            format!("providers-access-token-{sent}")
        );
    }

    world.refuse("-1");
    let together = join_all((0..8).map(|_| world.ask(&ada))).await;
    assert_eq!(together, [MASKED; 8]);
    assert_eq!(world.identity.state().refreshes, 1);

    world.refuse("");
    assert!(world.ask(&ada).await.contains("MCP_SIGN_IN_SCOPES"));
    world.identity.state().failure = Some((400, "invalid_grant"));
    assert!(world.ask(&ada).await.contains("Sign in again"));
    world.site.assert_ended(&ada).await;
}

#[tokio::test]
async fn an_apis_401_alone_signs_nobody_out() {
    let world = World::start("user").await;
    world.identity.state().gives_no_refresh_token = true;
    let ada = world.sign_in("ada").await;
    world.refuse("");
    assert!(world.ask(&ada).await.contains("MCP_SIGN_IN_SCOPES"));
    world.api.lock().unwrap().refused.clear();
    assert_eq!(world.ask(&ada).await, MASKED);
}

#[tokio::test]
async fn a_mounted_server_serves_the_redirect_uri_of_any_provider() {
    let provider = Provider::start(Value::Null).await;
    let fixture = signing_in(Fixture::stdio(), &provider.url).setup("mounted");
    let fixture = fixture.env("MCP_PUBLIC_URL", "https://notes.test/tools/mcp");
    let (_server, http) = fixture.listening().await;
    let back = http.to("GET /tools/oauth/connected/login.test/realms/a/auth?state=1");
    back.expect(400).await.saying("This link has expired");
}

#[tokio::test]
async fn an_exchange_trades_the_providers_token_and_never_the_servers_own() {
    let subjects = Arc::<Mutex<Vec<String>>>::default();
    let seen = Arc::clone(&subjects);
    let exchange = async move |form: String| {
        seen.lock()
            .unwrap()
            .push(fields(&form)["subject_token"].clone());
        r#"{"access_token":"a-traded-token-1"}"#
    };
    let issuer = serve(|_| Router::new().fallback(exchange)).await;
    let change =
        |fixture: Fixture| (fixture.env("API_CREDENTIAL", "exchange")).env("API_ISSUER", &issuer);
    let world = World::start_with(change).await;
    assert_eq!(world.ask(&world.sign_in("ada").await).await, MASKED);
    assert_eq!(*subjects.lock().unwrap(), ["providers-access-token-1"]);
}

#[tokio::test]
async fn an_account_serves_all_the_clients_of_its_user_and_nobody_else() {
    let world = World::start("account").await;
    let ada = world.sign_in("ada").await;
    let link = world.link(&ada).await;
    assert_eq!(world.link(&ada).await, link);
    let mut browser = world.connect(&ada).await;
    assert_eq!(world.ask(&ada).await, MASKED);
    browser.open(&link, 400).await.saying("has expired");

    let visit = world.calendar.state().visits[0].clone();
    assert_eq!(
        visit["redirect_uri"],
        format!("{ORIGIN}{}", world.redirect_path())
    );
    assert_eq!(visit["scope"], "openid offline_access");
    assert_eq!(visit["prompt"], "consent");
    // To learn whose browser it is takes no refresh token, and so no second consent.
    let proof = world.identity.state().visits[1].clone();
    assert!(!proof["scope"].contains("offline_access") && !proof.contains_key("prompt"));

    assert_eq!(world.ask(&world.sign_in("ada").await).await, MASKED);
    assert_ne!(world.link(&world.sign_in("bob").await).await, link);

    world.site.process.signal(Signal::TERM);
    let log = world.site.process.exits_cleanly().await;
    assert!(log.contains("An account was connected"), "{log}");
    assert!(
        !log.contains("providers-") && !log.contains(CLIENT_SECRET),
        "{log}"
    );
}

#[tokio::test]
async fn a_link_that_is_passed_on_connects_nothing() {
    let world = World::start_with(|fixture| fixture.env("MCP_OAUTH_TENANT_CLAIM", "org")).await;
    world.identity.change_claims(json!({ "org": "acme" }));
    let ada = world.sign_in("ada").await;
    let link = world.link(&ada).await;

    // She gets past the proof herself, and passes on the way to the second provider.
    let back = world.approve(&mut world.site.browser(), &link).await;
    world.site.browser().open(&back, 400).await;

    for other in [
        json!({ "sub": "bob" }),
        json!({ "sub": "ada", "org": "globex" }),
    ] {
        world.identity.change_claims(other);
        let page = world.identify(&mut world.site.browser(), &link, 403).await;
        page.saying("This link is for someone else");
    }
    assert_eq!(world.link(&ada).await, link);
    assert!(world.api.lock().unwrap().presented.is_empty());
}

#[tokio::test]
async fn a_forged_or_failed_step_connects_nothing() {
    let world = World::start("account").await;
    let ada = world.sign_in("ada").await;
    let link = world.link(&ada).await;
    let mut browser = world.site.browser();
    for id in ["", "unknown", &"x".repeat(5000)] {
        browser.open(&format!("/oauth/connect?id={id}"), 400).await;
    }

    let page = browser.open(&link, 200).await;
    let form = browser.form_of(&page, "connect");
    world.site.browser().send(form.clone(), 400).await;
    browser
        .send(form.with("origin", "https://other.test"), 400)
        .await;
    let cancelled = browser.send(browser.form_of(&page, "cancel"), 200).await;
    cancelled.saying("Nothing was connected");

    for (from, to, status, said) in [
        ("127.0.0.1", "other.test", 400, "did not come from Calendar"),
        ("/auth?", "/realm/auth?", 400, "did not come from Calendar"),
        ("state=", "state=x", 400, "has expired"),
        ("code=", "code=x", 503, "did not give the server access"),
        (
            "code=",
            "error=access_denied&x=",
            403,
            "cancelled or refused",
        ),
        ("code=", "error=invalid_scope&x=", 503, "log has the cause"),
    ] {
        let back = world.approve(&mut browser, &link).await.replace(from, to);
        browser.open(&back, status).await.saying(said);
    }
    world.site.process.says("invalid_scope").await;
    assert_eq!(world.link(&ada).await, link);
}

#[tokio::test]
async fn a_token_is_refreshed_once_outlasts_an_outage_and_ends_with_a_refusal() {
    let world = World::start("account").await;
    let ada = world.sign_in("ada").await;
    world.calendar.state().lifetime = Some(50);
    world.connect(&ada).await;
    world.calendar.state().lifetime = None;

    world.calendar.state().failure = Some((503, "down"));
    assert_eq!(world.ask(&ada).await, MASKED);
    world.calendar.state().failure = None;
    for (round, end) in [(1, "-2"), (2, "-3")] {
        let together = join_all((0..8).map(|_| world.ask(&ada))).await;
        assert_eq!(together, [MASKED; 8]);
        assert_eq!(world.calendar.state().refreshes, round);
        assert!(world.last_presented().ends_with(end));
        world.refuse(end);
    }

    for failure in [(503, "down"), (401, "invalid_client")] {
        world.calendar.state().failure = Some(failure);
        let said = world.ask(&ada).await;
        assert!(
            said.contains("Try again later") && said.contains("/oauth/accounts"),
            "{said}"
        );
    }
    world.calendar.state().failure = None;
    assert_eq!(world.ask(&ada).await, MASKED);

    world.refuse("");
    assert!(world.ask(&ada).await.contains("/oauth/accounts"));
    world.calendar.state().failure = Some((400, "invalid_grant"));
    assert!(world.link(&ada).await.starts_with("/oauth/connect?"));
    world.site.caller(&ada).await;
}

#[tokio::test]
async fn a_token_that_cannot_be_refreshed_is_replaced_by_connecting_again() {
    let world = World::start("account").await;
    let ada = world.sign_in("ada").await;
    world.calendar.state().gives_no_refresh_token = true;
    world.calendar.state().lifetime = Some(0);
    world.connect(&ada).await;
    world.calendar.state().lifetime = None;
    world.connect(&ada).await;
    assert_eq!(world.ask(&ada).await, MASKED);
    world.refuse("-2");
    world.connect(&ada).await;
    assert_eq!(world.ask(&ada).await, MASKED);
}

#[tokio::test]
async fn a_person_sees_and_disconnects_only_their_own_accounts() {
    let world = World::start("account").await;
    let ada = world.sign_in("ada").await;
    let mut adas = world.connect(&ada).await;
    let page = adas.open("/oauth/accounts", 200).await.saying("Calendar");
    let account = attribute(&page, "name=\"decision\" value=\"");

    let bob = world.sign_in("bob").await;
    let mut bobs = world.site.browser();
    let sent_on = bobs.open("/oauth/accounts", 303).await;
    let query = world.identity.approve(sent_on.header("location"));
    bobs.come_back(&query, 303).await;
    let empty = bobs.open("/oauth/accounts", 200).await;
    empty.saying("No account is connected");
    world.connect(&bob).await;
    bobs.open("/oauth/accounts", 200).await.saying("Calendar");
    bobs.send(bobs.form_of(&page, &account), 400).await;
    assert_eq!(world.ask(&ada).await, MASKED);

    adas.press(&page, &account).await;
    assert!(world.ask(&ada).await.contains("has not connected"));
    assert_eq!(world.ask(&bob).await, MASKED);
}

#[tokio::test]
async fn an_account_outlasts_a_new_state_key_but_not_new_scopes_and_is_stored_encrypted() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("store");
    let url = format!("file:{}", file.display());
    let keyed = |fixture: Fixture, key: &str| {
        (fixture.env("MCP_STORE_URL", &url)).env("MCP_STATE_KEY", &key.repeat(40))
    };
    let world = World::start_with(|fixture| keyed(fixture, "a")).await;
    world.connect(&world.sign_in("ada-lovelace").await).await;

    let with_both = |fixture| keyed(fixture, "b").env("MCP_STATE_KEY_PREVIOUS", &"a".repeat(40));
    let world = world.restart(with_both).await;
    let ada = world.sign_in("ada-lovelace").await;
    assert_eq!(world.ask(&ada).await, MASKED);
    let world = world.restart(|fixture| keyed(fixture, "b")).await;
    assert_eq!(world.ask(&ada).await, MASKED);

    let with_more = |fixture| keyed(fixture, "b").env("API_SCOPE", "openid events:write");
    let world = world.restart(with_more).await;
    assert!(world.ask(&ada).await.contains("has not connected"));

    let stored = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
    assert!(stored.contains(":accounts:") && stored.contains(":invitation:"));
    for secret in ["providers-", CLIENT_SECRET, "ada-lovelace"] {
        assert!(!stored.contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn a_host_is_asked_to_open_the_link_only_if_it_can_and_no_write_was_sent() {
    let world = World::start("account").await;
    let ada = world.sign_in("ada").await;
    let link = format!("{ORIGIN}{}", world.link(&ada).await);
    let request = |tool: &str, modes: Value| {
        let mut message = modern(call(1, tool, json!({})));
        let meta = &mut message["params"]["_meta"];
        meta["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": modes });
        message
    };
    let send = async |message: &Value| {
        let request = world.site.with(&ada).message(message);
        request.expect(200).await.json()
    };
    for (tool, mode) in [("ask_api", "form"), ("write_then_ask_api", "url")] {
        let reply = send(&request(tool, json!({ mode: {} }))).await;
        assert!(text(&reply).ends_with(&link), "{reply}");
    }

    let mut message = request("ask_api", json!({ "url": {} }));
    let asked = send(&message).await["result"].take();
    let questions = asked["inputRequests"].as_object().unwrap();
    let (key, question) = questions.iter().next().unwrap();
    assert_eq!(question["params"]["url"], link);
    message["params"]["requestState"] = asked["requestState"].clone();
    message["params"]["inputResponses"] = json!({ key: { "action": "decline" } });
    assert!(text(&send(&message).await).contains("chose not to connect"));
}

#[tokio::test]
async fn without_sign_in_the_error_says_what_is_needed() {
    for credential in ["user", "account"] {
        let fixture = Fixture::http().setup("wrapping");
        let (_server, http) = fixture.env("API_CREDENTIAL", credential).listening().await;
        let reply = http.call("ask_api", json!({})).expect(200).await;
        reply.saying("must run on HTTP with MCP_SIGN_IN");
    }
}

#[test]
fn a_mistake_in_an_account_is_found_when_it_is_declared() {
    let good = "https://login.test/oauth";
    for (name, authorization_url, token_url, said) in [
        (" ", good, good, "needs a name"),
        ("A", "login.test", good, "authorization endpoint's URL"),
        ("A", "http://login.test", good, "must use https"),
        ("A", good, "http://login.test", "must use https"),
        ("A", "https://login.test?state=1", good, "sets `state`"),
    ] {
        let client = OAuthClient::new(token_url, "id", "KEY", &Secret::new("secret")).unwrap();
        let api = Upstream::new("https://api.test").unwrap();
        let error = api.connected_account(name, authorization_url, client);
        let error = error.unwrap_err().to_string();
        assert!(error.contains(said), "{error}");
    }
}
