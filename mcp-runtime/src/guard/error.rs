//! Why a guard gave no result.

use std::{error::Error, fmt};

use super::redact::Redactor;

/// A call that the guard refused or stopped, or that failed behind it.
#[derive(Debug)]
pub struct GuardError {
    code: &'static str,
    message: String,
    source: Option<Box<dyn Error + Send + Sync>>,
}

impl GuardError {
    pub(super) fn new(code: &'static str, message: String) -> Self {
        let source = None;
        Self {
            code,
            message,
            source,
        }
    }

    pub(super) fn failed(error: Box<dyn Error + Send + Sync>, redactor: &Redactor) -> Self {
        let mut failed = Self::new(
            "CALL_FAILED",
            redactor.text(&error.to_string()).into_owned(),
        );
        // The original still holds whatever was redacted.
        failed.source = (!redactor.is_active()).then_some(error);
        failed
    }

    /// `TOOL_DENIED`, `TIMEOUT`, `OUTPUT_TOO_LARGE`, `ABORTED`, `INVALID_TOOL` (a name that no tool
    /// can have), or `CALL_FAILED` (the wrapped caller's own error).
    pub fn code(&self) -> &'static str {
        self.code
    }
}

impl fmt::Display for GuardError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

impl Error for GuardError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}
