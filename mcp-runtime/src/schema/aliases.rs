//! The other names that `#[serde(alias)]` gives to an enum's variants.
//!
//! Repair replaces an alias by the variant's own name, so that a policy sees only that one.

use serde_json::Value;

use super::{Keywords, walk};

/// What `#[mcp_type]` says of a variant: its aliases as `names`, and the enum's `tag` if it has one.
const OF_VARIANT: &str = "x-mcp-runtime-variant";
/// Maps each alias to one of the choices, or of the keys, of the schema that has this keyword.
const ALIASES: &str = "x-mcp-runtime-aliases";

/// Each alias in `schema`, with the name that it stands for.
pub(super) fn of(schema: &Keywords) -> impl Iterator<Item = (&str, &str)> {
    let aliases = schema.get(ALIASES).and_then(Value::as_object);
    let aliases = aliases.into_iter().flatten();
    aliases.filter_map(|(alias, name)| Some((alias.as_str(), name.as_str()?)))
}

/// Adds those of `other`, whose choices `schema` has taken over.
pub(super) fn take_over(schema: &mut Keywords, other: &Keywords) {
    for (alias, name) in of(other) {
        add(schema, alias, name);
    }
}

/// Moves a variant's aliases to where its name is: a string, the value of a tag, or an object's key.
pub(super) fn place(variant: &mut Keywords) {
    let Some(declared) = variant.shift_remove(OF_VARIANT) else {
        return;
    };
    let named = match declared["tag"].as_str() {
        None => Some(variant),
        Some(tag) => variant
            .get_mut("properties")
            .and_then(|properties| properties.get_mut(tag)?.as_object_mut()),
    };
    let Some(named) = named else {
        return;
    };
    let names = walk::choices(named).unwrap_or(walk::list(named, "required"));
    if let [Value::String(name)] = &names.to_vec()[..] {
        let aliases = declared["names"].as_array().into_iter().flatten();
        for alias in aliases.filter_map(Value::as_str) {
            add(named, alias, name);
        }
    }
}

fn add(schema: &mut Keywords, alias: &str, name: &str) {
    schema.entry(ALIASES).or_insert(Value::Null)[alias] = name.into();
}
