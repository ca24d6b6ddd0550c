//! How old a task is and how long it has left, by the store's clock.
//!
//! Each write of a record sets its expiry anew, and the replicas' clocks may differ, so they cannot
//! tell what to set. The store can: an allowance with no burst is a countdown, since the first call
//! starts it and each later one is told how long it must still wait.

use std::time::Duration;

use tokio::time::Instant;

use crate::store::{Pace, ServerStore, Unavailable};

/// The countdown runs this much longer than its task, so that it is there as long as the record.
const MARGIN: Duration = Duration::from_secs(60);
/// Reading a countdown that is not there starts one of this length.
const READING: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub(super) struct Lifetime {
    pub ends: Instant,
    /// `None` if the countdown is lost, or was never started.
    pub ttl: Option<Duration>,
}

impl Lifetime {
    pub fn from_now(ttl: Duration) -> Self {
        Self {
            ends: Instant::now() + ttl,
            ttl: Some(ttl),
        }
    }

    /// Starts the countdown that other replicas [`read`](Self::read).
    pub async fn publish(&self, store: &ServerStore, task: &str) -> Result<(), Unavailable> {
        spend(store, task, self.left() + MARGIN).await.map(drop)
    }

    /// A task without a countdown gets its whole time again, since too long is the safe mistake.
    pub async fn read(store: &ServerStore, task: &str, ttl: Duration) -> Result<Self, Unavailable> {
        let wait = spend(store, task, READING).await?;
        let wait = wait.filter(|wait| *wait > MARGIN / 2);
        let left = wait.map_or(ttl, |wait| wait.saturating_sub(MARGIN).min(ttl));
        Ok(Self {
            ends: Instant::now() + left,
            ttl: wait.and(Some(ttl)),
        })
    }

    pub fn left(&self) -> Duration {
        self.ends.saturating_duration_since(Instant::now())
    }

    /// When the task began, in microseconds after `epoch`. One of unknown age counts as the oldest.
    pub fn began(&self, epoch: Instant) -> i128 {
        let ends = self.ends.saturating_duration_since(epoch).as_micros() as i128;
        self.ttl
            .map_or(i128::MIN, |ttl| ends - ttl.as_micros() as i128)
    }
}

async fn spend(
    store: &ServerStore,
    task: &str,
    interval: Duration,
) -> Result<Option<Duration>, Unavailable> {
    let pace = Pace {
        interval,
        burst: Duration::ZERO,
    };
    let countdown = store.allowance_named(&format!("task-life:{task}"), pace);
    let refusal = store.spend(&[countdown]).await?;
    Ok(refusal.map(|(_, wait)| wait))
}
