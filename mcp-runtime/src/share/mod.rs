//! Keeps one caller or one tenant from taking all of something that is limited.
//!
//! [`Usage`] has the rule. A [`Pool`] applies it to what one process has, such as places for calls,
//! and `store::Quota` applies it to the bytes in the store.

mod owner;
mod pool;
mod queue;
#[cfg(test)]
mod tests;
mod usage;

pub(crate) use owner::Owner;
pub(crate) use pool::{Hold, Pool, Turn};
pub(crate) use usage::{Held, Shortage, Usage};
