//! Keeps the tokens that have been fetched, and lets calls that need the same one share a fetch.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::Instant;

use crate::{config::Secret, handler::result::Carried, token_table::Slot};

/// However long a token is said to last.
pub(super) const LONGEST_LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// A token is renewed this long before it expires, or a quarter of its lifetime if that is less.
const RENEWAL_LEAD: Duration = Duration::from_secs(60);
/// How long a token that is still valid serves on after its renewal has met an outage.
const RENEWAL_PAUSE: Duration = Duration::from_secs(5);

/// Two tokens are from the same fetch if they are the same allocation.
pub(super) type Token = Arc<Secret>;

/// Why a fetch gave no token.
#[derive(Clone, Debug)]
pub(super) struct NoToken {
    pub(super) cause: NoTokenCause,
    /// Masked, and written for the model.
    pub(super) message: String,
    /// The error of the author's own function, which may ask the user to open a URL.
    pub(super) source: Option<Carried>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NoTokenCause {
    /// The server's own secret was refused.
    ClientRejected,
    /// The token endpoint gave no verdict.
    Outage,
    Other,
}

impl NoTokenCause {
    pub(super) fn saying(self, message: impl Into<String>) -> NoToken {
        NoToken {
            cause: self,
            message: message.into(),
            source: None,
        }
    }
}

/// The place of one token.
#[derive(Default)]
pub(super) struct TokenSlot {
    state: Mutex<SlotState>,
    /// Held during a fetch. If that call is cancelled, the next in line fetches.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct SlotState {
    held: Option<Held>,
    /// How many fetches have ended, and how the last one did.
    fetches: u64,
    last: Option<Result<Token, NoToken>>,
}

struct Held {
    token: Token,
    renew_at: Instant,
    expires_at: Instant,
}

impl TokenSlot {
    /// The kept token, or else that of `fetch`, which also gives its lifetime.
    ///
    /// `rejected` is one that the API has just answered 401 to. If another call has replaced it
    /// already, there is no second fetch.
    pub(super) async fn token(
        &self,
        rejected: Option<&Token>,
        fetch: impl Future<Output = Result<(Secret, Duration), NoToken>>,
    ) -> Result<Token, NoToken> {
        let seen = {
            let mut state = self.state();
            let is_rejected = |held: &Held| rejected.is_some_and(|it| Arc::ptr_eq(it, &held.token));
            state.held.take_if(|held| is_rejected(held));
            // While one call renews a token that is still valid, the others need not wait.
            if let Some(held) = state.valid()
                && (Instant::now() < held.renew_at || self.turn.try_lock().is_err())
            {
                return Ok(Arc::clone(&held.token));
            }
            state.fetches
        };
        let _turn = self.turn.lock().await;
        if let Some(outcome) = self.state().outcome_since(seen) {
            return outcome;
        }
        let asked = Instant::now();
        let fetched = fetch.await;
        self.state().record(asked, fetched)
    }

    fn state(&self) -> MutexGuard<'_, SlotState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Slot for TokenSlot {
    const IS_RENEWED_BY_USE: bool = true;

    fn is_of_use(&self, is_held: bool) -> bool {
        is_held || self.state().valid().is_some()
    }
}

impl SlotState {
    fn valid(&mut self) -> Option<&mut Held> {
        let held = self.held.as_mut();
        held.filter(|held| Instant::now() < held.expires_at)
    }

    /// Calls that waited for a fetch share its failure too, or each would try in its turn.
    fn outcome_since(&self, seen: u64) -> Option<Result<Token, NoToken>> {
        self.last.clone().filter(|_| self.fetches != seen)
    }

    fn record(
        &mut self,
        asked: Instant,
        fetched: Result<(Secret, Duration), NoToken>,
    ) -> Result<Token, NoToken> {
        let outcome = match (fetched, self.valid()) {
            (Ok((secret, lifetime)), _) => {
                let (token, lifetime) = (Arc::new(secret), lifetime.min(LONGEST_LIFETIME));
                self.held = Some(Held {
                    token: Arc::clone(&token),
                    renew_at: asked + (lifetime - RENEWAL_LEAD.min(lifetime / 4)),
                    expires_at: asked + lifetime,
                });
                Ok(token)
            }
            (Err(failure), Some(held)) if failure.cause == NoTokenCause::Outage => {
                held.renew_at = Instant::now() + RENEWAL_PAUSE;
                Ok(Arc::clone(&held.token))
            }
            (Err(failure), _) => {
                self.held = None;
                Err(failure)
            }
        };
        self.fetches += 1;
        self.last = Some(outcome.clone());
        outcome
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use tokio::time::{advance, sleep, timeout};

    use super::{NoTokenCause::*, *};
    use crate::token_table::{MAX_TOKENS, TokenTable};

    const SECOND: Duration = Duration::from_secs(1);

    /// The slot's token, where a fetch takes a second and gives `fresh` for 600 s.
    async fn ask(slot: &TokenSlot, fresh: Result<&str, NoTokenCause>) -> Result<String, String> {
        let fetch = async {
            sleep(SECOND).await;
            let fresh = fresh.map_err(|cause| cause.saying(format!("{cause:?}")))?;
            Ok((Secret::new(fresh), 600 * SECOND))
        };
        let token = slot.token(None, fetch).await;
        Ok(token.map_err(|it| it.message)?.expose().to_owned())
    }

    #[tokio::test(start_paused = true)]
    async fn a_token_is_renewed_before_it_expires_and_only_one_call_waits_for_that() {
        let slot = TokenSlot::default();
        ask(&slot, Ok("old")).await.unwrap();
        advance(538 * SECOND).await;
        assert_eq!(ask(&slot, Ok("early")).await.unwrap(), "old");
        advance(SECOND).await;
        let both = join_all([ask(&slot, Ok("new")), ask(&slot, Ok("twice"))]).await;
        assert_eq!(both, [Ok("new".into()), Ok("old".into())]);
        assert_eq!(ask(&slot, Ok("again")).await.unwrap(), "new");
    }

    #[tokio::test(start_paused = true)]
    async fn a_valid_token_outlasts_an_outage_but_not_a_refusal_or_its_expiry() {
        for (cause, wait) in [(Other, 5), (Outage, 60)] {
            let slot = TokenSlot::default();
            ask(&slot, Ok("old")).await.unwrap();
            advance(550 * SECOND).await;
            assert_eq!(ask(&slot, Err(Outage)).await.unwrap(), "old");
            assert_eq!(ask(&slot, Ok("too soon")).await.unwrap(), "old");
            advance(wait * SECOND).await;
            assert_eq!(ask(&slot, Err(cause)).await, Err(format!("{cause:?}")));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_failure_is_shared_by_those_who_waited_and_by_nobody_later() {
        let slot = TokenSlot::default();
        let both = join_all([ask(&slot, Err(Outage)), ask(&slot, Ok("second"))]).await;
        assert_eq!(both, [Err("Outage".into()), Err("Outage".into())]);
        assert_eq!(ask(&slot, Ok("later")).await.unwrap(), "later");
    }

    #[tokio::test(start_paused = true)]
    async fn the_next_call_takes_over_a_fetch_that_was_cancelled() {
        let slot = TokenSlot::default();
        let cancelled = timeout(SECOND / 2, ask(&slot, Ok("first")));
        let (first, second) = tokio::join!(biased; cancelled, ask(&slot, Ok("second")));
        assert!(first.is_err());
        assert_eq!(second.unwrap(), "second");
    }

    #[tokio::test(start_paused = true)]
    async fn the_cache_is_bounded_and_keeps_a_token_that_is_in_use() {
        let cache = TokenTable::<TokenSlot>::default();
        let slot = |name: &str| cache.slot_for(name);
        for number in 0..MAX_TOKENS + 5 {
            for name in [&*number.to_string(), "busy"] {
                let fetch = async { Ok((Secret::new(number.to_string()), LONGEST_LIFETIME)) };
                slot(name).token(None, fetch).await.unwrap();
            }
            advance(SECOND).await;
        }
        assert!(cache.len() <= MAX_TOKENS);
        assert_eq!(ask(&slot("busy"), Ok("again")).await.unwrap(), "0");
        assert_eq!(ask(&slot("0"), Ok("again")).await.unwrap(), "again");
    }
}
