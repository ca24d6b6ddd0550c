//! What the model is told of a result that is too large.

use super::{
    log::CallLog,
    outcome::{Failure, FailureKind},
    state::Call,
};
use crate::handler::hooks::Kind;

/// How large a result is that is over the byte cap.
#[derive(Clone, Copy)]
pub(super) enum Size {
    Exact(usize),
    OverCeiling,
}

/// What the model can do about a result that is too large.
pub(super) fn advice(call: &Call<'_>) -> &'static str {
    let arguments = call.entry.input.published()["properties"].as_object();
    match (
        arguments.is_some_and(|arguments| !arguments.is_empty()),
        call.entry.kind,
    ) {
        (true, Kind::Tool) => "narrow the request, or ask for less at a time.",
        (true, _) => "ask for a smaller part of it.",
        (false, _) => {
            "it takes no arguments, so asking again will not help. \
             Tell the user that the server's limit is too low for it."
        }
    }
}

/// Logs that a result is over the media cap, and says so for the model.
pub(super) fn over_media_cap(call: &Call<'_>, bytes: usize, advice: &str) -> String {
    let name = &call.entry.name;
    let cap = call.entry.caps.media();
    CallLog::over_media_cap(call, bytes);
    format!(
        "{name}: the result has {bytes} bytes of media, over the {cap} byte limit per response; {advice}"
    )
}

/// Logs that a result is over the byte cap, and says so for the model.
pub(super) fn over_byte_cap(call: &Call<'_>, size: Size, advice: &str) -> String {
    let name = &call.entry.name;
    let cap = call.entry.caps.bytes;
    let (more_than, bytes) = match size {
        Size::Exact(bytes) => ("", bytes),
        Size::OverCeiling => ("more than ", call.ceiling()),
    };
    CallLog::over_byte_cap(call, bytes);
    format!(
        "{name}: the result is {more_than}{bytes} bytes, over the {cap} byte limit per response; {advice}"
    )
}

pub(super) fn too_large(call: &Call<'_>, size: Size) -> Failure {
    let message = over_byte_cap(call, size, advice(call));
    Failure::new(FailureKind::TooLarge, message)
}
