//! Walks a listing that an API serves in pages.

use std::{fmt, marker::PhantomData, sync::Arc};

use schemars::JsonSchema;
use serde::{
    Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::Value;

use super::{
    request::Request,
    response::{Response, UpstreamError},
    target::Effect,
    walk::{self, Doubt, Halt, Items, Links, Next, Position, Scheme, Walker, words},
};
use crate::{
    handler::context::CallContext,
    json::{SparseDocument, SparseNode, pointer},
};

const MAX_ITEMS: usize = 100_000;

/// A listing of `T`s that an API serves in pages. [`Request::paginate`] makes it.
///
/// By default each page is a JSON array, and its `Link` header leads to the next.
#[must_use = "nothing is requested until `page` or `collect` is called"]
pub struct Pages<T> {
    request: Request,
    items_at: String,
    parameters: Option<Vec<String>>,
    scheme: Scheme,
    max_items: Option<usize>,
    item: PhantomData<fn() -> T>,
}

impl Request {
    /// Treats this request as the first page of a listing.
    pub fn paginate<T: DeserializeOwned>(self) -> Pages<T> {
        Pages {
            request: self,
            items_at: String::new(),
            parameters: None,
            scheme: Scheme {
                items: Items::Exactly(Vec::new()),
                ..Scheme::default()
            },
            max_items: None,
            item: PhantomData,
        }
    }
}

impl<T: DeserializeOwned> Pages<T> {
    /// Where in each body the items are, as a JSON pointer such as `/data`.
    pub fn items_at(mut self, pointer: &str) -> Self {
        self.items_at = pointer.into();
        self.scheme.items = Items::Exactly(pointer::keys(pointer));
        self
    }

    /// Pages by a token instead of a `Link` header.
    ///
    /// `find` takes the token from a page's body or headers, and it is sent as the query parameter
    /// `parameter`. No token, or an empty one, ends the listing.
    ///
    /// The `Value` can take many times the memory of its page, for as long as `find` runs.
    pub fn token(
        mut self,
        parameter: &str,
        find: impl Fn(&Value, &Response) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.scheme.token = Some(parameter.into());
        self.scheme.find_token = Some(Arc::new(move |_, response| {
            let body = response.json().unwrap_or_default();
            Some(find(&body, response).unwrap_or_default())
        }));
        self.position_parameters(&[parameter])
    }

    /// The query parameters of a next-page link that make up a [`Position`], and so the only ones
    /// that a client can choose. By default they are the usual ones, such as `page`, `after`,
    /// `cursor` and `offset`, except those that the request sets itself.
    pub fn position_parameters(mut self, names: &[&str]) -> Self {
        self.parameters = Some(names.iter().map(|&name| name.into()).collect());
        self
    }

    /// Makes [`collect`](Self::collect) stop at this many items, at most 100,000, instead of at
    /// the tool's item cap.
    pub fn max_items(mut self, items: usize) -> Self {
        self.max_items = Some(items);
        self
    }

    /// One page, the first without a position, and the position of the next.
    ///
    /// Keep the API's page size fixed. The runtime cuts a page to the caller's `limit`.
    ///
    /// The walk follows the `Link` header or your [`token`](Self::token), and without those a usual
    /// field such as `next`. It never counts pages itself. A body of `null` is an empty page. If
    /// the walk cannot be sure that it gave every item once, as when the pages do not add up to the
    /// API's total, the call after the last page is an error that says why.
    ///
    /// # Errors
    ///
    /// If the request fails, the page has another shape, or the position is not of this listing.
    /// Also after the last page, if the listing may not have been given whole.
    pub async fn page(
        mut self,
        call: &CallContext,
        position: Option<Position>,
    ) -> Result<(Vec<T>, Option<Position>), UpstreamError> {
        let first = self.request.url()?;
        // Where the tool sets a usual name itself, as with `since`, that is a filter.
        let usual = words::LINK_PARAMETERS.iter().map(|&name| name.to_owned());
        let usual = usual.filter(|name| first.query_pairs().all(|(set, _)| set != *name));
        self.scheme.parameters = self.parameters.take().unwrap_or_else(|| usual.collect());
        let walker = Walker::new(&self.request, &self.scheme, Some(call))?;
        let (page, next) = walker
            .page(position, 0)
            .await
            .map_err(|halt| self.explain(halt))?;
        let items = self.items(&page, usize::MAX)?;
        match (next, page.response) {
            (Next::At(position), _) => Ok((items, Some(position))),
            (Next::End, _) => Ok((items, None)),
            (Next::Truncated(Doubt::Link), Some(response)) => Err(response.target.error(
                "named a next page that no known parameter leads to; the tool must name the \
                 API's paging parameters with `position_parameters`",
                Effect::None,
            )),
            (Next::Truncated(doubt), _) if items.is_empty() => Err(UpstreamError::new(format!(
                "The list ends here, and may be truncated. {doubt}"
            ))),
            (Next::Truncated(doubt), _) => Ok((items, Some(Position::ending_in(doubt)))),
        }
    }

    /// The items of all pages, up to the tool's item cap or [`max_items`](Self::max_items).
    ///
    /// A tool can return the result as it is, as `{items, truncated}`. After 100 empty pages in a
    /// row, or with any other doubt, the walk ends as truncated.
    ///
    /// # Errors
    ///
    /// If a request fails, a page has another shape, or a link leaves the origin or leads back.
    pub async fn collect(self, call: &CallContext) -> Result<Collected<T>, UpstreamError> {
        self.gather(Some(call)).await
    }

    /// As [`collect`](Self::collect), but with no tool's item cap, and with each page sent by
    /// [`Request::send_outside_call`].
    ///
    /// # Errors
    ///
    /// As for [`collect`](Self::collect).
    pub async fn collect_outside_call(self) -> Result<Collected<T>, UpstreamError> {
        self.gather(None).await
    }

    async fn gather(mut self, call: Option<&CallContext>) -> Result<Collected<T>, UpstreamError> {
        let max_items = self.max_items.or(call.map(CallContext::item_cap));
        let max_items = max_items.unwrap_or(MAX_ITEMS).min(MAX_ITEMS);
        self.scheme.links = Links::Whole;
        let walker = Walker::new(&self.request, &self.scheme, call)?;
        let mut items = Vec::new();
        let mut position = None;
        let is_whole = loop {
            let (page, next) = walker
                .page(position, 0)
                .await
                .map_err(|halt| self.explain(halt))?;
            // One more than is wanted shows that the listing goes on.
            items.extend(self.items(&page, max_items + 1 - items.len())?);
            match (next, page.response) {
                (Next::At(next), _) if items.len() < max_items => position = Some(next),
                (Next::Truncated(Doubt::Loop), Some(response)) => {
                    let what = "named a page that was already read as the next one";
                    return Err(response.target.error(what, Effect::None));
                }
                (next, _) => break matches!(next, Next::End),
            }
        };
        let truncated = !is_whole || items.len() > max_items;
        items.truncate(max_items);
        Ok(Collected { items, truncated })
    }

    /// The first `most` items of a page that the walk has not given before.
    fn items(&self, page: &walk::Page, most: usize) -> Result<Vec<T>, UpstreamError> {
        let Some(response) = &page.response else {
            return Ok(Vec::new());
        };
        if !self.has_valid_pointer() {
            return Err(self.nothing_at_the_pointer(response));
        }
        let items = (page.old..).zip(page.items().take(most));
        items
            .map(|(index, item)| decode(item, index).map_err(|why| response.unexpected(&why)))
            .collect()
    }

    fn has_valid_pointer(&self) -> bool {
        self.items_at.is_empty() || self.items_at.starts_with('/')
    }

    fn nothing_at_the_pointer(&self, response: &Response) -> UpstreamError {
        let pointer = &self.items_at;
        response.unexpected(&format_args!("nothing is at the JSON pointer {pointer}"))
    }

    fn explain(&self, halt: Halt) -> UpstreamError {
        let response = match halt {
            Halt::Failed(error) => return error,
            Halt::NoPage(response, _) => response,
        };
        let mismatch = match SparseDocument::parse(response.utf8()) {
            None => response.json::<IgnoredAny>().err(),
            Some(body) => match walk::at(body.root(), &pointer::keys(&self.items_at)) {
                Some(other) if self.has_valid_pointer() => {
                    let error = serde_json::from_str::<Vec<IgnoredAny>>(other.text()).err();
                    error.map(|error| response.unexpected(&without_position(&error)))
                }
                _ => Some(self.nothing_at_the_pointer(&response)),
            },
        };
        mismatch.unwrap_or_else(|| response.unexpected(&"it holds no list"))
    }
}

/// The error gives the path to the mismatch, from the item's `index` on.
fn decode<T: DeserializeOwned>(item: SparseNode<'_>, index: usize) -> Result<T, String> {
    if let Ok(item) = serde_json::from_str(item.text()) {
        return Ok(item);
    }
    // A tree keeps only the last of two equal keys, which a struct would refuse.
    let tree: Value = serde_json::from_str(item.text()).map_err(|error| error.to_string())?;
    serde_path_to_error::deserialize(&tree).map_err(|error| {
        let path = error.path().to_string();
        let why = error.inner();
        match path.chars().next() {
            _ if path == "." => format!("[{index}]: {why}"),
            Some('[') => format!("[{index}]{path}: {why}"),
            _ => format!("[{index}].{path}: {why}"),
        }
    })
}

/// Its line and column would be those of a part of the reply.
fn without_position(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&position).to_owned()
}

impl<T> fmt::Debug for Pages<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pages").field(&self.request).finish()
    }
}

/// Items gathered from all pages of a listing, or from as many as fit.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Collected<T> {
    items: Vec<T>,
    /// Whether the listing goes on beyond these items.
    truncated: bool,
}

impl<T> Collected<T> {
    /// Whether the listing goes on beyond these items, or may do so.
    pub fn truncated(&self) -> bool {
        self.truncated
    }

    /// The items, in the API's order.
    pub fn into_items(self) -> Vec<T> {
        self.items
    }
}
