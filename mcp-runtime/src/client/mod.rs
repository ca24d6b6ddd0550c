//! A client for any MCP server, on plain JSON. The test kit and the `mcp-runtime` command share it.
//!
//! It is not rmcp's client, which drops the fields, tools and replies that it cannot type, and
//! queues requests that nobody waits for any more. A check must see what a server really sent,
//! and a guard must know what it really sent on.
//!
//! Nothing here panics or keeps what passes through: whoever wants the traffic gives an
//! `Observer`.
//!
//! A server's own `call` subcommand needs only `rounds` and `tasks`, so the rest is a feature.

#[cfg(feature = "testing")]
mod answers;
#[cfg(feature = "testing")]
mod connection;
#[cfg(feature = "testing")]
mod error;
#[cfg(feature = "testing")]
mod events;
#[cfg(feature = "testing")]
mod handshake;
#[cfg(feature = "testing")]
mod http;
#[cfg(feature = "testing")]
mod inbox;
#[cfg(feature = "testing")]
mod lines;
#[cfg(feature = "testing")]
mod mirrored_headers;
#[cfg(feature = "testing")]
mod process;
#[cfg(feature = "testing")]
mod remote;
pub(crate) mod rounds;
#[cfg(feature = "testing")]
mod target;
pub(crate) mod tasks;
#[cfg(feature = "testing")]
mod unreadable;
#[cfg(feature = "testing")]
mod versions;

#[cfg(feature = "testing")]
pub(crate) use answers::{Answers, sampled};
#[cfg(feature = "testing")]
pub(crate) use connection::{Connection, Options, Tracker};
#[cfg(feature = "testing")]
pub use error::{ConnectError, RequestError};
#[cfg(feature = "testing")]
pub(crate) use inbox::{Event, Observer};
#[cfg(feature = "testing")]
pub(crate) use process::Process;
#[cfg(feature = "testing")]
pub(crate) use remote::Remote;
#[cfg(feature = "testing")]
pub(crate) use rounds::elicited;
#[cfg(feature = "testing")]
pub(crate) use target::Target;
