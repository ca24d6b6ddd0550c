//! Why a connection or a request failed.

use std::{error::Error, fmt};

use serde_json::Value;

/// A server could not be started or reached.
#[derive(Debug, Clone)]
pub struct ConnectError {
    pub(crate) message: String,
    pub(crate) exit_code: Option<i32>,
    pub(crate) stderr: String,
}

impl ConnectError {
    pub(crate) const UNAUTHORIZED: &str = "the server answered 401: it wants a valid bearer token";
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            exit_code: None,
            stderr: String::new(),
        }
    }

    /// The exit code of the server's process, if it ended by itself.
    pub fn exit_code(&self) -> Option<i32> {
        self.exit_code
    }

    pub(super) fn from_handshake(error: RequestError) -> Self {
        Self::new(match (error.cause, error.code) {
            (Cause::Closed, _) => "the server closed the connection before it answered".to_owned(),
            (_, Some(_)) => format!("the handshake failed: {error}"),
            (_, None) => error.message,
        })
    }
}

impl fmt::Display for ConnectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if let Some(code) = self.exit_code {
            write!(f, " (exit code {code})")?;
        }
        if !self.stderr.is_empty() {
            write!(f, "\nIts stderr:\n{}", self.stderr.trim_end())?;
        }
        Ok(())
    }
}

impl Error for ConnectError {}

/// A request got a JSON-RPC error, or no answer.
#[derive(Debug, Clone, PartialEq)]
pub struct RequestError {
    code: Option<i64>,
    message: String,
    data: Option<Value>,
    cause: Cause,
}

/// The failures that the client's own users tell apart.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Cause {
    Closed,
    TooLarge,
    SessionEnded,
    Other,
}

impl RequestError {
    pub(crate) fn unanswered(message: impl Into<String>) -> Self {
        Self {
            code: None,
            message: message.into(),
            data: None,
            cause: Cause::Other,
        }
    }

    /// The JSON-RPC error code. It is `None` if the transport failed instead.
    pub fn code(&self) -> Option<i64> {
        self.code
    }

    /// The server's message, or what went wrong with the transport.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The `data` of the JSON-RPC error.
    pub fn data(&self) -> Option<&Value> {
        self.data.as_ref()
    }

    /// From the `error` of a reply, which not every server makes an object.
    pub(super) fn refused(error: &Value) -> Self {
        let message = error["message"].as_str().or(error.as_str());
        Self {
            code: error["code"].as_i64(),
            data: error.get("data").filter(|it| !it.is_null()).cloned(),
            ..Self::unanswered(message.unwrap_or("the server gave an error with no message"))
        }
    }

    pub(super) fn unreadable(why: impl fmt::Display) -> Self {
        Self::unanswered(format!(
            "the server's reply cannot be read: {why}. If the request writes, it may have run"
        ))
    }

    pub(super) fn closed() -> Self {
        Self::unanswered("the server closed the connection").because(Cause::Closed)
    }

    pub(super) fn too_large(max_bytes: usize) -> Self {
        Self::unreadable(format_args!("it is over {max_bytes} bytes")).because(Cause::TooLarge)
    }

    pub(super) fn session_ended() -> Self {
        Self::unanswered("the server has ended the session").because(Cause::SessionEnded)
    }

    /// Names the error's causes too, leaving out those that an outer one already quotes.
    pub(super) fn of_transport(error: reqwest::Error) -> Self {
        // A URL may hold a key, and a guard shows this message to its callers.
        let error = error.without_url();
        let mut text = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| (*cause).source()) {
            let cause = cause.to_string();
            if !text.contains(&cause) {
                text = format!("{text}: {cause}");
            }
        }
        Self::unanswered(text)
    }

    fn because(mut self, cause: Cause) -> Self {
        self.cause = cause;
        self
    }

    pub(crate) fn is_too_large(&self) -> bool {
        self.cause == Cause::TooLarge
    }

    pub(super) fn is_session_ended(&self) -> bool {
        self.cause == Cause::SessionEnded
    }
}

impl fmt::Display for RequestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        match self.code {
            Some(code) => write!(f, " (JSON-RPC error {code})"),
            None => Ok(()),
        }
    }
}

impl Error for RequestError {}
