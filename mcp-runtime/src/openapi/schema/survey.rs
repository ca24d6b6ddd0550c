//! Looks over the schemas of arguments before any call, for references that lead nowhere and for
//! rules that cannot be enforced.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::full::{as_bound, is_enforced};
use crate::{
    openapi::{
        description::{Files, Route},
        prose::shorten,
    },
    schema::walk,
};

/// The keywords whose loss lets a call through that the description forbids.
const RULES: [&str; 16] = [
    "$dynamicRef",
    "dependencies",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maxContains",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minContains",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "pattern",
];

#[derive(Default)]
pub(in crate::openapi) struct Survey<'a> {
    /// These references, and all that they refer to, can be followed.
    sound: HashSet<&'a str>,
    pub doubtful: DoubtfulRules,
}

/// Each rule that may not be enforced, by its text, with the first operation that has it. Compiling
/// every pattern would slow start-up, so they are all here.
#[derive(Default)]
pub(in crate::openapi) struct DoubtfulRules(BTreeMap<String, (&'static str, Value, String)>);

impl<'a> Survey<'a> {
    pub fn check(
        &mut self,
        files: &'a Files,
        route: &Route,
        mut schemas: Vec<&'a Value>,
    ) -> Result<(), String> {
        let mut seen = HashSet::new();
        while let Some(schema) = schemas.pop() {
            let Some(keywords) = schema.as_object() else {
                continue;
            };
            for (keyword, value) in keywords {
                self.doubtful.consider(keyword, value, route);
            }
            walk::subschemas(keywords, |_, _, inner| schemas.push(inner));
            if let Some(reference) = walk::text(keywords, "$ref")
                && !self.sound.contains(reference)
                && seen.insert(reference)
            {
                files.resolve(schema)?;
                schemas.push(files.target(reference)?);
            }
        }
        self.sound.extend(seen);
        Ok(())
    }
}

impl DoubtfulRules {
    fn consider(&mut self, keyword: &str, value: &Value, route: &Route) {
        let Some(keyword) = RULES.into_iter().find(|rule| *rule == keyword) else {
            return;
        };
        // In OpenAPI 3.0, `exclusiveMinimum` is a flag on `minimum`.
        let is_flag = keyword.starts_with("exclusive") && value.is_boolean();
        if !is_flag && as_bound(keyword, value).is_none() {
            let entry = self.0.entry(format!("{keyword}: {value}"));
            entry.or_insert_with(|| (keyword, value.clone(), route.to_string()));
        }
    }

    /// A sentence for each rule that is not enforced.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let rules = self.0.iter();
        let dropped = rules.filter(|(_, (keyword, value, _))| !is_enforced(keyword, value));
        dropped.map(|(text, (.., route))| {
            let rule = shorten(text, 120);
            format!("`{rule}`, as in {route}, cannot be read, so only the API checks it")
        })
    }
}
