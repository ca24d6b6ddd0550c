//! An HTTP route of the author's: what it answers, what it is given, and what it returns.

mod declaration;
mod response;

use std::{error::Error, fmt};

use bytes::Bytes;

use super::context::Origin;
pub use declaration::Route;
pub use response::Response;

/// What the audit file has as the `method` of a request to a route.
pub(crate) const RECORDED_METHOD: &str = "route";

/// A request to a route that has passed the transport's guards.
pub(crate) struct Received {
    pub origin: Origin,
    pub contents: Contents,
}

/// What only a route's handler reads.
pub(crate) struct Contents {
    /// The name and the percent-encoded value of each `{parameter}` of the path.
    pub parameters: Vec<(String, String)>,
    pub query: String,
    pub body: Bytes,
}

/// Marks the error of a state that could not be built, which a later request may not meet.
#[derive(Debug)]
pub(crate) struct StateUnavailable(pub String);

impl fmt::Display for StateUnavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for StateUnavailable {}
