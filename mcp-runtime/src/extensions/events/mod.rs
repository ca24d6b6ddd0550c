//! The Events extension: polls, streams and webhooks, all from the author's one function.
//!
//! The author's data is the only log, and nothing is queued. A subscription is a *position* in that
//! log, and each way of delivery is a loop around [`feed::Feed::read`]. No event is lost silently,
//! because of these rules:
//!
//! - **A position moves only over what its subscriber was sent.** A read that fails moves nothing.
//!   A webhook's position moves only once the receiver has answered.
//! - **Whatever is skipped becomes a gap**, which is sent before any cursor that lies past it. If a
//!   receiver will not take that notice, those cursors themselves say so, by a [`mark::GapMark`].
//! - **What the store holds may be behind, and is never ahead.** To lose it repeats events.

mod batch;
mod errors;
mod extension;
mod feed;
mod mark;
mod news;
mod poll;
pub(crate) mod returned;
mod stream;
mod subscriber;
#[cfg(all(test, feature = "webhooks"))]
mod tests;
#[cfg_attr(not(feature = "webhooks"), path = "no_webhooks.rs")]
mod webhooks;

#[cfg(feature = "cli")]
pub(crate) use extension::EXTENSION;
pub(crate) use extension::{install, listing};
