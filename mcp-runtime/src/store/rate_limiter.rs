//! The one rate limiter, for calls and for other work that a stranger can cause.

use std::time::Duration;

use super::{Ledger, Pace};
use crate::handler::tool::Rate;

/// Allows each key a burst, and after that one use in each interval.
pub(crate) struct RateLimiter {
    pub rate: Rate,
    pub pace: Pace,
    /// Whether replicas count together while they share a store.
    pub is_shared: bool,
    local: Ledger,
}

impl RateLimiter {
    pub fn new(rate: Rate) -> Result<Self, &'static str> {
        let problem = "must allow at least one call, and at most one each nanosecond";
        Ok(Self {
            rate,
            pace: Pace::of(rate).ok_or(problem)?,
            is_shared: true,
            local: Ledger::new(),
        })
    }

    /// Allows `burst` uses at once, and earns one back in each `interval`.
    #[cfg(feature = "http")]
    pub fn with_burst(burst: u32, interval: Duration) -> Self {
        Self {
            rate: Rate::new(burst, interval * burst),
            pace: Pace {
                interval,
                burst: interval * burst.saturating_sub(1),
            },
            is_shared: false,
            local: Ledger::new(),
        }
    }

    /// A limit that only guards each replica against a flood is worth no round trip to the store.
    pub fn for_this_replica(mut self) -> Self {
        self.is_shared = false;
        self
    }

    /// Counts one use in this process. The error is how long that use must wait.
    pub fn count(&self, key: impl std::hash::Hash) -> Result<(), Duration> {
        self.local.count(key, self.pace)
    }
}

#[cfg(all(test, feature = "http"))]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_burst_is_earned_back_one_interval_at_a_time() {
        let limiter = RateLimiter::with_burst(3, Duration::from_secs(5));
        for (wait, allowed) in [(0, 3), (4, 0), (1, 1), (10, 2), (3600, 3)] {
            tokio::time::advance(Duration::from_secs(wait)).await;
            assert_eq!(
                (0..10).filter(|_| limiter.count(()).is_ok()).count(),
                allowed
            );
        }
    }
}
