//! When to repeat a request, and how long to wait first.

use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use reqwest::{
    StatusCode,
    header::{HeaderMap, RETRY_AFTER},
};

/// Waiting longer would end in the tool's timeout, which tells the model less than the reply does.
const MAX_TOTAL_WAIT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub(super) struct Policy {
    pub(super) times: usize,
    pub(super) first: Duration,
    pub(super) longest: Duration,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            times: 3,
            first: Duration::from_secs(1),
            longest: Duration::from_secs(10),
        }
    }
}

/// The waits that are left to one request.
pub(super) struct Waits {
    backoff: ExponentialBackoff,
    longest: Duration,
    waited: Duration,
}

impl Waits {
    pub(super) fn new(policy: Policy) -> Self {
        let backoff = ExponentialBuilder::new()
            .with_max_times(policy.times)
            .with_min_delay(policy.first)
            .with_max_delay(policy.longest)
            .with_jitter();
        Self {
            backoff: backoff.build(),
            longest: policy.longest,
            waited: Duration::ZERO,
        }
    }

    /// How long to wait after this reply, or `None` to give up.
    pub(super) fn after(
        &mut self,
        status: StatusCode,
        asked: Option<Duration>,
    ) -> Option<Duration> {
        if !matches!(status.as_u16(), 408 | 429 | 502 | 503 | 504) {
            return None;
        }
        // Jitter is added after the backoff's own cap.
        let own = self.backoff.next()?.min(self.longest);
        let wait = own.max(asked.unwrap_or_default());
        self.waited = self.waited.saturating_add(wait);
        (wait == own || self.waited <= MAX_TOTAL_WAIT).then_some(wait)
    }
}

/// The wait that `Retry-After` asks for, in seconds or as a date.
pub(crate) fn asked_wait(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(text)
            .ok()?
            .duration_since(now)
            .ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUSY: StatusCode = StatusCode::SERVICE_UNAVAILABLE;

    fn schedule(policy: Policy, asked: Option<u64>) -> Vec<f64> {
        let mut waits = Waits::new(policy);
        std::iter::from_fn(|| waits.after(BUSY, asked.map(Duration::from_secs)))
            .map(|wait| wait.as_secs_f64())
            .collect()
    }

    #[test]
    fn three_waits_double_from_one_second_with_jitter() {
        let waits = schedule(Policy::default(), None);
        assert_eq!(waits.len(), 3);
        for (wait, base) in waits.iter().zip([1.0, 2.0, 4.0]) {
            assert!((base..=2.0 * base).contains(wait), "{waits:?}");
        }
        assert_ne!(waits, schedule(Policy::default(), None));
    }

    #[test]
    fn jitter_never_passes_ten_seconds() {
        let policy = Policy {
            times: 8,
            ..Policy::default()
        };
        assert_eq!(schedule(policy, None)[4..], [10.0; 4]);
    }

    #[test]
    fn an_asked_wait_is_kept_in_full_or_not_begun() {
        assert_eq!(schedule(Policy::default(), Some(12)), [12.0, 12.0]);
        assert_eq!(schedule(Policy::default(), Some(u64::MAX)), [0.0; 0]);
    }

    #[test]
    fn only_passing_failures_are_retried() {
        let retried = (100..600).filter(|&code| {
            let status = StatusCode::from_u16(code).unwrap();
            Waits::new(Policy::default()).after(status, None).is_some()
        });
        assert_eq!(retried.collect::<Vec<_>>(), [408, 429, 502, 503, 504]);
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = httpdate::parse_http_date("Wed, 21 Oct 2026 07:28:00 GMT").unwrap();
        for (text, millis) in [
            ("7", Some(7000)),
            ("0.5", Some(500)),
            ("Wed, 21 Oct 2026 07:28:09 GMT", Some(9000)),
            ("Wed, 21 Oct 2026 07:27:00 GMT", None),
            ("-1", None),
            ("NaN", None),
            ("soon", None),
        ] {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, text.parse().unwrap())]);
            assert_eq!(
                asked_wait(&headers, now),
                millis.map(Duration::from_millis),
                "{text}"
            );
        }
    }
}
