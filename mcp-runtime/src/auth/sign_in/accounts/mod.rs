//! People's accounts at other OAuth providers, which an `Upstream` uses for them.
//!
//! ```text
//! call --link--> connect page --> identity provider --> other provider --> tokens
//! tokens.rs      connect.rs       same person?          connect.rs         connections.rs
//! ```
//!
//! A link may be passed on to someone else, whose account must not become the caller's. So the
//! browser signs in first, and only the person who made the call gets any further.

pub(super) mod connect;
mod connections;
mod endpoint;
mod invitation;
pub(super) mod manage;
mod tokens;
mod user;

pub(crate) use tokens::lend_tokens;
