//! The adapter between the protocol's messages and the pipeline.
//!
//! A message takes one of two routes. The lane, in [`calls`], serves what runs a handler. rmcp serves
//! the rest: the handshake, subscriptions, HTTP sessions, and whatever is malformed.

mod calls;
mod connection;
mod endpoint;
mod envelope;
#[cfg(test)]
mod fuzz;
mod incoming;
mod initialize;
mod legacy_questions;
pub(crate) mod message;
mod rmcp;
mod session;
mod tolerance;
mod wire;

pub(crate) use self::rmcp::{Handler, verbatim};
#[cfg(feature = "testing")]
pub(crate) use self::rmcp::{Relay, StandIn};
pub(crate) use calls::{Lane, LaneRequest};
pub(crate) use endpoint::{Endpoint, Link};
pub(crate) use incoming::Incoming;
#[cfg(feature = "http")]
pub(crate) use incoming::{ForRmcp, target};
