//! What sign-in asks of any provider.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::github::GitHub;
use super::oidc::{Expected, GOOGLE, Oidc};
use super::person::{Needs, Person};
use super::tokens::{ProviderError, ProviderTokens, Registration, TokenEndpoint};
use crate::auth::provider::client::IssuerClient;
use crate::auth::sign_in::protocol::{OAuthError, with_query};
use crate::auth::sign_in::secret::{self, Digest};
use crate::auth::web_url::WebUrl;
use crate::auth::{claim, scopes};
use crate::config::Reader;
use crate::handler::context::Caller;
use crate::upstream::Proof;

const GITHUB: &str = "https://github.com";
/// In Entra ID's URLs, these stand for every tenant.
const ANY_TENANT: [&str; 3] = ["/common/v2.0", "/organizations/v2.0", "/consumers/v2.0"];

/// The secrets of one visit to the provider.
#[derive(Serialize, Deserialize)]
pub(in crate::auth::sign_in) struct Login {
    pub state: String,
    nonce: String,
    verifier: String,
}

impl Login {
    pub fn new() -> Result<Self, OAuthError> {
        Ok(Self {
            state: secret::random()?,
            nonce: secret::random()?,
            verifier: secret::random()?,
        })
    }
}

enum Protocol {
    GitHub(GitHub),
    Oidc(Oidc),
}

pub(in crate::auth::sign_in) struct IdentityProvider {
    /// What a page calls it.
    pub name: String,
    /// The provider and the registration, on both of which a subject may depend.
    pub id: String,
    protocol: Protocol,
    registration: Registration,
    /// `MCP_SIGN_IN_SCOPES`.
    pub more_scopes: Vec<String>,
    tenant_claim: Option<String>,
    callback_url: String,
    http: IssuerClient,
}

impl IdentityProvider {
    /// `None` means that the reader has recorded a problem.
    pub fn read(
        choice: &str,
        needs: Needs,
        callback_url: String,
        tenant_claim: Option<String>,
        reader: &mut Reader,
    ) -> Option<Self> {
        let id = reader.optional::<String>("MCP_SIGN_IN_CLIENT_ID");
        let secret = reader.secret("MCP_SIGN_IN_CLIENT_SECRET");
        let more_scopes = scopes::split(reader.list("MCP_SIGN_IN_SCOPES").unwrap_or_default());
        if id.is_none() || secret.is_none() {
            reader.problem(format!(
                "MCP_SIGN_IN needs MCP_SIGN_IN_CLIENT_ID and MCP_SIGN_IN_CLIENT_SECRET: register a \
                 web application at the provider, with the redirect URI {callback_url}"
            ));
        }
        let chosen = locate(choice).map_err(|why| format!("MCP_SIGN_IN is not valid: {why}"));
        let (url, is_github) = chosen.map_err(|problem| reader.problem(problem)).ok()?;
        check_needs(&needs, is_github, url.origin == GOOGLE, reader);
        let registration = Registration {
            id: id?.trim().to_owned(),
            secret: secret?,
        };
        let host = url.origin.split_once("://")?.1;
        let name = match host {
            _ if is_github => "GitHub",
            "accounts.google.com" => "Google",
            "login.microsoftonline.com" => "Microsoft",
            host => host,
        };
        if needs.tenants && tenant_claim.is_none() && !matches!(name, "Google" | "Microsoft") {
            reader.warn(
                "MCP_SIGN_IN_ALLOW has tenant:, and only Google and Entra ID give people one by \
                 themselves: set MCP_OAUTH_TENANT_CLAIM to the claim that holds it",
            );
        }
        Some(Self {
            name: name.to_owned(),
            id: format!("{}{} {}", url.origin, url.path, registration.id),
            protocol: match is_github {
                true => Protocol::GitHub(GitHub::new(&url, needs)),
                false => Protocol::Oidc(Oidc::new(&url, &registration.id, needs.groups)),
            },
            registration,
            more_scopes,
            tenant_claim,
            callback_url,
            http: IssuerClient::private(&url),
        })
    }

    /// Where to send the browser. A visit that is not for a grant asks only who the person is.
    pub async fn login_url(
        &self,
        login: &Login,
        is_for_grant: bool,
    ) -> Result<String, ProviderError> {
        let challenge = Digest::of(&login.verifier).0;
        let mut parameters = vec![
            ("response_type", "code"),
            ("client_id", self.registration.id.as_str()),
            ("redirect_uri", &self.callback_url),
            ("state", &login.state),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ];
        let (url, scopes) = match &self.protocol {
            Protocol::GitHub(github) => {
                parameters.push(("prompt", "select_account"));
                (github.authorization_url(), github.scopes())
            }
            Protocol::Oidc(oidc) => {
                let metadata = oidc.metadata().await?;
                parameters.push(("nonce", &login.nonce));
                parameters.extend(match is_for_grant {
                    true => metadata.offline_parameters(),
                    false => metadata.choice_parameters(),
                });
                let mut scopes = metadata.scopes(oidc.needs_groups);
                scopes.retain(|scope| is_for_grant || *scope != scopes::OFFLINE_ACCESS);
                (metadata.authorization_endpoint.clone(), scopes)
            }
        };
        let more_scopes = self.more_scopes.iter().map(String::as_str);
        let more_scopes = more_scopes.filter(|_| is_for_grant);
        let scope = scopes::joined(scopes.iter().copied().chain(more_scopes));
        if !scope.is_empty() {
            parameters.push(("scope", &scope));
        }
        Ok(with_query(&url, &parameters))
    }

    /// Who the code is for. `issuer` is the `iss` parameter that came with it.
    pub async fn redeem(
        &self,
        login: &Login,
        code: &str,
        issuer: Option<&str>,
    ) -> Result<(Person, ProviderTokens), ProviderError> {
        if let Protocol::Oidc(oidc) = &self.protocol
            && !oidc.metadata().await?.may_have_sent(issuer)
        {
            let cause = "the callback's `iss` is not the provider's";
            return Err(ProviderError::Refused(cause.to_owned()));
        }
        let endpoint = self.token_endpoint().await?;
        let tokens = endpoint.redeem(code, &login.verifier, &self.callback_url);
        let tokens = tokens.await?;
        let person = self.person(&tokens, Expected::Nonce(&login.nonce)).await?;
        Ok((person, tokens))
    }

    /// The pace at which it is asked about codes that turn out wrong. GitHub allows an app 2,000 requests
    /// for tokens in an hour, which replicas share.
    pub fn wrong_code_interval(&self) -> Duration {
        match self.protocol {
            Protocol::GitHub(_) => Duration::from_secs(20),
            Protocol::Oidc(_) => Duration::from_millis(100),
        }
    }

    /// Whether the provider can be asked about the person for as long as a grant lasts.
    pub fn can_check_again(&self, tokens: &ProviderTokens) -> bool {
        tokens.refresh_token.is_some()
            || matches!(self.protocol, Protocol::GitHub(_)) && tokens.expires_at.is_none()
    }

    /// What the provider says of the person now, if anything. The tokens may have changed even if this fails.
    pub async fn check_again(
        &self,
        known: &Person,
        tokens: &mut ProviderTokens,
    ) -> Result<Option<Person>, ProviderError> {
        if !self.can_check_again(tokens) {
            return Ok(None);
        }
        // Refreshing at GitHub ends the access token, which a call may be using.
        if matches!(self.protocol, Protocol::Oidc(_)) || !tokens.is_fresh() {
            self.refresh(tokens).await?;
        }
        if let Protocol::Oidc(oidc) = &self.protocol
            && tokens.id_token.is_none()
            && oidc.metadata().await?.userinfo().is_none()
        {
            return Ok(None);
        }
        let person = self.person(tokens, Expected::Person(known)).await?;
        if person.subject != known.subject {
            let cause = "the provider now names someone else";
            return Err(ProviderError::Refused(cause.to_owned()));
        }
        Ok(Some(person))
    }

    pub async fn refresh(&self, tokens: &mut ProviderTokens) -> Result<(), ProviderError> {
        let lacking = || ProviderError::Refused("the provider gave no refresh token".to_owned());
        let refresh_token = tokens.refresh_token.as_ref().ok_or_else(lacking)?;
        let endpoint = self.token_endpoint().await?;
        *tokens = match self.scope_at_refresh().await? {
            Some(scope) => {
                let parameters = [("scope", scope.as_str())];
                endpoint.refresh_with(refresh_token, &parameters).await?
            }
            None => endpoint.refresh(refresh_token).await?,
        };
        Ok(())
    }

    /// Most providers get none, since they refuse a scope that the person withheld.
    async fn scope_at_refresh(&self) -> Result<Option<String>, ProviderError> {
        let Protocol::Oidc(oidc) = &self.protocol else {
            return Ok(None);
        };
        let metadata = oidc.metadata().await?;
        let usual = metadata.scopes(oidc.needs_groups);
        let more_scopes = self.more_scopes.iter().map(String::as_str);
        let scope = scopes::joined(usual.iter().copied().chain(more_scopes));
        Ok(metadata.needs_scope_at_refresh().then_some(scope))
    }

    async fn person(
        &self,
        tokens: &ProviderTokens,
        expected: Expected<'_>,
    ) -> Result<Person, ProviderError> {
        let mut person = match &self.protocol {
            Protocol::GitHub(github) => github.person(&self.http, &tokens.access_token).await?,
            Protocol::Oidc(oidc) => oidc.person(&self.http, tokens, expected).await?,
        };
        if let Some(name) = &self.tenant_claim {
            let caller = Caller::new("").with_claims(person.claims.clone());
            let caller = claim::with_tenant(caller, name);
            let caller = caller.map_err(|error| ProviderError::NoTenant {
                account: person.label().to_owned(),
                cause: format!("{error}, for {:?}", person.label()),
            })?;
            person.tenant = caller.tenant().map(str::to_owned);
        }
        Ok(person)
    }

    async fn token_endpoint(&self) -> Result<TokenEndpoint<'_>, ProviderError> {
        let (url, takes_secret_in_form) = match &self.protocol {
            Protocol::GitHub(github) => (github.token_url(), true),
            Protocol::Oidc(oidc) => {
                let metadata = oidc.metadata().await?;
                let url = metadata.token_endpoint.clone();
                (url, metadata.takes_secret_in_form())
            }
        };
        let Registration { id, secret } = &self.registration;
        Ok(TokenEndpoint {
            http: &self.http,
            url,
            proof: Proof::of_secret(id, secret.expose().trim(), takes_secret_in_form),
        })
    }
}

/// The provider's URL, and whether it is a GitHub.
fn locate(choice: &str) -> Result<(WebUrl, bool), &'static str> {
    let (word, rest) = choice.split_once(':').unwrap_or((choice, ""));
    let (url, is_github) = match (word.trim().to_ascii_lowercase().as_str(), rest) {
        ("google", "") => (GOOGLE, false),
        ("github", "") => (GITHUB, true),
        ("github", url) => (url, true),
        _ => (choice, false),
    };
    let url = WebUrl::parse(url).ok_or(
        "expected github, google, or the URL of an OpenID Connect issuer, such as \
         https://login.microsoftonline.com/TENANT_ID/v2.0",
    )?;
    if url.is_open_to_eavesdroppers() {
        return Err("the provider must use https, unless it is on this machine");
    }
    if ANY_TENANT.contains(&url.path.to_ascii_lowercase().as_str()) {
        return Err(
            "that issuer stands for many tenants, whose administrators choose their own users' \
             groups and roles; put your tenant's id in the URL",
        );
    }
    if url.path.contains("/.well-known/") {
        return Err("expected the issuer, which is the part before /.well-known");
    }
    let is_github = is_github || url.origin == GITHUB;
    Ok((url, is_github))
}

/// An entry that this provider can never match is a mistake.
fn check_needs(needs: &Needs, is_github: bool, is_google: bool, reader: &mut Reader) {
    if !is_github && needs.organizations.len() + needs.teams.len() > 0 {
        reader.problem("MCP_SIGN_IN_ALLOW has org: or team:, which only GitHub knows");
    }
    if needs.groups && (is_github || is_google) {
        reader.problem(
            "MCP_SIGN_IN_ALLOW has group: or role:, which this provider does not tell: list \
             people or domains, or for GitHub org: and team:",
        );
    }
    if needs.domains && is_github {
        reader.warn(
            "MCP_SIGN_IN_ALLOW has a mail domain, and GitHub keeps an address verified after its \
             owner has left the company: org:NAME follows who is there now",
        );
    }
}
