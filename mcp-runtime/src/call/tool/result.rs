//! Holding a result to its caps and its schema.

use serde::de::IgnoredAny;

use super::{
    draft::{self, Draft, Written, field},
    state::ToolCall,
};
use crate::{
    call::{
        masking,
        outcome::{Failure, FailureKind},
        size::{self, Size},
    },
    handler::result::{Content, Parts},
    wire::{Finished, Outcome},
};

pub(crate) const DID_RUN: &str = "The call ran and must not be repeated.";
pub(crate) const MAY_HAVE_RUN: &str =
    "The call may have run: check its effect before you repeat it.";
/// Goes before the error of a task that did not start from nothing.
pub(crate) const EARLIER_RUN: &str =
    "Part of this task may have run earlier: check its effect before you repeat it.";

/// A result that was checked against its caps.
pub(super) enum Capped {
    Fits(Finished),
    /// With the message that refuses it.
    Over(Box<Draft>, String),
}

pub(super) fn plain_result(
    call: &ToolCall<'_>,
    parts: Parts,
    notes: Vec<String>,
) -> Result<Capped, Failure> {
    if parts.is_error {
        return Ok(Capped::Fits(error_result(call, draft::of(call, parts))));
    }
    let too_many = items_over_cap(call, &parts);
    let mut draft = draft::with_notes(call, parts, notes);
    if let Some(items) = too_many {
        return Ok(Capped::Over(draft.into(), over_item_cap(call, items)));
    }
    if let Some(charged) = draft::charge_if_far_over(call, &mut draft) {
        let message = size::over_byte_cap(call, Size::Exact(charged), &advice(call));
        return Ok(Capped::Over(draft.into(), message));
    }
    let written = draft::write(call, &draft);
    let written = draft::without_note_if_over(call, &mut draft, written);
    finish(call, draft, written)
}

pub(super) fn over_media_cap(call: &ToolCall<'_>, bytes: usize) -> String {
    size::over_media_cap(call, bytes, &advice(call))
}

/// A result that was given up, after `items` items if it is a list.
pub(super) fn over_ceiling(call: &ToolCall<'_>, items: usize) -> Failure {
    let message = if items > call.entry.caps.items {
        over_item_cap(call, format_args!("more than {items}"))
    } else {
        size::over_byte_cap(call, Size::OverCeiling, &advice(call))
    };
    Failure::new(FailureKind::TooLarge, message)
}

fn over_item_cap(call: &ToolCall<'_>, items: impl std::fmt::Display) -> String {
    let name = &call.entry.name;
    let cap = call.entry.caps.items;
    let advice = advice(call);
    format!(
        "{name}: the result has {items} items, over the {cap} item limit per response; {advice}"
    )
}

/// The caps on media and bytes, then the output schema.
pub(super) fn finish(
    call: &ToolCall<'_>,
    draft: Draft,
    written: Written,
) -> Result<Capped, Failure> {
    if draft.media_bytes() > call.entry.caps.media() {
        let message = over_media_cap(call, draft.media_bytes());
        return Ok(Capped::Over(draft.into(), message));
    }
    if written.charged > call.entry.caps.bytes {
        let message = size::over_byte_cap(call, Size::Exact(written.charged), &advice(call));
        return Ok(Capped::Over(draft.into(), message));
    }
    if let Some(problems) = mismatch(call, &draft) {
        let name = &call.entry.name;
        let message = format!(
            "Output validation error: the result of {name} does not match its output schema: {problems}. \
             This is a fault of the server."
        );
        return Err(Failure::new(FailureKind::InvalidResult, message));
    }
    Ok(Capped::Fits(Finished {
        json: written.json,
        outcome: Outcome::Success,
    }))
}

pub(super) fn failure_result(call: &ToolCall<'_>, failure: Failure) -> Finished {
    let failure = failure.for_caller(&call.context);
    // A model retries what looks failed, which is harmless only for a read.
    let follows_write = call.context.request().follows_write();
    let message = match failure.kind {
        _ if call.entry.read_only && follows_write => {
            format!("{EARLIER_RUN} {}", failure.message)
        }
        _ if call.entry.read_only => failure.message,
        FailureKind::InvalidResult => format!("{} {DID_RUN}", failure.message),
        FailureKind::Timeout | FailureKind::CutOff | FailureKind::Panic => {
            format!("{} {MAY_HAVE_RUN}", failure.message)
        }
        _ if follows_write => format!("{EARLIER_RUN} {}", failure.message),
        _ => failure.message,
    };
    let mut draft = draft::of(
        call,
        Parts {
            content: vec![Content::text(message)],
            is_error: true,
            ..Parts::default()
        },
    );
    if let Some(mut details) = failure.details {
        // As a tree, so that the block is still JSON afterwards.
        call.context.masker().mask_value(&mut details);
        draft.content.insert(1, Content::text(details.to_string()));
    }
    error_result(call, draft)
}

/// An error that is over the byte cap keeps the start of its first text.
pub(super) fn error_result(call: &ToolCall<'_>, mut draft: Draft) -> Finished {
    let room = masking::room_for_errors(call.entry.caps.bytes);
    if draft.media_bytes() > call.entry.caps.media() {
        draft.content.retain(|block| block.media_bytes() == 0);
        let note = "Its images and other binary data were too large to send.";
        draft.content.push(Content::text(note));
    }
    let mut written = draft::write(call, &draft);
    if written.charged > room {
        let text = draft.content.iter().find_map(Content::as_text);
        let text = text.unwrap_or("The error is too large to show.").to_owned();
        let mut keep = room;
        draft.meta.clear();
        while written.charged > room && keep > 0 {
            keep = keep * 3 / 4;
            draft.content = vec![Content::text(masking::shorten(&text, keep))];
            written = draft::write(call, &draft);
        }
    }
    Finished {
        json: written.json,
        outcome: Outcome::Error,
    }
}

/// The length of a bare list, or of an envelope's payload, that is over the item cap.
fn items_over_cap(call: &ToolCall<'_>, parts: &Parts) -> Option<usize> {
    let data = parts.data.as_deref()?;
    let envelope = call.tool.spec().envelope.as_ref();
    let payload = envelope.and_then(|envelope| field(data, &envelope.key));
    let list = Some(payload.unwrap_or(data)).filter(|json| json.starts_with('['))?;
    let counted = parts.list_length.filter(|_| payload.is_none());
    let items =
        counted.or_else(|| Some(serde_json::from_str::<Vec<IgnoredAny>>(list).ok()?.len()))?;
    (items > call.entry.caps.items).then_some(items)
}

fn advice(call: &ToolCall<'_>) -> String {
    let spec = call.tool.spec();
    let hint = spec
        .envelope
        .as_ref()
        .and_then(|envelope| envelope.hint.as_deref());
    match (call.entry.read_only, hint) {
        (false, Some(hint)) => format!("it was not sent. {DID_RUN} {hint}"),
        (false, None) => format!("it was not sent. {DID_RUN}"),
        (true, Some(hint)) => hint.to_owned(),
        (true, None) if spec.pages_text => {
            "no page fits. Tell the user that the server's limit is too low.".to_owned()
        }
        (true, None) if spec.pages_list() && takes_more_than_paging(call) => {
            "not even one item fits, so ask for less of each item, or leave this one out."
                .to_owned()
        }
        (true, None) if spec.pages_list() => {
            "not even one item fits. Tell the user that the server's limit is too low for it."
                .to_owned()
        }
        (true, None) => size::advice(call).to_owned(),
    }
}

fn takes_more_than_paging(call: &ToolCall<'_>) -> bool {
    let paging = [call.cursor_name(), &call.tool.spec().limit_name];
    let arguments = call.tool.input_schema()["properties"].as_object();
    arguments.is_some_and(|all| all.keys().any(|name| !paging.contains(&name.as_str())))
}

pub(super) fn mismatch(call: &ToolCall<'_>, draft: &Draft) -> Option<String> {
    let schema = call.tool.output.as_ref()?;
    match &draft.structured {
        Some(json) => schema
            .check(json)
            .err()
            .map(|problems| problems.to_string()),
        None => Some("it has no structured content".to_owned()),
    }
}
