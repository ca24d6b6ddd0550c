//! Says in words what a schema allows.

use serde_json::Value;

use super::flatten::Parts;
use super::walk::{self, text};
use super::{Keywords, foreign};

const SHOWN_CHOICES: usize = 100;

/// A bound this far out is the Rust type's, and only distracts from another mistake.
const REMOTE_BOUND: f64 = i32::MAX as f64;

/// Which bounds of a number to mention.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bounds {
    Near,
    All,
}

/// Such as `an integer from 0 to 255`. `None` if the schema allows anything.
pub(super) fn expectation(allowed: &Parts<'_>, bounds: Bounds) -> Option<String> {
    let mut phrases: Vec<String> = Vec::new();
    for phrase in allowed
        .iter()
        .flat_map(|schema| phrases_for(schema, bounds))
    {
        if !phrases.contains(&phrase) {
            phrases.push(phrase);
        }
    }
    (!phrases.is_empty()).then(|| phrases.join(", or "))
}

/// A short name for what a schema holds, such as `string or null`.
pub(super) fn kind_of(schema: &Value) -> String {
    let parts = Parts::of(schema, schema);
    let mut kinds: Vec<&str> = parts
        .iter()
        .map(|one| text(one, "type").unwrap_or("any"))
        .collect();
    kinds.dedup();
    kinds.join(" or ")
}

/// Such as `one of "low", "high"`.
pub(super) fn one_of(choices: &[Value]) -> String {
    match choices {
        [only] => only.to_string(),
        _ => format!("one of {}", listing(choices.iter().map(Value::to_string))),
    }
}

pub(super) fn listing(mut entries: impl Iterator<Item = String>) -> String {
    let shown = entries
        .by_ref()
        .take(SHOWN_CHOICES)
        .collect::<Vec<_>>()
        .join(", ");
    match entries.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

fn phrases_for(schema: &Keywords, bounds: Bounds) -> Vec<String> {
    if let Some(choices) = walk::choices(schema) {
        return vec![one_of(choices)];
    }
    let listed = walk::list(schema, "type").iter().filter_map(Value::as_str);
    let phrase = |name| match name {
        "integer" => format!("an integer{}", range(schema, bounds)),
        "number" => format!("a number{}", range(schema, bounds)),
        "string" => text(schema, "format").map_or_else(|| "a string".into(), formatted_string),
        "boolean" => "a boolean (true or false)".into(),
        "array" => "an array".into(),
        "object" => object(schema),
        other => other.into(),
    };
    text(schema, "type")
        .into_iter()
        .chain(listed)
        .map(phrase)
        .collect()
}

fn range(schema: &Keywords, bounds: Bounds) -> String {
    let bound = |keyword| {
        let limit = schema.get(keyword)?;
        (bounds == Bounds::All || limit.as_f64()?.abs() < REMOTE_BOUND).then_some(limit)
    };
    match (bound("minimum"), bound("maximum")) {
        (Some(lowest), Some(highest)) => format!(" from {lowest} to {highest}"),
        (Some(lowest), None) => format!(" of at least {lowest}"),
        (None, Some(highest)) => format!(" of at most {highest}"),
        (None, None) => String::new(),
    }
}

pub(super) fn formatted_string(format: &str) -> String {
    match format {
        "date" => "a date (YYYY-MM-DD)".into(),
        "date-time" => "a date and time with a zone (YYYY-MM-DDThh:mm:ssZ)".into(),
        "time" => "a time with a zone (hh:mm:ssZ)".into(),
        "uri" | "iri" => "an absolute URI".into(),
        foreign::DECIMAL => r#"a decimal number, such as "12.50""#.into(),
        other => match foreign::form_of(other) {
            Some(form) => form.into(),
            None => format!("a string in the format {other}"),
        },
    }
}

fn object(schema: &Keywords) -> String {
    let required = walk::list(schema, "required");
    if required.is_empty() {
        return "an object".into();
    }
    let members = required.iter().filter_map(Value::as_str).map(|name| {
        match walk::property(schema, name).and_then(walk::tag_value) {
            Some(tag) => format!("`{name}` = {tag}"),
            None => format!("`{name}`"),
        }
    });
    format!("an object with {}", listing(members))
}
