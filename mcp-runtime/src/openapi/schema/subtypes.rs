//! Gives a schema that has a `discriminator` the fields of its subtypes.
//!
//! A subtype points at its base with `allOf`, and nothing points back, so a request that takes the
//! base would show and accept only the base's own fields. Here the base gains each field of its
//! subtypes as an optional one. The subtypes then inherit from a copy of the base as it was, so
//! that they do not get each other's fields.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::{Merged, json_bytes};
use crate::json::pointer::escape;
use crate::openapi::{
    description::{Files, entries, members, word},
    prose::shorten,
};

const MAX_ANCESTORS: usize = 32;
/// Each field is copied into every ancestor, which must not multiply a description without bound.
const MAX_COPIED_BYTES: usize = 32 * 1024 * 1024;
/// These give a subtype's value of the discriminator, in place of its name.
const VALUE_KEYS: [&str; 2] = ["x-ms-discriminator-value", "x-discriminator-value"];

/// The schemas that have names, by their locations, which are references that lead to no other.
struct Hierarchy {
    names: BTreeMap<String, String>,
    /// The locations of each schema's bases, with their places in its `allOf`.
    bases: BTreeMap<String, Vec<(usize, String)>>,
}

/// What a base gains.
struct Widening {
    location: String,
    fields: Map<String, Value>,
    /// If the base lists its subtypes in a union, these are they and their ancestors. They must not
    /// inherit that union, which leads back to them.
    union: Option<BTreeSet<String>>,
}

pub(in crate::openapi) fn add_subtype_fields(files: &mut Files) -> Result<(), String> {
    let hierarchy = Hierarchy::of(files);
    let mut room = MAX_COPIED_BYTES;
    let mut widenings = Vec::new();
    for (location, subtypes) in hierarchy.subtypes(files) {
        widenings.push(widening(files, location, &subtypes, &hierarchy, &mut room)?);
    }
    let copy_for = |heir: &String, base: &String| {
        let found = widenings.binary_search_by(|widening| widening.location.cmp(base));
        let index = found.ok()?;
        let union = widenings[index].union.as_ref();
        let takes_copy = union.is_none_or(|members| members.contains(heir));
        takes_copy.then(|| Files::reference_to_copy(index))
    };
    for (location, bases) in &hierarchy.bases {
        for (index, base) in bases {
            if let Some((copy, schema)) = copy_for(location, base).zip(files.target_mut(location)) {
                schema["allOf"][index]["$ref"] = copy.into();
            }
        }
    }
    let mut copies = Vec::new();
    for widening in widenings {
        let Some(Value::Object(base)) = files.target_mut(&widening.location) else {
            copies.push(Value::Null);
            continue;
        };
        let mut copy = base.clone();
        if widening.union.is_some() {
            copy.retain(|keyword, _| keyword != "oneOf" && keyword != "anyOf");
        } else if let Value::Object(own) = base.entry("properties").or_insert(json!({})) {
            own.extend(widening.fields);
        }
        copies.push(copy.into());
    }
    files.keep_copies(copies);
    Ok(())
}

impl Hierarchy {
    fn of(files: &Files) -> Self {
        let mut pending = Vec::new();
        for folder in ["/components/schemas", "/definitions"] {
            for (name, _) in files.root.pointer(folder).into_iter().flat_map(members) {
                let reference = format!("#{folder}/{}", escape(name).replace('%', "%25"));
                pending.push((reference, name.to_owned()));
            }
        }
        for file in files.other_names() {
            let stem = file
                .rsplit('/')
                .next()
                .and_then(|name| name.split('.').next());
            pending.push((format!("{file}#"), stem.unwrap_or_default().to_owned()));
        }
        let mut names = BTreeMap::new();
        let mut bases = BTreeMap::new();
        for (reference, name) in pending {
            let Some((location, schema)) = files.locate(&reference) else {
                continue;
            };
            let base = |(index, part): (usize, &Value)| {
                Some((index, files.locate(part["$ref"].as_str()?)?.0))
            };
            let parts = entries(&schema["allOf"]).iter().enumerate();
            bases.insert(location.clone(), parts.filter_map(base).collect());
            names.entry(location).or_insert(name);
        }
        Self { names, bases }
    }

    /// The subtypes of each schema that has or inherits a discriminator.
    fn subtypes(&self, files: &Files) -> BTreeMap<String, BTreeSet<String>> {
        let mut subtypes: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for location in self.names.keys() {
            for ancestor in self.ancestors(location) {
                let known = subtypes.entry(ancestor.clone()).or_default();
                known.insert(location.clone());
            }
            let own = files.target(location).unwrap_or(&Value::Null);
            for (_, mapped) in mapping(files, &own["discriminator"]) {
                if mapped != *location {
                    subtypes.entry(location.clone()).or_default().insert(mapped);
                }
            }
        }
        subtypes.retain(|base, _| merged(files, base).get("discriminator").is_some());
        subtypes
    }

    fn union_members(&self, files: &Files, base: &Value) -> Option<BTreeSet<String>> {
        let mut members = BTreeSet::new();
        for variant in entries(base.get("oneOf").or(base.get("anyOf"))?) {
            let reference = variant["$ref"].as_str();
            if let Some((location, _)) = reference.and_then(|reference| files.locate(reference)) {
                members.extend(self.ancestors(&location).into_iter().cloned());
                members.insert(location);
            }
        }
        Some(members)
    }

    fn ancestors<'a>(&'a self, location: &'a String) -> Vec<&'a String> {
        let mut line = vec![location];
        let mut next = 0;
        while let Some(&member) = line.get(next) {
            for (_, base) in self.bases.get(member).into_iter().flatten() {
                if line.len() <= MAX_ANCESTORS && !line.contains(&base) {
                    line.push(base);
                }
            }
            next += 1;
        }
        line.split_off(1)
    }
}

fn merged<'a>(files: &'a Files, location: &str) -> Merged<'a> {
    Merged::of(files, &[files.target(location).unwrap_or(&Value::Null)])
}

/// Each value that a discriminator maps, with the location of its schema.
fn mapping<'a>(files: &Files, discriminator: &'a Value) -> Vec<(&'a str, String)> {
    let located = |(value, target): (&'a str, &Value)| {
        let target = target.as_str()?;
        let reference = match target.contains('#') {
            true => target.to_owned(),
            false => format!("#/components/schemas/{target}"),
        };
        let (location, _) = files.locate(&reference)?;
        Some((value, location))
    };
    members(&discriminator["mapping"])
        .filter_map(located)
        .collect()
}

fn widening(
    files: &Files,
    location: String,
    subtypes: &BTreeSet<String>,
    hierarchy: &Hierarchy,
    room: &mut usize,
) -> Result<Widening, String> {
    let mut spend = |bytes: usize| {
        *room = (room.checked_sub(bytes)).ok_or("its discriminators have too many subtypes")?;
        Ok::<_, String>(())
    };
    let own = files.target(&location)?;
    let mut widening = Widening {
        union: hierarchy.union_members(files, own),
        fields: Map::new(),
        location,
    };
    let base = Merged::of(files, &[own]);
    let discriminator = base.get("discriminator").unwrap_or(&Value::Null);
    // In Swagger 2.0, the discriminator is only the property's name.
    let tag = word(&discriminator["propertyName"]).or_else(|| word(discriminator));
    let Some(tag) = tag.filter(|_| widening.union.is_none()) else {
        return Ok(widening);
    };
    let mut values_of: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (value, subtype) in mapping(files, discriminator) {
        spend(value.len() + subtype.len())?;
        values_of.entry(subtype).or_default().push(value);
    }
    let inherited: BTreeMap<_, _> = base.properties().collect();
    let mut all_values = Vec::new();
    let mut fields: BTreeMap<&str, Vec<Form<'_>>> = BTreeMap::new();
    for subtype in subtypes {
        let declared = files.target(subtype)?;
        let stated = VALUE_KEYS.iter().find_map(|key| word(&declared[key]));
        let mapped = values_of.get(subtype).map(|values| values.join(", "));
        let value = mapped.or(stated).or(hierarchy.names.get(subtype).cloned());
        let value = value.unwrap_or_default();
        let schema = Merged::of(files, &[declared]);
        let required: BTreeSet<_> = schema.required().collect();
        for (name, schemas) in schema.properties() {
            spend(name.len() + value.len())?;
            let is_new = name != tag && !inherited.contains_key(name);
            if is_new && !Merged::of(files, &schemas).is_set("readOnly") {
                spend(schemas.iter().copied().map(json_bytes).sum())?;
                fields.entry(name).or_default().push(Form {
                    value: value.clone(),
                    is_required: required.contains(name),
                    schemas,
                });
            }
        }
        all_values.push(value);
    }
    let own_schemas = inherited.get(&*tag).map_or(&[][..], Vec::as_slice);
    let own_tag = Merged::of(files, own_schemas);
    if own_tag.choices().is_none() {
        let mut schema = described(&own_tag, format!("Such as {}.", all_values.join(", ")));
        if !own_schemas.is_empty() {
            schema["allOf"] = json!(own_schemas);
        }
        widening.fields.insert(tag.clone(), schema);
    }
    for (name, forms) in fields {
        widening
            .fields
            .insert(name.to_owned(), field(files, &tag, &forms));
    }
    Ok(widening)
}

/// A field as one subtype has it.
struct Form<'a> {
    /// The subtype's value of the discriminator.
    value: String,
    is_required: bool,
    schemas: Vec<&'a Value>,
}

fn field(files: &Files, tag: &str, forms: &[Form<'_>]) -> Value {
    let values: Vec<_> = forms.iter().map(|form| &*form.value).collect();
    let note = match forms.iter().all(|form| form.is_required) {
        true => format!("Required if {tag} is {}.", values.join(", ")),
        false => format!("Only if {tag} is {}.", values.join(", ")),
    };
    let mut variants: Vec<_> = (forms.iter().map(|form| json!({"allOf": form.schemas}))).collect();
    variants.dedup();
    let first = forms.first().map_or(&[][..], |form| &form.schemas);
    let mut schema = described(&Merged::of(files, first), note);
    let keyword = if variants.len() == 1 {
        "allOf"
    } else {
        "anyOf"
    };
    schema[keyword] = variants.into();
    schema
}

/// A schema whose description is `note` and then that of `original`.
fn described(original: &Merged<'_>, note: String) -> Value {
    let text = shorten(original.text("description").unwrap_or_default(), 600);
    json!({"description": format!("{note} {text}").trim_end()})
}
