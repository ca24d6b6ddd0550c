//! Applies an OpenAPI Overlay, of version 1.0 or 1.1.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use serde_json_path::{JsonPath, PathElement};

use super::{
    check_keys,
    document::{MAX_DEPTH, spend},
    entries, extension, members, route, word,
};
use crate::openapi::schema::json_bytes;

const OVERLAY_KEYS: [&str; 4] = ["overlay", "info", "extends", "actions"];
const ACTION_KEYS: [&str; 5] = ["target", "description", "update", "copy", "remove"];
/// The JSONPath parser recurses and backtracks, so a query's size and nesting are bounded.
const MAX_QUERY_BYTES: usize = 2_000;
const MAX_QUERY_NESTING: usize = 8;

/// One step from the root towards a node. In descending order, a list's later items come first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Name(String),
    Index(usize),
}

struct Editor<'a> {
    root: &'a mut Value,
    /// How many more bytes the description may have.
    room: &'a mut usize,
    /// Version 1.0 does not forbid an update that changes a value's kind, and 1.1 does.
    may_change_kind: bool,
}

/// An error names every action that has a mistake.
pub(super) fn apply(overlay: &Value, root: &mut Value, room: &mut usize) -> Result<(), String> {
    let version = word(&overlay["overlay"]);
    let version = version.ok_or("it is not an OpenAPI Overlay: it has no `overlay` field")?;
    let may_change_kind = match version.split('.').take(2).collect::<Vec<_>>()[..] {
        ["1"] | ["1", "0"] => true,
        ["1", "1"] => false,
        _ => {
            return Err(format!(
                "its version is {version:?}, and only Overlay 1.0 and 1.1 can be read"
            ));
        }
    };
    check_keys(standard_keys(overlay), &OVERLAY_KEYS)?;
    let actions = entries(&overlay["actions"]);
    if actions.is_empty() {
        return Err("its `actions` must be a list of at least one action".to_owned());
    }
    let mut editor = Editor {
        root,
        room,
        may_change_kind,
    };
    let mut mistakes = Vec::new();
    for (action, number) in actions.iter().zip(1..) {
        if let Err(why) = editor.perform(action) {
            mistakes.push(format!("action {number}: {why}"));
        }
    }
    mistakes.extend(invented_operations(root));
    match mistakes.is_empty() {
        true => Ok(()),
        false => Err(mistakes.join("\n")),
    }
}

impl Editor<'_> {
    fn perform(&mut self, action: &Value) -> Result<(), String> {
        check_keys(standard_keys(action), &ACTION_KEYS)?;
        let places = self.select(action, "target")?;
        match action.get("remove") {
            Some(Value::Bool(true)) => return self.remove(&places),
            Some(Value::Bool(false)) | None => {}
            Some(other) => return Err(format!("`remove` must be true or false, not {other}")),
        }
        let copied;
        let update = match (action.get("update"), action.get("copy")) {
            (Some(update), None) => update,
            (None, Some(_)) => {
                let sources = self.select(action, "copy")?;
                let [source] = &sources[..] else {
                    let count = sources.len();
                    return Err(format!("`copy` must match one value, and matches {count}"));
                };
                copied = node(self.root, source).cloned().unwrap_or_default();
                &copied
            }
            _ => return Err("it needs one of `update`, `copy` and `remove: true`".to_owned()),
        };
        spend(self.room, json_bytes(update).saturating_mul(places.len()))?;
        let deepest = places.iter().map(Vec::len).max().unwrap_or_default();
        if deepest + depth(update) > MAX_DEPTH {
            return Err(format!(
                "a description may be nested {MAX_DEPTH} levels deep"
            ));
        }
        for place in &places {
            check_extension(place, update)?;
            match node(self.root, place) {
                Some(Value::Array(items)) if !update.is_array() => items.push(update.clone()),
                Some(target) if target.is_object() && !update.is_object() => {
                    return Err(mismatch("its target", target, update));
                }
                Some(target) => merge("its target", target, update, self.may_change_kind)?,
                None => {}
            }
        }
        Ok(())
    }

    /// The places that the query under `key` selects, each once, from the last to the first.
    fn select(&self, action: &Value, key: &str) -> Result<Vec<Vec<Step>>, String> {
        let Some(text) = action[key].as_str().map(str::trim) else {
            return Err(format!(
                "`{key}` must be a JSONPath, such as \"$.paths['/notes'].get\""
            ));
        };
        if text.len() > MAX_QUERY_BYTES || nesting(text) > MAX_QUERY_NESTING {
            return Err(format!(
                "`{key}` may have {MAX_QUERY_BYTES} bytes, and {MAX_QUERY_NESTING} levels of brackets"
            ));
        }
        let query = JsonPath::parse(text).map_err(|error| {
            format!(
                "{text:?} is not a JSONPath of RFC 9535 ({error}); a name that has a sign goes in \
                 brackets, as in $.paths['/notes'].get['x-mcp']"
            )
        })?;
        let step = |element: &PathElement<'_>| match *element {
            PathElement::Name(name) => Step::Name(name.to_owned()),
            PathElement::Index(index) => Step::Index(index),
        };
        let found = query.query_located(self.root);
        let mut places: Vec<Vec<_>> = (found.locations())
            .map(|location| location.iter().map(step).collect())
            .collect();
        places.sort_unstable_by(|left, right| right.cmp(left));
        places.dedup();
        // The standard lets this pass, but a mistyped target would leave open what it should hide.
        if places.is_empty() {
            return Err(format!(
                "{text:?} matches nothing in the description; correct it, or delete the action"
            ));
        }
        Ok(places)
    }

    /// Each list or object loses all that it will in one pass, after what is inside it.
    fn remove(&mut self, places: &[Vec<Step>]) -> Result<(), String> {
        let mut by_parent: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for place in places {
            let (last, parent) = (place.split_last()).ok_or("it removes the whole description")?;
            by_parent.entry(parent).or_default().insert(last);
        }
        for (parent, removed) in by_parent.into_iter().rev() {
            match node(self.root, parent) {
                Some(Value::Object(members)) => {
                    members.retain(|name, _| !removed.contains(&Step::Name(name.clone())));
                }
                Some(Value::Array(items)) => {
                    let mut steps = (0..).map(Step::Index);
                    items.retain(|_| steps.next().is_some_and(|step| !removed.contains(&step)));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// The keys of `x-mcp` are read only in that object of an operation, and elsewhere would do nothing.
fn check_extension(place: &[Step], update: &Value) -> Result<(), String> {
    let (is_operation, is_path) = match place {
        [.., Step::Name(parent), Step::Name(name)] => (
            route::is_usual(name) || parent == route::ADDITIONAL,
            parent == "paths",
        ),
        _ => (false, false),
    };
    // On a path, it is refused when the path is read.
    if update.get(extension::KEY).is_some() && !is_operation && !is_path {
        return Err(
            "it sets `x-mcp` on something that is no operation; give a target such as \
                    $.paths['/notes'].get"
                .to_owned(),
        );
    }
    let is_of_a_path = matches!(place, [Step::Name(root), _, _] if root == "paths");
    let mut keys = ["name", "effect", "paging"].into_iter();
    match keys.find(|key| is_operation && is_of_a_path && update.get(key).is_some()) {
        Some(key) => Err(format!(
            "an operation has no `{key}`; put it inside `x-mcp`"
        )),
        None => Ok(()),
    }
}

fn node<'a>(root: &'a mut Value, place: &[Step]) -> Option<&'a mut Value> {
    place.iter().try_fold(root, |parent, step| match step {
        Step::Name(name) => parent.get_mut(name),
        Step::Index(index) => parent.get_mut(index),
    })
}

/// `label` is what an error calls `target`.
fn merge(
    label: &str,
    target: &mut Value,
    update: &Value,
    may_change_kind: bool,
) -> Result<(), String> {
    match (target, update) {
        (Value::Object(old), Value::Object(new)) => {
            for (name, value) in new {
                match old.get_mut(name) {
                    Some(known) => merge(&format!("{name:?}"), known, value, may_change_kind)?,
                    None => drop(old.insert(name.clone(), value.clone())),
                }
            }
        }
        (Value::Array(old), Value::Array(new)) => old.extend_from_slice(new),
        (old, new) if may_change_kind || kind(old) == kind(new) => *old = new.clone(),
        (old, new) => return Err(mismatch(label, old, new)),
    }
    Ok(())
}

fn mismatch(label: &str, old: &Value, new: &Value) -> String {
    format!(
        "{label} is {}, and cannot be merged with {}; to replace it, remove it in an earlier action",
        kind(old),
        kind(new)
    )
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Object(_) => "an object",
        Value::Array(_) => "a list",
        _ => "a plain value",
    }
}

fn depth(value: &Value) -> usize {
    let inner = members(value).map(|(_, member)| member);
    let deepest = inner.chain(entries(value)).map(depth).max();
    deepest.map_or(0, |levels| levels + 1)
}

/// How deeply brackets and parentheses are nested, outside quotes.
fn nesting(query: &str) -> usize {
    let mut level = 0_usize;
    let mut deepest = 0;
    let mut quote = None;
    let mut signs = query.chars();
    while let Some(sign) = signs.next() {
        match (quote, sign) {
            (Some(_), '\\') => drop(signs.next()),
            (Some(open), _) if sign == open => quote = None,
            (None, '\'' | '"') => quote = Some(sign),
            (None, '[' | '(') => level += 1,
            (None, ']' | ')') => level = level.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(level);
    }
    deepest
}

fn standard_keys(object: &Value) -> impl Iterator<Item = &str> {
    let keys = members(object).map(|(key, _)| key);
    keys.filter(|key| !key.starts_with("x-"))
}

/// An update that misspells a path or a method adds an operation, instead of changing one.
fn invented_operations(root: &Value) -> Vec<String> {
    let mut mistakes = Vec::new();
    for (path, item) in members(&root["paths"]) {
        for (method, operation) in members(item) {
            if members(operation).map(|(key, _)| key).eq(["x-mcp"]) {
                mistakes.push(format!(
                    "it sets `x-mcp` on {method:?} of {path:?}, which the main file does not describe"
                ));
            }
        }
    }
    mistakes
}
