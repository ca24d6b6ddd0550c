//! Bounds what strangers can make the server ask of the provider.
//!
//! Anyone can bring a made-up code, and only the provider can tell. If those used up the quota of
//! this server's registration, the people who are signed in could no longer refresh.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use crate::store::RateLimiter;

const AT_ONCE: usize = 64;
const FAILURES_IN_A_BURST: u32 = 100;

pub(super) struct Redemptions {
    running: Semaphore,
    failures: RateLimiter,
    paused_until: Mutex<Instant>,
}

impl Redemptions {
    /// After a burst, two codes may fail in each `interval`: one that is earned, and one that pauses.
    pub fn new(interval: Duration) -> Self {
        Self {
            running: Semaphore::new(AT_ONCE),
            failures: RateLimiter::with_burst(FAILURES_IN_A_BURST, interval),
            paused_until: Mutex::new(Instant::now()),
        }
    }

    pub fn begin(&self) -> Option<SemaphorePermit<'_>> {
        let paused_until = self.paused_until.lock();
        let is_paused = Instant::now() < *paused_until.unwrap_or_else(PoisonError::into_inner);
        self.running.try_acquire().ok().filter(|_| !is_paused)
    }

    /// A failure that is over the budget is paid for by a pause of its own.
    pub fn count_failure(&self) {
        if self.failures.count(()).is_err() {
            let paused_until = self.paused_until.lock();
            let mut until = paused_until.unwrap_or_else(PoisonError::into_inner);
            *until = Instant::now().max(*until) + self.failures.pace.interval;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_hour_of_wrong_codes_stays_within_the_budget_and_good_ones_are_free() {
        let redemptions = Redemptions::new(Duration::from_secs(10));
        assert!((0..1000).all(|_| redemptions.begin().is_some()));
        let mut asked = 0;
        for _ in 0..3600 {
            let permits: Vec<_> = (0..100).filter_map(|_| redemptions.begin()).collect();
            permits.iter().for_each(|_| redemptions.count_failure());
            asked += permits.len();
            tokio::time::advance(Duration::from_secs(1)).await;
        }
        assert!((360..=100 + 2 * 360 + AT_ONCE).contains(&asked), "{asked}");
        tokio::time::advance(Duration::from_secs(10) * AT_ONCE as u32).await;
        assert!(redemptions.begin().is_some());
    }
}
