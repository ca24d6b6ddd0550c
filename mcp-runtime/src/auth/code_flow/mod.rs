//! The client's side of OAuth, by which the `mcp-runtime` command gets a token for a person.
//!
//! It is the authorization code flow of a native application (RFC 8252), with the discovery, the PKCE
//! and the `resource` that the MCP specification asks for.

mod callback;
mod discovery;

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::{
    provider::client::{self, IssuerClient},
    web_url::WebUrl,
};
use callback::Callback;
use discovery::Discovered;

const VISIT_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// What the person at the terminal has chosen.
pub(crate) struct CodeFlow<'a> {
    /// The server's endpoint.
    pub url: &'a str,
    /// The `WWW-Authenticate` headers of its answer to a request without a token.
    pub challenge: &'a str,
    /// These are asked for besides those that the server names.
    pub scopes: Vec<String>,
    /// Without one, a client is registered.
    pub client_id: Option<&'a str>,
}

pub(crate) struct Granted {
    pub access_token: String,
    pub lifetime: Option<Duration>,
}

impl CodeFlow<'_> {
    /// `visit` sends the person to a URL.
    pub async fn run(self, visit: impl FnOnce(&Url)) -> Result<Granted, String> {
        let found = Discovered::of(self.url, self.challenge).await?;
        let mut scopes = found.scopes.clone();
        scopes.extend(self.scopes);
        let scope = super::scopes::joined(scopes.iter().map(String::as_str));
        let callback = Callback::listen().await?;
        let redirect_uri = callback.url.clone();
        let client_id = match self.client_id {
            Some(id) => id.to_owned(),
            None => register(&found, &redirect_uri).await?,
        };
        let state = random()?;
        let verifier = random()?;
        let shared = [
            ("client_id", &*client_id),
            ("redirect_uri", &*redirect_uri),
            ("resource", &*found.resource),
        ];
        let mut page = Url::parse(&found.authorization.text).map_err(|error| error.to_string())?;
        page.query_pairs_mut()
            .append_pair("response_type", "code")
            .extend_pairs(shared)
            .extend_pairs((!scope.is_empty()).then_some(("scope", &scope)))
            .append_pair("state", &state)
            .append_pair("code_challenge_method", "S256")
            .append_pair(
                "code_challenge",
                &URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)),
            );
        visit(&page);
        let late = |_| "nobody signed in within five minutes".to_owned();
        let answer = tokio::time::timeout(VISIT_TIMEOUT, callback.answer(&state)).await;
        let answer = answer.map_err(late)??;
        found.check_issuer(answer["iss"].as_str())?;
        let code = answer["code"].as_str();
        let code = code.ok_or_else(|| format!("it was refused: {}", reason(&answer)))?;
        let redemption = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", &*verifier),
        ];
        let form = [shared, redemption].concat();
        let granted = post(&found.token, |request| request.form(&form)).await;
        read_token(&granted.map_err(|why| format!("the issuer gave no token: {why}"))?)
    }
}

/// RFC 7591. No scope is named, so that the issuer allows the client any.
async fn register(found: &Discovered, redirect_uri: &str) -> Result<String, String> {
    let advice = "register a public client with the redirect URI http://127.0.0.1/callback, on any \
                  port, and give its id with --client-id";
    let endpoint = found.registration.as_ref();
    let endpoint = endpoint.ok_or_else(|| format!("the issuer registers no clients; {advice}"))?;
    let metadata = json!({
        "client_name": "mcp-runtime",
        "application_type": "native",
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    });
    let refused = |why: &str| format!("the issuer did not register a client: {why}; {advice}");
    let registered = post(endpoint, |request| request.json(&metadata)).await;
    let registered = registered.map_err(|why| refused(&why))?;
    let id = registered["client_id"].as_str();
    Ok(id.ok_or_else(|| refused("it gave no id"))?.to_owned())
}

async fn post(
    endpoint: &WebUrl,
    with_body: impl FnOnce(RequestBuilder) -> RequestBuilder,
) -> Result<Value, String> {
    let issuer = IssuerClient::private(endpoint);
    let request = |http: &Client| with_body(http.post(&endpoint.text));
    let response = issuer.send(request).await;
    let response = response.map_err(|error| error.to_string())?;
    let status = response.status();
    match client::json::<Value>(response).await {
        Ok(answer) if status.is_success() => Ok(answer),
        Ok(answer) => Err(format!("{status}, {}", reason(&answer))),
        Err(error) => Err(format!("{status}, {error}")),
    }
}

fn read_token(granted: &Value) -> Result<Granted, String> {
    let kind = granted["token_type"].as_str().unwrap_or_default();
    let token = granted["access_token"].as_str();
    let token = token.filter(|_| kind.eq_ignore_ascii_case("bearer"));
    Ok(Granted {
        access_token: token.ok_or("the issuer gave no bearer token")?.to_owned(),
        lifetime: granted["expires_in"].as_u64().map(Duration::from_secs),
    })
}

/// What an OAuth error says.
fn reason(answer: &Value) -> String {
    let code = answer["error"].as_str().unwrap_or("no reason was given");
    match answer["error_description"].as_str() {
        Some(description) => format!("{code:.100}: {description:.300}"),
        None => format!("{code:.100}"),
    }
}

fn random() -> Result<String, String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| format!("there is no randomness: {error}"))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}
