//! Finds where a walk goes on inside a page that the handler has made again, from data that may
//! have changed since.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::state::ToolCall;
use crate::{
    handler::result::{Pages, ceiling},
    seal::cursor::{Anchor, Offset},
};

/// How many places an item may have moved and still be looked for. Each is serialized to compare it.
const REACH: usize = 1000;

/// What became of the last item that was served.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Drift {
    Moved,
    Lost,
}

impl Drift {
    pub fn note(self, cursor_name: &str) -> String {
        match self {
            Self::Moved => "Note: the list has changed. This page goes on after the last item of \
                            the previous one, and lacks any item that is now before that."
                .to_owned(),
            Self::Lost => format!(
                "Note: the list has changed, and the last item of the previous page was altered or \
                 removed, so items may be missing or repeated here. If you need every one, omit \
                 `{cursor_name}` to start again."
            ),
        }
    }
}

/// `None` for an item that cannot be serialized within the ceiling.
pub(super) fn of(call: &ToolCall<'_>, page: &dyn Pages, index: usize) -> Option<Anchor> {
    let json = ceiling::sync_scope(call.ceiling(), || page.item(index))?;
    // A client can read the digest, and could test its guesses of a secret against it.
    let masked = call.context.masker().mask_result_json(&json);
    let digest = match serde_json::from_str::<Value>(&masked) {
        // A `HashMap` has another order each time that it is made.
        Ok(mut item) => {
            item.sort_all_objects();
            Sha256::digest(item.to_string())
        }
        Err(_) => Sha256::digest(masked.as_bytes()),
    };
    digest.first_chunk().copied()
}

/// The index of the first item to serve. Items with a field that changes on every read are never
/// found again, so the old offset is then used: to refuse would leave no way through their list.
pub(super) fn resume(
    call: &ToolCall<'_>,
    page: &dyn Pages,
    offset: Offset,
) -> (usize, Option<Drift>) {
    let skip = offset.skip as usize;
    let is_anchor = |index: &usize| of(call, page, *index) == offset.anchor;
    if offset.anchor.is_none() || is_anchor(&skip.saturating_sub(1)) {
        return (skip, None);
    }
    let nearby = skip.saturating_sub(REACH)..skip.saturating_add(REACH).min(page.len());
    let mut found = nearby.filter(is_anchor);
    match (found.next(), found.next()) {
        (Some(index), None) => (index + 1, Some(Drift::Moved)),
        _ => (skip, Some(Drift::Lost)),
    }
}
