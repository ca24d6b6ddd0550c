//! Something that the issuer publishes: fetched on first need, cached, and fetched again.
//!
//! Any stranger's request can cause a fetch, so fetches are rationed.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::AuthError;
use crate::store::RateLimiter;

/// After this long it is fetched again, so that a withdrawn key stops working.
const FRESH_FOR: Duration = Duration::from_secs(5 * 60);
/// Until then, an old copy serves while the issuer cannot be reached.
const USABLE_FOR: Duration = Duration::from_secs(60 * 60);
const FETCHES_IN_A_BURST: u32 = 3;
const FETCH_INTERVAL: Duration = Duration::from_secs(5);

type Fetch<T> = Box<dyn Fn() -> BoxFuture<'static, Result<T, AuthError>> + Send + Sync>;

pub(in crate::auth) struct Refreshed<T> {
    /// What to call it in the log.
    name: String,
    fetch: Fetch<T>,
    latest: RwLock<Option<(Arc<T>, Instant)>>,
    /// Held during a fetch.
    attempts: Arc<Mutex<Attempts>>,
}

struct Attempts {
    limiter: RateLimiter,
    /// Why the last fetch failed, and when.
    last_fault: Option<(AuthError, Instant)>,
}

impl<T: Send + Sync + 'static> Refreshed<T> {
    pub(in crate::auth) fn new<F>(
        name: String,
        fetch: impl Fn() -> F + Send + Sync + 'static,
    ) -> Arc<Self>
    where
        F: Future<Output = Result<T, AuthError>> + Send + 'static,
    {
        Arc::new(Self {
            name,
            fetch: Box::new(move || Box::pin(fetch())),
            latest: RwLock::default(),
            attempts: Arc::new(Mutex::new(Attempts {
                limiter: RateLimiter::with_burst(FETCHES_IN_A_BURST, FETCH_INTERVAL),
                last_fault: None,
            })),
        })
    }

    pub(in crate::auth) async fn get(self: &Arc<Self>) -> Result<Arc<T>, AuthError> {
        self.get_suiting(|_| true).await
    }

    /// The cached copy if it suits, and otherwise the newest that can be had.
    pub(in crate::auth) async fn get_suiting(
        self: &Arc<Self>,
        suits: impl Fn(&T) -> bool,
    ) -> Result<Arc<T>, AuthError> {
        let suiting = || self.usable().filter(|(value, _)| suits(value));
        if let Some((value, fetched)) = suiting() {
            if fetched.elapsed() > FRESH_FOR
                && let Ok(mut attempts) = Arc::clone(&self.attempts).try_lock_owned()
            {
                let this = Arc::clone(self);
                tokio::spawn(async move { this.refresh(&mut attempts).await });
            }
            return Ok(value);
        }
        let arrived = Instant::now();
        let mut attempts = Arc::clone(&self.attempts).lock_owned().await;
        if let Some((value, _)) = suiting() {
            return Ok(value);
        }
        // Requests that waited for a fetch share its failure, or each would wait for one of its own.
        if let Some((fault, failed)) = &attempts.last_fault
            && *failed > arrived
        {
            return Err(fault.clone());
        }
        // A task of its own, so that a client that hangs up cannot waste a fetch.
        let this = Arc::clone(self);
        let refresh = tokio::spawn(async move {
            this.refresh(&mut attempts).await;
            attempts.last_fault.clone()
        });
        if let Some((fault, _)) = refresh.await.map_err(AuthError::fault)? {
            return Err(fault);
        }
        let value = self.usable().map(|(value, _)| value);
        value.ok_or_else(|| AuthError::unavailable(format!("{} cannot be fetched yet", self.name)))
    }

    fn usable(&self) -> Option<(Arc<T>, Instant)> {
        let latest = self.latest.read().unwrap_or_else(PoisonError::into_inner);
        latest
            .clone()
            .filter(|(_, fetched)| fetched.elapsed() < USABLE_FOR)
    }

    async fn refresh(&self, attempts: &mut Attempts) {
        if attempts.limiter.count(()).is_err() {
            return;
        }
        attempts.last_fault = match (self.fetch)().await {
            Ok(value) => {
                let mut latest = self.latest.write().unwrap_or_else(PoisonError::into_inner);
                *latest = Some((Arc::new(value), Instant::now()));
                None
            }
            Err(fault) => {
                let fault = fault.context(format_args!("{} cannot be fetched", self.name));
                tracing::warn!("{fault}");
                Some((fault, Instant::now()))
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_old_copy_is_renewed_and_serves_for_an_hour_while_that_fails() {
        let fetches = AtomicU32::new(0);
        let document = Refreshed::new("it".into(), move || {
            std::future::ready(match fetches.fetch_add(1, Ordering::Relaxed) {
                version @ ..2 => Ok(version),
                _ => Err(AuthError::fault("down")),
            })
        });
        let mut served = Vec::new();
        for minutes in [0, 4, 2, 1, 58, 2] {
            tokio::time::sleep(Duration::from_secs(60 * minutes)).await;
            served.push(document.get().await.ok().map(|version| *version));
        }
        assert_eq!(served, [Some(0), Some(0), Some(0), Some(1), Some(1), None]);
    }

    #[tokio::test(start_paused = true)]
    async fn requests_that_wait_for_a_fetch_share_its_failure() {
        let document = Refreshed::<()>::new("it".into(), || async {
            tokio::time::sleep(Duration::from_secs(4)).await;
            Err(AuthError::unavailable("slow"))
        });
        let started = Instant::now();
        let outcomes = futures_util::future::join_all((0..10).map(|_| document.get())).await;
        assert!(outcomes.iter().all(Result::is_err));
        assert_eq!(started.elapsed(), Duration::from_secs(4));
    }
}
