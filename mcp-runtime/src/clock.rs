//! Times as they are stored, and as callers are told them.

use std::time::{Duration, SystemTime};

/// A clock that is set before 1970 gives zero.
pub(crate) fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// A wait in whole seconds. It is rounded up and never zero, so that a retry does not come too soon.
pub(crate) fn seconds_to_wait(wait: Duration) -> u64 {
    let seconds = wait.as_millis().div_ceil(1000).max(1);
    u64::try_from(seconds).unwrap_or(u64::MAX)
}

/// Waits until that time, or for ever if there is none.
pub(crate) async fn reached(time: Option<SystemTime>) {
    let Some(time) = time else {
        return std::future::pending().await;
    };
    tokio::time::sleep(time.duration_since(SystemTime::now()).unwrap_or_default()).await;
}
