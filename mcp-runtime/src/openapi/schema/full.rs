//! The schema that arguments must meet, as JSON Schema 2020-12.
//!
//! Real descriptions have slips, such as an empty `enum` or a pattern of another language. Such a
//! keyword is dropped, which leaves that one check to the API, and `check` says so.

use std::{
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    ptr,
    sync::{Arc, Mutex, PoisonError},
};

use serde_json::{Value, json};

use super::{
    Nulls,
    merged::{Merged, type_names},
    size::may_fit,
};
use crate::{
    openapi::{arguments::Input, description::Files},
    schema::{Definitions, Keywords, Problem, is_pattern, walk},
};

/// Once a tool has added this many definitions that differ from another only by what is read-only
/// around them, it adds no more.
const MAX_VARIED_DEFINITIONS: usize = 5_000;
/// An argument's schema up to this size stays in its tool, where a check needs no references.
const MAX_OWN_BYTES: usize = 512;
/// `dependentRequired` names each required field once for every field, up to this many times in all.
const MAX_DEPENDENCIES: usize = 500;

/// The names of the properties that a request leaves out.
type ReadOnly = BTreeSet<String>;

/// Makes the full schemas of one import. Each definition is converted and compiled once, for the
/// first tool that needs it.
pub(in crate::openapi) struct FullSchemas {
    definitions: Arc<Definitions>,
    compiled: Mutex<Compiled>,
}

#[derive(Default)]
struct Compiled {
    batches: usize,
    /// The value of a `$ref` to each definition.
    references: HashMap<Original, String>,
}

/// All that a definition is made from.
#[derive(PartialEq, Eq, Hash)]
struct Original {
    /// Of its schemas in the description, which never moves or changes once it is imported.
    addresses: Vec<usize>,
    /// What the schemas around it make read-only.
    read_only: ReadOnly,
    is_merge_patch: bool,
}

impl FullSchemas {
    pub fn new(tools: usize) -> Self {
        Self {
            definitions: Arc::new(Definitions::new(tools)),
            compiled: Mutex::default(),
        }
    }

    /// The schema of one tool, and the definitions that it refers to.
    pub fn of<'a>(
        &self,
        files: &'a Files,
        inputs: &[Input<'a>],
        nulls: Nulls,
    ) -> Result<(Value, Arc<Definitions>), Problem> {
        let mut compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        let mut converter = Converter {
            files,
            is_merge_patch: nulls == Nulls::Everywhere,
            compiled: &compiled,
            added: HashMap::new(),
            pending: VecDeque::new(),
            varied: 0,
        };
        let root = converter.root(inputs);
        let mut batch = Vec::new();
        while let Some((schemas, read_only)) = converter.pending.pop_front() {
            batch.push(converter.all_of(&schemas, &read_only));
        }
        let added = converter.added;
        if !batch.is_empty() {
            self.definitions.add(compiled.batches, batch)?;
            compiled.batches += 1;
            compiled.references.extend(added);
        }
        Ok((root, Arc::clone(&self.definitions)))
    }
}

struct Converter<'c, 'a> {
    files: &'a Files,
    is_merge_patch: bool,
    compiled: &'c Compiled,
    /// The definitions that this tool is the first to need.
    added: HashMap<Original, String>,
    /// Those of them that are not converted yet, in the order of their places.
    pending: VecDeque<(Vec<&'a Value>, ReadOnly)>,
    varied: usize,
}

impl<'a> Converter<'_, 'a> {
    fn root(&mut self, inputs: &[Input<'a>]) -> Value {
        let mut properties = Keywords::new();
        for input in inputs {
            // Operations may have a parameter or a body's field in common, with no `$ref` to it.
            let is_cheap = may_fit(input.schemas.iter().copied(), MAX_OWN_BYTES)
                && !input.schemas.iter().copied().any(has_pattern);
            let mut schema = match is_cheap {
                true => self.all_of(&input.schemas, &ReadOnly::new()),
                false => json!({"$ref": self.definition(&input.schemas, ReadOnly::new())}),
            };
            if self.is_merge_patch && input.is_field() {
                admit_null(&mut schema);
            }
            properties.insert(input.name.clone(), schema);
        }
        let names = |keep: fn(&Input<'_>) -> bool| -> Vec<&str> {
            let kept = inputs.iter().filter(|input| keep(input));
            kept.map(|input| input.name.as_str()).collect()
        };
        let mut root = json!({
            "type": "object",
            "required": names(|input| input.is_required),
            "additionalProperties": false,
        });
        // A body that may be left out needs its required fields once it has any field.
        let needed = names(|input| input.is_required_with_body);
        let fields = names(|input| input.is_field());
        if fields.len() * needed.len() > MAX_DEPENDENCIES {
            root["if"] = json!({"propertyNames": {"not": {"enum": fields}}});
            root["else"] = json!({"required": needed});
        } else if !needed.is_empty() {
            for field in fields {
                root["dependentRequired"][field] = json!(needed);
            }
        }
        root["properties"] = properties.into();
        root
    }

    /// A converted copy of schemas that one value must all meet.
    fn all_of(&mut self, schemas: &[&Value], read_only: &ReadOnly) -> Value {
        let mut schema = match schemas {
            [only] => (*only).clone(),
            _ => json!({"allOf": schemas}),
        };
        self.convert(&mut schema, read_only);
        schema
    }

    /// `read_only` names the properties that the schemas around it, for the same value, leave out.
    fn convert(&mut self, schema: &mut Value, read_only: &ReadOnly) {
        // The target of a plain reference finds its own, once for all the references to it.
        let has_parts = [
            "properties",
            "required",
            "allOf",
            "anyOf",
            "oneOf",
            "then",
            "else",
            "dependentSchemas",
        ];
        let read_only = match has_parts
            .iter()
            .any(|keyword| schema.get(keyword).is_some())
        {
            true => read_only | &self.read_only_in(schema),
            false => read_only.clone(),
        };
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
            *reference = self.follow(reference, &read_only);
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
            form.properties()
                .filter(|(_, schemas)| Merged::of(self.files, schemas).is_set("readOnly"))
                .map(|(name, _)| name.to_owned())
                .collect()
        };
        let whole = Merged::of(self.files, &[schema]);
        let variants = whole.get("required").and_then(|_| whole.variants(16));
        let of_variants = variants.iter().flatten().map(of_form);
        (of_variants.reduce(|common, next| &common & &next)).unwrap_or_else(|| of_form(&whole))
    }

    /// The new value of one of the description's references.
    fn follow(&mut self, reference: &str, read_only: &ReadOnly) -> String {
        let target = self.files.target(reference).unwrap_or(&Value::Null);
        let mut added = ReadOnly::new();
        if !read_only.is_empty() && self.varied < MAX_VARIED_DEFINITIONS {
            added = read_only - &self.read_only_in(target);
        }
        self.definition(&[target], added)
    }

    /// The value of a `$ref` to the definition that is made from these schemas.
    fn definition(&mut self, schemas: &[&'a Value], read_only: ReadOnly) -> String {
        let address = |schema: &&Value| ptr::from_ref(*schema).addr();
        let original = Original {
            addresses: schemas.iter().map(address).collect(),
            read_only,
            is_merge_patch: self.is_merge_patch,
        };
        let known = self.compiled.references.get(&original);
        if let Some(reference) = known.or_else(|| self.added.get(&original)) {
            return reference.clone();
        }
        let reference = Definitions::reference(self.compiled.batches, self.added.len());
        self.varied += usize::from(!original.read_only.is_empty());
        (self.pending).push_back((schemas.to_vec(), original.read_only.clone()));
        self.added.insert(original, reference.clone());
        reference
    }
}

/// A compiled pattern takes far more room than its text.
fn has_pattern(schema: &Value) -> bool {
    let Some(keywords) = schema.as_object() else {
        return false;
    };
    let mut found = keywords.contains_key("pattern") || keywords.contains_key("patternProperties");
    walk::subschemas(keywords, |_, _, inner| found = found || has_pattern(inner));
    found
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
