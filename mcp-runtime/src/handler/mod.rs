//! What a handler is, what it is given, and what it returns.

pub(crate) mod blocking;
pub(crate) mod context;
pub(crate) mod events;
pub(crate) mod file;
pub(crate) mod first_poll;
pub mod hooks;
pub(crate) mod in_place;
pub(crate) mod request_ref;
pub(crate) mod result;
#[cfg(feature = "http")]
pub(crate) mod route;
pub(crate) mod scope;
pub(crate) mod tool;
pub(crate) mod watchdog;
