//! The side of the protocol that rmcp serves.
//!
//! Box any large future here. In a debug build, rmcp's dispatcher has room on its stack for the
//! futures of all its methods at once, which would overflow it.

mod handler;
#[cfg(feature = "testing")]
mod relay;
mod subscriptions;
pub(crate) mod verbatim;

pub(crate) use handler::Handler;
#[cfg(feature = "testing")]
pub(crate) use relay::{Relay, StandIn};
