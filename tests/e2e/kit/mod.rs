//! The test kit itself: that its checks can fail, and say why.

mod callers;
mod cases;
mod definitions;
mod expectations;
mod mock;

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

/// The message with which a check fails.
async fn failure(check: impl Future) -> String {
    match AssertUnwindSafe(check).catch_unwind().await {
        Ok(_) => panic!("the check passed"),
        Err(panic) => *panic.downcast().unwrap(),
    }
}
