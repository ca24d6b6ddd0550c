//! The structure of a schema: which of its values are schemas, and which are data.
//!
//! A property may be named `format`, and a default may hold a `$ref`. Going through these
//! functions is what keeps a rewrite from mistaking either for a keyword.

use serde_json::Value;

use super::Keywords;

enum Holds {
    /// A schema, or a list of them.
    Schemas,
    NamedSchemas,
    Data,
}

fn holds(keyword: &str) -> Holds {
    match keyword {
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
            Holds::NamedSchemas
        }
        "items"
        | "prefixItems"
        | "additionalItems"
        | "unevaluatedItems"
        | "contains"
        | "additionalProperties"
        | "unevaluatedProperties"
        | "propertyNames"
        | "allOf"
        | "anyOf"
        | "oneOf"
        | "not"
        | "if"
        | "then"
        | "else" => Holds::Schemas,
        _ => Holds::Data,
    }
}

/// Visits each schema directly inside `schema`, with its keyword and its name or index there.
pub(crate) fn subschemas<'a>(
    schema: &'a Keywords,
    mut visit: impl FnMut(&'a str, Option<&str>, &'a Value),
) {
    for (keyword, value) in schema {
        match (holds(keyword), value) {
            (Holds::NamedSchemas, Value::Object(named)) => {
                for (name, child) in named {
                    visit(keyword, Some(name), child);
                }
            }
            (Holds::Schemas, Value::Array(list)) => {
                for (index, child) in list.iter().enumerate() {
                    visit(keyword, Some(&index.to_string()), child);
                }
            }
            (Holds::Schemas, child) => visit(keyword, None, child),
            _ => {}
        }
    }
}

/// Visits each schema directly inside `schema`, with its keyword.
pub(crate) fn subschemas_mut(schema: &mut Keywords, mut visit: impl FnMut(&str, &mut Value)) {
    for (keyword, value) in schema {
        match (holds(keyword), value) {
            (Holds::NamedSchemas, Value::Object(named)) => {
                named.values_mut().for_each(|child| visit(keyword, child));
            }
            (Holds::Schemas, Value::Array(list)) => {
                list.iter_mut().for_each(|child| visit(keyword, child));
            }
            (Holds::Schemas, child) => visit(keyword, child),
            _ => {}
        }
    }
}

/// The entries of a keyword that holds a list; none if it is missing.
pub(crate) fn list<'a>(schema: &'a Keywords, keyword: &str) -> &'a [Value] {
    schema
        .get(keyword)
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

/// Removes a keyword that holds a list, and gives its entries.
pub(crate) fn take_list(schema: &mut Keywords, keyword: &str) -> Option<Vec<Value>> {
    match schema.shift_remove(keyword)? {
        Value::Array(entries) => Some(entries),
        _ => None,
    }
}

/// The value of a keyword that holds text.
pub(crate) fn text<'a>(schema: &'a Keywords, keyword: &str) -> Option<&'a str> {
    schema.get(keyword)?.as_str()
}

/// The declared properties, by name.
pub(crate) fn properties(schema: &Keywords) -> impl Iterator<Item = (&String, &Value)> {
    schema
        .get("properties")
        .and_then(Value::as_object)
        .into_iter()
        .flatten()
}

pub(crate) fn property<'a>(schema: &'a Keywords, name: &str) -> Option<&'a Value> {
    schema.get("properties")?.get(name)
}

pub(crate) fn requires(schema: &Keywords, name: &str) -> bool {
    list(schema, "required")
        .iter()
        .any(|required| required == name)
}

/// Whether `type` is `name`, or lists it.
pub(crate) fn has_type(schema: &Keywords, name: &str) -> bool {
    text(schema, "type") == Some(name) || list(schema, "type").iter().any(|listed| listed == name)
}

/// The values that `enum` or `const` limits a schema to.
pub(crate) fn choices(schema: &Keywords) -> Option<&[Value]> {
    match (schema.get("const"), schema.get("enum")) {
        (Some(only), _) => Some(std::slice::from_ref(only)),
        (None, Some(Value::Array(values))) => Some(values),
        _ => None,
    }
}

/// The one value that a schema allows, which makes a property the tag of its variant.
pub(crate) fn tag_value(schema: &Value) -> Option<&Value> {
    match choices(schema.as_object()?)? {
        [only] => Some(only),
        _ => None,
    }
}

/// Adds a paragraph to the description, unless it is there already.
pub(super) fn append_description(schema: &mut Keywords, paragraph: &str) {
    match schema.get_mut("description") {
        Some(Value::String(existing)) if existing.split("\n\n").any(|p| p == paragraph) => {}
        Some(Value::String(existing)) => *existing = format!("{existing}\n\n{paragraph}"),
        _ => drop(schema.insert("description".into(), paragraph.into())),
    }
}
