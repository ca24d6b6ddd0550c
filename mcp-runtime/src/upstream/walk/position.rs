//! A place in an API's list, in a form that is safe to hand to a client.
//!
//! A client can forge a cursor. If a position were any URL, it could then read any path with the
//! server's credential, or lift a filter that the tool had set. [`Links`](super::Links) says what
//! a position may hold, and the walker checks that before it sends anything.
//!
//! Version 2 is the JSON object of a [`State`], with `"v": 2`. Version 1 has two forms: the text of
//! a query, which a hand-written tool gave out, and the object of [`Imported`].

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::form_urlencoded;

use super::{
    doubt::Doubt,
    scheme::{Counter, Links, Scheme},
};
use crate::upstream::template::Pair;

const VERSION: u8 = 2;

/// Where a page of an API's listing starts. Use it as a paginated tool's cursor type.
///
/// A client can forge a cursor unless `MCP_STATE_KEY` is set, so this never holds a URL. It holds
/// the token, or the [paging parameters](crate::upstream::Pages::position_parameters) of the link,
/// and these are put on the tool's own request. A position with any other parameter is an invalid
/// cursor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Position(Box<Stored>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Current {
        #[serde(rename = "v")]
        version: u8,
        #[serde(flatten)]
        state: State,
    },
    Imported(Imported),
    Query(String),
}

/// What an imported tool gave out in version 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Imported {
    #[serde(rename = "q")]
    query: Vec<Pair>,
    /// The first call's limit, from which the size of each page follows.
    #[serde(rename = "s")]
    limit: u64,
    /// If the walk was counted: how many items came before, and a digest of their last page in hex.
    #[serde(rename = "c")]
    counted: Option<(u64, String)>,
}

/// A short digest, by which an item or a page is known again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Mark(u32);

/// How the walk gets from one page to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Way {
    #[default]
    Unknown,
    /// By the link or the token of each reply.
    Led,
    /// By the id of an item.
    After,
    /// By a counter of pages.
    Pages,
    /// By a counter of items.
    Items,
    /// It does not, and only its doubt is left to tell.
    Over,
}

/// The next request of a walk, and what the earlier ones have shown. The keys are short, because
/// a model must copy them in each cursor.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    /// The parameters that are put on the tool's own request.
    #[serde(rename = "q", skip_serializing_if = "is_default")]
    pub query: Vec<Pair>,
    /// A link that is requested in its place, relative to it.
    #[serde(rename = "u", skip_serializing_if = "is_default")]
    pub link: Option<String>,
    #[serde(rename = "b", skip_serializing_if = "is_default")]
    pub way: Way,
    /// How many items at the start of the reply are expected to have been given already.
    #[serde(rename = "g", skip_serializing_if = "is_default")]
    pub overlap: usize,
    /// How many items of the reply count, if the API's next page holds the others again.
    #[serde(rename = "x", skip_serializing_if = "is_default")]
    pub cut: Option<usize>,
    /// The last item that was given.
    #[serde(rename = "t", skip_serializing_if = "is_default")]
    pub tail: Option<Mark>,
    /// The last page that had items.
    #[serde(rename = "p", skip_serializing_if = "is_default")]
    pub previous: Option<Mark>,
    /// The start of the list, to which some APIs go back after its end.
    #[serde(rename = "o", skip_serializing_if = "is_default")]
    pub origin: Option<Mark>,
    /// How many items were given, if the walk is known to have begun at the start of the list.
    #[serde(rename = "n", skip_serializing_if = "is_default")]
    pub given: Option<u64>,
    #[serde(rename = "z", skip_serializing_if = "is_default")]
    pub total: Option<u64>,
    /// The length of the longest page.
    #[serde(rename = "w", skip_serializing_if = "is_default")]
    pub widest: u64,
    /// By how much the last page that had new items fell short of that.
    #[serde(rename = "f", skip_serializing_if = "is_default")]
    pub shortfall: u64,
    /// How many of the last replies in a row were empty.
    #[serde(rename = "e", skip_serializing_if = "is_default")]
    pub empties: u64,
    /// How many replies since the last new item held only old ones.
    #[serde(rename = "r", skip_serializing_if = "is_default")]
    pub repeats: u64,
    /// How many replies had new items.
    #[serde(rename = "k", skip_serializing_if = "is_default")]
    pub pages: u64,
    /// Whether new items have followed a short or empty page, as when the API filters each page.
    #[serde(rename = "h", skip_serializing_if = "is_default")]
    pub has_holes: bool,
    /// An earlier request. Moved on at each power of two, it shows a loop of any length.
    #[serde(rename = "l", skip_serializing_if = "is_default")]
    pub landmark: Option<Mark>,
    #[serde(rename = "d", skip_serializing_if = "is_default")]
    pub doubt: Option<Doubt>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Mark {
    pub fn of(text: &str) -> Self {
        let digest = Sha256::digest(text);
        Self(u32::from_be_bytes([
            digest[0], digest[1], digest[2], digest[3],
        ]))
    }
}

impl Way {
    /// What a counter is said or named to count.
    pub fn of(counter: &Counter) -> Self {
        match counter.counts_items {
            true => Self::Items,
            false => Self::Pages,
        }
    }
}

impl State {
    pub fn is_counted(&self) -> bool {
        matches!(self.way, Way::Pages | Way::Items)
    }

    /// Whether a request after the first has brought new items.
    pub fn has_moved(&self) -> bool {
        self.pages > 1
    }

    pub fn has_met_total(&self) -> bool {
        self.given.is_some() && self.given == self.total
    }

    pub fn is_short_of_total(&self) -> bool {
        self.given.is_some() && self.given < self.total
    }

    pub fn set(&mut self, parameter: &str, value: impl ToString) {
        self.query.retain(|(name, _)| name != parameter);
        self.query.push((parameter.to_owned(), value.to_string()));
    }
}

impl Position {
    pub(super) fn new(state: State) -> Self {
        Self(Box::new(Stored::Current {
            version: VERSION,
            state,
        }))
    }

    /// A position that only tells why the walk has ended.
    pub(in crate::upstream) fn ending_in(doubt: Doubt) -> Self {
        Self::new(State {
            way: Way::Over,
            doubt: Some(doubt),
            ..State::default()
        })
    }

    /// `None` if no release gave it out for such a list.
    pub(super) fn open(self, scheme: &Scheme) -> Option<State> {
        let is_imported = scheme.links == Links::Vouched;
        match *self.0 {
            Stored::Current { version, state } => (version == VERSION).then_some(state),
            Stored::Imported(imported) if is_imported => imported.upgrade(scheme),
            Stored::Query(query) if !is_imported && !query.is_empty() => Some(State {
                query: form_urlencoded::parse(query.as_bytes())
                    .into_owned()
                    .collect(),
                way: Way::Led,
                ..State::default()
            }),
            Stored::Imported(_) | Stored::Query(_) => None,
        }
    }
}

impl Imported {
    fn upgrade(self, scheme: &Scheme) -> Option<State> {
        let has = |parameter: &str| self.query.iter().any(|(name, _)| name == parameter);
        let size = scheme.size_in_version_1.as_ref();
        let size = size.filter(|size| !has(&size.parameter));
        let is_by_id = scheme.after.as_deref().is_some_and(has);
        let mut state = State {
            query: self.query.clone(),
            way: if is_by_id { Way::After } else { Way::Led },
            pages: 1,
            ..State::default()
        };
        state.query.extend(size.map(|size| size.pair(self.limit)));
        if let Some((given, digest)) = self.counted {
            let counter = scheme.counter.as_ref()?;
            state.way = Way::of(counter);
            let sent = self
                .query
                .iter()
                .find(|(name, _)| *name == counter.parameter);
            let number = sent.and_then(|(_, number)| number.parse::<u64>().ok());
            // That version kept no lengths, but they follow from the number of the next page.
            if let Some(number @ 2..) = number.filter(|_| state.way == Way::Pages) {
                state.pages = number - 1;
                state.widest = given.div_ceil(state.pages);
                state.shortfall = state.widest.saturating_mul(state.pages) - given;
            }
            state.given = Some(given);
            state.previous = Some(Mark(u32::from_str_radix(digest.get(..8)?, 16).ok()?));
        }
        Some(state)
    }
}
