//! Remembers for a short time what was found out about a token, from the issuer or its keys.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::AuthError;

/// A token that has been revoked works for at most this long.
const KEPT_FOR: Duration = Duration::from_secs(60);
const MAX_TOKENS: usize = 4096;

/// By the token's SHA-256, so that no token is kept.
type Table<T> = HashMap<[u8; 32], Verdict<T>>;

/// Keeps only acceptances, so that made-up tokens cannot push real ones out.
pub(super) struct Verdicts<T>(Mutex<Table<T>>);

impl<T> Default for Verdicts<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

struct Verdict<T> {
    asked: Instant,
    answer: Arc<OnceCell<Arc<T>>>,
}

impl<T> Verdicts<T> {
    /// The kept answer, or else that of `ask`. Requests that bring one token together share one.
    pub(super) async fn of(
        &self,
        token: &str,
        ask: impl Future<Output = Result<T, AuthError>>,
    ) -> Result<Arc<T>, AuthError> {
        let answer = self.answer_for(Sha256::digest(token).into());
        let ask = || async { ask.await.map(Arc::new) };
        answer.get_or_try_init(ask).await.cloned()
    }

    fn answer_for(&self, digest: [u8; 32]) -> Arc<OnceCell<Arc<T>>> {
        let mut table = self.table();
        if let Some(verdict) = table.get(&digest).filter(|it| it.is_of_use()) {
            return Arc::clone(&verdict.answer);
        }
        if table.len() >= MAX_TOKENS {
            table.retain(|_, verdict| verdict.is_of_use());
        }
        if table.len() >= MAX_TOKENS
            && let Some((&oldest, _)) = table.iter().min_by_key(|(_, verdict)| verdict.asked)
        {
            table.remove(&oldest);
        }
        let answer = Arc::<OnceCell<_>>::default();
        let verdict = Verdict {
            asked: Instant::now(),
            answer: Arc::clone(&answer),
        };
        table.insert(digest, verdict);
        answer
    }

    fn table(&self) -> MutexGuard<'_, Table<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Verdict<T> {
    /// Whether it is recent, and either has an answer or a request that waits for one.
    fn is_of_use(&self) -> bool {
        self.asked.elapsed() < KEPT_FOR
            && (self.answer.initialized() || Arc::strong_count(&self.answer) > 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        assert_eq!(verdicts.table().len(), MAX_TOKENS);
        assert_eq!(answer(&verdicts, "real", 4).await, 4);
    }
}
