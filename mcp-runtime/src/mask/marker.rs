//! The markers that stand in for secrets: `[SECRET]`, and `[SECRET:KEY]` in results.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use super::{escapes, hit::Hit};

const UNNAMED: &str = "[SECRET]";
const NAMED_START: &str = "[SECRET:";
const MAX_KEY_CHARS: usize = 128;

impl Hit<'_> {
    pub(super) fn unnamed(range: Range<usize>) -> Self {
        let marker = UNNAMED;
        Self { range, marker }
    }
}

/// The marker for `key`, in a form that needs no escape and that `first_named` recognises.
pub(super) fn named(key: &str) -> String {
    let tidy = |byte: u8| char::from(if is_key_byte(byte) { byte } else { b'_' });
    let key: String = key.bytes().take(MAX_KEY_CHARS).map(tidy).collect();
    format!("{NAMED_START}{key:_<1}]")
}

fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}

/// The marker that a cut at `at` would split.
pub(crate) fn marker_around(text: &str, at: usize) -> Option<Range<usize>> {
    const LONGEST: usize = NAMED_START.len() + MAX_KEY_CHARS + 1;
    let (bytes, earliest) = (text.as_bytes(), at.saturating_sub(LONGEST));
    let start = earliest + memchr::memrchr(b'[', &bytes[earliest..at])?;
    let rest = &bytes[start..bytes.len().min(start + LONGEST)];
    let marker = &rest[..=memchr::memchr(b']', rest)?];
    let is_marker = marker == UNNAMED.as_bytes() || marker.starts_with(NAMED_START.as_bytes());
    Some(start..start + marker.len()).filter(|it| is_marker && it.end > at)
}

pub(super) fn first_named(json: &[u8]) -> Option<String> {
    static START: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(NAMED_START));
    static ASCII_ESCAPE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("\\u00"));

    let unescaped = ASCII_ESCAPE
        .find(json)
        .and_then(|_| escapes::unescape_json(json));
    let text = unescaped.as_deref().unwrap_or(json);
    START.find_iter(text).find_map(|start| {
        let key = start + NAMED_START.len();
        let mut rest = text[key..].iter().take(MAX_KEY_CHARS + 1);
        let end = key + rest.position(|&byte| !is_key_byte(byte))?;
        (end > key && text[end] == b']')
            .then(|| String::from_utf8_lossy(&text[start..=end]).into_owned())
    })
}

pub(super) fn replace_unnamed<'t>(text: &'t [u8], hits: Vec<Hit<'_>>) -> Cow<'t, [u8]> {
    if hits.is_empty() {
        return Cow::Borrowed(text);
    }
    // Text is often masked twice, as an error and then as a log line. Earlier markers stay whole.
    let earlier = memmem::find_iter(text, UNNAMED).map(|start| start..start + UNNAMED.len());
    let ranges = hits.into_iter().map(|hit| hit.range).chain(earlier);
    replace_named(text, ranges.map(Hit::unnamed).collect())
}

/// Replaces each run of overlapping hits with the marker of its first.
pub(super) fn replace_named<'t>(text: &'t [u8], mut hits: Vec<Hit<'_>>) -> Cow<'t, [u8]> {
    if hits.is_empty() {
        return Cow::Borrowed(text);
    }
    hits.sort_by_key(|hit| (hit.range.start, Reverse(hit.range.end)));
    let mut masked = Vec::with_capacity(text.len());
    let mut covered = 0;
    for Hit { range, marker } in hits {
        if range.start >= covered {
            masked.extend_from_slice(&text[covered..range.start]);
            masked.extend_from_slice(marker.as_bytes());
        }
        covered = covered.max(range.end);
    }
    masked.extend_from_slice(&text[covered..]);
    Cow::Owned(masked)
}
