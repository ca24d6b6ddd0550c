//! The credentials that are fetched when a request needs them.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use futures_util::future::BoxFuture;

#[cfg(feature = "sign-in")]
use super::user_tokens::{UserCredential, signed_in};
use super::{
    target::Target,
    token_cache::{LONGEST_LIFETIME, NoToken, NoTokenCause, Token, TokenSlot},
};
use crate::{
    config::Secret,
    handler::context::{CallContext, Caller, CredentialStatus},
    handler::result::ToolResult,
    token_table::TokenTable,
};

/// What stands for a fetched token in a result: `[SECRET:UPSTREAM_TOKEN]`.
pub(super) const TOKEN_KEY: &str = "UPSTREAM_TOKEN";
pub(super) const SIGN_IN_AGAIN: &str = "Ask the user to sign in again.";

tokio::task_local! {
    static FETCHING: ();
}

/// Whether the author's function for a token is running here. What it sends only gets a token,
/// whatever its method.
pub(super) fn is_fetching() -> bool {
    FETCHING.try_get().is_ok()
}

type Give = Box<dyn Fn(CallContext) -> BoxFuture<'static, ToolResult<Secret>> + Send + Sync>;

/// Gets tokens from an authorization server, by requests of its own.
pub(super) trait TokenClient: Send + Sync {
    /// The configuration key of the client's secret.
    fn key(&self) -> &str;

    /// A token and its lifetime: the server's own, or one in exchange for the caller's `subject`.
    fn fetch<'a>(
        &'a self,
        subject: Option<&'a Secret>,
        target: &'a Target,
    ) -> BoxFuture<'a, Result<(Secret, Duration), NoToken>>;
}

pub(super) enum TokenSource {
    /// Its token is kept in the call, under this id.
    Function(Give, u64),
    ClientCredentials(Box<dyn TokenClient>, TokenSlot),
    Exchange(Box<dyn TokenClient>, TokenTable<TokenSlot>),
    /// Its token is read from the store for each request.
    #[cfg(feature = "sign-in")]
    User(UserCredential),
}

impl TokenSource {
    pub(super) fn function<F>(give: impl Fn(CallContext) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ToolResult<Secret>> + Send + 'static,
    {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self::Function(Box::new(move |call| Box::pin(give(call))), id)
    }

    /// A token for this request, already masked for its call, or else why it cannot be sent.
    pub(super) async fn token(
        &self,
        call: Option<&CallContext>,
        target: &Target,
        rejected: Option<&Token>,
    ) -> Result<Token, NoToken> {
        if let Some((client, call)) = self.client().zip(call) {
            call.touch_credential(client.key());
        }
        let incoming = call.and_then(CallContext::caller).and_then(Caller::token);
        #[cfg(feature = "sign-in")]
        let at_provider = self.subject_at_provider(call).await?;
        #[cfg(feature = "sign-in")]
        let incoming = at_provider.as_ref().or(incoming);
        let token = match (self, call, incoming) {
            (Self::ClientCredentials(client, slot), ..) => {
                let fetch = fetch(&**client, None, call, target);
                slot.token(rejected, fetch).await
            }
            (_, None, _) => {
                return Err(
                    NoTokenCause::Other.saying("its credential is a caller's, so it needs a call")
                );
            }
            (Self::Function(give, id), Some(call), _) => {
                let slot = call.kept::<TokenSlot>(*id);
                slot.token(rejected, given(give, call)).await
            }
            #[cfg(feature = "sign-in")]
            (Self::User(credential), Some(call), _) => {
                let token = credential.token(call, rejected.map(Token::as_ref));
                let token = Box::pin(token).await.map(Token::new);
                token.map_err(|why| NoTokenCause::Other.saying(why))
            }
            (Self::Exchange(client, cache), _, Some(incoming)) => {
                let slot = cache.slot_for(incoming.expose());
                let fetch = fetch(&**client, Some(incoming), call, target);
                slot.token(rejected, fetch).await
            }
            (Self::Exchange(..), _, None) => {
                return Err(NoTokenCause::Other.saying(format!(
                    "this call has no token of its caller to exchange.\n{SIGN_IN_AGAIN}"
                )));
            }
        };
        let token = token.inspect_err(|failure| self.learn_from(failure, call))?;
        target.masker.register_own(TOKEN_KEY, token.expose());
        if incoming.is_some_and(|it| it.expose() == token.expose().trim()) {
            let why = "its credential is the caller's own token, which is never passed on";
            return Err(NoTokenCause::Other.saying(why));
        }
        Ok(token)
    }

    /// What an exchange trades when people sign in, since only this server knows the caller's token.
    #[cfg(feature = "sign-in")]
    async fn subject_at_provider(
        &self,
        call: Option<&CallContext>,
    ) -> Result<Option<Secret>, NoToken> {
        let (Self::Exchange(..), Some((tokens, caller))) = (self, call.and_then(signed_in)) else {
            return Ok(None);
        };
        let subject = tokens.at_provider(caller, None).await;
        Ok(Some(
            subject.map_err(|why| NoTokenCause::Other.saying(why))?,
        ))
    }

    /// The key whose health follows the API's verdicts. What it makes of one caller is no news
    /// about the server.
    pub(super) fn judged_key(&self) -> Option<&str> {
        match self {
            Self::ClientCredentials(client, _) => Some(client.key()),
            _ => None,
        }
    }

    /// What to do about a 401 that a new token did not mend.
    #[cfg_attr(not(feature = "sign-in"), expect(unused_variables))]
    pub(super) fn remedy(&self, call: Option<&CallContext>) -> String {
        #[cfg(feature = "sign-in")]
        if let Self::User(credential) = self {
            return credential.remedy(call);
        }
        match self.judged_key() {
            Some(key) => format!(
                "A new token was rejected too: check the scopes and audience of the client of {key}."
            ),
            None => format!("The caller's credential was rejected. {SIGN_IN_AGAIN}"),
        }
    }

    fn client(&self) -> Option<&dyn TokenClient> {
        match self {
            Self::ClientCredentials(client, _) | Self::Exchange(client, _) => Some(&**client),
            _ => None,
        }
    }

    fn learn_from(&self, failure: &NoToken, call: Option<&CallContext>) {
        if let Some((client, call)) = self.client().zip(call)
            && failure.cause == NoTokenCause::ClientRejected
        {
            call.report_credential(client.key(), CredentialStatus::Rejected);
        }
    }
}

async fn fetch(
    client: &dyn TokenClient,
    subject: Option<&Secret>,
    call: Option<&CallContext>,
    target: &Target,
) -> Result<(Secret, Duration), NoToken> {
    let issued = client.fetch(subject, target).await?;
    if let Some(call) = call {
        call.report_credential(client.key(), CredentialStatus::Ok);
    }
    Ok(issued)
}

async fn given(give: &Give, call: &CallContext) -> Result<(Secret, Duration), NoToken> {
    match FETCHING.scope((), give(call.clone())).await {
        Ok(secret) if secret.expose().trim().is_empty() => {
            let message = format!("the caller's credential is empty.\n{SIGN_IN_AGAIN}");
            Err(NoTokenCause::Other.saying(message))
        }
        Ok(secret) => Ok((secret, LONGEST_LIFETIME)),
        Err(error) => Err(NoToken {
            cause: NoTokenCause::Other,
            message: error.own_message(),
            source: Some(error.carry()),
        }),
    }
}
