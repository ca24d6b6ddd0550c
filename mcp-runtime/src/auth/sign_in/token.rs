//! The token endpoint, and revocation (RFC 7009).

use std::sync::Arc;

use serde_json::{Value, json};

use super::grant::{Grant, Issued, Standing};
use super::grants::{self, ended};
use super::protocol::{OAuthError, Parameters};
use super::secret::{TokenKind, now};
use super::server::SignIn;

/// RFC 7636, 4.1.
const VERIFIER_CHARS: std::ops::RangeInclusive<usize> = 43..=128;

pub(super) async fn issue(sign_in: &Arc<SignIn>, form: &Parameters) -> Result<Value, OAuthError> {
    sign_in.site.check_resource(form)?;
    let issued = match form.required("grant_type")? {
        "authorization_code" => redeem(sign_in, form).await?,
        "refresh_token" => refresh(sign_in, form).await?,
        _ => {
            let why = "The grant_type must be authorization_code or refresh_token.";
            return Err(OAuthError::new("unsupported_grant_type", why));
        }
    };
    Ok(json!({
        "access_token": issued.access_token,
        "token_type": "Bearer",
        "expires_in": issued.expires_in,
        "refresh_token": issued.refresh_token,
        "scope": issued.scopes.join(" "),
    }))
}

/// Only a request that would have passed counts as a second use. Otherwise whoever finds a code in
/// a browser's history could end its grant (OAuth 2.1, 7.5.3).
async fn redeem(sign_in: &SignIn, form: &Parameters) -> Result<Issued, OAuthError> {
    let client_id = form.required("client_id")?;
    let verifier = form.required("code_verifier")?;
    let redirect_uri = form.optional("redirect_uri")?;
    let code = TokenKind::Code.read(form.required("code")?);
    let code = code.ok_or_else(ended)?;
    loop {
        let record = grants::read(sign_in, &code.grant).await?;
        let record = record.filter(|record| record.grant.code.digest.is_of(&code.text));
        let mut record = record.ok_or_else(ended)?;
        let grant = &mut record.grant;
        check_client(grant, client_id)?;
        if !VERIFIER_CHARS.contains(&verifier.len()) || !grant.code.challenge.is_of(verifier) {
            let why = "The code_verifier does not match the code_challenge.";
            return Err(OAuthError::invalid_grant(why));
        }
        if redirect_uri.is_some_and(|uri| uri != grant.code.redirect_uri) {
            let why = "The redirect_uri is not the one that the code was sent to.";
            return Err(OAuthError::invalid_grant(why));
        }
        if grant.rotation.is_some() {
            record.end(sign_in, "its code was used twice").await?;
            return Err(ended());
        }
        let scopes = grants::still_allowed(sign_in, &grant.person, &grant.scopes);
        let issued = grant.issue(&code, scopes.ok_or_else(ended)?, now())?;
        if record.save(sign_in).await? {
            return Ok(issued);
        }
    }
}

async fn refresh(sign_in: &Arc<SignIn>, form: &Parameters) -> Result<Issued, OAuthError> {
    // OAuth 2.1, 4.3.1, lets a client leave it out.
    let client_id = form.optional("client_id")?;
    let token = TokenKind::Refresh.read(form.required("refresh_token")?);
    let token = token.ok_or_else(ended)?;
    let asked = form.optional("scope")?.unwrap_or_default().split(' ');
    let narrowed = asked.filter(|scope| sign_in.scopes.iter().any(|known| known == scope));
    let narrowed = narrowed.map(str::to_owned).collect();
    // This comes before the lock, which a stranger must not be able to take.
    let record = grants::read(sign_in, &token.grant).await?;
    let record = record.filter(|record| record.grant.standing(&token, now()) != Standing::Forged);
    let record = record.ok_or_else(ended)?;
    if let Some(client_id) = client_id {
        check_client(&record.grant, client_id)?;
    }
    grants::refresh(sign_in, token, narrowed).await
}

/// Every installation of a host may have the same client id, so only the token says which grant
/// ends. One that is not known is no error, since what the client wanted is true.
pub(super) async fn revoke(sign_in: &SignIn, form: &Parameters) -> Result<Value, OAuthError> {
    let text = form.required("token")?;
    let client_id = form.optional("client_id")?;
    let token = TokenKind::Refresh.read(text);
    if let Some(token) = token.or_else(|| TokenKind::Access.read(text))
        && let Some(record) = grants::read(sign_in, &token.grant).await?
        && (record.grant.access_token(&token).is_some()
            || record.grant.standing(&token, now()) != Standing::Forged)
    {
        if let Some(client_id) = client_id {
            check_client(&record.grant, client_id)?;
        }
        record.end(sign_in, "its client revoked it").await?;
    }
    Ok(json!({}))
}

fn check_client(grant: &Grant, client_id: &str) -> Result<(), OAuthError> {
    let other = || OAuthError::invalid_grant("The grant belongs to another client.");
    grant
        .client
        .is_of(client_id)
        .then_some(())
        .ok_or_else(other)
}
