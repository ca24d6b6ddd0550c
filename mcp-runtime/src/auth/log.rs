//! Tells the operator why credentials were refused.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::ration::Ration;

/// Any stranger can cause a line, so they are rationed. The gate logs every refusal at DEBUG.
pub(super) struct RefusalLog(Mutex<Ration>);

impl Default for RefusalLog {
    fn default() -> Self {
        Self(Mutex::new(Ration::new(100, Duration::from_secs(1))))
    }
}

impl RefusalLog {
    pub(super) fn write(&self, why: &str) {
        if self.0.lock().unwrap_or_else(PoisonError::into_inner).take() {
            tracing::warn!("Refused a caller: {why}");
        }
    }
}
