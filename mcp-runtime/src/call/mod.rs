//! The one way from a request to a handler and back. It knows no transport and no extension.
//!
//! ```text
//! find, visible?, scopes, rate, configured?, arguments (clamp, repair, validate), cursor, allowed?,
//! hooks and handler (timeout, cancel, panic), item cap, serialize and mask, byte cap, validate, record
//! ```

pub(crate) mod admission;
pub(crate) mod completion;
pub(crate) mod extension;
mod log;
pub(crate) mod long_text;
mod masking;
pub(crate) mod outcome;
mod perform;
pub(crate) mod prompt;
pub(crate) mod questions;
mod rate;
pub(crate) mod records;
pub(crate) mod resource;
mod respond;
#[cfg(feature = "http")]
pub(crate) mod route;
pub(crate) mod settings;
pub(crate) mod shared;
mod size;
pub(crate) mod state;
mod supervision;
pub(crate) mod tool;
