//! Integers that a JavaScript host rounds: in arguments they are refused, and in a result the
//! tool's author is warned.

use std::sync::atomic::Ordering;

use super::state::ToolCall;
use crate::{
    call::outcome::Failure,
    handler::{result::LARGEST_SAFE_INTEGER, tool::SchemaSource},
    json::{Document, Kind, Node},
    schema::path_of,
};

/// No result may be deeper.
const MAX_LEVELS: usize = 512;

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
                "return it as a string if you can, since the model may see a wrong one"
            }
        };
        tracing::warn!(
            tool = %call.entry.name,
            field = if path.is_empty() { "result" } else { &path },
            "this field holds an integer past 2^53, which a JavaScript host rounds to another one: {advice}"
        );
    }
}

/// The path of the first large integer in `json`.
fn find(json: &str) -> Option<String> {
    let document = Document::parse(json, MAX_LEVELS).ok()?;
    let root = document.root();
    let is_large = |value: &Node<'_>| {
        let size = value.text().trim_start_matches('-').parse::<u128>();
        size.is_ok_and(|size| size > LARGEST_SAFE_INTEGER.into())
    };
    let values = (0..root.size()).map(|index| root.after(index));
    let mut integers = values.filter(|value| value.kind() == Kind::Integer);
    Some(path_of(root, integers.find(is_large)?))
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
