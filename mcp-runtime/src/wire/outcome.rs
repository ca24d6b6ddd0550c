//! The ways in which a request ends.

/// How a request ended, for its record, the log and the metrics.
/// docs/reference/monitoring.md explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Success,
    /// The result is `{inputRequests, requestState}`, which only a modern client can take as it is.
    InputRequired,
    TaskStarted,
    /// The result is an outline and a handle, in place of one that is too large.
    Kept,
    Cancelled,
    HandedOver,
    TaskLost,
    Repeated,
    Unauthenticated,
    Forbidden,
    Denied,
    NotFound,
    InvalidRequest,
    InvalidArguments,
    InvalidCursor,
    RateLimited,
    Unavailable,
    NotConfigured,
    /// The handler failed, or the result has `isError` set.
    Error,
    Panic,
    Timeout,
    CutOff,
    TooLarge,
    InvalidResult,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Success => "ok",
            Self::InputRequired => "input_required",
            Self::TaskStarted => "task_started",
            Self::Kept => "kept",
            Self::Cancelled => "cancelled",
            Self::HandedOver => "handed_over",
            Self::TaskLost => "task_lost",
            Self::Repeated => "repeated",
            Self::Unauthenticated => "unauthenticated",
            Self::Forbidden => "forbidden",
            Self::Denied => "denied",
            Self::NotFound => "not_found",
            Self::InvalidRequest => "invalid_request",
            Self::InvalidArguments => "invalid_arguments",
            Self::InvalidCursor => "invalid_cursor",
            Self::RateLimited => "rate_limited",
            Self::Unavailable => "unavailable",
            Self::NotConfigured => "not_configured",
            Self::Error => "error",
            Self::Panic => "panic",
            Self::Timeout => "timeout",
            Self::CutOff => "cut_off",
            Self::TooLarge => "too_large",
            Self::InvalidResult => "invalid_result",
        }
    }
}
