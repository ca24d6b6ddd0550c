//! The one dispatcher, between a transport's bytes and whatever answers them.
//!
//! ```text
//! bytes -> Incoming -> Message::Request -> ServiceRequest -> Service::answer -> Response
//!          weighed     decoded             era and client    a server, a mock    framed, and
//!                                          settled           or a guard          recorded
//! ```

mod dispatcher;
mod envelope;
#[cfg(test)]
mod fuzz;
mod inbox;
mod incoming;
mod initialize;
mod interface;
mod link;
pub(crate) mod message;
mod meta;
#[cfg(feature = "testing")]
pub(crate) mod relay;
mod rmcp_server;
mod server;
mod session;
#[cfg(feature = "http")]
pub(crate) mod session_id;
mod tolerance;

pub(crate) use dispatcher::{Dispatcher, Response};
#[cfg(feature = "http")]
pub(crate) use inbox::Cancellation;
pub(crate) use incoming::{Message, ParsedRequest, Reply};
#[cfg(feature = "testing")]
pub(crate) use interface::{Answering, Peer};
pub(crate) use interface::{Service, ServiceRequest, Sink};
pub(crate) use link::Link;
pub use rmcp_server::RmcpServer;
pub(crate) use server::{
    ServerService, changes::Changes, instance::Instance, readiness::Readiness,
};
pub(crate) use session::{Session, SessionKey};
