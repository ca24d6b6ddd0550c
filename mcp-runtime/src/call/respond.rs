//! Ending a request that has no `isError` form, or that names nothing.

use std::pin::pin;

use serde_json::Value;

use super::{
    log::CallLog,
    masking,
    outcome::{EarlyEnd, Failure, FailureKind},
    shared::Shared,
    size::{self, Size},
    state::Call,
};
use crate::{
    handler::{context::Request, hooks::Kind},
    observe::telemetry::{CallSpan, Ending, Operation},
    wire::{Finished, Outcome, Refusal},
};

/// Caps and logs a request that has no `isError` form, so that a failure is a JSON-RPC error.
/// `work` gives the result, and how many of its bytes are encoded media.
pub(super) async fn respond(
    call: &Call<'_>,
    operation: Operation,
    argument_bytes: usize,
    work: impl Future<Output = Result<(Value, usize), EarlyEnd>>,
) -> Result<Finished, Refusal> {
    let span = CallSpan::start(operation, &call.context);
    let log = CallLog::start(call, argument_bytes);
    let outcome = span
        .around(call.contain(pin!(work)))
        .await
        .and_then(|(result, media)| {
            let json = call.shared.stamp(call.context.era(), result).to_string();
            let charged = json.len().saturating_sub(media);
            if charged > call.entry.caps.bytes {
                return Err(size::too_large(call, Size::Exact(charged)).into());
            }
            Ok(Finished {
                json,
                outcome: Outcome::Success,
            })
        });
    log.finish(call, &outcome);
    EarlyEnd::settle(outcome, span, |failure| Err(refusal_for(call, failure)))
}

pub(crate) fn refusal_for(call: &Call<'_>, failure: Failure) -> Refusal {
    let failure = failure.for_caller(&call.context);
    let code = match (failure.kind, call.entry.kind) {
        (FailureKind::NotFound, Kind::Resource) => Refusal::RESOURCE_NOT_FOUND,
        (FailureKind::Denied | FailureKind::Undecided, _) => Refusal::INVALID_REQUEST,
        (FailureKind::NotFound | FailureKind::InvalidArguments, _) => Refusal::INVALID_PARAMS,
        _ => Refusal::INTERNAL,
    };
    let room = masking::room_for_errors(call.entry.caps.bytes) / 2;
    let message = call.context.masker().mask(&failure.message);
    Refusal {
        code,
        outcome: failure.kind.outcome(),
        message: masking::shorten(&message, room),
        data: failure
            .details
            .map(|details| *details)
            .filter(|details| details.to_string().len() <= room),
    }
}

/// Gives a span to a request for something that does not exist, and so never becomes a call.
pub(super) fn unknown_target(
    shared: &Shared,
    operation: Operation,
    request: &Request,
    refusal: Refusal,
) -> Refusal {
    let span = CallSpan::without_target(operation, request, shared.masker());
    span.end(Ending::Refused(refusal.code));
    refusal
}
