//! Grants in the store: making one, changing it, ending it, and finding the caller of a token.
//!
//! Once its code is used, a grant is changed only under its lock, because a change may spend the
//! provider's refresh token. Ending it takes no lock: the swap of a change that is under way fails.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::grant::{self, Code, Grant, Issued, Standing};
use super::identity::{Person, ProviderError, ProviderTokens};
use super::protocol::OAuthError;
use super::request::AuthorizationRequest;
use super::secret::{self, Digest, Token, TokenKind, now};
use super::server::SignIn;
use crate::auth::{AuthError, VerifiedToken};
use crate::clock::since_1970;
use crate::config::Secret;
use crate::handler::context::Caller;
use crate::store::{Unavailable, exclusively, swap_with_retries};

/// A person's oldest sign-in gives way to one more than this, so nobody can fill the store.
const MAX_GRANTS_OF_A_PERSON: usize = 100;

/// A grant as it was read.
pub(super) struct Record {
    id: String,
    sealed: Vec<u8>,
    pub grant: Grant,
}

/// A grant that no key opens counts as ended, so that its client signs in again.
pub(super) async fn read(sign_in: &SignIn, id: &str) -> Result<Option<Record>, Unavailable> {
    let store = sign_in.store()?;
    let name = sign_in.name("grant", id);
    let Some(sealed) = store.read_sealed(&name).await? else {
        return Ok(None);
    };
    let Some(json) = store.open(&name, &sealed) else {
        return Ok(None);
    };
    let grant = serde_json::from_slice::<Grant>(&json).ok();
    let Some(grant) = grant.filter(|grant| grant.version == grant::VERSION) else {
        sign_in.log_refusal("A grant was written by a later release of this server");
        return Err(Unavailable);
    };
    let id = id.to_owned();
    Ok((now() < grant.expires_at()).then_some(Record { id, sealed, grant }))
}

/// Returns whether the record was still as it was read.
async fn write(
    sign_in: &SignIn,
    id: &str,
    expected: Option<&[u8]>,
    grant: &Grant,
) -> Result<bool, Unavailable> {
    let store = sign_in.store()?;
    let name = sign_in.name("grant", id);
    let sealed = store.seal(&name, &serde_json::to_vec(grant).map_err(|_| Unavailable)?)?;
    let lifetime = Duration::from_secs(grant.expires_at().saturating_sub(now()).max(1));
    swap_with_retries(store, &name, expected, Some((&sealed, lifetime))).await
}

impl Record {
    pub async fn save(&self, sign_in: &SignIn) -> Result<bool, Unavailable> {
        write(sign_in, &self.id, Some(&self.sealed), &self.grant).await
    }

    /// Ends the grant, and with it all its tokens.
    pub async fn end(&self, sign_in: &SignIn, why: &str) -> Result<(), Unavailable> {
        remove(sign_in, &self.id).await?;
        let caller = &self.grant.person.subject;
        let client = &self.grant.client_name;
        tracing::info!(caller, client, "A sign-in has ended: {why}");
        Ok(())
    }
}

async fn remove(sign_in: &SignIn, id: &str) -> Result<(), Unavailable> {
    let store = sign_in.store()?;
    let name = sign_in.name("grant", id);
    while let Some(sealed) = store.read_sealed(&name).await? {
        if store.swap(&name, Some(&sealed), None).await? {
            break;
        }
    }
    Ok(())
}

/// Makes a grant, and gives its code.
pub(super) async fn create(
    sign_in: &SignIn,
    request: &AuthorizationRequest,
    person: Person,
    provider_tokens: ProviderTokens,
) -> Result<String, OAuthError> {
    let id = secret::random()?;
    let code = TokenKind::Code.write(&id, &[&secret::random()?]);
    let lifetime = match sign_in.provider.can_check_again(&provider_tokens) {
        true => grant::LONGEST_SECONDS,
        false => {
            sign_in.warn_of_unchecked_grant();
            grant::UNCHECKED_SECONDS
        }
    };
    let grant = Grant {
        version: grant::VERSION,
        client: request.client.clone(),
        client_name: request.back.client_name.clone(),
        scopes: still_allowed(sign_in, &person, &request.scopes).unwrap_or_default(),
        person,
        provider_tokens,
        created_at: now(),
        ends_at: now() + lifetime,
        code: Code {
            digest: Digest::of(&code),
            challenge: request.challenge.clone(),
            redirect_uri: request.back.redirect_uri.clone(),
        },
        rotation: None,
        access_tokens: Vec::new(),
    };
    write(sign_in, &id, None, &grant).await?;
    make_room(sign_in, &grant.person, &id).await?;
    let caller = &grant.person.subject;
    tracing::info!(caller, client = grant.client_name, "A person has signed in");
    Ok(code)
}

/// Each member of a person's set is `MILLISECONDS.GRANT`, so that the oldest sorts first.
async fn make_room(sign_in: &SignIn, person: &Person, id: &str) -> Result<(), Unavailable> {
    let store = sign_in.store()?;
    let set = sign_in.name("person", &store.name_for(&person.subject));
    let member = format!("{:015}.{id}", since_1970().as_millis());
    let lifetime = Duration::from_secs(grant::LONGEST_SECONDS);
    if store.enter(&set, &member, lifetime).await? <= MAX_GRANTS_OF_A_PERSON {
        return Ok(());
    }
    let mut members = store.members(&set).await?;
    members.sort();
    let mut live = 0;
    for member in members.iter().rev() {
        let id = member.split_once('.').unwrap_or_default().1;
        if let Some(record) = read(sign_in, id).await? {
            live += 1;
            if live <= MAX_GRANTS_OF_A_PERSON {
                continue;
            }
            let why = "it was the oldest of too many";
            record.end(sign_in, why).await?;
        }
        store.leave(&set, member).await;
    }
    Ok(())
}

/// Those of `scopes` that the list gives the person, or `None` if it does not let them in.
pub(super) fn still_allowed(
    sign_in: &SignIn,
    person: &Person,
    scopes: &[String],
) -> Option<Vec<String>> {
    let mut allowed = sign_in.scopes_of(person)?;
    allowed.retain(|scope| scopes.contains(scope));
    Some(allowed)
}

pub(super) fn ended() -> OAuthError {
    OAuthError::invalid_grant("The grant is not known, or has ended. Sign in again.")
}

/// `narrowed` is the `scope` of the request, which can only take scopes away.
pub(super) async fn refresh(
    sign_in: &Arc<SignIn>,
    token: Token,
    narrowed: Vec<String>,
) -> Result<Issued, OAuthError> {
    let lock = sign_in.name("grant", &token.grant);
    let shared = Arc::clone(sign_in);
    let work = async move { rotate(&shared, &token, &narrowed).await };
    exclusively(sign_in.store()?, &lock, work).await?
}

async fn rotate(
    sign_in: &SignIn,
    token: &Token,
    narrowed: &[String],
) -> Result<Issued, OAuthError> {
    let mut record = read(sign_in, &token.grant).await?.ok_or_else(ended)?;
    let arrived = now();
    match record.grant.standing(token, arrived) {
        Standing::Forged => return Err(ended()),
        Standing::Replayed => {
            let why = "an old refresh token came back, so it may have been stolen";
            record.end(sign_in, why).await?;
            return Err(ended());
        }
        Standing::Racing => {}
        Standing::Due => {
            let grant = &mut record.grant;
            let checked = (sign_in.provider).check_again(&grant.person, &mut grant.provider_tokens);
            match checked.await {
                Ok(Some(person)) => grant.person = person,
                Ok(None) => {
                    sign_in.warn_of_unchecked_grant();
                    grant.ends_at = grant.ends_at.min(arrived + grant::UNCHECKED_SECONDS);
                }
                Err(error) => return Err(after_failure(sign_in, &record, &error).await?),
            }
        }
    }
    let Some(mut scopes) = still_allowed(sign_in, &record.grant.person, &record.grant.scopes)
    else {
        let why = "MCP_SIGN_IN_ALLOW no longer lets the person in";
        record.end(sign_in, why).await?;
        return Err(OAuthError::invalid_grant(
            "The account may no longer use this server.",
        ));
    };
    if !narrowed.is_empty() {
        scopes.retain(|scope| narrowed.contains(scope) || sign_in.required_scopes.contains(scope));
    }
    let issued = record.grant.issue(token, scopes, arrived)?;
    record
        .save(sign_in)
        .await?
        .then_some(issued)
        .ok_or_else(ended)
}

/// A refusal ends the grant. After an outage it stays, with any tokens that the provider did give.
async fn after_failure(
    sign_in: &SignIn,
    record: &Record,
    error: &ProviderError,
) -> Result<OAuthError, Unavailable> {
    let told = sign_in.provider_failed(error);
    match error {
        ProviderError::Refused(_) => record.end(sign_in, "the provider refused it").await?,
        ProviderError::NoTenant { .. } => record.end(sign_in, "it has no tenant").await?,
        ProviderError::Failed(_) => drop(record.save(sign_in).await?),
    }
    Ok(told)
}

/// The person's access token at the provider. It is refreshed if it is about to expire, or is the
/// one that an API has `rejected`. One that cannot be refreshed is given again, because an API's 401
/// is no verdict of the provider, and must not end the grant.
pub(super) async fn provider_token(
    sign_in: &Arc<SignIn>,
    id: &str,
    rejected: Option<Secret>,
) -> Result<Secret, OAuthError> {
    let usable = move |tokens: &ProviderTokens| {
        let token = tokens.access_token.as_str();
        let is_rejected = rejected.as_ref().map(Secret::expose) == Some(token);
        let is_replaced = is_rejected && tokens.refresh_token.is_some();
        (tokens.is_fresh() && !is_replaced).then(|| Secret::new(token))
    };
    let record = read(sign_in, id).await?.ok_or_else(ended)?;
    if let Some(token) = usable(&record.grant.provider_tokens) {
        return Ok(token);
    }
    let shared = Arc::clone(sign_in);
    let work = async move {
        let mut record = read(&shared, &record.id).await?.ok_or_else(ended)?;
        let tokens = &mut record.grant.provider_tokens;
        if let Some(token) = usable(tokens) {
            return Ok(token);
        }
        if let Err(error) = shared.provider.refresh(tokens).await {
            return Err(after_failure(&shared, &record, &error).await?);
        }
        let token = Secret::new(tokens.access_token.as_str());
        record
            .save(&shared)
            .await?
            .then_some(token)
            .ok_or_else(ended)
    };
    exclusively(sign_in.store()?, &sign_in.name("grant", id), work).await?
}

/// Reads the store for each request, so that a grant's end holds at once on every replica.
pub(in crate::auth) async fn verify(
    sign_in: &SignIn,
    bearer: &str,
) -> Result<VerifiedToken, AuthError> {
    let not_ours = || AuthError::unauthenticated("The token is not an access token of this server");
    let unknown =
        || AuthError::unauthenticated("The token is not known here, or its sign-in has ended");
    let token = TokenKind::Access.read(bearer).ok_or_else(not_ours)?;
    let record = read(sign_in, &token.grant).await;
    let record =
        record.map_err(|_| AuthError::unavailable("the store cannot be used to check a token"))?;
    let Record { id, grant, .. } = record.ok_or_else(unknown)?;
    let access = grant.access_token(&token).ok_or_else(unknown)?;
    let expiry = SystemTime::UNIX_EPOCH + Duration::from_secs(access.expires_at);
    let scopes = still_allowed(sign_in, &grant.person, &access.scopes);
    let unlisted = || AuthError::unauthenticated("The account may no longer use this server");
    let mut person = grant.person;
    person.forget_unverified_address();
    let mut caller = Caller::new(person.subject)
        .with_scopes(scopes.ok_or_else(unlisted)?)
        .with_claims(person.claims)
        .with_claims([("sid".to_owned(), id.into())]);
    if let Some(tenant) = person.tenant {
        caller = caller.with_tenant(tenant);
    }
    let verified = VerifiedToken::new(caller).expires_at(expiry);
    Ok(verified.for_resource(&sign_in.site.resource.text))
}
