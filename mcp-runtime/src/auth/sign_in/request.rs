//! A client's authorization request, once it has been checked.

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use super::protocol::{OAuthError, Parameters, with_query};
use super::secret::{self, Digest};
use super::server::SignIn;

/// With the rest of the request, these must fit in a cookie.
const MAX_STATE_AND_URI_BYTES: usize = 2000;

/// The way back to a client, at a redirect URI that it has registered.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ReturnPath {
    pub client_name: String,
    pub redirect_uri: String,
    pub state: Option<String>,
}

impl ReturnPath {
    pub fn with_code(&self, sign_in: &SignIn, code: &str) -> String {
        self.url(sign_in, vec![("code", code)])
    }

    pub fn with_error(&self, sign_in: &SignIn, error: &OAuthError) -> String {
        // The description of a refusal may say who the person is, which the client has no right to know.
        if error.status() == StatusCode::FORBIDDEN {
            return self.url(sign_in, vec![("error", error.code)]);
        }
        // RFC 6749, 4.1.2.1, allows only these signs.
        let is_refused = |sign: char| !matches!(sign, ' '..='~') || matches!(sign, '"' | '\\');
        let description = error.description.replace(is_refused, "?");
        let parameters = vec![("error", error.code), ("error_description", &description)];
        self.url(sign_in, parameters)
    }

    fn url<'a>(&'a self, sign_in: &'a SignIn, mut parameters: Vec<(&'a str, &'a str)>) -> String {
        parameters.extend(self.state.as_deref().map(|state| ("state", state)));
        parameters.push(("iss", &sign_in.site.issuer));
        with_query(&self.redirect_uri, &parameters)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct AuthorizationRequest {
    pub back: ReturnPath,
    pub client: Digest,
    pub challenge: Digest,
    /// What the consent page shows, and so the most that the grant can have.
    pub scopes: Vec<String>,
}

impl AuthorizationRequest {
    pub fn check(
        sign_in: &SignIn,
        parameters: &Parameters,
        back: ReturnPath,
    ) -> Result<Self, OAuthError> {
        if parameters.required("response_type")? != "code" {
            let why = "The response_type must be code.";
            return Err(OAuthError::new("unsupported_response_type", why));
        }
        let challenge = parameters.optional("code_challenge")?.unwrap_or_default();
        let method = parameters.optional("code_challenge_method")?;
        if method != Some("S256") || !secret::is_256_bits(challenge) {
            let why =
                "PKCE is required: send a code_challenge, with the code_challenge_method S256.";
            return Err(OAuthError::invalid_request(why));
        }
        let state = parameters.optional("state")?.unwrap_or_default();
        if state.len() + back.redirect_uri.len() > MAX_STATE_AND_URI_BYTES {
            return Err(OAuthError::invalid_request(format!(
                "The state and the redirect_uri are over {MAX_STATE_AND_URI_BYTES} bytes together."
            )));
        }
        sign_in.site.check_resource(parameters)?;
        Ok(Self {
            back,
            client: Digest::of(parameters.required("client_id")?),
            challenge: Digest(challenge.to_owned()),
            scopes: scopes(sign_in, parameters.optional("scope")?),
        })
    }
}

/// Hosts add scopes of their own, so those that nobody can have are passed over. A request that
/// names no other asks for whatever the person may have.
fn scopes(sign_in: &SignIn, asked: Option<&str>) -> Vec<String> {
    let is_asked =
        |scope: &String| asked.is_some_and(|asked| asked.split(' ').any(|name| name == scope));
    let mut scopes = sign_in.scopes.clone();
    if scopes.iter().any(is_asked) {
        scopes.retain(|scope| is_asked(scope) || sign_in.required_scopes.contains(scope));
    }
    scopes
}
