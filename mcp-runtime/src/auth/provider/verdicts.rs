//! Remembers for a short time what was found out about a token, from the issuer or its keys.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::AuthError;
use crate::token_table::{Slot, TokenTable};

/// A token that has been revoked works for at most this long.
const KEPT_FOR: Duration = Duration::from_secs(60);

/// Keeps only acceptances, so that made-up tokens cannot push real ones out. A refusal or a fault
/// is shared by the requests that waited for it, and by no later one.
pub(super) struct Verdicts<T>(TokenTable<Verdict<T>>);

impl<T> Default for Verdicts<T> {
    fn default() -> Self {
        Self(TokenTable::default())
    }
}

impl<T> Verdicts<T> {
    /// The kept answer, or else that of `ask`. Requests that bring one token together share one.
    pub(super) async fn of(
        &self,
        token: &str,
        ask: impl Future<Output = Result<T, AuthError>>,
    ) -> Result<Arc<T>, AuthError> {
        let verdict = self.0.slot_for(token);
        let ask = || async { ask.await.map(Arc::new) };
        verdict.answer.get_or_init(ask).await.clone()
    }
}

struct Verdict<T> {
    asked: Instant,
    answer: OnceCell<Result<Arc<T>, AuthError>>,
}

impl<T> Default for Verdict<T> {
    fn default() -> Self {
        Self {
            asked: Instant::now(),
            answer: OnceCell::new(),
        }
    }
}

impl<T> Slot for Verdict<T> {
    const IS_RENEWED_BY_USE: bool = false;

    fn is_of_use(&self, is_held: bool) -> bool {
        self.asked.elapsed() < KEPT_FOR && self.answer.get().map_or(is_held, Result::is_ok)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::token_table::MAX_TOKENS;

    async fn answer(verdicts: &Verdicts<u64>, token: &str, fresh: u64) -> u64 {
        *verdicts.of(token, async { Ok(fresh) }).await.unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn an_answer_lasts_a_minute_however_often_it_is_used() {
        let verdicts = Verdicts::default();
        for second in 0..150 {
            assert_eq!(answer(&verdicts, "a", second).await, second / 60 * 60);
            tokio::time::advance(Duration::from_secs(1)).await;
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_refusal_is_shared_by_those_who_waited_and_by_nobody_later() {
        let verdicts = Verdicts::default();
        let refuse = |number: u64| async move {
            tokio::time::sleep(Duration::from_secs(1)).await;
            Err(AuthError::unauthenticated(format!("refusal {number}")))
        };
        let together = (0..100).map(|number| verdicts.of("a", refuse(number)));
        for refusal in futures_util::future::join_all(together).await {
            assert_eq!(refusal.unwrap_err().to_string(), "refusal 0");
        }
        assert_eq!(answer(&verdicts, "a", 7).await, 7);
    }

    #[tokio::test(start_paused = true)]
    async fn the_table_is_bounded_and_refused_tokens_push_nothing_out() {
        let verdicts = Verdicts::default();
        answer(&verdicts, "real", 1).await;
        tokio::time::advance(Duration::from_secs(1)).await;
        for number in 0..2 * MAX_TOKENS {
            let refuse = async { Err(AuthError::unauthenticated("unknown")) };
            verdicts.of(&number.to_string(), refuse).await.unwrap_err();
        }
        assert_eq!(answer(&verdicts, "real", 2).await, 1);

        for number in 0..MAX_TOKENS + 5 {
            assert_eq!(answer(&verdicts, &number.to_string(), 3).await, 3);
        }
        assert!(verdicts.0.len() <= MAX_TOKENS);
        assert_eq!(answer(&verdicts, "real", 4).await, 4);
    }
}
