//! One form for every derived schema, so that later steps meet few cases.
//!
//! In it, each schema is an object with at most one `type`, or else a union: an `anyOf` of such
//! schemas with nothing but annotations beside it. Flattened structs are merged, flattened enums
//! are multiplied out, a `const` is an `enum`, and plain variants share one `enum`.

use schemars::generate::{Contract, SchemaSettings};
use serde_json::{Value, json};

use super::walk::{self, has_type, take_list, text};
use super::{DynSchemaFn, Keywords, PATCH_KEYWORD, aliases, foreign};

/// Runs the generator. Everything is inlined, but for recursive types, which go under `$defs`.
pub(super) fn generate(build: &DynSchemaFn, contract: Contract) -> Keywords {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    settings.contract = contract;
    generate_with(build, settings)
}

pub(super) fn generate_with(build: &DynSchemaFn, settings: SchemaSettings) -> Keywords {
    let mut generator = settings.into_generator();
    let mut root = into_keywords(build(&mut generator).to_value());
    let definitions = generator.take_definitions(false);
    if !definitions.is_empty() {
        root.insert("$defs".into(), definitions.into());
    }
    root
}

/// Brings `schema` and all inside it into the normal form.
pub(super) fn normalize(schema: &mut Keywords) {
    walk::subschemas_mut(schema, |keyword, child| {
        if keyword.ends_with("Properties") && *child == false {
            return;
        }
        let mut keywords = into_keywords(child.take());
        normalize(&mut keywords);
        *child = keywords.into();
    });
    schema.shift_remove("$schema");
    if schema.get("default").is_some_and(Value::is_null) {
        schema.shift_remove("default");
    }
    if let Some(only) = schema.shift_remove("const") {
        schema.insert("enum".into(), json!([only]));
    }
    aliases::place(schema);
    foreign::mark_decimal(schema);
    foreign::describe_form(schema);
    make_patches_optional(schema);
    let combines = ["allOf", "anyOf", "oneOf", "unevaluatedProperties"];
    if combines.iter().any(|keyword| schema.contains_key(*keyword))
        || schema.get("type").is_some_and(Value::is_array)
    {
        multiply_out(schema);
    }
}

/// Removes `null` from each optional property but a `Patch`: leaving it out says the same.
pub(super) fn drop_optional_nulls(schema: &mut Keywords) {
    let required = walk::list(schema, "required").to_vec();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for (name, property) in properties {
            if let Value::Object(property) = property
                && !required.iter().any(|required| required == name)
                && !property.contains_key(PATCH_KEYWORD)
                && let Some(variants) = take_list(property, "anyOf")
            {
                let variants = variants.into_iter().map(into_keywords);
                set_variants(
                    property,
                    variants.filter(|v| !has_type(v, "null")).collect(),
                );
            }
        }
    }
    walk::subschemas_mut(schema, |_, child| {
        if let Value::Object(child) = child {
            drop_optional_nulls(child);
        }
    });
}

/// The variants of a union, or else the schema itself.
pub(super) fn variants(schema: &Keywords) -> Vec<&Keywords> {
    match walk::list(schema, "anyOf") {
        [] => vec![schema],
        variants => variants.iter().filter_map(Value::as_object).collect(),
    }
}

/// The schema that admits what any of `schemas` does.
pub(super) fn union_of(schemas: Vec<Value>) -> Keywords {
    let mut union = Keywords::from_iter([("anyOf".to_owned(), schemas.into())]);
    multiply_out(&mut union);
    union
}

/// Whether a keyword says something about a schema without limiting its values.
pub(super) fn is_annotation(keyword: &str) -> bool {
    keyword.starts_with("x-")
        || matches!(
            keyword,
            "description"
                | "title"
                | "default"
                | "examples"
                | "deprecated"
                | "readOnly"
                | "writeOnly"
                | "$comment"
                | "$defs"
        )
}

fn into_keywords(schema: Value) -> Keywords {
    match schema {
        Value::Object(keywords) => keywords,
        Value::Bool(false) => Keywords::from_iter([("not".to_owned(), json!({}))]),
        _ => Keywords::new(),
    }
}

pub(super) fn make_patches_optional(schema: &mut Keywords) {
    let patches: Vec<String> = walk::properties(schema)
        .filter(|(_, property)| property.get(PATCH_KEYWORD).is_some())
        .map(|(name, _)| name.clone())
        .collect();
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| !patches.iter().any(|patch| name == patch));
        if required.is_empty() {
            schema.shift_remove("required");
        }
    }
}

/// Rewrites "all of these, and one of those" as a list of self-contained variants.
///
/// `oneOf` becomes `anyOf`: an enum's variants exclude each other anyway, and more hosts take it.
fn multiply_out(schema: &mut Keywords) {
    let (annotations, mut base): (Keywords, Keywords) = std::mem::take(schema)
        .into_iter()
        .partition(|(keyword, _)| is_annotation(keyword));
    *schema = annotations;

    let mut factors = Vec::new();
    for part in take_list(&mut base, "allOf").unwrap_or_default() {
        let mut part = into_keywords(part);
        part.retain(|keyword, _| !is_annotation(keyword));
        factors.push(take_list(&mut part, "anyOf").unwrap_or_else(|| vec![part.into()]));
    }
    factors.extend(
        ["oneOf", "anyOf"]
            .into_iter()
            .filter_map(|union| take_list(&mut base, union)),
    );

    let mut products = split_types(base);
    for factor in factors {
        let factor = without_nested_unions(factor, schema);
        products = (products.iter())
            .flat_map(|left| factor.iter().map(|right| both(left.clone(), right.clone())))
            .collect();
    }
    for product in &mut products {
        if let Some(rest) = product.shift_remove("unevaluatedProperties") {
            product.insert("additionalProperties".into(), rest);
        }
    }
    set_variants(schema, with_one_enum(products));
}

/// One schema for each entry of a `type` list.
fn split_types(mut schema: Keywords) -> Vec<Keywords> {
    let Some(Value::Array(types)) = schema.get("type").cloned() else {
        return vec![schema];
    };
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    let with_type = |name: Value| {
        let mut single = if name == "null" {
            Keywords::new()
        } else {
            schema.clone()
        };
        single.insert("type".into(), name);
        single
    };
    types.into_iter().map(with_type).collect()
}

fn without_nested_unions(members: Vec<Value>, outer: &mut Keywords) -> Vec<Keywords> {
    let mut flat = Vec::new();
    for mut member in members.into_iter().map(into_keywords) {
        match take_list(&mut member, "anyOf") {
            Some(inner) => {
                flat.extend(inner.into_iter().map(into_keywords));
                if let Some(description) = text(&member, "description") {
                    walk::append_description(outer, description);
                }
            }
            None => flat.push(member),
        }
    }
    flat
}

/// The schema of a value that has the fields, and meets the limits, of both.
fn both(mut left: Keywords, mut right: Keywords) -> Keywords {
    if left.contains_key("properties") && right.get("additionalProperties") == Some(&false.into()) {
        // One part of an object cannot forbid the fields of another.
        right.shift_remove("additionalProperties");
    }
    if left.get("additionalProperties") == Some(&false.into()) && right.contains_key("properties") {
        left.shift_remove("additionalProperties");
    }
    let mut clashes = Keywords::new();
    for (keyword, value) in right {
        match (left.get_mut(&keyword), value) {
            (None, value) => drop(left.insert(keyword, value)),
            (Some(Value::Object(ours)), Value::Object(theirs)) if keyword == "properties" => {
                ours.extend(theirs);
            }
            (Some(Value::Array(ours)), Value::Array(mut theirs)) if keyword == "required" => {
                theirs.retain(|name| !ours.contains(name));
                ours.extend(theirs);
            }
            (Some(ours), theirs)
                if *ours == theirs || keyword == "type" || is_annotation(&keyword) => {}
            (Some(_), theirs) => drop(clashes.insert(keyword, theirs)),
        }
    }
    if !clashes.is_empty() {
        let mut parts = take_list(&mut left, "allOf").unwrap_or_default();
        parts.push(clashes.into());
        left.insert("allOf".into(), parts.into());
    }
    left
}

/// Drops repeats, and joins the variants that are plain strings, keeping their docs as a list.
fn with_one_enum(variants: Vec<Keywords>) -> Vec<Keywords> {
    let is_plain = |variant: &Keywords| {
        has_type(variant, "string")
            && variant.contains_key("enum")
            && variant
                .keys()
                .all(|key| key == "type" || key == "enum" || is_annotation(key))
    };
    let mut distinct: Vec<Keywords> = Vec::new();
    for variant in variants {
        if !distinct.contains(&variant) {
            distinct.push(variant);
        }
    }
    let (plain, mut others): (Vec<_>, Vec<_>) = distinct.into_iter().partition(is_plain);
    if plain.is_empty() {
        return others;
    }

    let mut joined = Keywords::from_iter([("type".to_owned(), "string".into())]);
    let (mut names, mut lines) = (Vec::new(), Vec::new());
    for variant in &plain {
        let own = walk::list(variant, "enum");
        match (own, text(variant, "description").or(text(variant, "title"))) {
            ([Value::String(name)], Some(doc)) if !doc.contains(&format!("- `{name}`: ")) => {
                lines.push(format!("- `{name}`: {}", doc.replace('\n', " ")));
            }
            (_, Some(doc)) => walk::append_description(&mut joined, doc),
            (_, None) => {}
        }
        aliases::take_over(&mut joined, variant);
        for name in own {
            if !names.contains(name) {
                names.push(name.clone());
            }
        }
    }
    joined.insert("enum".into(), names.into());
    if !lines.is_empty() {
        walk::append_description(&mut joined, &lines.join("\n"));
    }
    others.insert(0, joined);
    others
}

/// Makes `schema`, which holds only annotations, the union of `variants`.
fn set_variants(schema: &mut Keywords, variants: Vec<Keywords>) {
    match <[Keywords; 1]>::try_from(variants) {
        Ok([only]) => {
            let annotations = std::mem::replace(schema, only);
            let inner_description = schema.shift_remove("description");
            schema.extend(annotations);
            if let Some(Value::String(paragraph)) = inner_description {
                walk::append_description(schema, &paragraph);
            }
        }
        Err(none) if none.is_empty() => drop(schema.insert("not".into(), json!({}))),
        Err(several) => drop(schema.insert("anyOf".into(), several.into())),
    }
}
