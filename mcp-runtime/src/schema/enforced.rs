//! From the normal form to the schema that arguments must meet.

use serde_json::{Value, json};

use super::walk::{self, text};
use super::{Keywords, PATCH_KEYWORD, WHOLE_RANGE_KEYWORD, foreign};

/// Adds to `schema`, and all inside it, what the Rust type demands and its schema leaves out.
pub(super) fn tighten(schema: &mut Keywords) {
    walk::subschemas_mut(schema, |keyword, child| {
        // The other keywords hold conditions on a value, not the whole description of one.
        if !matches!(
            keyword,
            "allOf" | "not" | "if" | "then" | "else" | "dependentSchemas"
        ) && let Value::Object(child) = child
        {
            tighten(child);
        }
    });
    add_type_range(schema);
    if let Some(format) = text(schema, "format").and_then(foreign::enforced_format) {
        schema.insert("format".into(), format.into());
    }
    if schema.contains_key("properties") && !schema.contains_key("$ref") {
        schema.entry("additionalProperties").or_insert(false.into());
    }
    if schema.contains_key("default")
        && !["type", "anyOf", "enum", "$ref", PATCH_KEYWORD]
            .iter()
            .any(|key| schema.contains_key(*key))
    {
        // Any JSON but `null`, which must reach repair in order to become the default.
        schema.insert(
            "type".into(),
            json!(["boolean", "number", "string", "array", "object"]),
        );
    }
}

/// Narrows `minimum` and `maximum` to the range of the Rust number that `format` names.
pub(super) fn add_type_range(schema: &mut Keywords) {
    let Some((lowest, highest)) = text(schema, "format").and_then(range_of) else {
        return;
    };
    if text(schema, "format") != Some("float") {
        schema.shift_remove("format");
    }
    let bound = |schema: &Keywords, keyword| schema.get(keyword).and_then(Value::as_f64);
    if bound(schema, "minimum").is_none_or(|own| Some(own) <= lowest.as_f64())
        && bound(schema, "maximum").is_none_or(|own| Some(own) >= highest.as_f64())
    {
        schema.insert(WHOLE_RANGE_KEYWORD.into(), true.into());
    }
    if bound(schema, "minimum").is_none_or(|own| Some(own) < lowest.as_f64()) {
        schema.insert("minimum".into(), lowest);
    }
    if bound(schema, "maximum").is_none_or(|own| Some(own) > highest.as_f64()) {
        schema.insert("maximum".into(), highest);
    }
}

fn range_of(format: &str) -> Option<(Value, Value)> {
    fn range<T: Into<Value>>(lowest: T, highest: T) -> Option<(Value, Value)> {
        Some((lowest.into(), highest.into()))
    }
    match format {
        "int8" => range(i8::MIN, i8::MAX),
        "int16" => range(i16::MIN, i16::MAX),
        "int32" => range(i32::MIN, i32::MAX),
        "int64" => range(i64::MIN, i64::MAX),
        "int" => range(isize::MIN, isize::MAX),
        "uint8" => range(0, u8::MAX),
        "uint16" => range(0, u16::MAX),
        "uint32" => range(0, u32::MAX),
        "uint64" => range(0, u64::MAX),
        "uint" => range(0, usize::MAX),
        // serde would turn a larger number into infinity.
        "float" => range(f32::MIN, f32::MAX),
        _ => None,
    }
}
