//! What is sent in place of a result that is over a cap: the server's own replacement, or else
//! the outline of the result, which is kept.

use serde_json::{Value, json};

use super::{
    draft::{self, Draft},
    result::{self, DID_RUN},
    state::ToolCall,
};
use crate::{
    call::{
        outcome::{Failure, FailureKind},
        shared::{NotKept, Source},
    },
    catalog::module::Oversize,
    handler::result::{Content, Form, Parts},
    wire::{Finished, Outcome},
};

/// `message` is the refusal, which is sent if nothing else can be.
pub(super) async fn oversize_result(
    call: &ToolCall<'_>,
    mut draft: Draft,
    message: String,
    arguments: &str,
) -> Result<Finished, Failure> {
    let way_past = draft.way_past.take();
    let sent = match ask_hook(call, &draft, &message)? {
        Some(parts) => {
            replacement(call, parts, Some(&message), way_past.as_ref()).ok_or_else(NotKept::default)
        }
        None => keep(call, draft, arguments, way_past.as_ref()).await,
    };
    sent.map_err(|not_kept| {
        let message = match not_kept.explanation {
            Some(explanation) => format!("{message} {explanation}"),
            None => message,
        };
        Failure {
            details: way_past.map(Box::new),
            ..Failure::new(FailureKind::TooLarge, message)
        }
    })
}

fn ask_hook(call: &ToolCall<'_>, draft: &Draft, message: &str) -> Result<Option<Parts>, Failure> {
    let text = || draft.content.iter().find_map(Content::as_text);
    let oversize = Oversize {
        tool: &call.entry.name,
        message,
        payload: (draft.structured.as_deref().or_else(text)).unwrap_or_default(),
    };
    let hook = call.entry.module.hooks.on_oversize.as_ref();
    let replacement = hook.and_then(|hook| hook(&oversize)).transpose()?;
    Ok(match replacement.map(|output| output.0) {
        Some(Form::Parts(parts)) => Some(parts),
        _ => None,
    })
}

async fn keep(
    call: &ToolCall<'_>,
    draft: Draft,
    arguments: &str,
    way_past: Option<&Value>,
) -> Result<Finished, NotKept> {
    let entry = call.entry;
    let keeper = call.shared.delegates.keeper.as_ref();
    let keeper = keeper.ok_or_else(NotKept::default)?;
    if call.tool.is_added() || draft.media_bytes() > entry.caps.media() {
        return Err(NotKept::default());
    }
    // Media and short blocks, such as the notice of masking, still go with the reply.
    let mut room = call.page_bytes() / 4;
    let (sent, kept): (Vec<_>, Vec<_>) = draft.content.into_iter().partition(|block| {
        let bytes = json!(block).to_string().len() - block.encoded_media_bytes();
        room.checked_sub(bytes).map(|rest| room = rest).is_some()
    });
    let task = call.context.request().task.as_ref();
    let source = Source {
        caller: call.context.caller(),
        tool: &entry.name,
        arguments: Some(arguments).filter(|_| entry.has_policy()),
        task_time_left: task.map(|task| task.time_left()),
    };
    let blocks = kept.iter().map(|block| json!(block)).collect();
    let keeping = keeper.keep(source, draft.structured, blocks, call.page_bytes());
    let mut content = vec![Content::text(keeping.await?)];
    content.extend((!entry.read_only).then(|| Content::text(DID_RUN)));
    content.extend(sent);
    let parts = Parts {
        content,
        meta: draft.meta,
        ..Parts::default()
    };
    Ok(Finished {
        outcome: Outcome::Kept,
        ..replacement(call, parts, None, way_past).ok_or_else(NotKept::default)?
    })
}

/// `None` if it does not fit either.
fn replacement(
    call: &ToolCall<'_>,
    parts: Parts,
    refusal: Option<&str>,
    way_past: Option<&Value>,
) -> Option<Finished> {
    let mut draft = draft::of(call, parts);
    // Clients reject a success that breaks the output schema, and the model would see nothing.
    if draft.is_error || result::mismatch(call, &draft).is_some() {
        draft.is_error = true;
        draft.structured = None;
        if draft.content.is_empty() || !call.entry.read_only {
            draft.content.extend(refusal.map(Content::text));
        }
        draft
            .content
            .extend(way_past.map(|details| Content::text(details.to_string())));
        return Some(result::error_result(call, draft));
    }
    let written = draft::write(call, &draft);
    let caps = call.entry.caps;
    (written.charged <= caps.bytes && draft.media_bytes() <= caps.media()).then_some(Finished {
        json: written.json,
        outcome: Outcome::Success,
    })
}
