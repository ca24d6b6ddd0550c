//! The steps of a sign-in, as a client and a browser take them.

use serde_json::{Value, json};

use super::provider::{CLIENT_ID, CLIENT_SECRET, Fields, Provider, fields, merged, s256};
use crate::transport::process::{Fixture, Process};
use crate::transport::wire::{Http, Response};

pub const ORIGIN: &str = "https://notes.test";
pub const RESOURCE: &str = "https://notes.test/mcp";
pub const REDIRECT_URI: &str = "https://app.test/back";
pub const VERIFIER: &str = "a-verifier-that-has-the-forty-three-characters";
pub const CLIENT_STATE: &str = "the client's state & more";

pub fn encoded(parameters: &Value) -> String {
    let mut form = url::form_urlencoded::Serializer::new(String::new());
    for (name, value) in parameters.as_object().unwrap() {
        form.append_pair(name, value.as_str().unwrap());
    }
    form.finish()
}

/// What the browser was sent back to the client with.
#[track_caller]
pub fn returned(url: &str) -> Fields {
    fields(url.strip_prefix(&format!("{REDIRECT_URI}?")).expect(url))
}

#[track_caller]
pub fn attribute(page: &Response, start: &str) -> String {
    let (_, rest) = page.body.split_once(start).expect(&page.body);
    rest.split('"').next().unwrap().replace("&amp;", "&")
}

/// Its store is a file in its own folder.
pub fn signing_in(fixture: Fixture, provider: &str) -> Fixture {
    let home = fixture.folder.path().to_str().unwrap().to_owned();
    (fixture.on_http().without("MCP_API_KEY").env("HOME", &home))
        .env("MCP_SIGN_IN", provider)
        .env("MCP_SIGN_IN_CLIENT_ID", CLIENT_ID)
        .env("MCP_SIGN_IN_CLIENT_SECRET", CLIENT_SECRET)
        .env("MCP_SIGN_IN_ALLOW", "@example.com=notes:read")
        .env("MCP_PUBLIC_URL", RESOURCE)
        .env("MCP_STATE_KEY", "the-state-key-of-the-sign-in-tests")
}

pub async fn deploy(change: impl FnOnce(Fixture) -> Fixture) -> (Provider, Site) {
    let provider = Provider::start(Value::Null).await;
    let site = Site::start(change(signing_in(Fixture::stdio(), &provider.url))).await;
    (provider, site)
}

/// A server, and a client that has registered there.
pub struct Site {
    pub process: Process,
    pub http: Http,
    pub client_id: String,
}

impl Site {
    pub async fn start(fixture: Fixture) -> Self {
        let (process, http) = fixture.listening().await;
        let mut site = Self {
            process,
            http: http.without("authorization"),
            client_id: String::new(),
        };
        site.client_id = site.register(json!({})).await;
        site
    }

    pub fn registration(&self, changes: Value) -> Http {
        let usual = json!({"client_name": "Notes app", "redirect_uris": [REDIRECT_URI]});
        let metadata = merged(usual, &changes).to_string();
        self.http.to("POST /oauth/register").body(metadata)
    }

    pub async fn register(&self, changes: Value) -> String {
        let registered = self.registration(changes).expect(201).await.json();
        registered["client_id"].as_str().unwrap().to_owned()
    }

    pub fn browser(&self) -> Browser {
        Browser {
            http: self.http.clone(),
            cookies: Vec::new(),
        }
    }

    /// The path and query of an authorization request.
    pub fn authorization(&self, changes: Value) -> String {
        let usual = json!({
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": REDIRECT_URI,
            "code_challenge": s256(VERIFIER),
            "code_challenge_method": "S256",
            "state": CLIENT_STATE,
            "resource": RESOURCE,
        });
        format!("/oauth/authorize?{}", encoded(&merged(usual, &changes)))
    }

    /// Takes a new browser through the consent page and the provider, to the callback's answer.
    pub async fn callback(&self, provider: &Provider, changes: Value, status: u16) -> Response {
        let mut browser = self.browser();
        let location = browser.consent(&self.authorization(changes)).await;
        browser
            .come_back(&provider.approve(&location), status)
            .await
    }

    pub async fn code(&self, provider: &Provider, changes: Value) -> String {
        let answer = self.callback(provider, changes, 303).await;
        returned(answer.header("location"))["code"].clone()
    }

    pub async fn sign_in(&self, provider: &Provider, changes: Value) -> Value {
        let code = self.code(provider, changes).await;
        self.redeem(&code, json!({})).expect(200).await.json()
    }

    pub fn form(&self, endpoint: &str, usual: Value, changes: Value) -> Http {
        let usual = merged(usual, &json!({"client_id": self.client_id}));
        let request = self.http.to(&format!("POST /oauth/{endpoint}"));
        let request = request.with("content-type", "application/x-www-form-urlencoded");
        request.body(encoded(&merged(usual, &changes)))
    }

    pub fn redeem(&self, code: &str, changes: Value) -> Http {
        let usual = json!({
            "grant_type": "authorization_code",
            "code": code,
            "code_verifier": VERIFIER,
            "redirect_uri": REDIRECT_URI,
        });
        self.form("token", usual, changes)
    }

    pub fn refresh(&self, tokens: &Value, changes: Value) -> Http {
        let usual =
            json!({"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]});
        self.form("token", usual, changes)
    }

    pub async fn refreshed(&self, tokens: &Value) -> Value {
        self.refresh(tokens, json!({})).expect(200).await.json()
    }

    /// A ping with the access token.
    pub fn with(&self, tokens: &Value) -> Http {
        self.http.bearer(tokens["access_token"].as_str().unwrap())
    }

    pub async fn caller(&self, tokens: &Value) -> Value {
        let call = self.with(tokens).call("whoami", json!({}));
        call.expect(200).await.structured()
    }

    pub async fn assert_ended(&self, tokens: &Value) {
        self.with(tokens).expect(401).await;
        let refusal = self.refresh(tokens, json!({})).expect(400).await;
        assert_eq!(refusal.json()["error"], "invalid_grant");
    }
}

#[derive(Clone)]
pub struct Browser {
    http: Http,
    /// Each is `NAME=VALUE`.
    pub cookies: Vec<String>,
}

impl Browser {
    pub async fn send(&mut self, request: Http, status: u16) -> Response {
        let request = request.with("cookie", &self.cookies.join("; "));
        let response = request.expect(status).await;
        for cookie in response.cookies() {
            let pair = cookie.split(';').next().unwrap();
            let name = &pair[..=pair.find('=').unwrap()];
            self.cookies.retain(|known| !known.starts_with(name));
            if !cookie.contains("Max-Age=0") {
                self.cookies.push(pair.to_owned());
            }
        }
        response
    }

    pub async fn open(&mut self, path: &str, status: u16) -> Response {
        self.send(self.http.to(&format!("GET {path}")), status)
            .await
    }

    pub fn form_of(&self, page: &Response, decision: &str) -> Http {
        let request = attribute(page, "name=\"request\" value=\"");
        let form = encoded(&json!({"request": request, "decision": decision}));
        let path = attribute(page, &format!("action=\"{ORIGIN}"));
        let post = self.http.to(&format!("POST {path}"));
        post.with("origin", ORIGIN).body(form)
    }

    /// Where the button sends the browser.
    pub async fn press(&mut self, page: &Response, decision: &str) -> String {
        let answer = self.send(self.form_of(page, decision), 303).await;
        answer.header("location").to_owned()
    }

    /// Where the link leads on the page that follows "Cancel".
    pub async fn cancel(&mut self, page: &Response) -> String {
        let answer = self.send(self.form_of(page, "deny"), 403).await;
        assert!(answer.header("location").is_empty());
        attribute(&answer, "href=\"")
    }

    pub async fn consent(&mut self, authorization: &str) -> String {
        let page = self.open(authorization, 200).await;
        self.press(&page, "allow").await
    }

    pub async fn come_back(&mut self, query: &str, status: u16) -> Response {
        self.open(&format!("/oauth/callback?{query}"), status).await
    }
}
