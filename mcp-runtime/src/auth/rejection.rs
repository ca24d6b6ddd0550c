//! Why a request is not let in. The transport makes a response of it.

use axum::http::{HeaderValue, StatusCode};

#[derive(Debug)]
pub(crate) enum Rejection {
    /// The client can do something about it, and RFC 6750's `WWW-Authenticate` header says what.
    Challenge {
        status: StatusCode,
        code: &'static str,
        message: String,
        challenge: HeaderValue,
    },
    /// The check itself failed. The cause is masked, and is for the operator alone.
    Fault(String),
    /// The check cannot be made now. The cause is as for a fault.
    Unavailable(String),
}
