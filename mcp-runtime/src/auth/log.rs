//! Tells the operator why credentials were refused.

use std::time::Duration;

use crate::store::RateLimiter;

/// Any stranger can cause a line, so their rate is limited. The gate logs every refusal at DEBUG.
pub(super) struct RefusalLog(RateLimiter);

impl Default for RefusalLog {
    fn default() -> Self {
        Self(RateLimiter::with_burst(100, Duration::from_secs(1)))
    }
}

impl RefusalLog {
    pub(super) fn write(&self, why: &str) {
        if self.0.count(()).is_ok() {
            tracing::warn!("Refused a caller: {why}");
        }
    }
}
