//! The errors of the extension.
//!
//! A client gives its subscription up at each of these codes, and tries again after an internal
//! error. So whatever may pass, such as a rate limit or a store that is down, is an internal error.

use serde_json::{Value, json};

use crate::{
    call::{
        extension,
        outcome::{EarlyEnd, FailureKind},
        state::Call,
    },
    wire::{Outcome, Refusal},
};

const NOT_FOUND: i32 = -32023;
const FORBIDDEN: i32 = -32024;
#[cfg(feature = "webhooks")]
pub(super) const RESOURCE_EXHAUSTED: i32 = -32025;
const UNSUPPORTED: i32 = -32026;
#[cfg(feature = "webhooks")]
pub(super) const CALLBACK_FAILED: i32 = -32027;

/// `kind` is `event` or `subscription`.
pub(super) fn not_found(kind: &str, message: impl Into<String>) -> Refusal {
    let refusal = Refusal::new(NOT_FOUND, message).with_data(json!({"kind": kind}));
    refusal.ending_as(Outcome::NotFound)
}

pub(super) fn forbidden(message: impl Into<String>) -> Refusal {
    Refusal::new(FORBIDDEN, message).ending_as(Outcome::Forbidden)
}

pub(super) fn needs_caller() -> Refusal {
    forbidden("A webhook needs an authenticated caller. Use events/poll or events/stream.")
}

pub(super) fn no_webhooks(reason: &str) -> Refusal {
    let message = format!(
        "This server sends no webhooks, because {reason}. Use events/poll or events/stream."
    );
    let data = json!({"feature": "deliveryMode", "value": "webhook"});
    Refusal::new(UNSUPPORTED, message).with_data(data)
}

/// The error for a call that ended early. Its message is masked.
pub(super) fn refusal_for(call: &Call<'_>, end: EarlyEnd) -> Refusal {
    match end {
        EarlyEnd::Failed(failure) => {
            let code = match failure.kind {
                FailureKind::Denied => FORBIDDEN,
                FailureKind::NotFound => NOT_FOUND,
                FailureKind::InvalidArguments | FailureKind::InvalidCursor => {
                    Refusal::INVALID_PARAMS
                }
                _ => Refusal::INTERNAL,
            };
            let mut refusal = extension::refusal_for(call, *failure);
            refusal.code = code;
            refusal.data.take_if(|details| !details.is_object());
            if let Some(details) = &mut refusal.data {
                call.context.masker().mask_value(details);
            }
            refusal
        }
        EarlyEnd::Refused(refusal) => match (refusal.code, refusal.outcome) {
            (Refusal::INVALID_PARAMS, Outcome::NotFound) => not_found("event", refusal.message),
            (Refusal::INVALID_REQUEST, Outcome::Forbidden) => forbidden(refusal.message),
            _ => refusal,
        },
        EarlyEnd::Asked(_) => {
            let name = &call.entry.name;
            let message =
                format!("{name} needs an answer from the user, whom an event cannot ask.");
            Refusal::new(Refusal::INTERNAL, message)
        }
    }
}

/// The error that ends a running subscription, or else the one after which it goes on.
pub(super) fn ending(refusal: Refusal) -> Result<Refusal, Refusal> {
    match refusal.code {
        // An event that the policy now hides still exists, and its subscriber knows that.
        NOT_FOUND if refusal.data == Some(json!({"kind": "event"})) => {
            Ok(forbidden("Access to this event was withdrawn."))
        }
        NOT_FOUND | FORBIDDEN | Refusal::INVALID_PARAMS => Ok(refusal),
        _ => Err(refusal),
    }
}

/// As a notification or a webhook carries it.
pub(super) fn to_json(refusal: &Refusal) -> Value {
    let mut error = json!({"code": refusal.code, "message": refusal.message});
    if let Some(data) = &refusal.data {
        error["data"] = data.clone();
    }
    error
}
