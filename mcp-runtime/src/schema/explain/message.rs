//! What each keyword wants, in words.

use serde_json::Value;

use crate::schema::expectation::{Bounds, expectation, formatted_string, one_of};
use crate::schema::flatten::Parts;
use crate::schema::rules::{Detail, Fault};
use crate::schema::walk;

pub(super) fn must_be(allowed: &Parts<'_>, bounds: Bounds) -> String {
    match expectation(allowed, bounds) {
        Some(expected) => format!("must be {expected}"),
        None => "does not match the schema".into(),
    }
}

/// `schema` holds the keyword, and `owner` is its parts.
pub(super) fn message(fault: &Fault<'_>, schema: &Value, owner: &Parts<'_>) -> String {
    let wanted = match (fault.keyword, &schema[fault.keyword]) {
        ("exclusiveMinimum", Value::Bool(_)) => &schema["minimum"],
        ("exclusiveMaximum", Value::Bool(_)) => &schema["maximum"],
        (_, wanted) => wanted,
    };
    let text = wanted.as_str().unwrap_or_default();
    let number = wanted.as_f64().unwrap_or_default();
    let counted = |bound: &str, limit: u64, noun: &str| {
        let plural = if limit == 1 { "" } else { "s" };
        format!("must have {bound} {limit} {noun}{plural}")
    };
    let count = |bound, noun| counted(bound, wanted.as_u64().unwrap_or(number as u64), noun);
    let is_typed = owner.declare("integer") || owner.declare("number");
    match fault.keyword {
        "" => "is not allowed".into(),
        "type" => must_be(owner, Bounds::Near),
        "enum" => format!(
            "must be {}",
            one_of(wanted.as_array().map_or(&[], Vec::as_slice))
        ),
        "const" => format!("must be {wanted}"),
        "minimum" if is_typed && wanted == 0 => must_be(owner, Bounds::Near),
        "minimum" | "maximum" if is_typed => must_be(owner, Bounds::All),
        "minimum" => format!("must be at least {wanted}"),
        "maximum" => format!("must be at most {wanted}"),
        "exclusiveMinimum" => format!("must be greater than {wanted}"),
        "exclusiveMaximum" => format!("must be less than {wanted}"),
        "multipleOf" => format!("must be a multiple of {number}"),
        "minLength" => count("at least", "character"),
        "maxLength" => count("at most", "character"),
        "minItems" => count("at least", "item"),
        "maxItems" => count("at most", "item"),
        "additionalItems" => {
            let positions = schema["items"].as_array().map_or(0, Vec::len);
            counted("at most", positions as u64, "item")
        }
        "minContains" => count("at least", "matching item"),
        "maxContains" => count("at most", "matching item"),
        "contains" => "must have an item that matches its `contains` schema".into(),
        "minProperties" => count("at least", "key"),
        "maxProperties" => count("at most", "key"),
        "uniqueItems" => "must not repeat an item".into(),
        "unevaluatedItems" => "has more items than are allowed".into(),
        "pattern" => format!("must match the pattern {text}"),
        "format" => format!("must be {}", formatted_string(text)),
        "not" => match walk::tag_value(wanted) {
            Some(excluded) => format!("must not be {excluded}"),
            None => format!("must not match {wanted}"),
        },
        "oneOf" if matches!(fault.detail, Detail::None) => {
            "must match exactly one of its forms, but matches several".into()
        }
        other => format!("does not meet the schema's `{other}`"),
    }
}
