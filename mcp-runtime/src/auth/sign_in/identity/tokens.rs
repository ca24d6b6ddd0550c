//! A provider's token endpoint, and the tokens that it gives.

use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::auth::AuthError;
use crate::auth::provider::client::{IssuerClient, json};
use crate::auth::sign_in::{protocol, secret};
use crate::config::Secret;
use crate::upstream::Proof;
use crate::wire::excerpt;

/// Longer than for other requests, because an answer that is not heard loses a refresh token.
const TIMEOUT: Duration = Duration::from_secs(8);
/// A token with less time left than this might expire on its way.
const MARGIN_SECONDS: u64 = 60;
/// The errors that are about the person's grant. Any other is about this server or the provider, and
/// must sign nobody out.
const REFUSALS: [&str; 9] = [
    "invalid_grant",
    "access_denied",
    "admin_policy_enforced",
    "consent_required",
    "interaction_required",
    "login_required",
    "bad_refresh_token",
    "bad_verification_code",
    "unverified_user_email",
];

/// Each holds a cause for the log.
#[derive(Debug)]
pub(in crate::auth::sign_in) enum ProviderError {
    /// The provider does not vouch for the person, or no longer does.
    Refused(String),
    /// The provider vouches for the person, but names no one tenant for them.
    NoTenant { account: String, cause: String },
    /// Nothing was learnt about the person.
    Failed(String),
}

impl ProviderError {
    pub fn cause(&self) -> &str {
        match self {
            Self::Refused(cause) | Self::NoTenant { cause, .. } | Self::Failed(cause) => cause,
        }
    }
}

impl From<AuthError> for ProviderError {
    fn from(error: AuthError) -> Self {
        Self::Failed(error.to_string())
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::auth::sign_in) struct ProviderTokens {
    pub access_token: String,
    pub refresh_token: Option<String>,
    pub expires_at: Option<u64>,
    /// It is read once, and not stored.
    #[serde(skip)]
    pub id_token: Option<String>,
}

impl ProviderTokens {
    pub fn is_fresh(&self) -> bool {
        let soon = secret::now() + MARGIN_SECONDS;
        self.expires_at.is_none_or(|expiry| soon < expiry)
    }
}

/// This server's registration at a provider.
pub(in crate::auth::sign_in) struct Registration {
    pub id: String,
    pub secret: Secret,
}

pub(in crate::auth::sign_in) struct TokenEndpoint<'a> {
    pub http: &'a IssuerClient,
    pub url: String,
    pub proof: Proof,
}

impl TokenEndpoint<'_> {
    pub async fn redeem(
        &self,
        code: &str,
        verifier: &str,
        redirect_uri: &str,
    ) -> Result<ProviderTokens, ProviderError> {
        self.ask(vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", verifier),
            ("redirect_uri", redirect_uri),
        ])
        .await
    }

    pub async fn refresh(&self, refresh_token: &str) -> Result<ProviderTokens, ProviderError> {
        self.refresh_with(refresh_token, &[]).await
    }

    pub async fn refresh_with(
        &self,
        refresh_token: &str,
        parameters: &[(&str, &str)],
    ) -> Result<ProviderTokens, ProviderError> {
        let mut form = vec![
            ("grant_type", "refresh_token"),
            ("refresh_token", refresh_token),
        ];
        form.extend_from_slice(parameters);
        let mut tokens = self.ask(form).await?;
        // A provider that does not rotate them sends none.
        let kept = || refresh_token.to_owned();
        tokens.refresh_token.get_or_insert_with(kept);
        Ok(tokens)
    }

    async fn ask(&self, form: Vec<(&str, &str)>) -> Result<ProviderTokens, ProviderError> {
        let sent = self.http.send(|client| {
            let mut form = form.clone();
            form.extend((self.proof.fields.iter()).map(|(name, value)| (*name, value.as_str())));
            let mut request = client.post(&self.url).timeout(TIMEOUT);
            if let Some(authorization) = &self.proof.authorization {
                request = request.header(AUTHORIZATION, authorization);
            }
            let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
            request.body(protocol::form(&form))
        });
        let response = sent.await?;
        let status = response.status();
        let answer: Value = json(response).await.unwrap_or_default();
        let text = |name: &str| answer[name].as_str().filter(|text| !text.is_empty());
        if let Some(access_token) = text("access_token").filter(|_| status.is_success()) {
            // Some providers write the number as a string.
            let lifetime = answer["expires_in"].as_u64();
            let lifetime = lifetime.or_else(|| text("expires_in")?.parse().ok());
            return Ok(ProviderTokens {
                access_token: access_token.to_owned(),
                refresh_token: text("refresh_token").map(str::to_owned),
                expires_at: lifetime.map(|seconds| secret::now().saturating_add(seconds)),
                id_token: text("id_token").map(str::to_owned),
            });
        }
        // GitHub sends its errors with 200, so the code decides. A description may quote the form.
        let code = text("error").unwrap_or_default();
        let mut description = text("error_description").unwrap_or_default().to_owned();
        for (_, value) in form.iter().filter(|(name, _)| is_secret(name)) {
            description = description.replace(value, "[SECRET]");
        }
        let said = format!("{code}: {description}");
        let cause = format!("{} answered {status}, {:?}", self.url, excerpt(&said));
        if REFUSALS.contains(&code) && status.as_u16() != 429 && !status.is_server_error() {
            return Err(ProviderError::Refused(cause));
        }
        Err(ProviderError::Failed(cause))
    }
}

fn is_secret(parameter: &str) -> bool {
    matches!(parameter, "code" | "code_verifier" | "refresh_token")
}
