//! Integers that a JavaScript host rounds: in arguments they are refused, and for a result the
//! model is given their digits and the tool's author is warned.

use std::sync::atomic::Ordering;

use super::{note::MAX_LEVELS, state::ToolCall};
use crate::{
    call::outcome::Failure,
    handler::{result::LARGEST_SAFE_INTEGER, tool::SchemaSource},
    json::{Document, Kind, Node},
    schema::path_of,
};

/// The list of exact digits takes about this part of the byte cap at most.
const SHARE_OF_CAP: usize = 10;

pub(super) fn refuse_rounded(call: &ToolCall<'_>, sent: &str) -> Result<(), Failure> {
    // The digits of these never reach the handler: a limit is clamped, and the others are dropped.
    let is_exempt = |name: &str| {
        let mut ignored = call.shared.settings.ignored_arguments.iter();
        (call.tool.limit.is_some() && name == call.tool.spec().limit_name)
            || (ignored.any(|ignored| ignored == name) && !call.entry.input.declares(name))
    };
    let checked = call.entry.input.refuse_rounded(sent, &is_exempt);
    checked.map_err(Failure::invalid_input)
}

/// The warning comes once. A long number inside a text leads here too, and gets none.
pub(super) fn warn_of_large_integer(call: &ToolCall<'_>, data: &str) {
    let has_warned = &call.tool.has_sent_large_integer;
    if !has_warned.load(Ordering::Relaxed)
        && let Some(path) = find(data)
        && !has_warned.swap(true, Ordering::Relaxed)
    {
        let advice = match call.tool.spec().common.input {
            SchemaSource::Derived(_) => {
                "put `#[arg(as_text)]` on it in an `#[mcp_type]`, and on each parameter that takes it back"
            }
            SchemaSource::Supplied(_) => {
                "return it as a string if you can, or the model must find its digits in the result's note"
            }
        };
        tracing::warn!(
            tool = %call.entry.name,
            field = if path.is_empty() { "result" } else { &path },
            "this field holds an integer past 2^53, which a JavaScript host rounds to another one: {advice}"
        );
    }
}

/// A note with the digits of the large integers in `data`, as text, which no host rounds.
pub(super) fn exact_digits(call: &ToolCall<'_>, data: &str) -> Option<String> {
    let document = Document::parse(data, MAX_LEVELS).ok()?;
    let root = document.root();
    let mut integers = large_integers(root).peekable();
    integers.peek()?;
    let mut note = String::from(
        "Note: integers past 2^53 may be shown rounded. Use these exact digits, as strings:",
    );
    let room = call.entry.caps.bytes / SHARE_OF_CAP;
    while let Some(integer) = integers.next_if(|_| note.len() < room) {
        note.push_str(&format!(" {}={}", path_of(root, integer), integer.text()));
    }
    note.push('.');
    let unlisted = integers.count();
    if unlisted > 0 {
        note.push_str(&format!(
            " {unlisted} more are not listed. Do not use those: ask for fewer items."
        ));
    }
    Some(note)
}

/// The path of the first large integer in `json`.
fn find(json: &str) -> Option<String> {
    let document = Document::parse(json, MAX_LEVELS).ok()?;
    let root = document.root();
    Some(path_of(root, large_integers(root).next()?))
}

fn large_integers(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_large = |value: &Node<'_>| {
        let size = value.text().trim_start_matches('-').parse::<u128>();
        size.is_ok_and(|size| size > LARGEST_SAFE_INTEGER.into())
    };
    let values = (0..root.size()).map(move |index| root.after(index));
    values
        .filter(|value| value.kind() == Kind::Integer)
        .filter(is_large)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_integer_past_the_safe_range_is_found() {
        for (json, path) in [
            (
                r#"{"a":[{"id":1},{"id":-9007199254740992}]}"#,
                Some("a[1].id"),
            ),
            ("123456789012345678901234567", Some("")),
            (r#"[9007199254740991,1e300,"9007199254740993"]"#, None),
            (r#"{"9007199254740993":true}"#, None),
        ] {
            assert_eq!(find(json).as_deref(), path, "{json}");
        }
    }
}
