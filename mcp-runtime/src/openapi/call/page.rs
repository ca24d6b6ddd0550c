//! From a page of a walk to the tool's result.

use std::{cmp::Reverse, ops::Range};

use serde::{Serialize, Serializer, ser::Error};
use serde_json::value::RawValue;

use super::select::Selection;
use crate::{
    handler::result::{Form, Output, Page, Pages, Parts, ToolResult},
    json::{SparseDocument, SparseNode},
    upstream::{
        Position, Response,
        walk::{self, Doubt, Next, objects_around, words},
    },
};

/// The fields that the result has of its own.
const OWN_FIELDS: [&str; 4] = ["items", "nextCursor", "total", "truncatedBecause"];

/// The new items, with the reply's other fields beside them. They stay in the reply until the
/// pipeline has chosen which to serve.
struct ReplyPage {
    page: walk::Page,
    next: Next<Position>,
    selection: Selection,
    /// Where in the reply the keys of the other fields are.
    other_fields: Vec<usize>,
}

pub(super) fn result(
    page: walk::Page,
    next: Next<Position>,
    selection: Selection,
    is_first: bool,
) -> ToolResult<Output> {
    let mut fields = Vec::new();
    if let Some(list) = &page.list {
        // Later pages may well lack a field that only some items have.
        if let Some(items) = list.node().filter(|_| is_first) {
            selection.check(items)?;
        }
        fields = other_fields(list.body(), list.node(), matches!(next, Next::Truncated(_)));
    }
    Ok(Output(Form::Page(Box::new(ReplyPage {
        page,
        next,
        selection,
        other_fields: fields,
    }))))
}

/// The last result of a walk whose next reply was no page, but perhaps an error with status 200.
pub(super) fn missing(response: &Response) -> Output {
    let reason = format!("{} It said: {}", Doubt::NoList, response.excerpt());
    Output::page(Page::<(), ()>::new(Vec::new(), None).truncated(reason))
}

impl Pages for ReplyPage {
    fn len(&self) -> usize {
        self.page.new_items()
    }

    fn next(&self) -> ToolResult<Option<String>> {
        match &self.next {
            Next::At(position) => Ok(Some(serde_json::to_string(position)?)),
            Next::End | Next::Truncated(_) => Ok(None),
        }
    }

    fn key(&self, index: usize) -> ToolResult<Option<String>> {
        let position = self.page.position_after(index);
        Ok(position.as_ref().map(serde_json::to_string).transpose()?)
    }

    fn parts(
        &self,
        list_name: Option<&str>,
        served: Range<usize>,
        next_cursor: Option<&str>,
    ) -> ToolResult<Parts> {
        let items = self.page.items().skip(served.start).take(served.len());
        let items = items.map(|item| Selected(item, &self.selection));
        let mut page = Page::<_, ()>::new(items.collect(), None).with(OtherFields(self));
        if let Some(total) = self.page.total {
            page = page.total(total);
        }
        if let Next::Truncated(doubt) = self.next {
            page = page.truncated(doubt.to_string());
        }
        page.parts(list_name, 0..served.len(), next_cursor)
    }

    fn text(&self, _: Range<usize>) -> Option<String> {
        None
    }
}

/// A value that is copied only as it is written.
struct Selected<'a>(SparseNode<'a>, &'a Selection);

impl Serialize for Selected<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(value, selection) = self;
        let json = RawValue::from_string(selection.apply(*value)).map_err(S::Error::custom)?;
        json.serialize(serializer)
    }
}

struct OtherFields<'a>(&'a ReplyPage);

impl Serialize for OtherFields<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(reply) = self;
        let everything = Selection::default();
        let keys = reply.page.list.iter().flat_map(|list| {
            let offsets = reply.other_fields.iter();
            offsets.map(|offset| list.body().at(*offset))
        });
        serializer.collect_map(keys.map(|key| (key.name(), Selected(key.value(), &everything))))
    }
}

/// The API's own paging is left out, since the cursor replaces it. But where the walk cannot go
/// on, the model may be able to, with the API's token.
fn other_fields(
    body: &SparseDocument,
    list: Option<SparseNode<'_>>,
    is_truncated: bool,
) -> Vec<usize> {
    let is_replaced = |name: &str| {
        OWN_FIELDS.contains(&name)
            || words::is_among(name, words::TOTAL_FIELDS)
            || words::is_among(name, words::MORE_FIELDS)
            || match is_truncated {
                true => name == "truncated",
                false => words::is_among(name, words::NEXT_FIELDS),
            }
    };
    let root = body.root();
    let objects = list.map_or(vec![root], |list| objects_around(list, root));
    let mut keys = Vec::new();
    for (key, value) in objects.iter().flat_map(|object| object.members()) {
        if !list.is_some_and(|list| value.holds(list)) && !is_replaced(&key.name()) {
            keys.push(key.offset());
        }
    }
    // Of the fields with one name, the innermost counts, and of those the last.
    keys.sort_unstable_by_key(|offset| {
        let key = body.at(*offset);
        let depth = objects.iter().rposition(|object| object.holds(key));
        (key.name(), Reverse((depth, *offset)))
    });
    keys.dedup_by_key(|offset| body.at(*offset).name());
    keys
}
