//! The ways in which a request ends.

use std::{backtrace::Backtrace, fmt};

use serde_json::{Value, json};

use crate::{
    handler::{
        context::{CallContext, Capability},
        result::{ToolError, ToolErrorKind},
    },
    observe::telemetry::{CallSpan, Ending},
    panic::Panic,
    share::Shortage,
    store::NoRoom,
    wire::{Finished, Outcome, Refusal},
};

impl Refusal {
    pub(super) fn missing_capabilities(name: &str, capabilities: &[Capability]) -> Self {
        let declaration = Capability::declaration(capabilities);
        let message = format!(
            "{name} must ask a question, which this client cannot answer. Use a client with the capability {declaration}."
        );
        Self::new(Self::MISSING_CAPABILITY, message)
            .with_data(json!({"requiredCapabilities": declaration}))
    }
}

/// What went wrong, in a word that is safe to log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FailureKind {
    Denied,
    /// The policy gave no verdict, which denies this call and says nothing of the next.
    Undecided,
    RateLimited,
    /// The audit file or the store cannot be written.
    Unavailable,
    /// Its request state was used before.
    Repeated,
    NotConfigured,
    InvalidArguments,
    InvalidCursor,
    NotFound,
    Handler,
    Timeout,
    /// The server stopped.
    CutOff,
    Panic,
    TooLarge,
    InvalidResult,
}

impl FailureKind {
    /// Whether the caller, and not the server, must do something about it.
    pub fn is_callers(self) -> bool {
        matches!(
            self,
            Self::Denied
                | Self::Undecided
                | Self::RateLimited
                | Self::Repeated
                | Self::InvalidArguments
                | Self::InvalidCursor
                | Self::NotFound
        )
    }

    pub fn outcome(self) -> Outcome {
        match self {
            Self::Denied | Self::Undecided => Outcome::Denied,
            Self::Unavailable => Outcome::Unavailable,
            Self::Repeated => Outcome::Repeated,
            Self::RateLimited => Outcome::RateLimited,
            Self::NotConfigured => Outcome::NotConfigured,
            Self::InvalidArguments => Outcome::InvalidArguments,
            Self::InvalidCursor => Outcome::InvalidCursor,
            Self::NotFound => Outcome::NotFound,
            Self::Handler => Outcome::Error,
            Self::Timeout => Outcome::Timeout,
            Self::CutOff => Outcome::CutOff,
            Self::Panic => Outcome::Panic,
            Self::TooLarge => Outcome::TooLarge,
            Self::InvalidResult => Outcome::InvalidResult,
        }
    }
}

/// A failure that the model may be able to repair. A tool gives it as an `isError` result, and a
/// resource or prompt as a JSON-RPC error. It is not masked yet.
#[derive(Debug)]
pub(crate) struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// What a remote caller is told in place of `message`, which may show the server's insides.
    pub remote_message: Option<String>,
    pub details: Option<Box<Value>>,
    /// Where a panic happened.
    pub location: Option<String>,
    /// Of a panic. It is for the log alone.
    pub backtrace: Option<Box<Backtrace>>,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            remote_message: None,
            details: None,
            location: None,
            backtrace: None,
        }
    }

    pub fn invalid_input(problems: impl fmt::Display) -> Self {
        let message = format!("Input validation error: {problems}");
        Self::new(FailureKind::InvalidArguments, message)
    }

    pub fn store_is_down(name: &str) -> Self {
        let message = format!(
            "{name} did not run, because the server's store is down or full. Try again later."
        );
        Self::new(FailureKind::Unavailable, message)
    }

    /// `what` is what the quota holds, in the plural.
    pub fn no_room(name: &str, no_room: &NoRoom, what: &str) -> Self {
        let kind = match no_room.shortage {
            Shortage::CallersShare | Shortage::TenantsShare => FailureKind::RateLimited,
            Shortage::Full => FailureKind::Unavailable,
        };
        let advice = match no_room.retry_after {
            Some(_) => "Retry after that.",
            None => "Send less.",
        };
        let reason = no_room.explain(what);
        Self::new(
            kind,
            format!("{name} did not run, because {reason} {advice}"),
        )
    }

    /// The failure as the caller of this call may see it.
    pub fn for_caller(mut self, context: &CallContext) -> Self {
        if let Some(message) = self.remote_message.take().filter(|_| context.is_remote()) {
            self.message = message;
        }
        self
    }

    pub fn panicked(name: &str, panic: Panic) -> Self {
        let message = format!("{name}: the handler panicked: {}.", panic.message);
        Self {
            // `unwrap` puts the whole error into its message, with every cause.
            remote_message: Some(format!("{name}: the handler panicked.")),
            location: panic.location,
            backtrace: panic.backtrace,
            ..Self::new(FailureKind::Panic, message)
        }
    }
}

impl From<ToolError> for Failure {
    fn from(error: ToolError) -> Self {
        let kind = match error.kind() {
            ToolErrorKind::InvalidArgument => FailureKind::InvalidArguments,
            ToolErrorKind::NotFound => FailureKind::NotFound,
            ToolErrorKind::Unserializable => FailureKind::InvalidResult,
            ToolErrorKind::OverCeiling { .. } => FailureKind::TooLarge,
            ToolErrorKind::Other | ToolErrorKind::UrlRequired(_) => FailureKind::Handler,
        };
        Self {
            kind,
            message: error.to_string(),
            remote_message: Some(error.own_message()),
            details: error.into_details().map(Box::new),
            location: None,
            backtrace: None,
        }
    }
}

/// Why a request ends without its handler's result.
#[derive(Debug)]
pub(crate) enum EarlyEnd {
    Failed(Box<Failure>),
    Refused(Refusal),
    Asked(Finished),
}

impl EarlyEnd {
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Failed(failure) => failure.kind.outcome(),
            Self::Refused(refusal) => refusal.outcome,
            Self::Asked(finished) => finished.outcome,
        }
    }

    /// Gives an outcome the form that it is sent in, and ends the call's span with that.
    pub fn settle(
        outcome: Result<Finished, Self>,
        span: CallSpan,
        show: impl FnOnce(Failure) -> Result<Finished, Refusal>,
    ) -> Result<Finished, Refusal> {
        let response = outcome.or_else(|stop| match stop {
            Self::Asked(finished) => Ok(finished),
            Self::Refused(refusal) => Err(refusal),
            Self::Failed(failure) => show(*failure),
        });
        span.end(match &response {
            Ok(finished) if finished.outcome == Outcome::Error => Ending::ToolError,
            Ok(_) => Ending::Answered,
            Err(refusal) if refusal.code == Refusal::CANCELLED => Ending::Cancelled,
            Err(refusal) => Ending::Refused(refusal.code),
        });
        response
    }
}

impl From<Failure> for EarlyEnd {
    fn from(failure: Failure) -> Self {
        Self::Failed(Box::new(failure))
    }
}

impl From<Refusal> for EarlyEnd {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}
