//! Gives an `Upstream` the tokens of the person who is calling.

use std::sync::Arc;

use serde_json::Value;

use super::connections::{self, Connection, Connections};
use super::endpoint::{self, Grant};
use super::invitation::Invitation;
use super::user::User;
use crate::auth::sign_in::grants;
use crate::auth::sign_in::identity::ProviderError;
use crate::auth::sign_in::protocol::OAuthError;
use crate::auth::sign_in::secret::now;
use crate::auth::sign_in::server::SignIn;
use crate::auth::sign_in::site::Route;
use crate::config::Secret;
use crate::handler::context::{Caller, Services};
use crate::upstream::{Account, Lookup, UserTokens};

/// Lets the calls of a server reach their users' tokens.
pub(crate) fn lend_tokens(sign_in: &Arc<SignIn>, services: &Services) {
    let tokens: Box<dyn UserTokens> = Box::new(Arc::clone(sign_in));
    services.user_tokens.get_or_init(|| Box::new(tokens));
}

impl UserTokens for Arc<SignIn> {
    fn at_provider<'a>(
        &'a self,
        caller: &'a Caller,
        rejected: Option<&'a Secret>,
    ) -> Lookup<'a, Secret> {
        for_model(async move {
            let grant = caller.claims().get("sid").and_then(Value::as_str);
            let grant = grant.ok_or_else(grants::ended)?;
            grants::provider_token(self, grant, rejected.cloned()).await
        })
    }

    fn of_account<'a>(
        &'a self,
        caller: &'a Caller,
        account: &'a Arc<Account>,
        rejected: Option<&'a Secret>,
    ) -> Lookup<'a, Option<Secret>> {
        for_model(account_token(
            self,
            User::calling(caller),
            account,
            rejected,
        ))
    }

    fn connect_url<'a>(&'a self, caller: &'a Caller, account: &'a Account) -> Lookup<'a, String> {
        for_model(async move {
            let id = Invitation::issue(self, User::calling(caller), account).await?;
            Ok(self.site.connect_url(&id))
        })
    }

    fn accounts_url(&self) -> String {
        self.site.url(Route::Accounts)
    }
}

fn for_model<'a, T>(
    lookup: impl Future<Output = Result<T, OAuthError>> + Send + 'a,
) -> Lookup<'a, T> {
    Box::pin(async move {
        let told = |error: OAuthError| {
            format!(
                "the user's token could not be fetched.\n{}",
                error.description
            )
        };
        lookup.await.map_err(told)
    })
}

async fn account_token(
    sign_in: &Arc<SignIn>,
    user: User,
    account: &Arc<Account>,
    rejected: Option<&Secret>,
) -> Result<Option<Secret>, OAuthError> {
    let id = connections::id_of(account);
    let mut connections = Connections::read(sign_in, &user).await?;
    let Some(seen) = connections.take(&id) else {
        return Ok(None);
    };
    let token = Secret::new(seen.tokens.access_token.as_str());
    let is_rejected = rejected.is_some_and(|rejected| rejected.expose() == token.expose());
    let is_usable = !is_rejected && !has_expired(&seen);
    let can_refresh = seen.tokens.refresh_token.is_some();
    // The record stays, since the API may refuse a good token for one request only.
    if !is_usable && !can_refresh {
        return Ok(None);
    }
    let is_due = can_refresh && (is_rejected || !seen.tokens.is_fresh());
    if !is_due && seen.was_used_today() && !connections.is_misplaced() {
        return Ok(Some(token));
    }
    let account = Arc::clone(account);
    let due = is_due.then_some(seen.tokens.access_token);
    let work = async move |sign_in: Arc<SignIn>, connections| {
        renew(&sign_in, connections, &account, due).await
    };
    let renewed = connections::locked(sign_in, &user, work).await;
    match renewed.map_err(OAuthError::from).flatten() {
        // A token that is still valid outlasts an outage.
        Err(_) if is_usable => Ok(Some(token)),
        renewed => renewed,
    }
}

fn has_expired(connection: &Connection) -> bool {
    let expiry = connection.tokens.expires_at;
    expiry.is_some_and(|expiry| expiry <= now())
}

/// Notes the connection's use, and replaces the access token `due`, unless another call has.
async fn renew(
    sign_in: &SignIn,
    mut connections: Connections,
    account: &Account,
    due: Option<String>,
) -> Result<Option<Secret>, OAuthError> {
    let Some(mut connection) = connections.take(&connections::id_of(account)) else {
        return Ok(None);
    };
    let tokens = &connection.tokens;
    if due.as_ref() == Some(&tokens.access_token)
        && let Some(refresh_token) = &tokens.refresh_token
    {
        connection.tokens = match endpoint::ask(sign_in, account, Grant::Refresh(refresh_token))
            .await
        {
            Ok(tokens) => tokens,
            Err(ProviderError::Refused(_) | ProviderError::NoTenant { .. }) => {
                connections.save(sign_in).await?;
                return Ok(None);
            }
            Err(ProviderError::Failed(_)) => {
                return Err(OAuthError::unavailable(format!(
                    "{} could not renew it. Try again later. If that does not help, the user \
                         can disconnect the account at {}, and the next call asks them to connect it.",
                    account.name,
                    sign_in.site.url(Route::Accounts)
                )));
            }
        };
    }
    let token = Secret::new(connection.tokens.access_token.as_str());
    connection.note_use();
    connections.put(connection);
    connections.save(sign_in).await?;
    Ok(Some(token))
}
