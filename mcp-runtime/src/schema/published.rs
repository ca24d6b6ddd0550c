//! From the normal form to the schema that hosts see.

use serde_json::{Value, json};

use super::expectation::kind_of;
use super::normal::union_of;
use super::walk::{self, has_type, take_list};
use super::{Keywords, PRIVATE_PREFIX};

/// What the model providers allow for a function's name, and for an argument's.
pub(crate) const LONGEST_NAME: usize = 64;

pub(crate) const ARGUMENT_NAME_RULE: &str =
    "hosts take only 1 to 64 ASCII letters, digits, `_`, `-` and `.`";

pub(crate) fn is_portable_argument_name(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
}

/// Whether JSON Schema defines this `format`. Hosts warn about others, or refuse them.
pub(crate) fn is_standard_format(format: &str) -> bool {
    matches!(
        format,
        "date"
            | "time"
            | "date-time"
            | "duration"
            | "email"
            | "idn-email"
            | "hostname"
            | "idn-hostname"
            | "ipv4"
            | "ipv6"
            | "uri"
            | "uri-reference"
            | "iri"
            | "iri-reference"
            | "uri-template"
            | "uuid"
            | "json-pointer"
            | "relative-json-pointer"
            | "regex"
    )
}

/// Removes from `schema`, and all inside it, what some host would reject.
pub(crate) fn simplify(schema: &mut Keywords) {
    walk::subschemas_mut(schema, |_, child| {
        if let Value::Object(child) = child {
            simplify(child);
        }
    });
    schema.retain(|keyword, value| match keyword.as_str() {
        "format" => value.as_str().is_some_and(is_standard_format),
        other => !other.starts_with(PRIVATE_PREFIX),
    });
    if let Some(positions) = take_list(schema, "prefixItems") {
        give_tuple_one_item_schema(schema, positions);
    }
    if has_type(schema, "array") && !schema.contains_key("items") {
        schema.insert("items".into(), json!({}));
    }
}

fn give_tuple_one_item_schema(schema: &mut Keywords, mut positions: Vec<Value>) {
    if positions.windows(2).any(|pair| pair[0] != pair[1]) {
        let kinds: Vec<String> = positions.iter().map(kind_of).collect();
        walk::append_description(schema, &format!("In order: {}.", kinds.join(", ")));
    }
    positions.extend(schema.shift_remove("items"));
    schema.insert("items".into(), union_of(positions).into());
}
