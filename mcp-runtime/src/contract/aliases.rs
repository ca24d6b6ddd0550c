//! The former names that a contract holds for a tool and for its arguments.

use serde_json::Value;

use super::tool_json;
use crate::catalog::aliases::{ARGUMENTS_KEY, TOOL_KEY};

pub(crate) fn of_tool(tool: &Value) -> impl Iterator<Item = &str> {
    let aliases = tool["_meta"][TOOL_KEY].as_array();
    aliases.into_iter().flatten().filter_map(Value::as_str)
}

/// Each alias of an argument, and that argument's name.
pub(crate) fn of_arguments(tool: &Value) -> impl Iterator<Item = (&str, &str)> {
    let aliases = tool["_meta"][ARGUMENTS_KEY].as_object();
    let aliases = aliases.into_iter().flatten();
    aliases.filter_map(|(alias, name)| Some((alias.as_str(), name.as_str()?)))
}

/// The name that the tool now has for the argument which is sent as `sent`.
#[cfg(feature = "testing")]
pub(crate) fn real_argument<'a>(tool: &'a Value, sent: &'a str) -> &'a str {
    tool["_meta"][ARGUMENTS_KEY][sent].as_str().unwrap_or(sent)
}

/// The tool that a call of this name or alias reaches.
pub(crate) fn find<'a>(tools: &'a [Value], called: &str) -> Option<&'a Value> {
    let has_alias = |tool: &&Value| of_tool(tool).any(|alias| alias == called);
    tool_json::find(tools, called).or_else(|| tools.iter().find(has_alias))
}

/// The tool's input schema, in which each alias is an argument like the one that it stands for.
pub(crate) fn input_schema(tool: &Value) -> Value {
    let mut schema = tool["inputSchema"].clone();
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        for (alias, name) in of_arguments(tool) {
            if let Some(property) = properties.get(name).cloned() {
                properties.insert(alias.to_owned(), property);
            }
        }
    }
    schema
}

/// The tool as `tools/list` gives it.
#[cfg(feature = "testing")]
pub(crate) fn without(tool: &Value) -> Value {
    let mut listed = tool.clone();
    if let Some(meta) = listed.get_mut("_meta").and_then(Value::as_object_mut) {
        meta.shift_remove(TOOL_KEY);
        meta.shift_remove(ARGUMENTS_KEY);
    }
    listed
}
