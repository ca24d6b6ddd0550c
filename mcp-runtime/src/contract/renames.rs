//! What aliases make of a change: a rename that keeps the old name working breaks no caller.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{aliases, schema_diff::Difference, tool_json};

/// Each name that can be called, and the tool that it reaches.
pub(super) type Reached<'a> = HashMap<&'a str, &'a Value>;

/// A name wins over an alias, and of two tools with one name the first counts.
pub(super) fn reached(tools: &[Value]) -> Reached<'_> {
    let by_alias = tools
        .iter()
        .flat_map(|tool| aliases::of_tool(tool).map(move |alias| (alias, tool)));
    let by_name = tools.iter().rev().map(|tool| (tool_json::name(tool), tool));
    by_alias.chain(by_name).collect()
}

/// `new` is what the name of `old` now reaches.
pub(super) fn of_tool(old: &Value, new: &Value, reached: &Reached<'_>) -> Vec<Difference> {
    let [old_name, new_name] = [old, new].map(tool_json::name);
    let mut found = Vec::new();
    if old_name != new_name {
        let message = format!("renamed to {new_name}, and the old name is an alias");
        found.push(Difference::new("", false, message));
    }
    for alias in aliases::of_tool(old) {
        let message = match reached.get(alias).map(|tool| tool_json::name(tool)) {
            Some(name) if name == new_name => continue,
            Some(name) => format!("its alias {alias} now calls {name}"),
            None => format!("alias {alias} removed"),
        };
        found.push(Difference::new("", true, message));
    }
    let known: HashSet<_> = aliases::of_tool(old).chain([old_name]).collect();
    for alias in aliases::of_tool(new).filter(|alias| !known.contains(alias)) {
        found.push(Difference::new("", false, format!("alias {alias} added")));
    }
    found
}

/// Also gives the old input schema under the new names, so that a renamed argument is compared
/// with itself.
pub(super) fn of_arguments(old: &Value, new: &Value) -> (Value, Vec<Difference>) {
    let mut schema = old["inputSchema"].clone();
    let mut found = Vec::new();
    let mut note = |name: &str, breaking, message: String| {
        found.push(Difference::new(&format!("input.{name}"), breaking, message));
    };
    let mut renamed = HashMap::new();
    for (alias, name) in aliases::of_arguments(new) {
        if rename(&mut schema, alias, name) {
            renamed.insert(alias, name);
            note(
                alias,
                false,
                format!("renamed to {name}, and the old name is an alias"),
            );
        } else if aliases::real_argument(old, alias) == alias {
            note(name, false, format!("alias {alias} added"));
        }
    }
    let required = schema.get_mut("required").and_then(Value::as_array_mut);
    for required in required.into_iter().flatten() {
        if let Some(&name) = required.as_str().and_then(|old_name| renamed.get(old_name)) {
            *required = name.into();
        }
    }
    for (alias, name) in aliases::of_arguments(old) {
        if aliases::real_argument(new, alias) != aliases::real_argument(new, name) {
            note(name, true, format!("alias {alias} removed"));
        }
    }
    (schema, found)
}

/// If the schema has both names, two arguments have become one, and that is no rename.
fn rename(schema: &mut Value, from: &str, to: &str) -> bool {
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    let Some(properties) = properties.filter(|properties| !properties.contains_key(to)) else {
        return false;
    };
    let Some(property) = properties.swap_remove(from) else {
        return false;
    };
    properties.insert(to.to_owned(), property);
    true
}
