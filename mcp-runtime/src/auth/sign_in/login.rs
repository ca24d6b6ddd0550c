//! A browser's trip to the provider and back, which proves whose browser it is.
//!
//! All that is needed on its return is sealed into a cookie, which is named after the `state`. So a
//! callback can be finished only by the browser that set out.

use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};

use super::browser::{self, Cookies};
use super::identity::{Login, Person, ProviderError, ProviderTokens};
use super::protocol::{OAuthError, Parameters, Response, see_other};
use super::request::AuthorizationRequest;
use super::server::SignIn;
use crate::wire::excerpt;

const LOGIN: &str = "login";
/// Browsers drop a cookie of over 4,096 bytes, with its name.
const MAX_COOKIE_BYTES: usize = 4000;
/// Proxies refuse a header of over 8 KiB, so the oldest sign-ins that were left unfinished give way.
const MAX_BYTES_OF_COOKIES: usize = 6000;

/// What the person is signing in for.
#[derive(Serialize, Deserialize)]
pub(super) enum Purpose {
    Authorize(AuthorizationRequest),
    /// To connect an account, by the invitation with this id.
    Connect(String),
    /// To see their connected accounts.
    Accounts,
}

/// A browser that has come back.
pub(super) struct Arrival {
    pub purpose: Purpose,
    pub outcome: Result<(Person, ProviderTokens), OAuthError>,
}

pub(super) async fn start(
    sign_in: &SignIn,
    headers: &HeaderMap,
    purpose: &Purpose,
) -> Result<Response, OAuthError> {
    let login = Login::new()?;
    let sealed = browser::seal(sign_in, LOGIN, (&login, purpose))?;
    if sealed.len() > MAX_COOKIE_BYTES {
        let why = "The request is too long. Send a shorter state, or fewer scopes.";
        return Err(OAuthError::invalid_request(why));
    }
    let is_for_grant = matches!(purpose, Purpose::Authorize(_));
    let url = sign_in.provider.login_url(&login, is_for_grant).await;
    let mut response = see_other(&url.map_err(|error| sign_in.provider_failed(&error))?);
    let cookies = Cookies::of_kind(sign_in, LOGIN);
    let mut bytes = sealed.len();
    for (id, value) in cookies.sent(headers).into_iter().rev() {
        bytes += id.len() + value.len();
        if bytes > MAX_BYTES_OF_COOKIES {
            cookies.remove(&mut response, id);
        }
    }
    cookies.set(&mut response, &login.state, &sealed);
    Ok(response)
}

/// Gives the arrival to `finish`. `None` if this browser did not set out, or did so too long ago.
pub(super) async fn arrive<F: Future<Output = Response>>(
    sign_in: &SignIn,
    headers: &HeaderMap,
    parameters: &Parameters,
    finish: impl FnOnce(Arrival) -> F,
) -> Option<Response> {
    let state = parameters.required("state").ok()?;
    let cookies = Cookies::of_kind(sign_in, LOGIN);
    let mut sent = cookies.sent(headers).into_iter();
    let (_, sealed) = sent.find(|(id, _)| *id == state)?;
    let (login, purpose): (Login, Purpose) = browser::open(sign_in, LOGIN, sealed)?;
    if login.state != state {
        return None;
    }
    let outcome = identify(sign_in, &login, parameters).await;
    let mut response = finish(Arrival { purpose, outcome }).await;
    cookies.remove(&mut response, state);
    Some(response)
}

async fn identify(
    sign_in: &SignIn,
    login: &Login,
    parameters: &Parameters,
) -> Result<(Person, ProviderTokens), OAuthError> {
    let provider = &sign_in.provider;
    if let Some(code) = parameters.optional("error")? {
        let description = parameters.optional("error_description")?;
        let said = format!("{code}: {}", description.unwrap_or_default());
        let cause = format!("the browser came back with {:?}", excerpt(&said));
        let error = sign_in.provider_failed(&ProviderError::Failed(cause));
        return Err(match code {
            "access_denied" => OAuthError::access_denied(format!(
                "The sign-in was cancelled or refused at {}.",
                provider.name
            )),
            _ => error,
        });
    }
    let code = parameters.required("code")?;
    let issuer = parameters.optional("iss")?;
    let busy = || OAuthError::unavailable("The server is busy. Try again shortly.");
    let _permit = sign_in.redemptions.begin().ok_or_else(busy)?;
    let redeemed = provider.redeem(login, code, issuer).await;
    let (person, tokens) = redeemed.map_err(|error| {
        sign_in.redemptions.count_failure();
        let told = sign_in.provider_failed(&error);
        match error {
            ProviderError::Failed(_) => told,
            _ => OAuthError::access_denied(told.description),
        }
    })?;
    if sign_in.scopes_of(&person).is_none() {
        return Err(not_listed(sign_in, &person));
    }
    Ok((person, tokens))
}

fn not_listed(sign_in: &SignIn, person: &Person) -> OAuthError {
    let (label, subject) = (person.label(), &person.subject);
    let mut why = format!(
        "MCP_SIGN_IN_ALLOW has no entry for {label:?}, whose id is {subject:?}, or none with the required scopes"
    );
    if person.verified_addresses.is_empty() && person.claims.contains_key("email") {
        why += "; the provider does not vouch for their mail address";
    }
    if person.claims.contains_key("_claim_names") {
        why += "; they are in too many groups for the provider to list, so use a role";
    }
    sign_in.log_refusal(&why);
    OAuthError::access_denied(format!(
        "The account {label} (id {subject}) may not use this server. Ask its administrator for \
         access, or sign in with another account."
    ))
}
