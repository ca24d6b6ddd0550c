//! Whether the store works, and the two log lines that say when it does not.
//!
//! Any failure marks the store as down, and only a new key marks it as up, because a store that is
//! full or read-only still answers reads.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};

/// Some services bill each command, so a store that works is seldom probed.
const PROBE_INTERVAL: Duration = Duration::from_secs(10);
const PROBE_INTERVAL_IN_OUTAGE: Duration = Duration::from_millis(500);
/// An outage ends after this long without a failure, so a store on the edge of full is logged once.
const SETTLING_TIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Health {
    outage: Mutex<Option<Outage>>,
    outage_began: Notify,
}

struct Outage {
    last_failure: Instant,
    has_written_since: bool,
}

impl Health {
    pub fn is_down(&self) -> bool {
        let outage = self.outage();
        outage
            .as_ref()
            .is_some_and(|outage| !outage.has_written_since)
    }

    /// Records a failed command, and returns whether it begins an outage.
    pub fn record_failure(&self) -> bool {
        let earlier = self.outage().replace(Outage {
            last_failure: Instant::now(),
            has_written_since: false,
        });
        if earlier.is_none() {
            self.outage_began.notify_waiters();
        }
        earlier.is_none()
    }

    /// Records that the store took a new key, and returns whether that ends an outage.
    pub fn record_write(&self) -> bool {
        let mut outage = self.outage();
        let ended = outage.take_if(|outage| {
            outage.has_written_since = true;
            outage.last_failure.elapsed() >= SETTLING_TIME
        });
        ended.is_some()
    }

    /// Resolves when the next probe is due.
    pub async fn next_probe(&self) {
        let outage_began = self.outage_began.notified();
        let is_in_outage = self.outage().is_some();
        if is_in_outage {
            sleep(PROBE_INTERVAL_IN_OUTAGE).await;
        } else {
            let _ = timeout(PROBE_INTERVAL, outage_began).await;
        }
    }

    fn outage(&self) -> MutexGuard<'_, Option<Outage>> {
        self.outage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_store_that_fails_now_and_then_has_one_outage() {
        let health = Health::default();
        assert!(!health.record_write());
        assert!(health.record_failure());
        for _ in 0..100 {
            assert!(health.is_down());
            sleep(SETTLING_TIME / 2).await;
            assert!(!health.record_write());
            assert!(!health.is_down());
            assert!(!health.record_failure());
        }
        sleep(SETTLING_TIME).await;
        assert!(health.is_down());
        assert!(health.record_write());
        assert!(!health.record_write());
    }

    #[tokio::test(start_paused = true)]
    async fn a_failure_brings_the_next_probe_forward() {
        let health = Health::default();
        let start = Instant::now();
        health.next_probe().await;
        assert_eq!(start.elapsed(), PROBE_INTERVAL);
        tokio::join!(health.next_probe(), async { health.record_failure() });
        assert_eq!(start.elapsed(), PROBE_INTERVAL);
        health.next_probe().await;
        assert_eq!(start.elapsed(), PROBE_INTERVAL + PROBE_INTERVAL_IN_OUTAGE);
    }
}
