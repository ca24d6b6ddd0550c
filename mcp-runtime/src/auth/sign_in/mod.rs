//! The server as its own authorization server, in front of one registration at an identity provider.
//!
//! ```text
//! client --/authorize--> consent page --> provider --/callback--> code --/token--> tokens
//!          authorize.rs                   login.rs   authorize.rs        token.rs
//! ```
//!
//! Nothing is stored for a stranger. A client's id describes the client, and a sign-in that is under
//! way is sealed into a form and then a cookie. The first record is the grant, which is written
//! once the provider has named a person who is on the operator's list.

mod accounts;
mod allow;
mod authorize;
mod browser;
mod client;
mod clients;
mod grant;
mod grants;
mod identity;
mod login;
mod page;
mod protocol;
mod redemptions;
mod redirect;
mod request;
mod routes;
mod secret;
mod server;
mod site;
mod token;

pub(crate) use accounts::lend_tokens;
pub(super) use grants::verify;
pub(crate) use routes::{MAX_BODY_BYTES, respond};
pub(super) use server::Context;
pub(crate) use server::SignIn;
pub(crate) use site::Route;
