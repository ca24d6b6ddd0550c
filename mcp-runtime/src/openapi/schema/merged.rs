//! A schema seen through its `$ref` and `allOf`, without copying any of it.

use std::ptr;

use serde_json::Value;

use crate::{
    openapi::description::Files,
    schema::{Keywords, walk},
};

const MAX_PARTS: usize = 64;
/// There are seven types, so a longer list only repeats itself.
const MAX_TYPES: usize = 16;

/// The schemas that one value must all meet. Where two have a keyword, the first counts.
#[derive(Clone)]
pub(in crate::openapi) struct Merged<'a> {
    files: &'a Files,
    parts: Vec<&'a Keywords>,
    /// The unions among the parts of which this is one variant.
    decided: Vec<&'a [Value]>,
}

impl<'a> Merged<'a> {
    pub fn of(files: &'a Files, schemas: &[&'a Value]) -> Self {
        let mut merged = Self {
            files,
            parts: Vec::new(),
            decided: Vec::new(),
        };
        schemas.iter().for_each(|schema| merged.add(schema));
        merged
    }

    fn add(&mut self, schema: &'a Value) {
        let Some(part) = schema.as_object().filter(|it| self.takes(it)) else {
            return;
        };
        self.parts.push(part);
        if let Some(Ok(target)) = walk::text(part, "$ref").map(|it| self.files.target(it)) {
            self.add(target);
        }
        for inner in walk::list(part, "allOf").iter().take(MAX_PARTS) {
            self.add(inner);
        }
    }

    fn takes(&self, part: &Keywords) -> bool {
        self.parts.len() < MAX_PARTS && !self.parts.iter().any(|it| ptr::eq(*it, part))
    }

    pub fn all(&self, keyword: &'a str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    pub fn get(&self, keyword: &'a str) -> Option<&'a Value> {
        self.all(keyword).next()
    }

    pub fn text(&self, keyword: &'a str) -> Option<&'a str> {
        self.get(keyword)?.as_str()
    }

    pub fn is_set(&self, flag: &'a str) -> bool {
        self.all(flag).any(|it| it == true)
    }

    /// What `keyword` says of the value's items or further members.
    pub fn inner(&self, keyword: &'a str) -> Self {
        Self::of(self.files, &self.all(keyword).collect::<Vec<_>>())
    }

    /// The types that it states or implies, without `null`.
    pub fn types(&self) -> Vec<&'static str> {
        match self.get("type") {
            Some(stated) => type_names(stated).filter(|it| *it != "null").collect(),
            None if self.get("properties").is_some() => vec!["object"],
            None if self.get("items").is_some() => vec!["array"],
            None => Vec::new(),
        }
    }

    pub fn is(&self, kind: &str) -> bool {
        self.types() == [kind]
    }

    pub fn is_nullable(&self) -> bool {
        self.is_set("nullable")
            || self.is_set("x-nullable")
            || (self.get("type")).is_some_and(|it| type_names(it).any(|name| name == "null"))
    }

    /// Each property, with the schemas that the parts give it. Any number of operations may share
    /// an object of any size, so what is done for each of them must stop early.
    pub fn properties(&self) -> impl Iterator<Item = (&'a str, Vec<&'a Value>)> + use<'a> {
        let maps: Vec<_> = self
            .all("properties")
            .filter_map(Value::as_object)
            .collect();
        let declared = maps.clone().into_iter().enumerate();
        let declared =
            declared.flat_map(|(index, map)| map.iter().map(move |entry| (index, entry)));
        declared.filter_map(move |(index, (name, schema))| {
            let is_new = !maps[..index].iter().any(|map| map.contains_key(name));
            let later = maps[index + 1..].iter().filter_map(|map| map.get(name));
            is_new.then(|| (name.as_str(), [schema].into_iter().chain(later).collect()))
        })
    }

    /// The schemas that the parts give one property.
    pub fn property(&self, name: &str) -> Vec<&'a Value> {
        let schemas = self.all("properties").filter_map(|map| map.get(name));
        schemas.collect()
    }

    /// Whether some part declares or requires more properties than this.
    pub fn is_wider_than(&self, most: usize) -> bool {
        let declared = self.all("properties").filter_map(Value::as_object);
        let required = self.all("required").filter_map(Value::as_array);
        let mut counts = declared.map(Keywords::len).chain(required.map(Vec::len));
        counts.any(|count| count > most)
    }

    pub fn required(&self) -> impl Iterator<Item = &'a str> {
        let lists = self.all("required").filter_map(Value::as_array);
        lists.flatten().filter_map(Value::as_str)
    }

    /// The variants of its first open union, each with all else that it demands. There are none if
    /// it has no union, and `None` means more than `most`.
    pub fn variants(&self, most: usize) -> Option<Vec<Self>> {
        let unions = self.all("oneOf").chain(self.all("anyOf"));
        let mut unions = unions.filter_map(|it| Some(it.as_array()?.as_slice()));
        let is_open = |union: &&[Value]| !self.decided.iter().any(|it| ptr::eq(*it, *union));
        let union = unions.find(is_open).unwrap_or_default();
        let variant = |schema: &'a Value| {
            let mut variant = Self::of(self.files, &[schema]);
            for part in &self.parts {
                if variant.takes(part) {
                    variant.parts.push(part);
                }
            }
            variant.decided = [&self.decided[..], &[union]].concat();
            variant
        };
        (union.len() <= most).then(|| union.iter().map(variant).collect())
    }

    /// The only values that it allows. An empty `enum` is a slip, and counts as none.
    pub fn choices(&self) -> Option<&'a [Value]> {
        let mut lists = self.parts.iter().filter_map(|it| walk::choices(it));
        lists.find(|it| !it.is_empty())
    }

    /// The same for each schema that has its properties from the same place.
    pub fn identity(&self) -> Option<&'a Value> {
        self.get("properties")
    }
}

/// The names in a `type` that JSON Schema knows. YAML reads a bare `null` as the value.
pub(super) fn type_names(stated: &Value) -> impl Iterator<Item = &'static str> {
    let listed = stated.as_array().map(Vec::as_slice);
    let listed = listed.unwrap_or(std::slice::from_ref(stated));
    let is_listed = move |name: &&str| {
        listed.iter().take(MAX_TYPES).any(|it| match it {
            Value::String(it) if it == "file" => *name == "string",
            Value::String(it) => it.eq_ignore_ascii_case(name),
            Value::Null => *name == "null" && stated.is_array(),
            _ => false,
        })
    };
    let known = [
        "string", "integer", "number", "boolean", "array", "object", "null",
    ];
    known.into_iter().filter(is_listed)
}
