//! Cutting text into pages.

use crate::mask::marker_around;

/// Enough for the block that [`note`] goes in.
pub(crate) const NOTE_BYTES: usize = 256;

/// The start of `text` that takes at most `room` bytes in JSON. It ends with a line if it can, and
/// never inside a character or a secret's marker. It is never empty, so that a walk always ends.
pub(crate) fn first_page(text: &str, room: usize) -> &str {
    let mut used = 0;
    let is_over = |byte: &u8| {
        used += escaped_length(*byte);
        used > room
    };
    let Some(over) = text.as_bytes().iter().position(is_over) else {
        return text;
    };
    let fitting = text.floor_char_boundary(over);
    if let Some(line_break) = text[..fitting].rfind('\n') {
        return &text[..=line_break];
    }
    let end = fitting.max(text.ceil_char_boundary(1));
    match marker_around(text, end) {
        Some(marker) if marker.start == 0 => &text[..marker.end],
        Some(marker) => &text[..marker.start],
        None => &text[..end],
    }
}

/// Which part of the whole a page is, and how to go on.
pub(crate) fn note(start: usize, length: usize, total: usize, next: Option<&str>) -> String {
    let part = format!(
        "This page has bytes {} to {} of {total}.",
        start + 1,
        start + length
    );
    match next {
        Some(cursor) => {
            format!("{part} For the next, call again with this as `cursor`.\nnextCursor: {cursor}")
        }
        None => format!("{part} It is the last."),
    }
}

/// What structured content adds to a result, where it is sent once as JSON and once as text.
pub(crate) fn structured_bytes(json: &str) -> usize {
    json.len() + json.bytes().map(escaped_length).sum::<usize>()
}

/// As `serde_json` writes it.
fn escaped_length(byte: u8) -> usize {
    match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => 2,
        ..b' ' => 6,
        _ => 1,
    }
}
