//! GitHub's flow, against a stand-in for GitHub Enterprise Server that follows GitHub's documents.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Json, Response};
use serde_json::{Value, json};

use super::flow::*;
use super::provider::{CLIENT_SECRET, Fields, fields, s256};
use crate::transport::jwt::serve;
use crate::transport::process::Fixture;

#[derive(Default)]
struct Account {
    visit: Fields,
    /// An app's owner chooses whether its tokens expire.
    expires_in: Option<u64>,
    /// The number in the only tokens that work.
    issued: usize,
    is_revoked: bool,
    is_rate_limited: bool,
    is_over_secondary_limit: bool,
    codes: usize,
    addresses: Value,
    organization: Value,
    team: Value,
}

type Shared = Arc<Mutex<Account>>;

/// Errors come with 200, and JSON only to those who ask for it.
fn access_token(account: &mut Account, headers: &HeaderMap, form: &Fields) -> Value {
    assert_eq!(headers["accept"], "application/json");
    let error = match form.get("refresh_token") {
        _ if form["client_secret"] != CLIENT_SECRET => Some("incorrect_client_credentials"),
        Some(token) => {
            let is_live = *token == format!("ghr_{}", account.issued) && !account.is_revoked;
            (!is_live).then_some("bad_refresh_token")
        }
        None => {
            account.codes += 1;
            let is_proved = s256(&form["code_verifier"]) == account.visit["code_challenge"];
            (form["code"] != "good" || !is_proved).then_some("bad_verification_code")
        }
    };
    if let Some(error) = error {
        return json!({"error": error, "error_description": "It is incorrect or expired."});
    }
    account.issued += 1;
    let mut tokens =
        json!({"access_token": format!("ghu_{}", account.issued), "token_type": "bearer"});
    if let Some(seconds) = account.expires_in {
        tokens["expires_in"] = json!(seconds);
        tokens["refresh_token"] = json!(format!("ghr_{}", account.issued));
    }
    tokens
}

async fn answer(
    State(account): State<Shared>,
    uri: Uri,
    headers: HeaderMap,
    form: String,
) -> Response {
    let mut account = account.lock().unwrap();
    let Some(path) = uri.path().strip_prefix("/api/v3") else {
        assert_eq!(uri.path(), "/login/oauth/access_token");
        return Json(access_token(&mut account, &headers, &fields(&form))).into_response();
    };
    assert!(headers.contains_key("user-agent"));
    if account.is_revoked || headers["authorization"] != format!("Bearer ghu_{}", account.issued) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let found = match path {
        "/user" => json!({"id": 583231, "login": "octocat", "email": "shown@example.com"}),
        _ if account.is_rate_limited => {
            return (StatusCode::FORBIDDEN, [("x-ratelimit-remaining", "0")]).into_response();
        }
        _ if account.is_over_secondary_limit => {
            return forbidden("You have exceeded a secondary rate limit.");
        }
        "/user/emails" => account.addresses.clone(),
        "/user/memberships/orgs/acme" => account.organization.clone(),
        "/user/memberships/orgs/blocking" => {
            return forbidden("Resource not accessible by integration");
        }
        "/orgs/acme/teams/ops/memberships/octocat" => account.team.clone(),
        _ => Value::Null,
    };
    match found {
        Value::Null => StatusCode::NOT_FOUND.into_response(),
        found => Json(found).into_response(),
    }
}

fn forbidden(message: &str) -> Response {
    (StatusCode::FORBIDDEN, Json(json!({"message": message}))).into_response()
}

struct GitHub {
    account: Shared,
    site: Site,
}

impl GitHub {
    async fn start(list: &str) -> Self {
        let account = Shared::default();
        let url = serve(|_| {
            Router::new()
                .fallback(answer)
                .with_state(Arc::clone(&account))
        })
        .await;
        let fixture = signing_in(Fixture::stdio(), &format!("github:{url}"));
        let site = Site::start(fixture.env("MCP_SIGN_IN_ALLOW", list)).await;
        Self { account, site }
    }

    fn change(&self, change: impl FnOnce(&mut Account)) {
        change(&mut self.account.lock().unwrap());
    }

    /// Our tokens, or `null` if the callback's status is not a redirect.
    async fn sign_in(&self, code: &str, status: u16) -> Value {
        let mut browser = self.site.browser();
        let location = browser.consent(&self.site.authorization(json!({}))).await;
        let visit = fields(location.split_once("/login/oauth/authorize?").unwrap().1);
        let callback = format!("code={code}&state={}", visit["state"]);
        self.change(|account| account.visit = visit);
        let answer = browser.come_back(&callback, status).await;
        if status != 303 {
            return Value::Null;
        }
        let code = &returned(answer.header("location"))["code"];
        self.site.redeem(code, json!({})).expect(200).await.json()
    }
}

#[tokio::test]
async fn an_active_member_gets_in_until_they_leave() {
    let github =
        GitHub::start("org:blocking, org:Acme=notes:read, team:acme/ops=notes:write").await;
    let site = &github.site;
    for membership in [
        Value::Null,
        json!({"state": "pending", "role": "member"}),
        json!({"state": "active", "role": "billing_manager"}),
    ] {
        github.change(|account| account.organization = membership);
        github.sign_in("good", 403).await;
    }
    let member = json!({"state": "active", "role": "member"});
    github.change(|account| account.organization = member.clone());
    github.change(|account| account.team = member.clone());
    github.sign_in("bad", 403).await;
    let tokens = github.sign_in("good", 303).await;
    github.change(|account| assert_eq!(account.visit["scope"], "read:org"));
    let caller = site.caller(&tokens).await;
    assert_eq!(
        [&caller["id"], &caller["claims"]["login"]],
        ["583231", "octocat"]
    );
    assert_eq!(caller["scopes"], json!(["notes:read", "notes:write"]));

    github.change(|account| account.is_rate_limited = true);
    site.refresh(&tokens, json!({})).expect(503).await;
    github.change(|account| account.is_rate_limited = false);
    github.change(|account| account.is_over_secondary_limit = true);
    site.refresh(&tokens, json!({})).expect(503).await;
    github.change(|account| account.is_over_secondary_limit = false);
    github.change(|account| account.team = Value::Null);
    let tokens = site.refreshed(&tokens).await;
    assert_eq!(tokens["scope"], "notes:read");

    github.change(|account| account.organization = Value::Null);
    site.refresh(&tokens, json!({})).expect(400).await;
    site.assert_ended(&tokens).await;
}

#[tokio::test]
async fn only_a_verified_address_counts() {
    let github = GitHub::start("shown@example.com").await;
    for (is_verified, status) in [(false, 403), (true, 303)] {
        let addresses = json!([
            {"email": "home@other.test", "verified": true, "primary": true},
            {"email": "Shown@example.com", "verified": is_verified, "primary": false},
        ]);
        github.change(|account| account.addresses = addresses);
        github.sign_in("good", status).await;
    }
    github.change(|account| assert_eq!(account.visit["scope"], "user:email"));
}

#[tokio::test]
async fn a_token_is_refreshed_only_near_its_expiry_and_a_revoked_one_ends_the_grant() {
    for (expires_in, issued) in [(None, 1), (Some(28_800), 1), (Some(1), 3)] {
        let github = GitHub::start("id:583231").await;
        let site = &github.site;
        github.change(|account| account.expires_in = expires_in);
        let tokens = github.sign_in("good", 303).await;
        let tokens = site.refreshed(&site.refreshed(&tokens).await).await;
        github.change(|account| assert_eq!(account.issued, issued));

        github.change(|account| account.is_revoked = true);
        site.refresh(&tokens, json!({})).expect(400).await;
        site.assert_ended(&tokens).await;
    }
}

#[tokio::test]
async fn made_up_codes_cannot_use_up_the_quota_that_refreshes_need() {
    let github = GitHub::start("id:583231").await;
    let site = &github.site;
    github.change(|account| account.expires_in = Some(1));
    let tokens = github.sign_in("good", 303).await;
    let mut browser = site.browser();
    let location = browser.consent(&site.authorization(json!({}))).await;
    let callback = format!(
        "GET /oauth/callback?code=bad&state={}",
        fields(&location)["state"]
    );
    let callback = site
        .http
        .to(&callback)
        .with("cookie", &browser.cookies.join("; "));
    for _ in 0..200 {
        callback.open().await.response().await;
    }
    github.change(|account| assert!((100..150).contains(&account.codes), "{}", account.codes));
    site.refreshed(&tokens).await;
}
