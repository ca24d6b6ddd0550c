//! Bounds work that any stranger can cause.

use std::time::Duration;

use tokio::time::Instant;

/// Allows a burst, and after that one use in each interval.
pub(super) struct Ration {
    interval: Duration,
    burst: Duration,
    /// When every use so far will have been earned back.
    full_at: Instant,
}

impl Ration {
    pub(super) fn new(burst: u32, interval: Duration) -> Self {
        Self {
            interval,
            burst: interval * burst,
            full_at: Instant::now(),
        }
    }

    /// Uses one, if one is left.
    pub(super) fn take(&mut self) -> bool {
        let now = Instant::now();
        let full_at = self.full_at.max(now) + self.interval;
        let is_allowed = full_at <= now + self.burst;
        if is_allowed {
            self.full_at = full_at;
        }
        is_allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_burst_is_earned_back_one_interval_at_a_time() {
        let mut ration = Ration::new(3, Duration::from_secs(5));
        for (wait, allowed) in [(0, 3), (4, 0), (1, 1), (10, 2), (3600, 3)] {
            tokio::time::advance(Duration::from_secs(wait)).await;
            assert_eq!((0..10).filter(|_| ration.take()).count(), allowed);
        }
    }
}
