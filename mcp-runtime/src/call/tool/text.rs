//! Serving one page of a `TextPage`.

use super::{
    draft,
    paging::PageRequest,
    result::{self, Capped},
    state::ToolCall,
};
use crate::{
    call::{
        long_text::{self, NOTE_BYTES},
        outcome::{Failure, FailureKind},
    },
    handler::result::{Content, Parts},
};

/// A position is an offset into the masked text, and a digest of that text.
pub(super) fn text_result(
    call: &ToolCall<'_>,
    parts: Parts,
    page_request: &PageRequest<'_>,
) -> Result<Capped, Failure> {
    let mut draft = draft::of(call, parts);
    let whole = std::mem::replace(&mut draft.content[0], Content::text(""));
    let text = whole.as_text().unwrap_or_default();
    let key = &call.shared.settings.keys.cursor;
    let digested = [b"text", text.as_bytes()];
    let digest = || u32::from_be_bytes(key.tag(&digested));
    let (start, known_digest) = match page_request
        .position()
        .map(serde_json::from_str::<(usize, u32)>)
    {
        None => (0, None),
        Some(Ok((start, sent))) if text.is_char_boundary(start) && sent == digest() => {
            (start, Some(sent))
        }
        // The previous key made this digest, so the next cursor needs a new one.
        Some(Ok((start, sent)))
            if text.is_char_boundary(start) && key.verifies(&digested, &sent.to_be_bytes()) =>
        {
            (start, None)
        }
        Some(_) => {
            let message = "Invalid cursor: the text has changed since the previous page. \
                           Omit `cursor` to start again from the first page.";
            return Err(Failure::new(FailureKind::InvalidCursor, message));
        }
    };
    let room = (call.page_bytes()).saturating_sub(draft::write(call, &draft).charged + NOTE_BYTES);
    let page = long_text::first_page(&text[start..], room);
    draft.content[0] = Content::text(page);
    if page.len() < text.len() {
        let end = start + page.len();
        let next = (end < text.len()).then(|| {
            let digest: u32 = known_digest.unwrap_or_else(digest);
            page_request.seal(format!("[{end},{digest}]"))
        });
        let note = long_text::note(start, page.len(), text.len(), next.as_deref());
        draft.content.push(Content::text(note));
    }
    let written = draft::write(call, &draft);
    result::finish(call, draft, written)
}

/// Whether a result is one text and nothing else. A hook may have answered otherwise.
pub(super) fn is_text(parts: &Parts) -> bool {
    let is_one_text = matches!(&*parts.content, [only] if only.as_text().is_some());
    is_one_text && !parts.is_error && parts.data.is_none()
}
