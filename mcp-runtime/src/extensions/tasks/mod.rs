//! Calls that go on after their request has ended, and survive the replica that runs them.
//!
//! A task is a *record* in the store, so any replica can answer for it. It advances in *runs*: each
//! is one ordinary pass through the pipeline, which ends with a result or with questions. The
//! replica that does a run is the task's *holder*.
//!
//! A command that the store did not answer may take effect at any later time, and any key may be
//! evicted. These rules keep what a caller is told true all the same:
//!
//! - **A record is created once, and then only swapped.** No two sealed values are equal, so a late
//!   swap fails once anything else has been written, and nothing brings a lost record back.
//! - **Nobody can find a task before it is accepted.** Its id reaches the queue and the client only
//!   after the last step that can refuse it, so a refusal is final.
//! - **A run is in the record before it begins**, with its holder and the [`record::Effect`] of its
//!   tool. That alone decides whether the task may run again.
//! - **Everything else is a hint.** The lease says when to take a task over, and the queue says
//!   where to look. To lose either may delay a task or end it early, and never repeats a write.

mod call;
mod candidate;
mod charge;
mod claim;
mod extension;
mod holder;
mod holding;
mod lifetime;
mod polled;
mod record;
mod requests;
mod run;
mod start;
mod state;
mod store;
mod sweep;
#[cfg(all(test, feature = "http"))]
pub(crate) mod tests;

pub(super) use extension::install;
pub(crate) use requests::TaskRequests;
pub(crate) use state::{Tasks, is_used};
