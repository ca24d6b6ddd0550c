//! The plain schemas that a schema is made of, for describing it.

use std::{fmt::Debug, sync::LazyLock};

use serde_json::Value;

use super::local_target;
use crate::schema::Keywords;
use crate::schema::walk::{self, has_type};

static ANYTHING: LazyLock<Keywords> = LazyLock::new(Keywords::new);

/// Schemas that a document refers to, and does not hold.
pub(in crate::schema) trait Elsewhere: Debug {
    fn target(&self, reference: &str) -> Option<&Value>;
}

/// Plain schemas, with unions and references taken apart.
#[derive(Debug, Clone)]
pub(in crate::schema) struct Parts<'a> {
    root: &'a Value,
    elsewhere: Option<&'a dyn Elsewhere>,
    schemas: Vec<&'a Keywords>,
}

impl<'a> Parts<'a> {
    /// The parts of `schema`, which is `root` or a part of it.
    pub fn of(root: &'a Value, schema: &'a Value) -> Self {
        Self::of_all(root, None, [schema])
    }

    /// The parts of several schemas, whose references may also lead elsewhere.
    pub fn of_all(
        root: &'a Value,
        elsewhere: Option<&'a dyn Elsewhere>,
        schemas: impl IntoIterator<Item = &'a Value>,
    ) -> Self {
        let mut found = Self {
            root,
            elsewhere,
            schemas: Vec::new(),
        };
        let mut seen = Vec::new();
        for schema in schemas {
            found.add(schema, false, &mut seen);
        }
        found
    }

    fn add(&mut self, schema: &'a Value, inside_typed: bool, seen: &mut Vec<&'a Value>) {
        if *schema == false || seen.iter().any(|known| std::ptr::eq(*known, schema)) {
            return;
        }
        seen.push(schema);
        let keywords = schema.as_object().unwrap_or(&ANYTHING);
        let target = local_target(self.root, keywords)
            .or_else(|| self.elsewhere?.target(walk::text(keywords, "$ref")?));
        let parts: Vec<&Value> = (["anyOf", "oneOf", "allOf"].iter())
            .flat_map(|keyword| walk::list(keywords, keyword))
            .chain(target)
            .collect();
        let typed = ["type", "enum", "const", "properties"]
            .iter()
            .any(|key| keywords.contains_key(*key));
        if typed || (parts.is_empty() && !inside_typed) {
            self.schemas.push(keywords);
        }
        for part in parts {
            self.add(part, typed || inside_typed, seen);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &'a Keywords> + '_ {
        self.schemas.iter().copied()
    }

    /// Whether one of them names this type.
    pub fn declare(&self, type_name: &str) -> bool {
        self.iter().any(|schema| has_type(schema, type_name))
    }

    /// The parts for an object's member.
    pub fn member(&self, name: &str) -> Self {
        let schemas = self
            .iter()
            .flat_map(|schema| match walk::property(schema, name) {
                Some(declared) => vec![declared],
                None if schema.is_empty() => vec![&Value::Bool(true)],
                None => (schema
                    .get("patternProperties")
                    .and_then(Value::as_object)
                    .into_iter())
                .flat_map(Keywords::values)
                .chain(schema.get("additionalProperties"))
                .collect(),
            });
        Self::of_all(self.root, self.elsewhere, schemas)
    }
}
