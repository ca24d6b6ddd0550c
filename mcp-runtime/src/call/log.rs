//! The log lines of a call, and the end of its record. They give its shape only: no argument, result
//! or error text.

use std::time::Instant;

use super::{
    outcome::{EarlyEnd, Failure, FailureKind},
    state::Call,
};
use crate::{
    observe::{
        logging,
        metrics::{InFlight, Metrics},
    },
    wire::{Finished, Outcome, Refusal, excerpt},
};

pub(super) struct CallLog {
    started: Instant,
    _in_flight: Option<InFlight>,
}

/// An event that names the call's request, and its kind and name in the message.
macro_rules! call_event {
    ($level:ident, $call:expr, $what:literal, $($field:tt)*) => {
        tracing::$level!(
            requestId = $call.context.request().id.as_deref().map(excerpt),
            requestRef = $call.pending_record.request_ref().map(tracing::field::display),
            $($field)*,
            "{} {}: {}", $call.entry.kind.as_str(), $what, $call.entry.name
        )
    };
}

impl CallLog {
    pub fn start(call: &Call<'_>, argument_bytes: usize) -> Self {
        call_event!(info, call, "call", argumentBytes = argument_bytes);
        Self {
            started: Instant::now(),
            _in_flight: call.shared.metrics.as_deref().map(Metrics::begin_call),
        }
    }

    pub fn paged(call: &Call<'_>, items: usize, served: usize, limit: usize) {
        call_event!(info, call, "result paged", items, served, limit);
    }

    pub fn over_byte_cap(call: &Call<'_>, bytes: usize) {
        let cap = call.entry.caps.bytes;
        call_event!(
            warn,
            call,
            "result over the byte limit",
            bytes,
            maxBytes = cap,
            raise = "limits(bytes = n) or MCP_MAX_RESULT_BYTES"
        );
    }

    pub fn over_media_cap(call: &Call<'_>, bytes: usize) {
        call_event!(
            warn,
            call,
            "result over the media limit",
            bytes,
            maxBytes = call.entry.caps.media(),
            raise = "limits(media = n) or MCP_MAX_MEDIA_BYTES"
        );
    }

    pub fn finish(self, call: &Call<'_>, end: &Result<Finished, EarlyEnd>) {
        let (outcome, bytes) = match end {
            Ok(finished) | Err(EarlyEnd::Asked(finished)) => {
                (finished.outcome, finished.json.len())
            }
            Err(end) => (end.outcome(), 0),
        };
        // The record ends here, because a write goes on after its client has left. After a question
        // a legacy client's request goes on, so that record is left to the dispatcher.
        if outcome != Outcome::InputRequired {
            let has_result = matches!(outcome, Outcome::Success | Outcome::Kept);
            call.pending_record
                .end_with(outcome, if has_result { bytes } else { 0 });
        }
        match end {
            Err(end) => self.early_end(call, outcome, end),
            Ok(finished) if outcome == Outcome::Error => {
                self.failed(call, outcome, false, &finished.json, None);
            }
            _ => self.ended(call, outcome.as_str(), bytes),
        }
    }

    /// [`finish`](Self::finish), for a call whose result an extension makes.
    pub fn succeeded(self, call: &Call<'_>, bytes: usize) {
        call.pending_record.end_with(Outcome::Success, bytes);
        self.ended(call, Outcome::Success.as_str(), bytes);
    }

    /// The same for such a call that has no result.
    pub fn ended_early(self, call: &Call<'_>, end: &EarlyEnd) {
        let outcome = end.outcome();
        call.pending_record.end(outcome);
        self.early_end(call, outcome, end);
    }

    fn early_end(&self, call: &Call<'_>, outcome: Outcome, end: &EarlyEnd) {
        match end {
            EarlyEnd::Failed(failure) => {
                let is_callers = failure.kind.is_callers();
                self.failed(call, outcome, is_callers, &failure.message, Some(failure));
            }
            EarlyEnd::Refused(_) if outcome == Outcome::Cancelled => {
                self.ended(call, outcome.as_str(), 0);
            }
            EarlyEnd::Refused(refusal) => {
                let is_callers = refusal.code != Refusal::INTERNAL;
                self.failed(call, outcome, is_callers, &refusal.message, None);
            }
            EarlyEnd::Asked(asked) => self.ended(call, outcome.as_str(), asked.json.len()),
        }
    }

    fn ended(&self, call: &Call<'_>, outcome: &str, bytes: usize) {
        call_event!(
            info,
            call,
            "result",
            durationMs = self.milliseconds(),
            outcome,
            resultBytes = bytes
        );
    }

    fn failed(
        &self,
        call: &Call<'_>,
        outcome: Outcome,
        is_callers: bool,
        cause: &str,
        failure: Option<&Failure>,
    ) {
        let outcome = outcome.as_str();
        let masker = call.context.masker();
        let has_detail = call.shared.settings.log_error_detail;
        let detail = has_detail.then(|| masker.mask(cause));
        let lacks_backtrace = failure.is_some_and(|failure| {
            failure.kind == FailureKind::Panic && failure.backtrace.is_none()
        });
        let hint = logging::hint(has_detail, lacks_backtrace);
        let ms = self.milliseconds();
        let detail = detail.as_deref();
        if is_callers {
            call_event!(warn, call, "result", durationMs = ms, outcome, detail, hint);
        } else {
            let location = failure.and_then(|failure| failure.location.as_deref());
            let backtrace = failure.and_then(|failure| failure.backtrace.as_ref());
            let backtrace = backtrace.map(|frames| masker.mask(&frames.to_string()).into_owned());
            call_event!(
                error,
                call,
                "result",
                durationMs = ms,
                outcome,
                location,
                detail,
                hint,
                backtrace
            );
        }
    }

    fn milliseconds(&self) -> u64 {
        u64::try_from(self.started.elapsed().as_millis()).unwrap_or(u64::MAX)
    }
}
