//! The items of one reply.
//!
//! A reply may hold millions of which the caller takes ten. So nothing is kept for each item, and
//! its mark is worked out from the text when it is needed.

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
};

use super::{position::Mark, words};
use crate::json::{Kind, SparseDocument, SparseNode};

pub(crate) struct List {
    body: SparseDocument,
    /// Where in the body the list starts. A page without one is empty.
    offset: Option<usize>,
    length: usize,
    /// Whether each item has an id of its own. Otherwise it is known by its text.
    has_ids: bool,
    /// Where the last two items start, the last one first.
    ends: [Option<usize>; 2],
}

impl List {
    pub(super) fn new(body: SparseDocument, offset: Option<usize>) -> Self {
        let mut list = Self {
            body,
            offset,
            length: usize::MAX,
            has_ids: false,
            ends: [None; 2],
        };
        list.count(usize::MAX);
        list.has_ids = list.length > 0 && have_distinct_ids(list.items(), list.length);
        list
    }

    /// Leaves out all but the first `length` items.
    pub(super) fn truncate(&mut self, length: Option<usize>) {
        if let Some(length) = length.filter(|length| *length < self.length) {
            self.count(length);
        }
    }

    fn count(&mut self, most: usize) {
        let mut length = 0;
        let mut ends = [None; 2];
        for item in self.items().take(most) {
            length += 1;
            ends = [Some(item.offset()), ends[0]];
        }
        self.length = length;
        self.ends = ends;
    }

    /// The whole reply.
    pub fn body(&self) -> &SparseDocument {
        &self.body
    }

    pub fn node(&self) -> Option<SparseNode<'_>> {
        self.offset.map(|offset| self.body.at(offset))
    }

    pub fn items(&self) -> impl Iterator<Item = SparseNode<'_>> {
        let items = self.node().into_iter().flat_map(SparseNode::elements);
        items.take(self.length)
    }

    pub(super) fn len(&self) -> usize {
        self.length
    }

    pub(super) fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub(super) fn has_ids(&self) -> bool {
        self.has_ids
    }

    /// The ids of the last item and of the one before it.
    pub(super) fn last_ids(&self) -> [Option<String>; 2] {
        (self.ends).map(|end| id(self.body.at(end.filter(|_| self.has_ids)?)))
    }

    pub(super) fn marks(&self) -> impl Iterator<Item = Mark> {
        self.items().map(|item| self.mark_of(item))
    }

    pub(super) fn mark(&self, index: usize) -> Option<Mark> {
        self.items().nth(index).map(|item| self.mark_of(item))
    }

    pub(super) fn last_mark(&self) -> Option<Mark> {
        self.ends[0].map(|end| self.mark_of(self.body.at(end)))
    }

    /// The index of the first item that has this mark.
    pub(super) fn find(&self, mark: Mark) -> Option<usize> {
        self.marks().position(|own| own == mark)
    }

    /// Whether an item that comes again is a repeat, and not just an equal value.
    pub(super) fn has_distinct_items(&self) -> bool {
        // The set stays small, since some two of any 400,000 marks are all but sure to be equal.
        let mut seen = HashSet::new();
        self.has_ids || (self.length > 1 && self.marks().all(|mark| seen.insert(mark)))
    }

    pub(super) fn shares_an_item_with(&self, other: &Self) -> bool {
        let mut own = Vec::with_capacity(self.length);
        own.extend(self.marks());
        own.sort_unstable();
        other.marks().any(|mark| own.binary_search(&mark).is_ok())
    }

    fn mark_of(&self, item: SparseNode<'_>) -> Mark {
        match self.has_ids.then(|| id(item)).flatten() {
            Some(id) => Mark::of(&id),
            None => Mark::of(item.text()),
        }
    }
}

/// A number, or text that is not empty.
pub(crate) fn scalar(value: SparseNode<'_>) -> Option<String> {
    match value.kind() {
        Kind::Integer | Kind::Float => Some(value.text().to_owned()),
        _ => value
            .as_str()
            .filter(|text| !text.is_empty())
            .map(Into::into),
    }
}

fn id(item: SparseNode<'_>) -> Option<String> {
    let mut best = None;
    for (key, value) in item.members() {
        match words::rank(&key.name(), words::ID_FIELDS) {
            Some(0) => return scalar(value),
            Some(rank) if best.is_none_or(|(known, _)| rank < known) => best = Some((rank, value)),
            _ => {}
        }
    }
    scalar(best?.1)
}

/// The ids are compared by their hashes, which take less room than the shortest item with an id.
fn have_distinct_ids<'a>(items: impl Iterator<Item = SparseNode<'a>>, length: usize) -> bool {
    let hasher = RandomState::new();
    let mut hashes = Vec::from_iter(items.map_while(id).map(|id| hasher.hash_one(id)));
    hashes.sort_unstable();
    hashes.dedup();
    hashes.len() == length
}
