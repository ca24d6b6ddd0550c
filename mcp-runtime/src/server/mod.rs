//! The [`Server`] builder, and the ways to start one.

mod build;
mod builder;
mod commands;
mod definition;
mod handle;
mod hooks;
#[cfg(feature = "http")]
mod http;
mod identity;
#[cfg(feature = "testing")]
pub(crate) mod in_memory;
mod life_cycle;
mod module;
mod rmcp;
#[cfg(feature = "http")]
pub mod routes;
mod serve;
pub(crate) mod stamp;
mod startable;
mod state;
mod toolsets;
mod variables;

#[cfg(feature = "cli")]
pub(crate) use commands::{caller, manifest, serve_command};
pub(crate) use definition::ServerSpec;
pub use definition::{Crate, Definition, Server};
pub use handle::{ChangeError, ServerHandle};
pub use life_cycle::ServerContext;
pub use startable::{NeedsState, Ready, Startable};
