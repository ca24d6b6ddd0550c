//! What a webhook's cursor says about a gap whose notice its receiver has not taken.
//!
//! The client's cursor is all that outlasts a subscription, so the debt is written there. An event's
//! cursor has no other use for an offset, which holds the mark.

use crate::seal::cursor::{Cursor, Offset};

/// How much longer a mark makes a cursor.
pub(super) const MARK_CHARS: usize = 11;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum GapMark {
    /// The cursor is past a gap of which the client may not know. Whoever sends it is told.
    Untold,
    /// The cursor came with `truncated` for the gap with this tag, so whoever sends it knows.
    Told(u32),
}

impl GapMark {
    pub fn of(cursor: &Cursor) -> Option<Self> {
        cursor.offset.map(|Offset { skip, limit, .. }| match limit {
            0 => Self::Untold,
            _ => Self::Told(skip),
        })
    }

    #[cfg(feature = "webhooks")]
    pub fn cursor_at(position: &str, mark: Option<Self>) -> Cursor {
        let offset = mark.map(|mark| {
            let (skip, limit) = match mark {
                Self::Untold => (0, 0),
                Self::Told(tag) => (tag, 1),
            };
            Offset {
                skip,
                limit,
                anchor: None,
            }
        });
        Cursor {
            position: Some(position.to_owned()),
            offset,
        }
    }
}
