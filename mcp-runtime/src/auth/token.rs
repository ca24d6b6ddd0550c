//! What a verifier answers.

use std::time::SystemTime;
use std::{error::Error, fmt};

use crate::handler::context::Caller;

/// What a verifier found out about a token that is genuine.
#[derive(Clone, Debug)]
#[must_use]
pub struct VerifiedToken {
    pub(super) caller: Caller,
    pub(super) expires_at: Option<SystemTime>,
    pub(super) resources: Vec<String>,
}

impl VerifiedToken {
    /// A token of this caller that never expires and names no resource.
    pub fn new(caller: Caller) -> Self {
        Self {
            caller,
            expires_at: None,
            resources: Vec::new(),
        }
    }

    /// The token is refused from this moment on.
    pub fn expires_at(mut self, expiry: SystemTime) -> Self {
        self.expires_at = Some(expiry);
        self
    }

    /// Adds a resource that the token was issued for: its audience.
    ///
    /// A server that has a public URL refuses a token that does not name it.
    pub fn for_resource(mut self, resource: impl Into<String>) -> Self {
        self.resources.push(resource.into());
        self
    }
}

/// Why a caller was not let in.
#[derive(Clone, Debug)]
pub struct AuthError {
    pub(super) failure: AuthErrorKind,
    message: String,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum AuthErrorKind {
    Unauthenticated,
    Forbidden,
    Fault,
    Unavailable,
}

impl AuthError {
    /// The credentials are missing or not valid: 401. The client sees the message.
    pub fn unauthenticated(message: impl Into<String>) -> Self {
        Self {
            failure: AuthErrorKind::Unauthenticated,
            message: message.into(),
        }
    }

    /// The caller is known, and may not use this server: 403. The client sees the message.
    pub fn forbidden(message: impl Into<String>) -> Self {
        Self {
            failure: AuthErrorKind::Forbidden,
            message: message.into(),
        }
    }

    /// The check itself failed: 500. Only the log and the error callback see the cause.
    pub fn fault(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        let cause: Box<dyn Error> = cause.into();
        let causes = std::iter::successors(Some(&*cause), |&error| error.source());
        let message = causes
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(": ");
        Self {
            failure: AuthErrorKind::Fault,
            message,
        }
    }

    /// The service that checks credentials cannot answer now: 503, so the client keeps its token and
    /// tries again. Only the log and the error callback see the cause.
    pub fn unavailable(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self {
            failure: AuthErrorKind::Unavailable,
            ..Self::fault(cause)
        }
    }

    /// The same kind of error, with `context` before its text.
    #[cfg(feature = "oauth")]
    pub(super) fn context(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }

    pub(super) fn no_token() -> Self {
        Self::unauthenticated("Send one Authorization header, with the Bearer scheme")
    }
}

impl fmt::Display for AuthError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for AuthError {}
