//! One page of a long list.

use std::{collections::BTreeMap, fmt, ops::Range};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;

use super::{Parts, ToolResult, json::compact_json};

type Render<T> = Box<dyn Fn(&[T]) -> String + Send + Sync>;

/// A page of items: `{items, nextCursor?, total?}` on the wire.
///
/// `K` is the handler's own position, which comes back as its `cursor` parameter. The runtime cuts
/// a page that is over the caller's `limit` or a cap, and resumes inside it by running the handler
/// again. It then goes on after the last item served, and tells the model if the list has changed.
/// A position must not depend on `limit`.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// /// List the numbers below a million.
/// #[mcp_tool(annotations(read_only), paginated)]
/// async fn numbers(cursor: Option<u32>, limit: usize) -> Page<u32, u32> {
///     let first = cursor.map_or(0, |last| last.saturating_add(1));
///     let rows = (first..1_000_000).take(limit + 1).collect();
///     Page::from_overfetch(rows, limit, |row| *row)
/// }
/// ```
#[must_use]
pub struct Page<T, K = String, Extra = ()> {
    items: Vec<T>,
    next: Option<K>,
    /// The position after each item and the spare row, if the handler gave a key function.
    keys: Vec<K>,
    total: Option<u64>,
    /// Why the list may go on after this page, though it has no next position.
    truncation: Option<String>,
    extra: Extra,
    render: Option<Render<T>>,
}

impl<T, K> Page<T, K> {
    /// These items, and the position that follows them if there are more.
    pub fn new(items: Vec<T>, next: Option<K>) -> Self {
        Self {
            items,
            next,
            keys: Vec::new(),
            total: None,
            truncation: None,
            extra: (),
            render: None,
        }
    }

    /// A page from a query for `limit + 1` rows, where the spare row shows that there are more.
    /// The next position is the `key` of the last row served, so rows that are inserted or
    /// deleted meanwhile do not disturb the walk.
    ///
    /// The key should be unique. A page never ends between two rows with the same key, so the call
    /// fails if more than `limit` rows share one.
    pub fn from_overfetch(
        mut rows: Vec<T>,
        limit: impl TryInto<usize>,
        mut key: impl FnMut(&T) -> K,
    ) -> Self {
        let limit = limit.try_into().unwrap_or(usize::MAX).max(1);
        let has_more = rows.len() > limit;
        let keys = rows.iter().take(limit.saturating_add(1)).map(&mut key);
        let keys = keys.collect();
        rows.truncate(limit);
        let next = rows.last().filter(|_| has_more).map(key);
        Self {
            keys,
            ..Self::new(rows, next)
        }
    }

    /// Puts the fields of a struct beside the items, such as a query's columns.
    pub fn with<Extra>(self, extra: Extra) -> Page<T, K, Extra> {
        Page {
            items: self.items,
            next: self.next,
            keys: self.keys,
            total: self.total,
            truncation: self.truncation,
            extra,
            render: self.render,
        }
    }
}

impl<T, K, Extra> Page<T, K, Extra> {
    /// Adds the number of items in the whole list.
    pub fn total(mut self, total: impl TryInto<u64>) -> Self {
        self.total = total.try_into().ok();
        self
    }

    /// Writes the text block from the items that are really served, in place of their JSON.
    ///
    /// The cursor then follows in a block of its own, because some hosts show the model only text.
    pub fn text(mut self, render: impl Fn(&[T]) -> String + Send + Sync + 'static) -> Self {
        self.render = Some(Box::new(render));
        self
    }

    /// Says why the walk ends here unsure. Only the result with the last item shows it.
    #[cfg(feature = "openapi")]
    pub(crate) fn truncated(mut self, reason: String) -> Self {
        self.truncation = Some(reason);
        self
    }

    /// The items, before the runtime cuts them.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// The position after the last item, if there are more.
    pub fn next_position(&self) -> Option<&K> {
        self.next.as_ref()
    }

    /// The fields beside the items.
    pub fn extra(&self) -> &Extra {
        &self.extra
    }
}

impl<T: JsonSchema, K, Extra: JsonSchema> Page<T, K, Extra> {
    #[doc(hidden)]
    pub fn schema(generator: &mut SchemaGenerator) -> Schema {
        WireSchema::<T, Extra>::json_schema(generator)
    }
}

/// The whole list. The runtime pages it.
impl<T, K> From<Vec<T>> for Page<T, K> {
    fn from(items: Vec<T>) -> Self {
        Self::new(items, None)
    }
}

impl<T: fmt::Debug, K: fmt::Debug, Extra: fmt::Debug> fmt::Debug for Page<T, K, Extra> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Page")
            .field("items", &self.items)
            .field("next", &self.next)
            .field("total", &self.total)
            .field("extra", &self.extra)
            .finish_non_exhaustive()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Wire<'a, T, Extra> {
    #[serde(flatten)]
    extra: &'a Extra,
    #[serde(flatten)]
    list: BTreeMap<&'a str, &'a [T]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    truncated_because: Option<&'a str>,
}

// The schema of a `Wire`. `OutputSchema::of_page` gives the list its name.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code)]
struct WireSchema<T, Extra> {
    #[serde(flatten)]
    extra: Extra,
    #[serde(rename = "$list")]
    list: Vec<T>,
    /// Pass this as the cursor to get the next page. Absent on the last page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    next_cursor: Option<String>,
    /// The number of items on all pages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "u64")]
    total: Option<u64>,
}

/// A [`Page`] of any type, which serializes only the items that are asked of it.
pub(crate) trait Pages: Send {
    fn len(&self) -> usize;
    /// The position after the whole page, as JSON.
    fn next(&self) -> ToolResult<Option<String>>;
    /// The position after the item at `index`, as JSON, if the page has keys.
    fn key(&self, index: usize) -> ToolResult<Option<String>>;
    /// Whether the item at `index` has the same key as the one after it, which that key would skip.
    fn is_tied(&self, _index: usize) -> ToolResult<bool> {
        Ok(false)
    }
    /// The item at `index` as JSON, for a page that may be resumed by offset.
    fn item(&self, _index: usize) -> Option<String> {
        None
    }
    fn parts(
        &self,
        list_name: Option<&str>,
        served: Range<usize>,
        next_cursor: Option<&str>,
    ) -> ToolResult<Parts>;
    fn text(&self, served: Range<usize>) -> Option<String>;
}

impl<T, K, Extra> Pages for Page<T, K, Extra>
where
    T: Serialize + Send,
    K: Serialize + Send,
    Extra: Serialize + Send,
{
    fn len(&self) -> usize {
        self.items.len()
    }

    fn next(&self) -> ToolResult<Option<String>> {
        self.next.as_ref().map(compact_json).transpose()
    }

    fn key(&self, index: usize) -> ToolResult<Option<String>> {
        self.keys.get(index).map(compact_json).transpose()
    }

    fn is_tied(&self, index: usize) -> ToolResult<bool> {
        let following = self.key(index + 1)?;
        Ok(following.is_some() && following == self.key(index)?)
    }

    fn item(&self, index: usize) -> Option<String> {
        compact_json(self.items.get(index)?).ok()
    }

    fn parts(
        &self,
        list_name: Option<&str>,
        served: Range<usize>,
        next_cursor: Option<&str>,
    ) -> ToolResult<Parts> {
        let truncation = self.truncation.as_deref().filter(|_| next_cursor.is_none());
        Parts::of_data(&Wire {
            extra: &self.extra,
            list: [(list_name.unwrap_or("items"), &self.items[served])].into(),
            next_cursor,
            total: self.total,
            truncated: truncation.is_some(),
            truncated_because: truncation,
        })
    }

    fn text(&self, served: Range<usize>) -> Option<String> {
        self.render
            .as_ref()
            .map(|render| render(&self.items[served]))
    }
}
