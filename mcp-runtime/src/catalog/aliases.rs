//! Former names of a tool and of its arguments.
//!
//! A tool's alias is one more key for its entry, and an argument's is replaced before any other step
//! reads the arguments. So nothing else needs to know of either.

use std::{borrow::Cow, collections::HashSet};

use serde_json::Value;

use crate::{
    handler::tool::ToolSpec,
    json::{Document, Kind, push_key},
    schema::{InputSchema, Problem},
};

/// Where a contract's `_meta` for a tool lists its aliases.
pub(crate) const TOOL_KEY: &str = "mcp-runtime/aliases";
/// Where it maps each alias of an argument to that argument's name.
pub(crate) const ARGUMENTS_KEY: &str = "mcp-runtime/argumentAliases";
/// Validation refuses anything near this depth.
const MAX_LEVELS: usize = 128;

/// The macros check most of this too, but cannot see the fields of a flattened struct.
pub(super) fn check(tool: &ToolSpec, input: &InputSchema) -> Result<(), String> {
    if tool.aliases.contains(&tool.common.name) {
        return Err(
            "its own name is among its aliases; list only the names that it had before".to_owned(),
        );
    }
    let mut seen = HashSet::new();
    for (alias, name) in &tool.argument_aliases {
        let problem = if !input.declares(name) {
            format!("is for the argument `{name}`, which the schema's `properties` lack")
        } else if input.declares(alias) {
            "is still the name of an argument; remove the alias, or rename that argument".to_owned()
        } else if !seen.insert(alias) {
            "is given twice; keep it once, on the argument that had this name".to_owned()
        } else {
            continue;
        };
        return Err(format!("the alias `{alias}` {problem}"));
    }
    Ok(())
}

/// Adds them to the tool's listing, which makes it the tool's entry in a contract.
pub(super) fn describe(tool: &ToolSpec, listing: &mut Value) {
    if !tool.aliases.is_empty() {
        listing["_meta"][TOOL_KEY] = tool.aliases.as_slice().into();
    }
    for (alias, name) in &tool.argument_aliases {
        listing["_meta"][ARGUMENTS_KEY][alias] = name.as_str().into();
    }
}

/// The arguments under the names that they have now. What is malformed is left for validation.
pub(crate) fn rename_arguments<'a>(
    tool: &ToolSpec,
    sent: &'a str,
) -> Result<Cow<'a, str>, Problem> {
    let aliases = &tool.argument_aliases;
    if aliases.is_empty() {
        return Ok(sent.into());
    }
    let document = Document::parse(sent, MAX_LEVELS).ok();
    let fields = document.as_ref().map(Document::root);
    let Some(fields) = fields.filter(|fields| fields.kind() == Kind::Object) else {
        return Ok(sent.into());
    };
    let mut used = aliases.iter().collect::<Vec<_>>();
    used.retain(|(alias, _)| fields.get(alias).is_some());
    if used.is_empty() {
        return Ok(sent.into());
    }
    for (alias, name) in &used {
        let times = used.iter().filter(|(_, other)| other == name).count();
        if times > 1 || fields.get(name).is_some() {
            let advice = format!(
                "was sent twice, since `{alias}` is a former name of it; send only `{name}`"
            );
            return Err(Problem::new(name, advice));
        }
    }
    let mut renamed = String::from("{");
    for (key, value) in fields.members() {
        let alias = used.iter().find(|(alias, _)| alias == key.name());
        push_key(&mut renamed, alias.map_or(key.name(), |(_, name)| name));
        renamed.push_str(value.text());
    }
    Ok((renamed + "}").into())
}
