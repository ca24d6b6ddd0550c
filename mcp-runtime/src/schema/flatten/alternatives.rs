//! A JSON Schema as a list of plain alternatives, however its author spelled it.
//!
//! `$ref`, `allOf`, `anyOf`, `oneOf` and lists of types are spread out, one level at a time, so that
//! `{"type": ["string", "null"]}` and its `anyOf` twin read alike.

use std::{
    collections::{HashMap, HashSet},
    ptr,
};

use serde_json::{Map, Value};

use super::{Budget, local_target};

/// Enough to show or sample a union of thousands of constants.
const DEFAULT_STEPS: usize = 50_000;
const MAX_DEPTH: usize = 128;

type Layers<'a> = Vec<&'a Map<String, Value>>;

/// One alternative: a value must fit all of its layers.
#[derive(Debug, Clone)]
pub(crate) struct Alternative<'a> {
    /// The JSON type, or `None` for any.
    pub kind: Option<&'a str>,
    layers: Layers<'a>,
}

/// The alternatives of a value that fits all of `schemas`. References resolve against `root`.
/// Of a very intricate schema, some are left out.
pub(crate) fn alternatives<'a>(root: &'a Value, schemas: &[&'a Value]) -> Vec<Alternative<'a>> {
    alternatives_within(&mut Budget::new(DEFAULT_STEPS), root, schemas)
}

pub(crate) fn alternatives_within<'a>(
    budget: &mut Budget,
    root: &'a Value,
    schemas: &[&'a Value],
) -> Vec<Alternative<'a>> {
    let mut spreader = Spreader {
        root,
        budget,
        targets: HashMap::new(),
    };
    let mut all = vec![Vec::new()];
    for schema in schemas {
        let spread = spreader.spread(schema, 0);
        all = spreader.product(&all, &spread);
    }
    all.into_iter().flat_map(by_type).collect()
}

struct Spreader<'a, 'b> {
    root: &'a Value,
    budget: &'b mut Budget,
    /// What each reference that was followed gave.
    targets: HashMap<*const Value, Vec<Layers<'a>>>,
}

impl<'a> Spreader<'a, '_> {
    fn spread(&mut self, schema: &'a Value, depth: usize) -> Vec<Layers<'a>> {
        let keywords = match schema {
            Value::Object(keywords) => keywords,
            Value::Bool(false) => return Vec::new(),
            _ => return vec![Vec::new()],
        };
        let mut all = vec![vec![keywords]];
        if depth > MAX_DEPTH {
            self.budget.give_up();
        }
        if !self.budget.spend(1) {
            return all;
        }
        if let Some(target) = local_target(self.root, keywords) {
            if keywords.len() == 1 {
                // It adds nothing, and would make two references to one schema look different.
                all[0].clear();
            }
            let spread = self.follow(target, depth);
            all = self.product(&all, &spread);
        }
        let branches = |keyword: &str| schema[keyword].as_array();
        for part in branches("allOf").into_iter().flatten() {
            let spread = self.spread(part, depth + 1);
            all = self.product(&all, &spread);
        }
        for union in ["anyOf", "oneOf"].into_iter().filter_map(branches) {
            let mut options = Vec::new();
            for option in union {
                options.extend(self.spread(option, depth + 1));
            }
            all = self.product(&all, &options);
        }
        all
    }

    fn follow(&mut self, target: &'a Value, depth: usize) -> Vec<Layers<'a>> {
        if let Some(known) = self.targets.get(&ptr::from_ref(target)) {
            return known.clone();
        }
        let spread = self.spread(target, depth + 1);
        self.targets.insert(target, spread.clone());
        spread
    }

    /// Each different way to join one of `left` with one of `right`.
    fn product(&mut self, left: &[Layers<'a>], right: &[Layers<'a>]) -> Vec<Layers<'a>> {
        let (mut all, mut seen) = (Vec::new(), HashSet::new());
        for (l, r) in left.iter().flat_map(|l| right.iter().map(move |r| (l, r))) {
            if !self.budget.spend(l.len() + r.len() + 1) && !all.is_empty() {
                break;
            }
            let mut known = HashSet::new();
            let mut joined = [&l[..], &r[..]].concat();
            joined.retain(|layer| known.insert(ptr::from_ref(*layer)));
            if seen.insert(Vec::from_iter(joined.iter().map(|it| ptr::from_ref(*it)))) {
                all.push(joined);
            }
        }
        all
    }
}

fn by_type(layers: Layers<'_>) -> Vec<Alternative<'_>> {
    let untyped = Alternative { kind: None, layers };
    let mut lists: Vec<Vec<&str>> = (untyped.all("type"))
        .map(|types| match types {
            Value::Array(types) => types.iter().filter_map(Value::as_str).collect(),
            single => single.as_str().into_iter().collect(),
        })
        .collect();
    if let Some(choices) = untyped.choices() {
        let mut seen = HashSet::new();
        let kinds = choices.into_iter().map(kind_of);
        lists.push(kinds.filter(|kind| seen.insert(*kind)).collect());
    }
    if lists.is_empty() {
        return vec![untyped];
    }
    let mut kinds = Vec::new();
    for &kind in lists.iter().flatten() {
        let admits = |list: &Vec<&str>| list.iter().any(|wide| includes(Some(wide), Some(kind)));
        if lists.iter().all(admits) && !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    if kinds.contains(&"number") {
        kinds.retain(|kind| *kind != "integer");
    }
    let typed = |kind| Alternative {
        kind: Some(kind),
        ..untyped.clone()
    };
    kinds.into_iter().map(typed).collect()
}

pub(crate) fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.as_f64().is_some_and(|it| it.fract() != 0.0) => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// Whether every value of the type `narrow` has the type `wide`.
pub(crate) fn includes(wide: Option<&str>, narrow: Option<&str>) -> bool {
    wide.is_none() || wide == narrow || (wide, narrow) == (Some("number"), Some("integer"))
}

impl<'a> Alternative<'a> {
    pub fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.layers
            .iter()
            .filter_map(move |layer| layer.get(keyword))
    }

    /// What it costs to look up a keyword.
    #[cfg(feature = "testing")]
    pub fn layer_count(&self) -> usize {
        self.layers.len()
    }

    #[cfg(feature = "testing")]
    pub fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.all(keyword).next()
    }

    /// The values of this type that `enum` and `const` allow, if they are there.
    pub fn choices(&self) -> Option<Vec<&'a Value>> {
        let enums = self.all("enum").filter_map(Value::as_array);
        let lists = enums.map(|list| list.iter().collect::<Vec<_>>());
        let mut choices =
            (lists.chain(self.all("const").map(|only| vec![only]))).reduce(|mut kept, other| {
                let other: HashSet<_> = other.into_iter().collect();
                kept.retain(|it| other.contains(it));
                kept
            })?;
        choices.retain(|choice| includes(self.kind, Some(kind_of(choice))));
        Some(choices)
    }

    /// In the order of their first mention.
    #[cfg(feature = "testing")]
    pub fn property_names(&self) -> Vec<&'a str> {
        let declared = self.all("properties").filter_map(Value::as_object);
        let declared = declared.flat_map(|properties| properties.keys().map(String::as_str));
        let mut seen = HashSet::new();
        let names = declared.chain(self.required());
        names.filter(|name| seen.insert(*name)).collect()
    }

    pub fn property(&self, name: &str) -> Vec<&'a Value> {
        self.all("properties")
            .filter_map(|all| all.get(name))
            .collect()
    }

    #[cfg(feature = "testing")]
    pub fn requires(&self, name: &str) -> bool {
        self.required().any(|required| required == name)
    }

    #[cfg(feature = "testing")]
    pub fn required(&self) -> impl Iterator<Item = &'a str> {
        let lists = self.all("required").filter_map(Value::as_array);
        lists.flatten().filter_map(Value::as_str)
    }

    /// The schemas of an array's item, whether it is a list or a tuple in either dialect.
    #[cfg(feature = "testing")]
    pub fn item(&self, index: usize) -> Vec<&'a Value> {
        let of_layer = |layer: &&'a Map<String, Value>| match layer.get("items") {
            Some(Value::Array(tuple)) => tuple.get(index).or(layer.get("additionalItems")),
            rest => layer
                .get("prefixItems")
                .and_then(|tuple| tuple.get(index))
                .or(rest),
        };
        self.layers.iter().filter_map(of_layer).collect()
    }
}

#[cfg(feature = "testing")]
impl<'a> Alternative<'a> {
    /// How many items have a schema of their own.
    pub fn tuple_length(&self) -> usize {
        let tuples = self.all("prefixItems").chain(self.all("items"));
        tuples
            .filter_map(|it| Some(it.as_array()?.len()))
            .max()
            .unwrap_or(0)
    }

    /// The tightest value of a `min..` or `max..` keyword.
    pub fn bound(&self, keyword: &str) -> Option<f64> {
        let is_lower = keyword.starts_with("min") || keyword.ends_with("Minimum");
        let tighter = if is_lower { f64::max } else { f64::min };
        self.all(keyword).filter_map(Value::as_f64).reduce(tighter)
    }

    /// The references that were not followed: those to another document, or to a name.
    pub fn unfollowed_references(&self, root: &Value) -> Vec<&'a Value> {
        let unresolved = (self.layers.iter()).filter(|it| local_target(root, it).is_none());
        let unresolved = unresolved.filter_map(|layer| layer.get("$ref"));
        let dynamic = self.all("$dynamicRef").chain(self.all("$recursiveRef"));
        unresolved.chain(dynamic).collect()
    }
}
