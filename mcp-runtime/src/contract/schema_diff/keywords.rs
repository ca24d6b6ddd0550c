//! Compares the keywords of two alternatives that need no descent into their members.

use std::{collections::HashSet, ptr};

use serde_json::Value;

use super::{Differences, changed};
use crate::schema::flatten::{Alternative, Budget, includes, local_target};

const MAX_SHOWN_VALUES: usize = 20;

/// Keywords that order values, and the type that each applies to. Lower bounds come first.
const BOUNDS: [(&str, &str, &str); 5] = [
    ("minimum", "maximum", "number"),
    ("exclusiveMinimum", "exclusiveMaximum", "number"),
    ("minLength", "maxLength", "string"),
    ("minItems", "maxItems", "array"),
    ("minProperties", "maxProperties", "object"),
];

/// Keywords that only narrow a value, and are compared as they stand.
const NARROWING: [&str; 8] = [
    "pattern",
    "format",
    "multipleOf",
    "uniqueItems",
    "contains",
    "maxContains",
    "propertyNames",
    "not",
];

/// Keywords that can decide which fields there are and what types they have, or whose removal
/// can narrow. They are compared as they stand too, and a change may break either side.
const SHAPING: [&str; 9] = [
    "minContains",
    "patternProperties",
    "unevaluatedItems",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "if",
    "then",
    "else",
];

pub(super) struct KeywordDiff<'a, 'b> {
    pub is_input: bool,
    /// The whole old schema and the whole new one, against which references resolve.
    pub roots: (&'a Value, &'a Value),
    pub has_named_parts: bool,
    pub budget: &'b mut Budget,
}

impl<'a> KeywordDiff<'a, '_> {
    pub(super) fn compare(
        &mut self,
        old: &Alternative<'a>,
        new: &Alternative<'a>,
        found: &mut Differences,
    ) {
        let applies = |kind| new.kind.is_none() || includes(Some(kind), new.kind);
        for (lower, upper, _) in BOUNDS.into_iter().filter(|(.., kind)| applies(*kind)) {
            self.bound(lower, true, old, new, found);
            self.bound(upper, false, old, new, found);
        }
        for keyword in NARROWING.into_iter().chain(SHAPING) {
            let [was, is] = [old, new].map(|shape| shape.all(keyword).collect::<Vec<_>>());
            self.opaque(keyword, &was, &is, found);
        }
        let references = old.unfollowed_references(self.roots.0);
        // A part with an `$id` of its own gives the references inside it another meaning.
        let is_embedded = |shape: &Alternative<'_>, root: &Value| {
            let mut ids = shape.all("$id").filter(|id| root.get("$id") != Some(*id));
            ids.any(|id| id.as_str().is_some_and(|id| !id.starts_with('#')))
        };
        if references != new.unfollowed_references(self.roots.1) {
            found.add("", true, "a $ref to another document changed");
        } else if (self.has_named_parts && !references.is_empty())
            || is_embedded(old, self.roots.0)
            || is_embedded(new, self.roots.1)
        {
            let message =
                "cannot be compared, because references to an $id or an anchor are not followed";
            found.add("", true, message);
        }
    }

    pub(super) fn choices(
        &self,
        old: Option<&[&Value]>,
        new: Option<&[&Value]>,
        found: &mut Differences,
    ) {
        let (narrowed, widened) = match (old, new) {
            (Some(old), Some(new)) => (
                only_in(old, new).map(|values| format!("values removed: {values}")),
                only_in(new, old).map(|values| format!("values added: {values}")),
            ),
            (None, Some(new)) => (only_in(new, &[]).map(|all| format!("now only {all}")), None),
            (Some(_), None) => (None, Some("no longer limited to a list of values".into())),
            (None, None) => (None, None),
        };
        if let Some(message) = narrowed {
            found.add("", self.is_input, message);
        }
        if let Some(message) = widened {
            found.add_widening("", !self.is_input, message);
        }
    }

    fn bound(
        &self,
        keyword: &str,
        is_lower: bool,
        old: &Alternative<'_>,
        new: &Alternative<'_>,
        found: &mut Differences,
    ) {
        let [was, is] = [old, new].map(|shape| {
            let all = shape.all(keyword).filter_map(|it| Some((rank(it)?, it)));
            all.reduce(|a, b| if (b.0 > a.0) == is_lower { b } else { a })
        });
        let is_tighter = match (was, is) {
            _ if was.map(|it| it.0) == is.map(|it| it.0) => return,
            (_, None) => false,
            // No length or count is below zero anyway.
            (None, Some((is, _))) => !(is_lower && is.0 == 0.0 && !keyword.ends_with("inimum")),
            (Some((was, _)), Some((is, _))) => (is > was) == is_lower,
        };
        match changed(keyword, was.map(|it| it.1), is.map(|it| it.1)) {
            Some(message) if is_tighter => found.add("", self.is_input, message),
            Some(message) => found.add_widening("", !self.is_input && was.is_some(), message),
            None => {}
        }
    }

    fn opaque(
        &mut self,
        keyword: &str,
        old: &[&'a Value],
        new: &[&'a Value],
        found: &mut Differences,
    ) {
        let size = old.iter().chain(new).flat_map(|it| values(it)).count();
        if size == 0 || !self.budget.spend(size) {
            return;
        }
        let [was, is] = [only_in(old, new), only_in(new, old)];
        let is_enforced = |value: &&Value| match keyword {
            "uniqueItems" => **value != false,
            "format" => !is_number_format(value),
            _ => true,
        };
        let narrows = is.is_some() && new.iter().any(is_enforced);
        let breaking = match (SHAPING.contains(&keyword), self.is_input) {
            (true, true) => narrows || matches!(keyword, "minContains" | "patternProperties"),
            (true, false) => was.is_some(),
            (false, is_input) => narrows && is_input,
        };
        let widens_output = !self.is_input && was.is_some() && old.iter().any(is_enforced);
        match changed(keyword, was, is) {
            Some(message) if breaking => found.add("", true, message),
            Some(message) => found.add_widening("", widens_output, message),
            None if self.lead_to_the_same(old) => {}
            None => {
                let message = format!("cannot be compared: `{keyword}` refers to a changed schema");
                found.add("", true, message);
            }
        }
    }

    /// Whether each reference in these schemas has the same target before and after, and so on.
    fn lead_to_the_same(&mut self, schemas: &[&'a Value]) -> bool {
        let (mut unvisited, mut seen) = (schemas.to_vec(), HashSet::new());
        while let Some(schema) = unvisited.pop() {
            if !self.budget.spend(values(schema).count()) {
                break;
            }
            let is_reference =
                |it: &&Value| it["$ref"].is_string() || it["$dynamicRef"].is_string();
            let references = values(schema).filter(is_reference);
            for reference in references.filter_map(Value::as_object) {
                let roots = [self.roots.0, self.roots.1];
                match roots.map(|root| local_target(root, reference)) {
                    [Some(old), _] if !seen.insert(ptr::from_ref(old)) => {}
                    [Some(old), Some(new)] if old == new => unvisited.push(old),
                    [None, None] if !self.has_named_parts => {}
                    _ => return false,
                }
            }
        }
        true
    }
}

/// Changes that only a reader, or a caller who leaves the value out, will notice.
pub(super) fn notes(old: &[Alternative<'_>], new: &[Alternative<'_>], found: &mut Differences) {
    for keyword in ["description", "default", "x-mcp-header"] {
        let [was, is] = [old, new].map(|shapes| {
            let all = shapes.iter().flat_map(|shape| shape.all(keyword));
            let mut seen = HashSet::new();
            Vec::from_iter(all.filter(|it| seen.insert(ptr::from_ref(*it))))
        });
        if let Some(message) = changed(keyword, only_in(&was, &is), only_in(&is, &was)) {
            found.add("", false, message);
        }
    }
}

/// Those of `these` that are not among `others`, for a message.
fn only_in(these: &[&Value], others: &[&Value]) -> Option<String> {
    let mut seen: HashSet<_> = others.iter().collect();
    let extra: Vec<_> = these.iter().filter(|it| seen.insert(*it)).collect();
    let shown = extra.iter().take(MAX_SHOWN_VALUES);
    let mut shown: Vec<_> = shown.map(ToString::to_string).collect();
    if extra.len() > shown.len() {
        shown.push(format!("and {} more", extra.len() - shown.len()));
    }
    (!extra.is_empty()).then(|| shown.join(", "))
}

/// Orders numbers, also those integers that are too large to differ as floats.
fn rank(number: &Value) -> Option<(f64, i128)> {
    let (number, float) = (number.as_number()?, number.as_f64()?);
    Some((float, number.as_i128().unwrap_or(float as i128)))
}

/// Formats such as `uint32`, which generators add and no validator enforces.
fn is_number_format(format: &Value) -> bool {
    let format = format.as_str().unwrap_or_default();
    let format = format.trim_end_matches(char::is_numeric);
    matches!(format, "int" | "uint" | "float" | "double")
}

/// A value, and every value inside it.
pub(super) fn values(root: &Value) -> impl Iterator<Item = &Value> {
    let mut unvisited = vec![root];
    std::iter::from_fn(move || {
        let value = unvisited.pop()?;
        match value {
            Value::Array(items) => unvisited.extend(items),
            Value::Object(fields) => unvisited.extend(fields.values()),
            _ => {}
        }
        Some(value)
    })
}
