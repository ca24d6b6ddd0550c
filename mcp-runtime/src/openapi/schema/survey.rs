//! Looks over the schemas of arguments before any call, for references that lead nowhere and for
//! rules that cannot be enforced.

use std::{
    collections::{BTreeMap, HashMap, hash_map::Entry},
    ptr,
    rc::Rc,
};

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
pub(in crate::openapi) struct Survey {
    /// Each schema that has been looked over, by its address in the description. It has a flaw if
    /// some reference that it leads to cannot be followed.
    flaws: HashMap<usize, Option<Rc<str>>>,
    pub doubtful: DoubtfulRules,
}

/// Each rule that may not be enforced, by its text, with the first operation that has it. Compiling
/// every pattern would slow start-up, so they are all here.
#[derive(Default)]
pub(in crate::openapi) struct DoubtfulRules(BTreeMap<String, (&'static str, Value, String)>);

impl Survey {
    /// No schema is looked over twice, however many operations reach it.
    pub fn check<'a>(
        &mut self,
        files: &'a Files,
        route: &Route,
        schemas: impl Iterator<Item = &'a Value> + Clone,
    ) -> Result<(), String> {
        let mut pending = Vec::from_iter(schemas.clone().filter(|schema| self.is_new(schema)));
        let mut referrers: HashMap<usize, Vec<usize>> = HashMap::new();
        let mut flawed = Vec::new();
        while let Some(schema) = pending.pop() {
            for target in self.targets(files, route, schema) {
                let flaw = match target {
                    Ok(target) => {
                        pending.extend(self.is_new(target).then_some(target));
                        let known = referrers.entry(address(target)).or_default();
                        known.push(address(schema));
                        self.flaws[&address(target)].clone()
                    }
                    Err(why) => Some(why.into()),
                };
                flawed.extend(flaw.map(|flaw| (address(schema), flaw)));
            }
        }
        while let Some((schema, flaw)) = flawed.pop() {
            if let Some(known @ None) = self.flaws.get_mut(&schema) {
                let referrers = referrers.get(&schema).into_iter().flatten();
                flawed.extend(referrers.map(|referrer| (*referrer, Rc::clone(&flaw))));
                *known = Some(flaw);
            }
        }
        let mut flaws = schemas.filter_map(|schema| self.flaws[&address(schema)].as_deref());
        flaws.next().map_or(Ok(()), |flaw| Err(flaw.to_owned()))
    }

    /// Notes a schema, and says whether that was the first time.
    fn is_new(&mut self, schema: &Value) -> bool {
        let entry = self.flaws.entry(address(schema));
        let is_new = matches!(entry, Entry::Vacant(_));
        entry.or_default();
        is_new
    }

    /// Looks over all that is written inside `schema`, and gives what its references point to.
    fn targets<'a>(
        &mut self,
        files: &'a Files,
        route: &Route,
        schema: &'a Value,
    ) -> Vec<Result<&'a Value, String>> {
        let mut targets = Vec::new();
        let mut schemas = vec![schema];
        while let Some(schema) = schemas.pop() {
            let Some(keywords) = schema.as_object() else {
                continue;
            };
            for (keyword, value) in keywords {
                self.doubtful.consider(keyword, value, route);
            }
            walk::subschemas(keywords, |_, _, inner| schemas.push(inner));
            if let Some(reference) = walk::text(keywords, "$ref") {
                targets.push(files.resolve(schema).and_then(|_| files.target(reference)));
            }
        }
        targets
    }
}

fn address(schema: &Value) -> usize {
    ptr::from_ref(schema).addr()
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
