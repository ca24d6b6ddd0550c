//! A stand-in for an OpenID Connect provider. It rotates refresh tokens, and refuses a spent one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use aws_lc_rs::digest::{SHA256, digest};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use crate::transport::jwt::{Key, serve};

pub const CLIENT_ID: &str = "the-server";
pub const CLIENT_SECRET: &str = "the-secret-of-the-server";

pub type Fields = HashMap<String, String>;

pub fn fields(form: &str) -> Fields {
    let pairs = url::form_urlencoded::parse(form.as_bytes());
    pairs.into_owned().collect()
}

pub fn s256(verifier: &str) -> String {
    URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes()))
}

pub fn merged(mut object: Value, changes: &Value) -> Value {
    let fields = object.as_object_mut().unwrap();
    fields.extend(changes.as_object().cloned().unwrap_or_default());
    fields.retain(|_, value| !value.is_null());
    object
}

#[derive(Default)]
pub struct State {
    /// The claims of whoever signs in, which a test may change later.
    pub claims: Value,
    /// Replaces claims of the ID token.
    pub in_id_token: Value,
    pub signs_with_another_key: bool,
    pub gives_no_refresh_token: bool,
    pub gives_no_id_token: bool,
    /// The seconds that an access token lasts, in place of an hour.
    pub lifetime: Option<u64>,
    /// The status and the error of each answer of the token endpoint.
    pub failure: Option<(u16, &'static str)>,
    pub userinfo_is_down: bool,
    pub refreshes: usize,
    /// The `scope` of the latest refresh.
    pub refreshed_scope: Option<String>,
    /// The query of each visit. Its index is its code.
    pub visits: Vec<Fields>,
    refresh_tokens: Vec<String>,
    issued: usize,
}

#[derive(Clone)]
pub struct Provider {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Provider {
    /// `more` is added to its metadata.
    pub async fn start(more: Value) -> Self {
        let claims = json!({"sub": "ada-7", "email": "Ada@example.com", "email_verified": true});
        let state = Arc::new(Mutex::new(State {
            claims,
            ..State::default()
        }));
        let at = |url: &str| Self {
            url: url.to_owned(),
            state: Arc::clone(&state),
        };
        at(&serve(|url| at(url).routes(&more)).await)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn change_claims(&self, changes: Value) {
        let mut state = self.state();
        state.claims = merged(state.claims.take(), &changes);
    }

    /// Signs the person in, and gives the query of the callback.
    pub fn approve(&self, location: &str) -> String {
        let query = location.strip_prefix(&format!("{}/auth?", self.url));
        let visit = fields(query.expect(location));
        let mut state = self.state();
        let callback = format!("code={}&state={}", state.visits.len(), visit["state"]);
        state.visits.push(visit);
        callback
    }

    fn routes(self, more: &Value) -> Router {
        let url = &self.url;
        let metadata = json!({
            "issuer": url,
            "authorization_endpoint": format!("{url}/auth"),
            "token_endpoint": format!("{url}/token"),
            "userinfo_endpoint": format!("{url}/me"),
            "jwks_uri": format!("{url}/keys"),
            "scopes_supported": ["openid", "offline_access", "groups"],
        });
        let metadata = Json(merged(metadata, more));
        let key = Arc::new(Key::new("key"));
        let keys = Json(json!({"keys": [key.public()]}));
        let provider = self.clone();
        let userinfo = async move || match &*provider.state() {
            state if state.userinfo_is_down => Err(StatusCode::BAD_GATEWAY),
            state => Ok(Json(state.claims.clone())),
        };
        let token = async move |headers: HeaderMap, form: String| match self.token(
            &key,
            &headers,
            &fields(&form),
        ) {
            Ok(tokens) => (StatusCode::OK, Json(tokens)),
            Err((status, error)) => (status.try_into().unwrap(), Json(json!({"error": error}))),
        };
        Router::new()
            .route(
                "/.well-known/openid-configuration",
                get(async move || metadata),
            )
            .route("/keys", get(async move || keys))
            .route("/me", get(userinfo))
            .route("/token", post(token))
    }

    fn token(&self, key: &Key, headers: &HeaderMap, form: &Fields) -> Result<Value, (u16, &str)> {
        let mut state = self.state();
        state.failure.map_or(Ok(()), Err)?;
        let login = format!(
            "Basic {}",
            STANDARD.encode(format!("{CLIENT_ID}:{CLIENT_SECRET}"))
        );
        let has_login = headers
            .get("authorization")
            .is_some_and(|sent| *sent == login);
        if !has_login
            && form
                .get("client_secret")
                .is_none_or(|sent| sent != CLIENT_SECRET)
        {
            return Err((401, "invalid_client"));
        }
        let refused = (400, "invalid_grant");
        let mut nonce = None;
        if let Some(token) = form.get("refresh_token") {
            let index = state.refresh_tokens.iter().position(|live| live == token);
            state.refresh_tokens.remove(index.ok_or(refused)?);
            state.refreshes += 1;
            state.refreshed_scope = form.get("scope").cloned();
        } else {
            let visit = &state.visits[form["code"].parse::<usize>().map_err(|_| refused)?];
            let is_proved = s256(&form["code_verifier"]) == visit["code_challenge"];
            if !is_proved || form["redirect_uri"] != visit["redirect_uri"] {
                return Err(refused);
            }
            nonce = visit.get("nonce").cloned();
        }
        state.issued += 1;
        let refresh_token = format!("providers-refresh-token-{}", state.issued);
        state.refresh_tokens.push(refresh_token.clone());
        let expiry = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600;
        let usual = json!({"iss": self.url, "aud": CLIENT_ID, "exp": expiry, "nonce": nonce});
        let claims = merged(merged(usual, &state.claims), &state.in_id_token);
        let id_token = match state.signs_with_another_key {
            true => Key::new("key").sign(&claims),
            false => key.sign(&claims),
        };
        Ok(json!({
            "access_token": format!("providers-access-token-{}", state.issued),
            "refresh_token": (!state.gives_no_refresh_token).then_some(refresh_token),
            "token_type": "Bearer",
            "expires_in": state.lifetime.unwrap_or(3600),
            "id_token": (!state.gives_no_id_token).then_some(id_token),
        }))
    }
}
