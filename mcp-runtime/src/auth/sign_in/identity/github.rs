//! GitHub, which has OAuth but no OpenID Connect for people, so its API says who they are.

use futures_util::future::try_join_all;
use reqwest::StatusCode;
use reqwest::header::RETRY_AFTER;
use serde_json::{Map, Value, json};

use super::person::{Needs, Person};
use super::tokens::ProviderError;
use crate::auth::provider::client::{IssuerClient, document, json};
use crate::auth::web_url::WebUrl;
use crate::percent;

pub(super) struct GitHub {
    origin: String,
    api: String,
    needs: Needs,
}

impl GitHub {
    pub fn new(url: &WebUrl, needs: Needs) -> Self {
        let origin = url.origin.clone();
        let api = match origin.strip_prefix("https://") {
            Some(host) if host == "github.com" || host.ends_with(".ghe.com") => {
                format!("https://api.{host}")
            }
            _ => format!("{origin}/api/v3"),
        };
        Self { origin, api, needs }
    }

    pub fn authorization_url(&self) -> String {
        format!("{}/login/oauth/authorize", self.origin)
    }

    pub fn token_url(&self) -> String {
        format!("{}/login/oauth/access_token", self.origin)
    }

    /// A GitHub App ignores these, and goes by its permissions.
    pub fn scopes(&self) -> Vec<&'static str> {
        let mut scopes = Vec::new();
        if self.needs_addresses() {
            scopes.push("user:email");
        }
        if !self.needs.organizations.is_empty() || !self.needs.teams.is_empty() {
            scopes.push("read:org");
        }
        scopes
    }

    fn needs_addresses(&self) -> bool {
        self.needs.addresses || self.needs.domains
    }

    pub async fn person(&self, http: &IssuerClient, token: &str) -> Result<Person, ProviderError> {
        let get = |path: String| get(http, format!("{}{path}", self.api), token);
        let user = get("/user".to_owned()).await?;
        // A login can be changed, and then taken by someone else. The number cannot.
        let (Some(id), Some(login)) = (user["id"].as_u64(), user["login"].as_str()) else {
            let cause = format!("{}/user did not name a user", self.api);
            return Err(ProviderError::Failed(cause));
        };
        let addresses = async {
            if !self.needs_addresses() {
                return Ok(Value::Null);
            }
            get("/user/emails?per_page=100".to_owned()).await
        };
        let organizations = self.needs.organizations.iter();
        let organizations = organizations.map(|name| get(format!("/user/memberships/orgs/{name}")));
        let teams = self.needs.teams.iter().map(|name| {
            let team = name.replace('/', "/teams/");
            get(format!(
                "/orgs/{team}/memberships/{}",
                percent::encode(login)
            ))
        });
        let (addresses, organizations, teams) =
            tokio::try_join!(addresses, try_join_all(organizations), try_join_all(teams))?;

        let addresses = addresses.as_array().into_iter().flatten();
        let verified: Vec<_> = addresses.filter(|row| row["verified"] == true).collect();
        let mut claims = Map::new();
        claims.insert("sub".into(), json!(id.to_string()));
        claims.insert("login".into(), json!(login));
        claims.insert("name".into(), user["name"].clone());
        if let Some(primary) = verified.iter().find(|row| row["primary"] == true) {
            claims.insert("email".into(), primary["email"].clone());
            claims.insert("email_verified".into(), json!(true));
        }
        let organizations = joined(&self.needs.organizations, &organizations);
        claims.insert("organizations".into(), organizations);
        claims.insert("teams".into(), joined(&self.needs.teams, &teams));
        let verified = verified.iter().filter_map(|row| row["email"].as_str());
        Ok(Person {
            subject: id.to_string(),
            tenant: None,
            verified_addresses: verified.map(str::to_ascii_lowercase).collect(),
            claims,
        })
    }
}

/// The names whose membership counts. An invitation does not, and nor does managing the bills.
fn joined(names: &[String], memberships: &[Value]) -> Value {
    let counts = |membership: &Value| {
        membership["state"] == "active" && membership["role"] != "billing_manager"
    };
    let pairs = names.iter().zip(memberships);
    let joined = pairs.filter(|(_, membership)| counts(membership));
    joined.map(|(name, _)| name.as_str()).collect()
}

/// `null` stands for what does not exist, or is hidden from this token.
async fn get(http: &IssuerClient, url: String, token: &str) -> Result<Value, ProviderError> {
    let sent = http.send(|client| client.get(&url).bearer_auth(token));
    let response = sent.await?;
    let headers = response.headers();
    let remaining = headers.get("x-ratelimit-remaining");
    let is_limited = headers.contains_key(RETRY_AFTER) || remaining.is_some_and(|left| left == "0");
    match response.status() {
        StatusCode::UNAUTHORIZED => Err(ProviderError::Refused(format!("{url} answered 401"))),
        StatusCode::NOT_FOUND => Ok(Value::Null),
        StatusCode::FORBIDDEN if !is_limited => {
            // A secondary rate limit may show in nothing but these words.
            let body: Value = json(response).await?;
            let message = body["message"].as_str().unwrap_or_default();
            if message.to_ascii_lowercase().contains("rate limit") {
                return Err(ProviderError::Failed(format!("{url} is over a rate limit")));
            }
            tracing::warn!(
                "{url} answered 403: check the app's permissions, and that the organization has approved it"
            );
            Ok(Value::Null)
        }
        _ => Ok(document(response).await?),
    }
}
