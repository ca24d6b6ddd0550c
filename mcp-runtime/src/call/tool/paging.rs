//! Cuts a page to fit its caps, and finds where a cursor resumes.
//!
//! A *position* is the handler's own value for where a page starts. A *walk* is the calls that read
//! one list from start to end. It yields every item once, in order, whatever limits the calls have.
//!
//! Say that a handler returns 100 rows for position P, and only 60 fit. If the rows have keys, the
//! next cursor holds the key of row 60 as its position. If not, it holds P, the limit and the offset
//! 60: the next call runs the handler with the same P and limit, and skips 60 rows. It also holds a
//! digest of row 60, by which [`anchor`] notices that the rows have shifted.

use std::{borrow::Cow, ops::Range};

use serde_json::{Value, json};

use super::{
    anchor::{self, Drift},
    arguments::{Arguments, with_field},
    draft::{self, Draft, Written},
    result::{self, Capped},
    state::ToolCall,
};
use crate::{
    call::{
        log::CallLog,
        outcome::{Failure, FailureKind},
    },
    handler::result::{Content, Pages, ceiling},
    seal::cursor::{Cursor, Invalid, MAX_CURSOR_CHARS, Offset, Walk},
};

/// Where in its walk a call is.
pub(super) struct PageRequest<'a> {
    walk: Walk<'a>,
    cursor: Cursor,
    /// The most items to serve.
    limit: usize,
    /// The limit that the handler gets.
    handler_limit: u32,
}

impl PageRequest<'_> {
    pub fn position(&self) -> Option<&str> {
        self.cursor.position.as_deref()
    }

    /// The cursor for another position of the same walk.
    pub fn seal(&self, position: String) -> String {
        self.walk.seal(&Cursor::at(position))
    }
}

/// Opens the cursor of a paged tool, and gives the handler the limit that goes with it.
pub(super) fn open_cursor<'a>(
    call: &ToolCall<'a>,
    arguments: &mut Arguments<'_>,
) -> Result<Option<PageRequest<'a>>, Failure> {
    let spec = call.tool.spec();
    let entry = call.entry;
    let Some(paging) = &spec.paging else {
        return Ok(None);
    };
    let others = with_field(&arguments.json, &spec.limit_name, None).unwrap_or_default();
    let key = &call.shared.settings.keys.cursor;
    let walk = Walk::new(key, &entry.name, &entry.input.canonical(&others));
    let cursor = match &arguments.cursor {
        None => Cursor::default(),
        Some(text) => {
            call.context.set_raw_cursor(text);
            match walk.open(text) {
                Ok(cursor) => cursor,
                Err(Invalid::NotOurs) if !paging.strict => {
                    Cursor::at(Value::from(text.as_str()).to_string())
                }
                Err(invalid) => return Err(invalid_cursor(call, invalid)),
            }
        }
    };
    let rule = call.tool.limit.as_ref();
    let asked = rule.and_then(|_| arguments.number(&spec.limit_name));
    let asked = asked.map_or(u32::MAX, |limit| limit as u32);
    let handler_limit = cursor.offset.map_or(asked, |offset| offset.limit);
    if let Some(rule) = rule.filter(|_| cursor.offset.is_some()) {
        if !rule.admits(handler_limit.into()) {
            return Err(invalid_cursor(call, Invalid::OutOfRange));
        }
        arguments.set(&spec.limit_name, Some(handler_limit.into()));
    }
    Ok(Some(PageRequest {
        walk,
        cursor,
        limit: (asked as usize).clamp(1, entry.caps.items),
        handler_limit,
    }))
}

fn invalid_cursor(call: &ToolCall<'_>, invalid: Invalid) -> Failure {
    Failure::new(
        FailureKind::InvalidCursor,
        invalid.explain(call.cursor_name()),
    )
}

pub(super) fn page_result(
    call: &ToolCall<'_>,
    page: &dyn Pages,
    page_request: &PageRequest<'_>,
) -> Result<Capped, Failure> {
    let offset = page_request.cursor.offset;
    let (start, drift) = offset.map_or((0, None), |offset| anchor::resume(call, page, offset));
    let end = end_between_keys(call, page)?;
    // Only the item that was served last can show that nothing is left of the page.
    let is_found =
        offset.is_none_or(|offset| offset.anchor.is_some()) && drift != Some(Drift::Lost);
    if start > end || (start == end && start > 0 && !is_found) {
        return Err(invalid_cursor(call, Invalid::OutOfRange));
    }
    let items = end - start;
    // `None` is a page over the ceiling.
    let serve = |count: usize| {
        let serve = || render(call, page, page_request, start..start + count, drift);
        match ceiling::sync_scope(call.ceiling(), serve) {
            Err(failure) if failure.kind == FailureKind::TooLarge => Ok(None),
            served => served.map(Some),
        }
    };
    let fits = |page: &Option<(Draft, Written)>| {
        page.as_ref().is_some_and(|(draft, written)| {
            let repeated = draft::repeated_bytes(call, draft);
            (call.entry.caps).fits_page(call.context.client(), written.charged, repeated)
        })
    };
    let mut served = items.min(page_request.limit);
    let mut best = serve(served)?;
    if !fits(&best) && served > 1 {
        // The largest count that fits. If none does, one item is the result that is refused.
        let mut too_many = served;
        served = 1;
        best = serve(1)?;
        while fits(&best) && too_many - served > 1 {
            let middle = served.midpoint(too_many);
            match serve(middle)? {
                fitting if fits(&fitting) => {
                    served = middle;
                    best = fitting;
                }
                _ => too_many = middle,
            }
        }
    }
    let is_stuck = served == 1 && !fits(&best);
    let way_past = is_stuck
        .then(|| way_past(call, page, page_request, start))
        .flatten();
    let Some((mut draft, mut written)) = best else {
        let mut failure = result::over_ceiling(call, 0);
        failure.details = way_past.map(Box::new);
        return Err(failure);
    };
    draft.way_past = way_past;
    // Without its note, a list that has changed would pass for whole.
    if drift.is_none() {
        written = draft::without_note_if_over(call, &mut draft, written);
    }
    if served < items {
        CallLog::paged(call, items, served, page_request.limit);
    }
    result::finish(call, draft, written)
}

/// How many of the page's items can be served. Those that share a key with the spare row are left
/// for the next page, since the key of one would skip the others.
fn end_between_keys(call: &ToolCall<'_>, page: &dyn Pages) -> Result<usize, Failure> {
    let mut end = page.len();
    while end > 0 && page.is_tied(end - 1)? {
        end -= 1;
    }
    if end > 0 || page.len() == 0 {
        return Ok(end);
    }
    let message = format!(
        "{}: more items share one position than this page holds, so the next page would skip some. \
         Call again with a higher {}. If that fails too, tell the user that the server must page by \
         a unique key.",
        call.entry.name,
        call.tool.spec().limit_name
    );
    Err(Failure::new(FailureKind::InvalidResult, message))
}

/// Without the cursor after an item that fits on no page, no caller could reach the rest of the list.
/// It is `null` after the last item.
fn way_past(
    call: &ToolCall<'_>,
    page: &dyn Pages,
    page_request: &PageRequest<'_>,
    index: usize,
) -> Option<Value> {
    let cursor = next_cursor(call, page, page_request, index + 1).ok()?;
    Some(json!({"cursorAfterThisItem": cursor}))
}

fn render(
    call: &ToolCall<'_>,
    page: &dyn Pages,
    page_request: &PageRequest<'_>,
    served: Range<usize>,
    drift: Option<Drift>,
) -> Result<(Draft, Written), Failure> {
    let next = next_cursor(call, page, page_request, served.end)?;
    let mut parts = page.parts(
        call.tool.spec().list_name.as_deref(),
        served.clone(),
        next.as_deref(),
    )?;
    if let Some(text) = page.text(served) {
        parts.content.push(Content::text(text));
        // Some hosts show the model only the text.
        parts.content.extend(next.map(|next| {
            let name = call.cursor_name();
            Content::text(format!("There is more: call again with {name} \"{next}\"."))
        }));
    }
    let notes = Vec::from_iter(drift.map(|drift| drift.note(call.cursor_name())));
    let draft = draft::with_notes(call, parts, notes);
    let written = draft::write(call, &draft);
    Ok((draft, written))
}

/// The cursor for what follows the first `end` items of the page.
fn next_cursor(
    call: &ToolCall<'_>,
    page: &dyn Pages,
    page_request: &PageRequest<'_>,
    end: usize,
) -> Result<Option<String>, Failure> {
    let is_cut = end < page.len();
    let position = if !is_cut {
        page.next()?
    } else if page.is_tied(end - 1)? {
        None
    } else {
        page.key(end - 1)?
    };
    let cursor = match position {
        Some(position) => Cursor::at(position),
        None if is_cut => Cursor {
            position: page_request.cursor.position.clone(),
            offset: Some(Offset {
                skip: u32::try_from(end).unwrap_or(u32::MAX),
                limit: page_request.handler_limit,
                anchor: anchor::of(call, page, end - 1),
            }),
        },
        None => return Ok(None),
    };
    let unfit = |problem: &str| {
        let message = format!("{}: the next page's position {problem}.", call.entry.name);
        Failure::new(FailureKind::InvalidResult, message)
    };
    // A cursor is not encrypted, and masking would corrupt it.
    let position = cursor.position.as_deref().unwrap_or_default();
    let masked = call.context.masker().mask_result_json(position);
    if call.entry.mask && matches!(masked, Cow::Owned(_)) {
        return Err(unfit("holds a secret, so it cannot go into a cursor"));
    }
    let sealed = page_request.walk.seal(&cursor);
    if sealed.len() > MAX_CURSOR_CHARS {
        return Err(unfit("is too long for a cursor"));
    }
    Ok(Some(sealed))
}
