//! A client for the HTTP API that a server wraps.
//! It needs the feature `upstream`.
//!
//! An [`Upstream`] talks to one origin and no other: paths are templates whose values are
//! escaped, and a redirect or a next-page link must stay on the origin. So neither a model's
//! arguments nor the API's replies can steer its credential elsewhere.
//!
//! ```no_run
//! use mcp_runtime::{CallContext, Secret, serde_json::Value};
//! use mcp_runtime::upstream::{Upstream, UpstreamError};
//!
//! async fn note(token: &Secret, call: &CallContext, id: &str) -> Result<Value, UpstreamError> {
//!     // A server builds this once, as its state.
//!     let api = Upstream::new("https://notes.example.com/v1")?.bearer("NOTES_TOKEN", token);
//!     api.get("/notes/{id}").path("id", id).send(call).await?.json()
//! }
//! ```

#[cfg(feature = "sign-in")]
mod account;
#[cfg(feature = "sign-in")]
mod as_user;
mod assertion;
mod body;
mod client;
mod client_login;
mod credential;
mod download;
mod exchange;
mod hidden_url;
pub(crate) mod large;
mod link;
mod oauth_client;
mod pages;
pub(crate) mod public;
mod redirect;
mod request;
mod response;
pub(crate) mod retry;
mod service;
mod target;
mod template;
mod token_cache;
mod token_source;
#[cfg(feature = "sign-in")]
mod user_tokens;
pub(crate) mod walk;

pub use client::Upstream;
pub(crate) use credential::Placement;
pub use oauth_client::OAuthClient;
pub use pages::{Collected, Pages};
pub use request::Request;
pub use response::{Response, UpstreamError};
pub use walk::Position;
#[cfg(feature = "sign-in")]
pub(crate) use {
    account::Account,
    client_login::Proof,
    user_tokens::{Lookup, UserTokens, warn_of_missing_sign_in},
};
