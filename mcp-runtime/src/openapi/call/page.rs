//! From a page of a walk to the tool's result.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::select::{Selection, compact};
use crate::{
    handler::result::{Output, Page, ToolResult},
    json::{Document, Node},
    upstream::{
        Position, Response,
        walk::{self, Doubt, MAX_LEVELS, Next, objects_around, words},
    },
};

/// The fields that the result has of its own.
const OWN_FIELDS: [&str; 4] = ["items", "nextCursor", "total", "truncatedBecause"];

/// The new items, with the reply's other fields beside them.
pub(super) fn result(
    page: &walk::Page,
    next: Next<Position>,
    selection: &Selection,
    limit: usize,
    is_first: bool,
) -> ToolResult<Output> {
    let text = page
        .response
        .as_ref()
        .map(Response::text)
        .unwrap_or_default();
    let document = Document::parse(&text, MAX_LEVELS).ok();
    let body = document.as_ref().map(Document::root);
    let list = body.zip(page.list).map(|(body, place)| body.after(place));
    // Later pages may well lack a field that only some items have.
    if let Some(list) = list.filter(|_| is_first) {
        selection.check(list)?;
    }
    let items = list.into_iter().flat_map(Node::elements).skip(page.old);
    let items = items.take(page.new_items());
    let items = items.map(|item| RawValue::from_string(selection.apply(item)));
    let items = items.collect::<Result<Vec<_>, _>>()?;
    let (position, doubt) = match next {
        Next::At(position) => (Some(position), None),
        Next::End => (None, None),
        Next::Truncated(doubt) => (None, Some(doubt)),
    };
    let others = body.map(|body| other_fields(body, list, doubt.is_some()));
    let mut result = Page::new(items, position)
        .keys(page.positions().take(limit).collect())
        .with(others.transpose()?.unwrap_or_default());
    if let Some(total) = page.total {
        result = result.total(total);
    }
    if let Some(doubt) = doubt {
        result = result.truncated(doubt.to_string());
    }
    Ok(Output::page(result))
}

/// The last result of a walk whose next reply was no page, but perhaps an error with status 200.
pub(super) fn missing(response: &Response) -> Output {
    let reason = format!("{} It said: {}", Doubt::NoList, response.excerpt());
    Output::page(Page::<(), ()>::new(Vec::new(), None).truncated(reason))
}

/// The API's own paging is left out, since the cursor replaces it. But where the walk cannot go
/// on, the model may be able to, with the API's token.
fn other_fields(
    body: Node<'_>,
    list: Option<Node<'_>>,
    is_truncated: bool,
) -> ToolResult<BTreeMap<String, Box<RawValue>>> {
    let is_replaced = |name: &str| {
        OWN_FIELDS.contains(&name)
            || words::is_among(name, words::TOTAL_FIELDS)
            || words::is_among(name, words::MORE_FIELDS)
            || match is_truncated {
                true => name == "truncated",
                false => words::is_among(name, words::NEXT_FIELDS),
            }
    };
    let objects = list.map_or(vec![body], |list| objects_around(list, body));
    let mut fields = BTreeMap::new();
    for (key, value) in objects.into_iter().flat_map(Node::members) {
        if !list.is_some_and(|list| value.holds(list)) && !is_replaced(key.name()) {
            let json = RawValue::from_string(compact(value))?;
            fields.insert(key.name().to_owned(), json);
        }
    }
    Ok(fields)
}
