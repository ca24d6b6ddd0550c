//! Counting calls in memory.
//!
//! Each call uses up one interval of time, which is the rate's period divided by its calls. So all
//! that is kept of a caller is one moment: when they will have their whole allowance back.

use std::{
    collections::HashMap,
    hash::{BuildHasher, Hash, RandomState},
    sync::{Mutex, PoisonError},
    time::Duration,
};

use tokio::time::Instant;

use crate::handler::tool::Rate;

const FIRST_SWEEP: usize = 1024;
/// Past this, the half who are nearest to having their whole allowance back get it early.
const MAX_CALLERS: usize = 100_000;

pub(crate) struct Ledger {
    /// Moments are counted from here.
    start: Instant,
    /// Callers are kept by a hash with a random key, so that a long id takes no more room.
    hasher: RandomState,
    callers: Mutex<Callers>,
}

impl Ledger {
    pub fn new() -> Self {
        Self {
            start: Instant::now(),
            hasher: RandomState::new(),
            callers: Mutex::default(),
        }
    }

    /// The error is how long the call must wait.
    pub fn count(&self, caller: impl Hash, pace: Pace) -> Result<(), Duration> {
        let caller = self.hasher.hash_one(caller);
        let mut callers = self.callers.lock().unwrap_or_else(PoisonError::into_inner);
        callers.count(caller, pace, self.start.elapsed())
    }
}

/// The arithmetic of a rate, which needs no clock and keeps nothing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    pub interval: Duration,
    /// How much time a caller may have used up, and still call.
    pub burst: Duration,
}

impl Pace {
    pub fn of(rate: Rate) -> Option<Self> {
        let interval = rate.period.checked_div(rate.calls)?;
        let burst = interval * (rate.calls - 1);
        (!interval.is_zero()).then_some(Self { interval, burst })
    }

    /// When the allowance will be whole after one more call, or else how long that call must wait.
    pub(super) fn spend(self, whole_at: Duration, now: Duration) -> Result<Duration, Duration> {
        match whole_at.saturating_sub(now).saturating_sub(self.burst) {
            Duration::ZERO => Ok(whole_at.max(now).saturating_add(self.interval)),
            wait => Err(wait),
        }
    }
}

#[derive(Default)]
struct Callers {
    whole_at: HashMap<u64, Duration, foldhash::fast::RandomState>,
    /// The size at which to sweep next.
    sweep_at: usize,
}

impl Callers {
    fn count(&mut self, caller: u64, pace: Pace, now: Duration) -> Result<(), Duration> {
        if self.whole_at.len() >= self.sweep_at {
            self.sweep(now);
        }
        let whole_at = self.whole_at.entry(caller).or_default();
        *whole_at = pace.spend(*whole_at, now)?;
        Ok(())
    }

    /// Forgets the callers whose allowance is whole.
    fn sweep(&mut self, now: Duration) {
        let mut cutoff = now;
        if self.whole_at.len() >= MAX_CALLERS {
            let mut moments: Vec<_> = self.whole_at.values().copied().collect();
            cutoff = cutoff.max(*moments.select_nth_unstable(MAX_CALLERS / 2).1);
        }
        self.whole_at.retain(|_, whole_at| *whole_at > cutoff);
        self.sweep_at = (2 * self.whole_at.len()).clamp(FIRST_SWEEP, MAX_CALLERS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn three_a_minute() -> Pace {
        Pace::of(Rate::new(3, 60 * SECOND)).unwrap()
    }

    #[test]
    fn a_burst_is_followed_by_one_call_in_each_interval_and_rest_saves_up_one_burst() {
        let mut callers = Callers::default();
        let waits = [0, 0, 0, 0, 19, 20, 20, 999, 999, 999, 999].map(|second| {
            let counted = callers.count(1, three_a_minute(), second * SECOND);
            counted.err().unwrap_or_default().as_secs()
        });
        assert_eq!(waits, [0, 0, 0, 20, 1, 0, 20, 0, 0, 0, 20]);
        assert_eq!(callers.count(2, three_a_minute(), 999 * SECOND), Ok(()));
    }

    #[test]
    fn a_rate_needs_a_call_and_an_interval_and_may_have_any_period() {
        assert!(Pace::of(Rate::new(0, SECOND)).is_none());
        assert!(Pace::of(Rate::new(u32::MAX, SECOND)).is_none());
        let once = Pace::of(Rate::new(1, Duration::MAX)).unwrap();
        let whole_at = once.spend(Duration::ZERO, SECOND).unwrap();
        assert!(once.spend(whole_at, SECOND).is_err());
    }

    #[test]
    fn a_crowd_takes_bounded_room_and_does_not_free_a_heavy_caller() {
        let mut callers = Callers::default();
        let pace = three_a_minute();
        while callers.count(0, pace, SECOND).is_ok() {}
        for caller in 1..=2 * MAX_CALLERS as u64 {
            assert_eq!(callers.count(caller, pace, SECOND), Ok(()));
            assert!(callers.whole_at.len() <= MAX_CALLERS);
        }
        assert!(callers.count(0, pace, SECOND).is_err());
        callers.sweep(61 * SECOND);
        assert!(callers.whole_at.is_empty());
    }
}
