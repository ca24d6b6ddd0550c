//! How the lists of a description are paged.
//!
//! A [`Listing`] is what the description, or a [`Paging`] of the author's, shows of that. The
//! [walker](crate::upstream::walk) tests it against the API's replies.

mod extension;
mod listing;
mod query;
mod shape;

pub(super) use extension::stated_in_description;
pub(super) use listing::Listing;

/// How an API pages a list, for [`OpenApi::paging`](super::OpenApi::paging). Each parameter is one
/// of the query.
///
/// ```
/// use mcp_runtime::openapi::Paging;
///
/// // For `?seek=abc&rows=50`, answered with `{"found": {"rows": [..], "resume": "def"}}`.
/// let paging = Paging::token("seek", "/found/resume").items_at("/found/rows").size("rows");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Paging {
    step: Step,
    items_at: Option<String>,
    size: Option<String>,
}

#[derive(Clone, Debug)]
enum Step {
    None,
    Link(String),
    Token {
        parameter: String,
        pointer: String,
    },
    Counter {
        parameter: String,
        /// Otherwise it counts pages.
        counts_items: bool,
        /// Without it, the walker finds out both where it starts and what it counts.
        first: Option<u64>,
    },
}

impl Paging {
    /// The next page's token is at the JSON pointer `pointer` of a reply, and is sent as `parameter`.
    pub fn token(parameter: &str, pointer: &str) -> Self {
        Self::by(Step::Token {
            parameter: parameter.to_owned(),
            pointer: pointer.to_owned(),
        })
    }

    /// `parameter` is the number of the page, counted from `first`.
    pub fn page(parameter: &str, first: u64) -> Self {
        Self::by(Step::Counter {
            parameter: parameter.to_owned(),
            counts_items: false,
            first: Some(first),
        })
    }

    /// `parameter` is the number of items to skip.
    pub fn offset(parameter: &str) -> Self {
        Self::by(Step::Counter {
            parameter: parameter.to_owned(),
            counts_items: true,
            first: Some(0),
        })
    }

    /// A `Link` header leads to the next page, by changing `parameter`.
    pub fn link(parameter: &str) -> Self {
        Self::by(Step::Link(parameter.to_owned()))
    }

    /// The reply is passed on as it is, and all the API's parameters stay arguments.
    pub fn none() -> Self {
        Self::by(Step::None)
    }

    /// Where in a reply the items are, as a JSON pointer such as `/data`.
    pub fn items_at(mut self, pointer: &str) -> Self {
        self.items_at = Some(pointer.to_owned());
        self
    }

    /// The parameter that sets the size of a page.
    pub fn size(mut self, parameter: &str) -> Self {
        self.size = Some(parameter.to_owned());
        self
    }

    /// A pointer that lacks its slash would find nothing, and so end every walk at its first page.
    pub(super) fn check(&self) -> Result<(), String> {
        let token_at = match &self.step {
            Step::Token { pointer, .. } => Some(pointer),
            _ => None,
        };
        let mut pointers = token_at.into_iter().chain(&self.items_at);
        match pointers.find(|pointer| !pointer.is_empty() && !pointer.starts_with('/')) {
            Some(pointer) => Err(format!(
                "{pointer:?} is not a JSON pointer, such as \"/meta/next\""
            )),
            None => Ok(()),
        }
    }

    pub(super) fn is_none(&self) -> bool {
        matches!(self.step, Step::None)
    }

    fn by(step: Step) -> Self {
        Self {
            step,
            items_at: None,
            size: None,
        }
    }
}
