//! An OpenID Connect provider, with what is particular to Google and to Entra ID.

use std::sync::Arc;

use jsonwebtoken::Validation;
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::person::Person;
use super::tokens::{ProviderError, ProviderTokens};
use crate::auth::AuthError;
use crate::auth::provider::client::{IssuerClient, document};
use crate::auth::provider::{discovery::Discovery, jwks::KeySet, jwt, refreshed::Refreshed};
use crate::auth::web_url::WebUrl;

pub(super) const GOOGLE: &str = "https://accounts.google.com";
/// These describe an ID token, and not a person.
const TOKEN_CLAIMS: [&str; 13] = [
    "aio", "at_hash", "aud", "azp", "c_hash", "exp", "iat", "jti", "nbf", "nonce", "rh", "sid",
    "uti",
];

type Claims = Map<String, Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Vendor {
    Google,
    Entra,
    Other,
}

#[derive(Deserialize)]
pub(super) struct Metadata {
    #[serde(flatten)]
    discovery: Discovery,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    userinfo_endpoint: Option<String>,
    scopes_supported: Option<Vec<String>>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
    authorization_response_iss_parameter_supported: Option<bool>,
    /// Only Entra ID has this, in each of its clouds.
    cloud_instance_name: Option<String>,
}

impl Metadata {
    async fn fetch(issuer: &WebUrl, http: &IssuerClient) -> Result<Self, AuthError> {
        let WebUrl { origin, path, .. } = issuer;
        let url = format!("{origin}{path}/.well-known/openid-configuration");
        let metadata: Self = http.get(&url).await?;
        let named = &metadata.discovery.issuer;
        if !issuer.is_spelled(named) {
            let cause = format!("{url} names another issuer, {named:?}");
            return Err(AuthError::fault(cause));
        }
        let endpoints = [&metadata.authorization_endpoint, &metadata.token_endpoint];
        let mut endpoints = endpoints.iter().copied().chain(&metadata.userinfo_endpoint);
        let is_safe = |url: WebUrl| !url.is_open_to_eavesdroppers();
        if !endpoints.all(|endpoint| WebUrl::parse(endpoint).is_some_and(is_safe)) {
            let cause = format!("{url} names an endpoint that does not use https");
            return Err(AuthError::fault(cause));
        }
        Ok(metadata)
    }

    fn vendor(&self) -> Vendor {
        match self.cloud_instance_name {
            _ if self.discovery.issuer == GOOGLE => Vendor::Google,
            Some(_) => Vendor::Entra,
            None => Vendor::Other,
        }
    }

    /// Google refuses `offline_access`, and most providers refuse `groups`. Neither lists those.
    pub fn scopes(&self, needs_groups: bool) -> Vec<&'static str> {
        let listed = self.scopes_supported.as_deref().unwrap_or_default();
        let is_listed = |scope: &&str| listed.iter().any(|listed| listed == scope);
        let wanted = needs_groups.then_some("groups").into_iter();
        let mut scopes = vec!["openid", "email", "profile"];
        scopes.extend(wanted.chain(["offline_access"]).filter(is_listed));
        scopes
    }

    /// Entra ID promises an ID token only for `openid`, and refuses a refresh for the application's
    /// own API unless the request names it (AADSTS90009).
    pub fn needs_scope_at_refresh(&self) -> bool {
        self.vendor() == Vendor::Entra
    }

    /// What it takes to get a refresh token, without which nobody can be checked again.
    pub fn offline_parameters(&self) -> &'static [(&'static str, &'static str)] {
        match self.vendor() {
            Vendor::Google => &[("access_type", "offline"), ("prompt", "consent")],
            // It needs no consent for that, and asking stops everyone whose administrator consents for them.
            Vendor::Entra => &[("prompt", "select_account")],
            // OpenID Connect Core, section 11.
            Vendor::Other if self.scopes(false).contains(&"offline_access") => {
                &[("prompt", "consent")]
            }
            Vendor::Other => &[],
        }
    }

    /// Google and Entra ID say everything in the ID token. Others may say it only here.
    pub fn userinfo(&self) -> Option<&str> {
        let url = self.userinfo_endpoint.as_deref();
        url.filter(|_| self.vendor() == Vendor::Other)
    }

    /// What lets a person with several accounts choose one. Other providers may refuse it.
    pub fn choice_parameters(&self) -> &'static [(&'static str, &'static str)] {
        match self.vendor() {
            Vendor::Google | Vendor::Entra => &[("prompt", "select_account")],
            Vendor::Other => &[],
        }
    }

    pub fn takes_secret_in_form(&self) -> bool {
        let methods = self.token_endpoint_auth_methods_supported.as_deref();
        let lacks_basic =
            |methods: &[String]| !methods.iter().any(|name| name == "client_secret_basic");
        self.vendor() != Vendor::Other || methods.is_some_and(lacks_basic)
    }

    /// Whether an answer with this `iss` parameter can be this provider's (RFC 9207).
    pub fn may_have_sent(&self, named: Option<&str>) -> bool {
        match named {
            Some(named) => named == self.discovery.issuer,
            None => self.authorization_response_iss_parameter_supported != Some(true),
        }
    }
}

/// What the provider's answer must agree with.
#[derive(Clone, Copy)]
pub(super) enum Expected<'a> {
    /// At sign-in.
    Nonce(&'a str),
    /// At a refresh, which need not bring an ID token.
    Person(&'a Person),
}

pub(super) struct Oidc {
    metadata: Arc<Refreshed<Metadata>>,
    keys: Arc<Refreshed<KeySet>>,
    client_id: String,
    pub needs_groups: bool,
}

impl Oidc {
    pub fn new(issuer: &WebUrl, client_id: &str, needs_groups: bool) -> Self {
        let name = |what| format!("The {what} of {} (MCP_SIGN_IN)", issuer.text);
        let http = Arc::new(IssuerClient::public(issuer));
        let source = Arc::new((issuer.clone(), Arc::clone(&http)));
        let metadata = Refreshed::new(name("metadata"), move || {
            let source = Arc::clone(&source);
            async move { Metadata::fetch(&source.0, &source.1).await }
        });
        let source = Arc::new((Arc::clone(&metadata), http));
        let keys = Refreshed::new(name("keys"), move || {
            let source = Arc::clone(&source);
            async move { KeySet::fetch(&source.0.get().await?.discovery, &source.1).await }
        });
        Self {
            metadata,
            keys,
            client_id: client_id.to_owned(),
            needs_groups,
        }
    }

    pub async fn metadata(&self) -> Result<Arc<Metadata>, ProviderError> {
        Ok(self.metadata.get().await?)
    }

    pub async fn person(
        &self,
        http: &IssuerClient,
        tokens: &ProviderTokens,
        expected: Expected<'_>,
    ) -> Result<Person, ProviderError> {
        let metadata = self.metadata().await?;
        let mut claims = match (&tokens.id_token, expected) {
            (Some(token), _) => self.claims_of(token, expected).await?,
            (None, Expected::Nonce(_)) => return Err(invalid("is missing")),
            // A group that the person has left must not stay among the claims.
            (None, Expected::Person(known)) => {
                Claims::from_iter([("sub".to_owned(), known.subject.as_str().into())])
            }
        };
        if let Some(url) = metadata.userinfo() {
            add_userinfo(&mut claims, http, url, &tokens.access_token).await?;
        }
        Ok(describe(metadata.vendor(), claims))
    }

    /// OpenID Connect Core, sections 3.1.3.7 and 12.2.
    async fn claims_of(
        &self,
        token: &str,
        expected: Expected<'_>,
    ) -> Result<Claims, ProviderError> {
        let header = jwt::header(token);
        let header = header.ok_or_else(|| invalid("is not signed with a public-key algorithm"))?;
        let has_key = |keys: &KeySet| keys.keys_for(&header).next().is_some();
        let keys = self.keys.get_suiting(has_key).await?;
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.set_audience(&[&self.client_id]);
        match keys.issuer.as_str() {
            GOOGLE => validation.set_issuer(&[GOOGLE, "accounts.google.com"]),
            issuer => validation.set_issuer(&[issuer]),
        }
        let mut decoded = Err(invalid("is not signed with a key of the provider"));
        for key in keys.keys_for(&header) {
            let attempt = jsonwebtoken::decode::<Claims>(token, key, &validation);
            decoded =
                decoded.or(attempt.map_err(|error| invalid(&format!("is not valid: {error}"))));
        }
        let claims = decoded?.claims;
        let text = |name: &str| claims.get(name).and_then(Value::as_str);
        if text("azp").is_some_and(|party| party != self.client_id) {
            return Err(invalid("was issued to another client"));
        }
        match expected {
            _ if text("sub").is_none_or(str::is_empty) => Err(invalid("names nobody")),
            Expected::Nonce(nonce) if text("nonce") != Some(nonce) => {
                Err(invalid("has the nonce of another sign-in"))
            }
            _ => Ok(claims),
        }
    }
}

fn invalid(why: &str) -> ProviderError {
    ProviderError::Failed(format!("the provider's ID token {why}"))
}

async fn add_userinfo(
    claims: &mut Claims,
    http: &IssuerClient,
    url: &str,
    token: &str,
) -> Result<(), ProviderError> {
    let sent = http.send(|client| client.get(url).bearer_auth(token));
    let response = sent.await?;
    if response.status() == StatusCode::UNAUTHORIZED {
        return Err(ProviderError::Refused(format!("{url} answered 401")));
    }
    let more: Claims = document(response).await?;
    if more.get("sub") != claims.get("sub") {
        return Err(ProviderError::Failed(format!(
            "{url} describes someone else"
        )));
    }
    // What was said of one address does not hold for another.
    if more.contains_key("email") && more.get("email") != claims.get("email") {
        claims.remove("email_verified");
    }
    claims.extend(more);
    Ok(())
}

fn describe(vendor: Vendor, mut claims: Claims) -> Person {
    claims.retain(|name, _| !TOKEN_CLAIMS.contains(&name.as_str()));
    let text = |name: &str| claims.get(name)?.as_str().filter(|text| !text.is_empty());
    // Cognito writes the word, and Entra ID at times the digit.
    let is_true = |name: &str| {
        claims
            .get(name)
            .is_some_and(|flag| flag == true || flag == "true" || flag == "1")
    };
    let is_verified = |address: &String| match vendor {
        // Anyone can keep a Google account under an address that they once had. Only Gmail and a
        // Workspace, which `hd` names, follow who has it now.
        Vendor::Google => {
            is_true("email_verified") && (text("hd").is_some() || address.ends_with("@gmail.com"))
        }
        // Its `email` is whatever was typed into the directory, unless the domain's owner is verified.
        Vendor::Entra => is_true("xms_edov"),
        Vendor::Other => is_true("email_verified"),
    };
    let tenant = match vendor {
        Vendor::Google => text("hd"),
        Vendor::Entra => text("tid"),
        Vendor::Other => None,
    };
    let address = text("email").map(str::to_ascii_lowercase);
    Person {
        subject: text("sub").unwrap_or_default().to_owned(),
        tenant: tenant.map(str::to_owned),
        verified_addresses: address.into_iter().filter(is_verified).collect(),
        claims,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_address_counts_only_if_its_provider_vouches_for_it() {
        use Vendor::{Entra, Google, Other};
        for (vendor, claims, counts, tenant) in [
            (
                Google,
                json!({"email_verified": true, "hd": "a.test"}),
                true,
                Some("a.test"),
            ),
            (
                Google,
                json!({"email_verified": false, "hd": "a.test"}),
                false,
                Some("a.test"),
            ),
            (Google, json!({"email_verified": true}), false, None),
            (
                Google,
                json!({"email_verified": true, "email": "ada@gmail.com"}),
                true,
                None,
            ),
            (
                Entra,
                json!({"xms_edov": true, "tid": "t"}),
                true,
                Some("t"),
            ),
            (
                Entra,
                json!({"xms_edov": false, "email_verified": true}),
                false,
                None,
            ),
            (
                Entra,
                json!({"preferred_username": "ada@a.test"}),
                false,
                None,
            ),
            (
                Other,
                json!({"email_verified": "true", "tid": "t"}),
                true,
                None,
            ),
            (Other, json!({"email_verified": "false"}), false, None),
            (Other, json!({"xms_edov": true}), false, None),
            (Entra, json!({"xms_edov": "1"}), true, None),
            (Entra, json!({"xms_edov": "0"}), false, None),
        ] {
            let mut all = claims.as_object().unwrap().clone();
            all.entry("email").or_insert(json!("Ada@a.test"));
            let person = describe(vendor, all);
            assert_eq!(!person.verified_addresses.is_empty(), counts, "{claims}");
            assert_eq!(person.tenant.as_deref(), tenant, "{claims}");
        }
    }

    #[test]
    fn google_is_asked_for_offline_access_in_its_own_way() {
        let metadata: Metadata = serde_json::from_value(json!({
            "issuer": GOOGLE,
            "authorization_endpoint": "",
            "token_endpoint": "",
            "scopes_supported": ["openid", "email", "profile"],
        }))
        .unwrap();
        assert_eq!(metadata.scopes(true), ["openid", "email", "profile"]);
        let expected = [("access_type", "offline"), ("prompt", "consent")];
        assert_eq!(metadata.offline_parameters(), expected);
    }
}
