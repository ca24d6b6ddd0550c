//! The schema that is published: as much of the full one as fits a budget, breadth first.
//!
//! Each value first gets a *sketch*: its type and limits, with every object in it left open. Then
//! objects get their properties, level by level, for as long as there is room.

use std::{
    collections::{HashSet, VecDeque},
    ptr,
};

use serde_json::{Value, json};

use super::{
    Merged, Nulls,
    forms::{Form, gather_forms},
    full::{as_bound, is_enforced},
    size::{json_bytes, may_fit},
};
use crate::{
    json::pointer::escape,
    openapi::{arguments::Input, description::Files, prose::shorten},
    schema::{Keywords, published},
};

/// How long an argument's description may be. The first that leaves room for the rest is used.
const DESCRIPTION_BYTES: [usize; 5] = [600, 300, 160, 100, 60];
const INNER_DESCRIPTION_BYTES: usize = 120;
/// The most values, variants included, in one sketch.
const MAX_SKETCHED: usize = 48;
const MAX_LEVELS: usize = 5;
/// An object with more properties could fit only if nearly all of them were hidden.
const MAX_PROPERTIES: usize = 1_000;
const MAX_DEFAULT_BYTES: usize = 64;

pub(in crate::openapi) struct Outliner<'a> {
    files: &'a Files,
    /// The bytes that the schema should stay under. Its arguments are listed even so.
    budget: usize,
    /// A declared `null` is always shown where the value cannot be left out.
    nulls: Nulls,
    is_output: bool,
    open: Vec<OpenObject<'a>>,
}

/// An object in the outline whose properties are not shown yet.
struct OpenObject<'a> {
    pointer: String,
    schema: Merged<'a>,
    /// The objects that it is inside, so that a recursive type is shown once.
    outer: Vec<&'a Value>,
}

/// Where a sketch goes.
#[derive(Clone, Copy)]
struct Spot<'s, 'a> {
    pointer: &'s str,
    outer: &'s [&'a Value],
    nulls: Nulls,
}

impl<'a> Outliner<'a> {
    /// The input schema. Past `ceiling`, descriptions and then optional arguments are left out.
    pub fn of_inputs(
        files: &'a Files,
        inputs: &[Input<'a>],
        nulls: Nulls,
        [budget, ceiling]: [usize; 2],
    ) -> Value {
        let mut outliner = Self {
            files,
            budget,
            nulls,
            is_output: false,
            open: Vec::new(),
        };
        let required = inputs.iter().filter(|it| it.is_required).map(|it| &it.name);
        let required: Vec<_> = required.collect();
        let mut root = json!({"type": "object", "properties": {}, "required": required});
        let mut used = json_bytes(&root);
        let mut listed = Vec::new();
        for input in inputs {
            let spot = Spot {
                pointer: &format!("/properties/{}", input.name),
                outer: &[],
                nulls: match input.is_field() {
                    true => outliner.nulls_of_field(input.is_required_field()),
                    false => Nulls::Hidden,
                },
            };
            let schema = Merged::of(files, &input.schemas);
            let sketch = outliner.sketch(&schema, spot, &mut { MAX_SKETCHED });
            let bytes = input.name.len() + 4 + json_bytes(&sketch);
            if used + bytes > ceiling * 3 / 4 && input.is_dispensable() {
                root["additionalProperties"] = true.into();
                continue;
            }
            used += bytes;
            root["properties"][&input.name] = sketch;
            listed.push((input, input.description(&schema, DESCRIPTION_BYTES[0])));
        }
        let cost = |most: usize| -> usize {
            let lengths = listed.iter().map(|(_, text)| text.len());
            lengths.map(|it| it.min(most) + 20).sum()
        };
        let share = budget * if outliner.open.is_empty() { 3 } else { 2 } / 3;
        let mut lengths = DESCRIPTION_BYTES.into_iter();
        let most = lengths.find(|it| used + cost(*it) <= share).unwrap_or(60);
        for (input, _) in listed {
            let text = input.description(&Merged::of(files, &input.schemas), most);
            let text = Value::from(text);
            let bytes = json_bytes(&text) + 15;
            if text != "" && used + bytes <= ceiling {
                used += bytes;
                root["properties"][&input.name]["description"] = text;
            }
        }
        outliner.finish(root, used)
    }

    /// An output schema. It requires nothing, because `select` leaves fields out.
    pub fn of_output(files: &'a Files, schema: &Merged<'a>, budget: usize) -> Value {
        let mut outliner = Self {
            files,
            budget,
            nulls: Nulls::WhereDeclared,
            is_output: true,
            open: Vec::new(),
        };
        let spot = Spot {
            pointer: "",
            outer: &[],
            nulls: Nulls::Hidden,
        };
        let root = outliner.sketch(schema, spot, &mut { MAX_SKETCHED });
        let used = json_bytes(&root);
        outliner.finish(root, used)
    }

    fn finish(mut self, mut root: Value, mut used: usize) -> Value {
        let mut queue = VecDeque::from(std::mem::take(&mut self.open));
        while let Some(object) = queue.pop_front() {
            let Some(Value::Object(sketch)) = root.pointer_mut(&object.pointer) else {
                continue;
            };
            let room = self.budget.saturating_sub(used);
            for description_bytes in [INNER_DESCRIPTION_BYTES, 0] {
                self.open.clear();
                if let Some((keywords, bytes)) = self.fill(&object, description_bytes, room) {
                    sketch.extend(keywords);
                    used += bytes;
                    queue.extend(self.open.drain(..));
                    break;
                }
            }
        }
        if let Value::Object(root) = &mut root {
            root.retain(|keyword, value| keyword != "required" || *value != json!([]));
            published::simplify(root);
        }
        root
    }

    /// The keywords that show an object's properties, and their size, unless that is over `room`.
    fn fill(
        &mut self,
        object: &OpenObject<'a>,
        description_bytes: usize,
        room: usize,
    ) -> Option<(Keywords, usize)> {
        if object.schema.is_wider_than(MAX_PROPERTIES) {
            return None;
        }
        let required_names: HashSet<_> = object.schema.required().collect();
        let outer = [&object.outer[..], &[object.schema.identity()?]].concat();
        let hidden = if self.is_output {
            "writeOnly"
        } else {
            "readOnly"
        };
        let (mut properties, mut required, mut bytes) = (Keywords::new(), Vec::new(), 30);
        for (name, schemas) in object.schema.properties() {
            let schema = Merged::of(self.files, &schemas);
            if schema.is_set(hidden) {
                continue;
            }
            let is_required = !self.is_output && required_names.contains(name);
            let step = escape(name);
            let spot = Spot {
                pointer: &format!("{}/properties/{step}", object.pointer),
                outer: &outer,
                nulls: self.nulls_of_field(is_required),
            };
            let mut sketch = self.sketch(&schema, spot, &mut { MAX_SKETCHED });
            if let Some(text) = schema.text("description").filter(|_| description_bytes > 0) {
                sketch["description"] = shorten(text, description_bytes).into();
            }
            bytes += json_bytes(&sketch)
                + (json_bytes(&name.into()) + 2) * (1 + usize::from(is_required));
            if bytes > room {
                return None;
            }
            required.extend(is_required.then_some(name));
            properties.insert(name.to_owned(), sketch);
        }
        let mut keywords = Keywords::from_iter([("properties".to_owned(), properties.into())]);
        if !required.is_empty() {
            keywords.insert("required".into(), required.into());
        }
        Some((keywords, bytes))
    }

    fn nulls_of_field(&self, is_required: bool) -> Nulls {
        match self.nulls {
            Nulls::Hidden if is_required => Nulls::WhereDeclared,
            nulls => nulls,
        }
    }

    /// `fuel` is how many more values it may describe. What is past that admits anything.
    fn sketch(&mut self, schema: &Merged<'a>, spot: Spot<'_, 'a>, fuel: &mut usize) -> Value {
        let mut forms = Vec::new();
        let mut is_nullable = false;
        if gather_forms(schema, &mut forms, &mut is_nullable, fuel).is_none() {
            return json!({});
        }
        let shows_null = match spot.nulls {
            Nulls::Hidden => is_nullable && forms.is_empty(),
            Nulls::WhereDeclared => is_nullable,
            Nulls::Everywhere => true,
        };
        let is_union = forms.len() + usize::from(shows_null) > 1;
        let mut sketches = Vec::new();
        for (index, form) in forms.iter().enumerate() {
            let pointer = &match is_union {
                true => format!("{}/anyOf/{index}", spot.pointer),
                false => spot.pointer.to_owned(),
            };
            sketches.push(self.sketch_form(form, Spot { pointer, ..spot }, fuel));
        }
        sketches.extend(shows_null.then(|| json!({"type": "null"})));
        let mut sketch = match is_union {
            true => json!({"anyOf": sketches}),
            false => sketches.pop().unwrap_or_else(|| json!({})),
        };
        let is_brief = |default: &&Value| {
            !default.is_null()
                && may_fit([*default], MAX_DEFAULT_BYTES)
                && json_bytes(default) <= MAX_DEFAULT_BYTES
        };
        if let Some(default) = schema.get("default").filter(is_brief) {
            sketch["default"] = default.clone();
        }
        sketch
    }

    fn sketch_form(&mut self, form: &Form<'a>, spot: Spot<'_, 'a>, fuel: &mut usize) -> Value {
        let (schema, mut sketch) = (&form.schema, json!({}));
        if let Some(kind) = form.kind {
            sketch["type"] = kind.into();
        }
        if let Some(choices) = form.choices_within(self.budget / 4) {
            sketch["enum"] = choices;
            return sketch;
        }
        let limits: &[&str] = match form.kind {
            Some("string") => &["format", "minLength", "maxLength", "pattern"],
            Some("integer" | "number") => &["minimum", "maximum", "multipleOf"],
            Some("array") => &["minItems", "maxItems"],
            _ => &[],
        };
        for &keyword in limits.iter().filter(|_| !self.is_output) {
            let is_brief = |it: &&Value| it.as_str().is_none_or(|text| text.len() <= 100);
            if let Some(limit) = schema.get(keyword).filter(is_brief)
                && is_enforced(keyword, limit)
            {
                sketch[keyword] = as_bound(keyword, limit).unwrap_or_else(|| limit.clone());
            }
        }
        add_exclusive_bounds(schema, &mut sketch);
        let is_new = |it: &Value| !spot.outer.iter().any(|outer| ptr::eq(*outer, it));
        let inner = match (form.kind, schema.identity()) {
            (Some("array"), _) if schema.get("prefixItems").is_none() => Some("items"),
            (Some("object"), None) => Some("additionalProperties"),
            (Some("object"), Some(it)) if is_new(it) && spot.outer.len() < MAX_LEVELS => {
                self.open.push(OpenObject {
                    pointer: spot.pointer.to_owned(),
                    schema: schema.clone(),
                    outer: spot.outer.to_vec(),
                });
                None
            }
            _ => None,
        };
        if let Some(keyword) = inner.filter(|it| schema.get(it).is_some_and(Value::is_object)) {
            let spot = Spot {
                pointer: &format!("{}/{keyword}", spot.pointer),
                nulls: match self.nulls {
                    // A merge patch replaces a list whole, so `null` removes nothing there.
                    Nulls::Everywhere if keyword == "items" => Nulls::WhereDeclared,
                    nulls => nulls,
                },
                ..spot
            };
            sketch[keyword] = self.sketch(&schema.inner(keyword), spot, fuel);
        }
        sketch
    }
}

/// OpenAPI 3.0 has a flag on the bound, where 3.1 has a number.
fn add_exclusive_bounds(schema: &Merged<'_>, sketch: &mut Value) {
    for (exclusive, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        let limit = match schema.get(exclusive) {
            Some(Value::Bool(true)) => sketch.as_object_mut().and_then(|it| it.shift_remove(bound)),
            stated => stated.and_then(|limit| as_bound(exclusive, limit)),
        };
        if let Some(limit) = limit {
            sketch[exclusive] = limit;
        }
    }
}
