//! What a search for secrets finds.

use std::ops::Range;

/// A part of a text that must go.
pub(super) struct Hit<'a> {
    pub(super) range: Range<usize>,
    pub(super) marker: &'a str,
}
