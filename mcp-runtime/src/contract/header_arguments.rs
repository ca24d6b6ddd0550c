//! The arguments that `x-mcp-header` marks, which an HTTP client repeats in `Mcp-Param-*` headers.

use std::collections::HashSet;

use serde_json::Value;

use crate::json;
use crate::schema::{
    Keywords,
    walk::{self, has_type},
};

#[derive(Debug, Default)]
pub(crate) struct HeaderArguments {
    /// Each header's name, without its prefix, and the JSON pointer of its argument.
    pub valid: Vec<(String, String)>,
    /// The places of marks that break the protocol's rules. An HTTP client must drop such a tool.
    pub invalid: Vec<String>,
}

impl HeaderArguments {
    pub fn of(tool: &Value) -> Self {
        let mut found = Self::default();
        if let Some(schema) = tool["inputSchema"].as_object() {
            found.collect("inputSchema", Some(""), schema, &mut HashSet::new());
        }
        found
    }

    /// There is a `pointer` only for a schema that is reached through `properties` alone.
    fn collect(
        &mut self,
        place: &str,
        pointer: Option<&str>,
        schema: &Keywords,
        taken: &mut HashSet<String>,
    ) {
        if let Some(header) = schema.get("x-mcp-header") {
            let name = header.as_str().unwrap_or_default().to_ascii_lowercase();
            let is_token = |it: char| it.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(it);
            let primitives = ["string", "integer", "boolean"];
            let is_valid = primitives.iter().any(|it| has_type(schema, it))
                && !name.is_empty()
                && name.chars().all(is_token);
            match pointer.filter(|_| is_valid && taken.insert(name.clone())) {
                Some(pointer) => self.valid.push((name, pointer.to_owned())),
                None => self.invalid.push(place.to_owned()),
            }
        }
        walk::subschemas(schema, |keyword, name, child| {
            let (Value::Object(child), name) = (child, name.unwrap_or_default()) else {
                return;
            };
            let place = format!("{place}.{keyword}.{name}");
            let pointer = pointer
                .filter(|_| keyword == "properties")
                .map(|parent| json::pointer::child(parent, name));
            self.collect(
                place.trim_end_matches('.'),
                pointer.as_deref(),
                child,
                taken,
            );
        });
    }
}
