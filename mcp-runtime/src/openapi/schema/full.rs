//! The schema that arguments must meet, as JSON Schema 2020-12.
//!
//! Real descriptions have slips, such as an empty `enum` or a pattern of another language. Such a
//! keyword is dropped, which leaves that one check to the API, and `check` says so.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};

use super::{
    Nulls,
    merged::{Merged, type_names},
};
use crate::{
    openapi::{arguments::Input, description::Files},
    schema::{Keywords, is_pattern, walk},
};

/// Past this many definitions, a reference is converted once, whatever is read-only around it.
const MAX_VARIED_DEFINITIONS: usize = 5_000;

/// The names of the properties that a request leaves out.
type ReadOnly = BTreeSet<String>;

pub(in crate::openapi) fn full(files: &Files, inputs: &[Input<'_>], nulls: Nulls) -> Value {
    let mut converter = Converter {
        files,
        is_merge_patch: nulls == Nulls::Everywhere,
        numbers: HashMap::new(),
        pending: Vec::new(),
    };
    let names = |keep: fn(&Input<'_>) -> bool| -> Vec<&str> {
        let kept = inputs.iter().filter(|it| keep(it));
        kept.map(|it| it.name.as_str()).collect()
    };
    let (mut properties, mut definitions) = (Keywords::new(), Keywords::new());
    for input in inputs {
        let mut schema = match input.schemas[..] {
            [only] => only.clone(),
            _ => json!({"allOf": input.schemas}),
        };
        converter.convert(&mut schema, &ReadOnly::new());
        if converter.is_merge_patch && input.is_field() {
            admit_null(&mut schema);
        }
        properties.insert(input.name.clone(), schema);
    }
    while let Some((number, (reference, read_only))) = converter.pending.pop() {
        let mut target = files.target(&reference).cloned().unwrap_or_default();
        converter.convert(&mut target, &read_only);
        definitions.insert(number.to_string(), target);
    }
    let mut root = json!({
        "type": "object",
        "required": names(|it| it.is_required),
        "additionalProperties": false,
    });
    root["properties"] = properties.into();
    root["$defs"] = definitions.into();
    // A body that may be left out needs its required fields once it has any field.
    let needed = names(|it| it.is_required_with_body);
    for field in names(|it| it.is_field())
        .iter()
        .filter(|_| !needed.is_empty())
    {
        root["dependentRequired"][field] = json!(needed);
    }
    root
}

struct Converter<'a> {
    files: &'a Files,
    is_merge_patch: bool,
    /// The name under `$defs` of each reference, with what the schemas around it make read-only.
    numbers: HashMap<(String, ReadOnly), usize>,
    pending: Vec<(usize, (String, ReadOnly))>,
}

impl Converter<'_> {
    /// `read_only` names the properties that the schemas around it, for the same value, leave out.
    fn convert(&mut self, schema: &mut Value, read_only: &ReadOnly) {
        let read_only = read_only | &self.read_only_in(schema);
        let Value::Object(keywords) = schema else {
            *schema = Value::Bool(*schema != false);
            return;
        };
        let is_nullable = ["nullable", "x-nullable"].map(|it| keywords.get(it));
        let is_nullable = is_nullable.contains(&Some(&Value::Bool(true)));
        modernize(keywords);
        keywords.retain(|keyword, value| is_enforced(keyword, value));
        if let Some(Value::Object(properties)) = keywords.get_mut("properties") {
            properties.retain(|name, _| !read_only.contains(name));
        }
        if let Some(Value::Array(required)) = keywords.get_mut("required") {
            let mut excused = read_only.clone();
            required.retain(|it| it.as_str().is_some_and(|it| excused.insert(it.to_owned())));
        }
        if let Some(Value::String(reference)) = keywords.get_mut("$ref") {
            *reference = format!("#/$defs/{}", self.number(reference, &read_only));
        }
        walk::subschemas_mut(keywords, |keyword, inner| match keyword {
            "allOf" | "anyOf" | "oneOf" | "then" | "else" | "dependentSchemas" => {
                self.convert(inner, &read_only);
            }
            "properties" | "patternProperties" | "additionalProperties" if self.is_merge_patch => {
                self.convert(inner, &ReadOnly::new());
                if inner.is_object() {
                    admit_null(inner);
                }
            }
            _ => self.convert(inner, &ReadOnly::new()),
        });
        // The variants of a real `oneOf` often overlap, which would refuse valid values.
        if let Some(variants) = keywords.shift_remove("oneOf")
            && let Some(others) = keywords.insert("anyOf".into(), variants)
        {
            *schema = json!({"allOf": [schema.take(), {"anyOf": others}]});
        }
        if is_nullable {
            admit_null(schema);
        }
    }

    /// The properties that are read-only in the schema, or in every variant of it.
    fn read_only_in(&self, schema: &Value) -> ReadOnly {
        let of_form = |form: &Merged<'_>| -> ReadOnly {
            let properties = form.properties().into_iter();
            properties
                .filter(|(_, schemas)| Merged::of(self.files, schemas).is_set("readOnly"))
                .map(|(name, _)| name.to_owned())
                .collect()
        };
        let whole = Merged::of(self.files, &[schema]);
        let variants = whole.get("required").and_then(|_| whole.variants(16));
        let of_variants = variants.iter().flatten().map(of_form);
        (of_variants.reduce(|common, next| &common & &next)).unwrap_or_else(|| of_form(&whole))
    }

    fn number(&mut self, reference: &str, read_only: &ReadOnly) -> usize {
        let next = self.numbers.len();
        let mut added = ReadOnly::new();
        if !read_only.is_empty() && next < MAX_VARIED_DEFINITIONS {
            let target = self.files.target(reference).unwrap_or(&Value::Null);
            added = read_only - &self.read_only_in(target);
        }
        let entry = self.numbers.entry((reference.to_owned(), added));
        *entry.or_insert_with_key(|key| {
            self.pending.push((next, key.clone()));
            next
        })
    }
}

/// Respells the keywords of older drafts, and those that YAML misreads.
fn modernize(schema: &mut Keywords) {
    for (keyword, value) in &mut *schema {
        if let Some(bound) = as_bound(keyword, value) {
            *value = bound;
        }
    }
    if let Some(stated) = schema.get_mut("type") {
        let names: Vec<_> = type_names(stated).collect();
        *stated = match names[..] {
            [only] => json!(only),
            _ => json!(names),
        };
    }
    for (exclusive, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if schema.get(exclusive) == Some(&Value::Bool(true)) {
            schema[exclusive] = schema.shift_remove(bound).unwrap_or_default();
        }
    }
    if schema.get("items").is_some_and(Value::is_array) {
        let positions = schema.shift_remove("items").unwrap_or_default();
        schema.insert("prefixItems".into(), positions);
    }
    if walk::text(schema, "type") == Some("string")
        && let Some(Value::Array(choices)) = schema.get_mut("enum")
    {
        choices.iter_mut().for_each(|it| *it = as_text(it));
    }
    if let Some(Value::Object(patterns)) = schema.get("patternProperties")
        && !patterns.keys().all(|it| is_pattern(it))
    {
        schema.shift_remove("patternProperties");
        schema.shift_remove("additionalProperties");
    }
}

/// The number that a bound stands for, also if it is in quotes. `None` if it is no valid bound.
pub(super) fn as_bound(keyword: &str, value: &Value) -> Option<Value> {
    let number = || match value {
        Value::String(text) => text.trim().trim_start_matches('+').parse().ok(),
        _ => value.as_number().cloned(),
    };
    match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => Some(number()?.into()),
        "multipleOf" => (number()?.as_f64()? > 0.0).then_some(number()?.into()),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties"
        | "minContains" | "maxContains" => {
            let count = number()?.as_f64()?;
            let exact = number()?.as_u64().unwrap_or(count as u64);
            (count >= 0.0 && count.fract() == 0.0).then_some(exact.into())
        }
        _ => None,
    }
}

/// A choice of a string, which YAML reads as a number or a boolean if it has no quotes.
pub(super) fn as_text(choice: &Value) -> Value {
    match choice {
        Value::Number(_) | Value::Bool(_) => choice.to_string().into(),
        _ => choice.clone(),
    }
}

/// Whether a keyword matters to validation or repair, and has a value that it can have.
pub(super) fn is_enforced(keyword: &str, value: &Value) -> bool {
    let is_filled_list = value.as_array().is_some_and(|it| !it.is_empty());
    match keyword {
        "$ref" | "format" => value.is_string(),
        "type" => value.is_string() || is_filled_list,
        "const" => true,
        "enum" | "required" | "allOf" | "anyOf" | "oneOf" | "prefixItems" => is_filled_list,
        "uniqueItems" => value.is_boolean(),
        "pattern" => value.as_str().is_some_and(is_pattern),
        "properties" | "patternProperties" | "dependentSchemas" => value.is_object(),
        "dependentRequired" => value
            .as_object()
            .is_some_and(|all| all.values().all(is_set_of_names)),
        "items"
        | "contains"
        | "additionalProperties"
        | "unevaluatedItems"
        | "unevaluatedProperties"
        | "propertyNames"
        | "not"
        | "if"
        | "then"
        | "else" => value.is_object() || value.is_boolean(),
        _ => as_bound(keyword, value).is_some(),
    }
}

fn is_set_of_names(list: &Value) -> bool {
    let mut seen = HashSet::new();
    let is_new = |name| Value::as_str(name).is_some_and(|it| seen.insert(it));
    list.as_array().is_some_and(|it| it.iter().all(is_new))
}

fn admit_null(schema: &mut Value) {
    let is_plain = ["$ref", "allOf", "anyOf", "const", "not"].map(|it| schema.get(it).is_none());
    match schema["type"].as_str().map(str::to_owned) {
        Some(only) if only != "null" && !is_plain.contains(&false) => {
            schema["type"] = json!([only, "null"]);
            if let Some(Value::Array(choices)) = schema.get_mut("enum")
                && !choices.contains(&Value::Null)
            {
                choices.push(Value::Null);
            }
        }
        _ => *schema = json!({"anyOf": [schema.take(), {"type": "null"}]}),
    }
}
