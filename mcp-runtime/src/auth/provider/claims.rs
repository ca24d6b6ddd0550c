//! What a genuine token's claims mean: whether it is an access token, whose, and with what scopes.

use std::time::{Duration, SystemTime};

use serde_json::{Map, Value};

use super::{AuthError, VerifiedToken};
use crate::auth::{claim, scopes};
use crate::config::Reader;
use crate::handler::context::Caller;

pub(super) type Claims = Map<String, Value>;

/// How far the issuer's clock may be ahead of ours.
const CLOCK_SKEW: Duration = Duration::from_secs(60);
/// Entra ID and Okta call it `scp`.
const USUAL_SCOPE_CLAIMS: [&str; 2] = ["scope", "scp"];
/// Where Cognito, Keycloak and RFC 7662 state a token's type.
const TYPE_CLAIMS: [&str; 3] = ["token_use", "typ", "token_type"];
const ACCESS_TYPES: [&str; 4] = ["at+jwt", "access", "access_token", "bearer"];
const OTHER_TYPES: [&str; 8] = [
    "id",
    "id_token",
    "serialized-id",
    "refresh",
    "refresh_token",
    "offline",
    "logout",
    "dpop",
];
/// OpenID Connect defines these for ID tokens alone.
const ID_TOKEN_CLAIMS: [&str; 3] = ["nonce", "at_hash", "c_hash"];

pub(super) struct ClaimRules {
    scope_claims: Vec<String>,
}

impl ClaimRules {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let listed = reader.list("MCP_OAUTH_SCOPE_CLAIMS").map(scopes::split);
        Self {
            scope_claims: listed.unwrap_or_else(|| USUAL_SCOPE_CLAIMS.map(String::from).into()),
        }
    }

    pub(super) fn describe_jwt(
        &self,
        header_type: Option<&str>,
        claims: Claims,
    ) -> Result<VerifiedToken, AuthError> {
        check_type(header_type, &claims)?;
        self.describe(&["sub", "client_id", "azp"], claims)
    }

    /// RFC 7662 may name the user by `username` alone, and users must not share their client's id.
    pub(super) fn describe_opaque(&self, claims: Claims) -> Result<VerifiedToken, AuthError> {
        check_type(None, &claims)?;
        self.describe(&["sub", "username", "client_id"], claims)
    }

    fn describe(&self, id_claims: &[&str], claims: Claims) -> Result<VerifiedToken, AuthError> {
        let id = id_claims
            .iter()
            .find_map(|name| claims.get(*name)?.as_str().filter(|id| !id.is_empty()))
            .ok_or_else(|| invalid("has no `sub` or `client_id` claim"))?;
        if time(&claims, "nbf")?.is_some_and(|start| start > SystemTime::now() + CLOCK_SKEW) {
            return Err(invalid("is not valid yet"));
        }
        let expires_at = time(&claims, "exp")?;
        let scopes = self.scope_claims.iter();
        let scopes = scopes.flat_map(|name| texts(claim::find(&claims, name)));
        let caller = Caller::new(id).with_scopes(scopes.flat_map(str::split_whitespace));
        let resources = texts(claims.get("aud")).map(str::to_owned).collect();
        Ok(VerifiedToken {
            caller: caller.with_claims(claims),
            expires_at,
            resources,
        })
    }
}

/// The scopes that a client asked for and got. Roles may count as scopes, but cannot be asked for.
pub(in crate::auth) fn granted_scopes(claims: &Claims) -> impl Iterator<Item = &str> {
    let lists = USUAL_SCOPE_CLAIMS.iter().map(|name| claims.get(*name));
    lists.flat_map(texts).flat_map(str::split_whitespace)
}

pub(super) fn check_issuer(claims: &Claims, issuer: &str) -> Result<(), AuthError> {
    match claims.get("iss") {
        Some(named) if !texts(Some(named)).any(|named| named == issuer) => Err(invalid(&format!(
            "is from another issuer, {named}, and not from {issuer}"
        ))),
        _ => Ok(()),
    }
}

/// An issuer signs all its kinds of token with the same keys. RFC 9068 would have us demand the type
/// `at+jwt`, but most providers do not set it, so only a token that says otherwise is refused.
fn check_type(header_type: Option<&str>, claims: &Claims) -> Result<(), AuthError> {
    let has = |name: &&str| claims.get(*name).is_some_and(|value| !value.is_null());
    if has(&"cnf") {
        return Err(invalid(
            "is bound to a key by `cnf`, as with DPoP, and this server takes only unbound tokens",
        ));
    }
    let in_claims = TYPE_CLAIMS.iter().flat_map(|name| texts(claims.get(*name)));
    let mut says_access = false;
    for stated in header_type.into_iter().chain(in_claims) {
        let name = stated.to_ascii_lowercase();
        let name = name.strip_prefix("application/").unwrap_or(&name);
        // Okta's is `okta-internal-at+jwt`.
        if ACCESS_TYPES.contains(&name) || name.ends_with("-at+jwt") {
            says_access = true;
        } else if OTHER_TYPES.contains(&name) || name.contains('+') {
            return Err(invalid(&format!(
                "is not an access token: its type is {stated:?}"
            )));
        }
    }
    // Keycloak's access tokens may have a `nonce` too.
    if says_access || USUAL_SCOPE_CLAIMS.iter().any(has) {
        return Ok(());
    }
    let kind = match ID_TOKEN_CLAIMS.iter().any(has) {
        true => "an ID token",
        false if has(&"events") => "a logout or event token",
        false => return Ok(()),
    };
    Err(invalid(&format!(
        "is not an access token: it has the claims of {kind}"
    )))
}

fn time(claims: &Claims, name: &str) -> Result<Option<SystemTime>, AuthError> {
    let read = |seconds: &Value| {
        let since_epoch = Duration::try_from_secs_f64(seconds.as_f64()?).ok()?;
        SystemTime::UNIX_EPOCH.checked_add(since_epoch)
    };
    let seconds = claims.get(name).filter(|seconds| !seconds.is_null());
    let not_valid = || invalid(&format!("has no valid `{name}` claim"));
    seconds.map(|it| read(it).ok_or_else(not_valid)).transpose()
}

/// A claim that is one string or a list of them.
fn texts(claim: Option<&Value>) -> impl Iterator<Item = &str> {
    let values = match claim {
        Some(Value::Array(values)) => values.as_slice(),
        Some(value) => std::slice::from_ref(value),
        None => &[],
    };
    values.iter().filter_map(Value::as_str)
}

pub(super) fn invalid(why: &str) -> AuthError {
    AuthError::unauthenticated(format!("The token {why}"))
}
