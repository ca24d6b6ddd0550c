//! Events that are posted to an address of the subscriber's.
//!
//! A subscription is in the store, so it outlives the replica that took it. The replica that has its
//! lease is its *holder*, and posts one message at a time, each until the receiver has answered it.
//! Every subscription has a task of its own, so none waits for another's receiver.
//!
//! The lease only saves repeats. A holder that has lost it without knowing still posts nothing
//! before all that comes earlier was answered, and saves no position that was not reached.

mod charges;
mod holder;
pub(super) mod network;
mod record;
mod requests;
mod sender;
mod state;
mod store;
mod sweep;

pub(super) use requests::answer;
pub(super) use state::Webhooks;
pub(super) use sweep::spawn_sweeper;
