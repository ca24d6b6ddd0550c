//! What the schemas of other crates' types leave out, or get wrong: decimals, times and URLs.

use serde_json::Value;

use super::Keywords;
use super::walk::{self, append_description};

/// Formats of our own, which are enforced and never published.
pub(super) const DECIMAL: &str = "x-mcp-runtime-decimal";
pub(super) const LOCAL_DATE_TIME: &str = "x-mcp-runtime-local-date-time";
pub(super) const LOCAL_TIME: &str = "x-mcp-runtime-local-time";

/// How schemars describes a decimal that is read, and one that is written. Nothing else marks one.
const SCHEMARS_DECIMALS: [&str; 2] = [r"^-?\d+(\.\d+)?([eE]\d+)?$", r"^-?\d+(\.\d+)?$"];
/// Neither of those admits `1E-20`, which is how a `BigDecimal` is written.
const DECIMAL_PATTERN: &str = r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$";

/// Marks the schema of a decimal type as one, and says whether it is.
pub(crate) fn mark_decimal(schema: &mut Keywords) -> bool {
    let pattern = walk::text(schema, "pattern");
    let is_decimal = pattern.is_some_and(|pattern| SCHEMARS_DECIMALS.contains(&pattern));
    if is_decimal {
        schema.insert("format".into(), DECIMAL.into());
        schema.insert("pattern".into(), DECIMAL_PATTERN.into());
    }
    is_decimal
}

pub(super) fn has_decimals(schema: &Keywords) -> bool {
    let mut found = walk::text(schema, "format") == Some(DECIMAL);
    walk::subschemas(schema, |_, _, child| {
        found = found || child.as_object().is_some_and(has_decimals);
    });
    found
}

/// The form of a string, for the formats that no standard defines.
pub(super) fn form_of(format: &str) -> Option<&'static str> {
    Some(match format {
        "partial-date-time" | LOCAL_DATE_TIME => {
            "a date and time with no zone, such as 2026-01-31T09:30:00"
        }
        "partial-time" | LOCAL_TIME => "a time of day with no zone, such as 09:30:00",
        "zoned-date-time" => {
            "a date and time with its offset and zone, such as 2026-01-31T09:30:00+01:00[Europe/Paris]"
        }
        "ip" => "an IPv4 or IPv6 address",
        _ => return None,
    })
}

/// Such a format is not published, so the description has to show the form.
pub(super) fn describe_form(schema: &mut Keywords) {
    if let Some(form) = walk::text(schema, "format").and_then(form_of) {
        append_description(schema, &format!("It is {form}."));
    }
}

/// The format that an argument is held to, where that is not the one that its type names.
pub(super) fn enforced_format(format: &str) -> Option<&'static str> {
    match format {
        // Rust's URL types take letters beyond ASCII.
        "uri" => Some("iri"),
        "partial-date-time" => Some(LOCAL_DATE_TIME),
        "partial-time" => Some(LOCAL_TIME),
        _ => None,
    }
}

/// Whether `text` has a zone, a time or a date where its format has none. Some types would drop
/// that part without a word.
pub(super) fn has_unwanted_part(format: &str, text: &str) -> bool {
    let has_zone = |time: &str| time.contains(['Z', 'z', '+', '-', '[']);
    match format {
        "date" => text.contains([':', '[']) || has_time_designator(text),
        LOCAL_TIME => has_zone(text) || has_time_designator(text),
        LOCAL_DATE_TIME => (text.find([':', 'T'])).is_some_and(|start| has_zone(&text[start..])),
        _ => false,
    }
}

/// Whether a `T` stands between a date and a time.
fn has_time_designator(text: &str) -> bool {
    let mut triples = text.as_bytes().windows(3);
    triples.any(|bytes| matches!(bytes, [b'0'..=b'9', b'T' | b't', b'0'..=b'9']))
}

/// Says in words the formats that Rust's types do not keep to in a result, which a client would
/// then refuse. A `Url` leaves `[` in its query, and a duration may have a sign or a fraction.
pub(super) fn relax_written_formats(schema: &mut Keywords) {
    walk::subschemas_mut(schema, |_, child| {
        if let Value::Object(child) = child {
            relax_written_formats(child);
        }
    });
    let form = match walk::text(schema, "format") {
        Some("uri") => "It is a URL.",
        Some("duration") => "It is an ISO 8601 duration, such as P1DT2H30M.",
        _ => return,
    };
    schema.shift_remove("format");
    append_description(schema, form);
}
