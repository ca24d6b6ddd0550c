//! The tokens of the person who is calling, which sign-in keeps.

use std::{cell::Cell, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tokio::time::Instant;

use super::account::Account;
use crate::{
    config::{Reader, Secret},
    handler::context::{Answer, CallContext, Caller, Capability},
};

/// How long a call waits for a user who has agreed to open the connect page. It leaves half of a
/// call's usual time for its work.
const CONNECT_WAIT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(500);

thread_local! {
    /// Whether a client that sends its users' tokens was made here since a server was last built.
    ///
    /// A server cannot look into its state for such a client, but a program makes what it hands to a
    /// server just before it starts that, on the same thread.
    static IS_NEEDED: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn note_need() {
    IS_NEEDED.set(true);
}

/// It is only a warning, because the server's other tools work, and the client may be for another.
pub(crate) fn warn_of_missing_sign_in(reader: &mut Reader, is_on_http: bool) {
    if IS_NEEDED.take() && !(is_on_http && reader.is_set("MCP_SIGN_IN")) {
        reader.warn(
            "An Upstream sends its user's own token (`signed_in_user` or `connected_account`), and \
             nobody signs in here, so its requests will fail: serve HTTP, and set MCP_SIGN_IN",
        );
    }
}

/// The error is masked, and written for the model.
pub(crate) type Lookup<'a, T> = BoxFuture<'a, Result<T, String>>;

/// What sign-in does for an `Upstream`. `rejected` is a token that the API has just refused.
pub(crate) trait UserTokens: Send + Sync {
    /// The caller's token at the provider where they signed in.
    fn at_provider<'a>(
        &'a self,
        caller: &'a Caller,
        rejected: Option<&'a Secret>,
    ) -> Lookup<'a, Secret>;

    /// `None` if the caller must connect the account.
    fn of_account<'a>(
        &'a self,
        caller: &'a Caller,
        account: &'a Arc<Account>,
        rejected: Option<&'a Secret>,
    ) -> Lookup<'a, Option<Secret>>;

    /// The page where this caller, and nobody else, can connect the account. It is the same each time.
    fn connect_url<'a>(&'a self, caller: &'a Caller, account: &'a Account) -> Lookup<'a, String>;

    /// The page where people disconnect their accounts.
    fn accounts_url(&self) -> String;
}

/// Which of the user's tokens an `Upstream` sends.
pub(super) enum UserCredential {
    AtProvider,
    Connected(Arc<Account>),
}

impl UserCredential {
    pub(super) async fn token(
        &self,
        call: &CallContext,
        rejected: Option<&Secret>,
    ) -> Result<Secret, String> {
        let (tokens, caller) = signed_in(call).ok_or(
            "its credential is a signed-in user's, so the server must run on HTTP with MCP_SIGN_IN.",
        )?;
        let Self::Connected(account) = self else {
            return tokens.at_provider(caller, rejected).await;
        };
        account.login.secret()?;
        let look = || tokens.of_account(caller, account, rejected);
        if let Some(token) = look().await? {
            return Ok(token);
        }
        let url = tokens.connect_url(caller, account).await?;
        let name = &account.name;
        let state = match ask_to_open(call, name, &url).await {
            None => "has not connected",
            Some(Answer::Decline | Answer::Cancel) => "chose not to connect",
            Some(Answer::Accept(())) => {
                let deadline = Instant::now() + CONNECT_WAIT;
                while Instant::now() < deadline {
                    tokio::time::sleep(POLL_INTERVAL).await;
                    if let Some(token) = look().await? {
                        return Ok(token);
                    }
                }
                "has not finished connecting"
            }
        };
        Err(format!(
            "the user {state} their {name} account.\nGive them this link, and call again once \
             they have connected it: {url}"
        ))
    }

    /// What to do about a 401 that a new token did not mend.
    pub(super) fn remedy(&self, call: Option<&CallContext>) -> String {
        match (self, call.and_then(signed_in)) {
            (Self::Connected(account), Some((tokens, _))) => format!(
                "The user's {} account was rejected. They can disconnect it at {}, and the next \
                 call asks them to connect it again.",
                account.name,
                tokens.accounts_url()
            ),
            _ => "The user's token was rejected. Ask the user to sign in again, or the operator \
                  to check that MCP_SIGN_IN_SCOPES has the scopes of this API."
                .to_owned(),
        }
    }
}

/// `None` unless people sign in at this server.
pub(super) fn signed_in(call: &CallContext) -> Option<(&dyn UserTokens, &Caller)> {
    let tokens = call.services().user_tokens.get()?;
    let tokens = tokens.downcast_ref::<Box<dyn UserTokens>>()?;
    Some((&**tokens, call.caller()?))
}

/// `None` if the user cannot be asked. A question runs the handler again, which must not repeat a write.
async fn ask_to_open(call: &CallContext, name: &str, url: &str) -> Option<Answer<()>> {
    let request = call.request();
    let can_ask = call.client().supports(Capability::Url) && !request.unreachable;
    if !can_ask || !call.running().writes().is_empty() {
        return None;
    }
    // The link's last part tells this account from any other of the call.
    let key = format!("connect_{}", url.rsplit('=').next()?);
    let message = format!("Connect your {name} account, so that this server can use it for you.");
    call.elicit_url(&key, message, url).await.ok()
}
