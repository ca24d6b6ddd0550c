//! What is believed of a list's paging before its first reply.

use std::sync::Arc;

use crate::{json::SparseNode, upstream::Response};

pub(crate) type FindToken = dyn Fn(SparseNode<'_>, &Response) -> Option<String> + Send + Sync;

/// No API is taken to cap its pages at fewer items than this, unless it is asked to.
pub(super) const SMALLEST_CAP: u64 = 10;

/// How a list is thought to be paged. Each parameter is one of the query.
#[derive(Clone, Default)]
pub(crate) struct Scheme {
    pub items: Items,
    /// The parameter that takes a token from the last reply.
    pub token: Option<String>,
    /// Finds the token, where the author has said how.
    pub find_token: Option<Arc<FindToken>>,
    /// The parameter that takes the last item's id.
    pub after: Option<String>,
    pub counter: Option<Counter>,
    pub size: Option<Size>,
    /// The size that was sent with a position of version 1, which does not hold it.
    pub size_in_version_1: Option<Size>,
    /// The parameters that are known to be about paging.
    pub parameters: Vec<String>,
    pub links: Links,
    /// Whether the API has pages at all, so that one reply may not be the whole list.
    pub has_pages: bool,
    /// Whether the operation has a parameter that could take a token, whatever its name.
    pub may_take_token: bool,
    /// Whether each reply but the last is promised to say that there is more.
    pub announces_more: bool,
    /// Whether that promise names a field. One of a `Link` header is often made for a whole API.
    pub announces_in_body: bool,
}

/// Where in a reply the items are, as the names that lead to them.
#[derive(Clone, Default)]
pub(crate) enum Items {
    #[default]
    Unknown,
    Likely(Vec<String>),
    Exactly(Vec<String>),
}

/// How much of a link to the next page is followed. A client can forge a position, so one must
/// not be able to name any URL that it likes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Links {
    /// Only the scheme's parameters, which are put on the tool's own request.
    #[default]
    Parameters,
    /// Those and the usual ones, or else a link like the one that the first page has.
    Vouched,
    /// All of it, for a walk whose positions never reach a client.
    Whole,
}

/// A parameter whose next value the walker works out.
#[derive(Clone, Debug)]
pub(crate) struct Counter {
    pub parameter: String,
    /// Whether it is said or named to count items. Otherwise it counts pages.
    pub counts_items: bool,
    pub start: Start,
    /// It may be a filter, so it is used only once it has been seen to skip an item.
    pub is_vague: bool,
}

/// What the first request says of the counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    Omitted,
    /// It must be sent, and may not be less than this.
    AtLeast(u64),
    /// The author has said where it starts and what it counts, so neither is tested.
    Stated(u64),
}

#[derive(Clone)]
pub(crate) struct Size {
    pub parameter: String,
    pub least: u64,
    pub most: u64,
    pub default: Option<u64>,
    /// The least that is asked for, however few items the caller wants.
    pub floor: u64,
    /// The caller sets it, and the walker only reads it.
    pub is_argument: bool,
}

impl Size {
    pub(super) fn pair(&self, wanted: u64) -> (String, String) {
        let size = wanted.min(self.most).max(self.least);
        (self.parameter.clone(), size.to_string())
    }
}
