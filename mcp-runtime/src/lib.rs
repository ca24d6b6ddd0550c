//! Turns annotated async functions into an MCP server that is safe to hand to a model.
//!
//! ```no_run
//! use mcp_runtime::prelude::*;
//!
//! #[mcp_server(name = "hello")]
//! mod hello {
//!     /// Greet someone by name.
//!     #[mcp_tool(annotations(read_only))]
//!     async fn greet(name: String) -> String {
//!         format!("Hello, {name}!")
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     hello::server().run()
//! }
//! ```
//!
//! | To | See |
//! |---|---|
//! | Write a tool | [`mcp_tool`], [`mcp_type`], [`Page`], [`TextPage`], [`Reply`], [`ToolError`] |
//! | Take a file, or give one | [`Upload`], [`Download`] |
//! | Tell agents that something has happened | [`mcp_event`], [`Events`] |
//! | Assemble and start a server | [`mcp_server`], [`Server`] |
//! | Serve a webhook beside the endpoint | `Server::route` |
//! | Read configuration | [`Config`](derive@Config), [`Secret`] |
//! | Report progress, or ask the user | [`CallContext`] |
//! | Hold someone else's tools to limits | [`guard()`] |
//!
//! | Feature | Adds |
//! |---|---|
//! | `stdio`, `http` | The transports, and the modules `http` and `routes`. Both are on by default. |
//! | `upstream`, `openapi`, `testing` | The module of that name |
//! | `oauth` | Checking an identity provider's tokens, by `MCP_OAUTH_ISSUER` |
//! | `sign-in` | People sign in with GitHub, Google, Entra ID or any OpenID Connect provider, by `MCP_SIGN_IN` |
//! | `redis` | `store::RedisStore`, and `MCP_STORE_URL=redis://..` |
//! | `file-store` | `MCP_STORE_URL=file:PATH` |
//! | `webhooks` | [Events](mcp_event) are also posted to subscribers' addresses |
//! | `otel` | OpenTelemetry spans |
//! | `cli` | The `mcp-runtime` command |
//!
//! The manual is the repository's `docs` folder. Start with `docs/guides/tutorial.md`.

// On docs.rs, this marks each item that needs a feature.
#![cfg_attr(docsrs, feature(doc_cfg))]
// Dead code is reported with the default features and with them all. In between, some shared code
// serves only a feature that is off.
#![cfg_attr(
    any(
        not(all(feature = "stdio", feature = "http")),
        all(any(feature = "testing", feature = "upstream"), not(feature = "cli"))
    ),
    allow(dead_code, unused_imports)
)]

#[cfg(test)]
extern crate self as mcp_runtime;

#[doc(hidden)]
#[path = "macro_support/mod.rs"]
pub mod __private;
#[cfg(feature = "http")]
mod auth;
mod call;
mod catalog;
#[cfg(feature = "cli")]
mod cli;
mod client;
mod clock;
mod commands;
mod config;
mod contract;
mod extensions;
#[cfg(test)]
mod fuzzing;
pub mod guard;
mod handler;
mod json;
mod mask;
mod mutex;
mod observe;
#[cfg(feature = "openapi")]
pub mod openapi;
mod panic;
mod percent;
mod schema;
mod seal;
mod server;
mod service;
mod share;
mod startup;
pub mod store;
#[cfg(feature = "testing")]
pub mod testing;
#[cfg(any(feature = "oauth", feature = "upstream"))]
mod token_table;
mod transport;
#[cfg(feature = "upstream")]
pub mod upstream;
mod wire;

pub use catalog::module::Oversize;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::run_command;
pub use config::{Config, Env, Secret, StartError};
pub use extensions::events::returned::Events;
pub use guard::guard;
pub use handler::blocking::blocking;
pub use handler::context::{
    Answer, CallContext, Caller, Capability, ClientInfo, CredentialStatus, Credentials, Era,
    LogLevel, Root, Sampled, Sampling,
};
pub use handler::events::{ChangeEvent, ChangeListener, EventBus, LocalBus};
pub use handler::file::{Download, Upload};
pub use handler::hooks;
pub use handler::result::{Content, Message, Page, Reply, TextPage, ToolError, ToolResult};
pub use handler::tool::{
    Annotations, Completion, Limits, Prompt, Rate, Resource, State, Tool, View,
};
pub use mask::Masker;
pub use mcp_runtime_macros::{
    Config, mcp_event, mcp_prompt, mcp_resource, mcp_server, mcp_tool, mcp_type, test,
};
pub use observe::logging::MaskedWriter;
pub use schema::Patch;
pub use serde_json;
#[cfg(feature = "http")]
pub use server::routes;
pub use server::{ChangeError, NeedsState, Ready, Server, ServerContext, ServerHandle, Startable};
pub use service::RmcpServer;
pub use tracing;
#[cfg(feature = "http")]
pub use transport::http;
pub use transport::{Shutdown, Transport};

/// What most servers need: `use mcp_runtime::prelude::*;`.
///
/// A type of your own that has one of these names wins if you define it in the module or import it by
/// name. Rust refuses a name that two globs bring, so add a line such as `use crate::models::Upload;`.
pub mod prelude {
    pub use crate::{
        Answer, CallContext, Completion, Config, Content, Download, Env, Events, Message, Page,
        Patch, Reply, Secret, Server, State, TextPage, ToolError, ToolResult, Upload, blocking,
        mcp_event, mcp_prompt, mcp_resource, mcp_server, mcp_tool, mcp_type,
    };
}
