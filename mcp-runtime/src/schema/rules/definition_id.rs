//! The ids of the rules that documents share, and the references that name them.
//!
//! A document's own rules are numbered from zero. Each batch of definitions has a range after those.

/// More than the rules of any one document or batch.
const RANGE: usize = 1 << 17;
/// The definitions of a batch follow the rule for `true` and the batch's own root.
const FIRST_DEFINITION: usize = 2;
const SCHEME: &str = "x-mcp-runtime-definition:";

pub(super) fn first_of(batch: usize) -> usize {
    (batch + 1) * RANGE
}

/// The batch of a rule and its index there, unless it is a document's own.
pub(super) fn split(id: usize) -> Option<(usize, usize)> {
    Some(((id / RANGE).checked_sub(1)?, id % RANGE))
}

pub(super) fn reference(batch: usize, place: usize) -> String {
    format!("{SCHEME}{}", first_of(batch) + FIRST_DEFINITION + place)
}

pub(super) fn of_reference(reference: &str) -> Option<usize> {
    reference.strip_prefix(SCHEME)?.parse().ok()
}
