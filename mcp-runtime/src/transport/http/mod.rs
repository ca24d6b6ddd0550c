//! Options for serving over HTTP, and the types that authentication is written with.

mod added_routes;
mod allowlist;
mod body;
mod cors;
mod endpoint;
mod error;
mod exchange;
mod files;
mod gate;
mod headers;
mod listener;
mod media;
mod metrics;
mod options;
mod replier;
mod response;
mod route_table;
mod router;
mod routes;
mod sessions;
mod settings;
#[cfg(feature = "sign-in")]
mod sign_in;
mod unsent;

pub use crate::auth::{AuthError, VerifiedToken};
pub use error::HttpError;
pub(super) use listener::listen;
pub(crate) use metrics::serve_metrics;
pub use options::HttpOptions;
pub(crate) use route_table::RouteTable;
pub(crate) use router::Mount;
pub(super) use settings::HttpSettings;
