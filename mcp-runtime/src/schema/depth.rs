//! The limit on how deeply arguments may nest.

use serde_json::Value;

use super::Problem;
use super::walk;
use crate::json::{Document, Unreadable, outside_strings, syntax_error};

/// Lists and objects around the innermost value, counting the arguments object itself.
pub(super) const MAX_DEPTH: usize = 64;
/// The same for what is only checked, such as a result. It protects the stack.
pub(super) const MAX_CHECKED_DEPTH: usize = 512;

pub(super) fn too_deep(path: &str, limit: usize) -> Problem {
    Problem::new(
        path,
        format!("is nested too deeply: the limit is {limit} levels"),
    )
}

/// A syntax error names a position and never the text there.
pub(super) fn parse(json: &str, limit: usize) -> Result<Document<'_>, Problem> {
    Document::parse(json, limit).map_err(|failure| match (failure, syntax_error(json)) {
        (Unreadable::TooDeep, _) => too_deep("", limit),
        (Unreadable::Syntax, Some(why)) => Problem::new("", format!("is not valid JSON: {why}")),
        (Unreadable::Syntax, None) => Problem::new("", "is too large to check"),
    })
}

/// Whether `json` nests more than `allowed` levels. It stops at the first level too many.
pub(super) fn exceeds(json: &str, allowed: usize) -> bool {
    let mut depth = 0_usize;
    for (_, byte) in outside_strings(json.as_bytes()) {
        match byte {
            b'[' | b'{' if depth == allowed => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

/// Whether no value that an enforced schema admits can nest more than `allowed` levels, so that
/// valid arguments need no scan.
pub(super) fn is_bounded(schema: &Value, allowed: usize) -> bool {
    let Value::Object(schema) = schema else {
        return *schema == false;
    };
    let (limits_contents, allowed) = match walk::text(schema, "type") {
        Some("object") => (
            schema.contains_key("additionalProperties"),
            allowed.checked_sub(1),
        ),
        Some("array") => (schema.contains_key("items"), allowed.checked_sub(1)),
        Some(_) => return true,
        None => (schema.contains_key("anyOf"), Some(allowed)),
    };
    let Some(allowed) = allowed else {
        return false;
    };
    let mut bounded = limits_contents;
    walk::subschemas(schema, |_, _, child| {
        bounded = bounded && is_bounded(child, allowed)
    });
    bounded
}
