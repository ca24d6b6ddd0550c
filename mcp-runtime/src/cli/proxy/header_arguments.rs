//! Keeps a caller from getting round the check of `Mcp-Param-*` headers under another name.
//!
//! The target may take a former name, or another spelling, for a tool or an argument. No listing
//! shows those, so where a header is at stake the guard passes only what is listed.

use serde_json::Value;

use crate::wire::{Refusal, excerpt};

/// Whether an argument of this schema, at any depth, travels in a header too.
pub(super) fn are_in(schema: &Value) -> bool {
    let properties = schema["properties"].as_object();
    properties.is_some_and(|properties| properties.values().any(leads_to_header))
}

pub(super) fn unlisted_tool(name: &str) -> Refusal {
    Refusal::new(
        Refusal::INVALID_PARAMS,
        format!(
            "The tool `{}` is not listed, so the guard cannot check its Mcp-Param headers. If it was \
         renamed, call it by its name in tools/list.",
            excerpt(name)
        ),
    )
}

pub(super) fn check_names(schema: &Value, arguments: &str) -> Result<(), Refusal> {
    if !are_in(schema) {
        return Ok(());
    }
    let arguments = serde_json::from_str(arguments).unwrap_or_default();
    match unchecked_key(schema, &arguments) {
        None => Ok(()),
        Some(key) => Err(Refusal::new(
            Refusal::HEADER_MISMATCH,
            format!(
                "`{}` is not as the tool's schema declares it, so the guard cannot check it against \
                 the Mcp-Param headers. Use the names and types in tools/list.",
                excerpt(key)
            ),
        )),
    }
}

fn leads_to_header(property: &Value) -> bool {
    property["x-mcp-header"].is_string() || are_in(property)
}

/// A key whose value the target might take for an argument that has a header.
fn unchecked_key<'a>(schema: &Value, value: &'a Value) -> Option<&'a str> {
    let properties = schema["properties"].as_object()?;
    let members = value.as_object()?;
    let others = &schema["additionalProperties"];
    // Where a schema invites other keys, they pass unless one could fill in for what is absent.
    let takes_others = (others.is_object() || *others == true)
        && (properties.iter())
            .all(|(name, property)| !leads_to_header(property) || !value[name].is_null());
    members
        .iter()
        .find_map(|(key, member)| match properties.get(key) {
            Some(property) if !are_in(property) || member.is_null() => None,
            Some(property) if member.is_object() => unchecked_key(property, member),
            None if takes_others || declares(schema, key) => None,
            _ => Some(key.as_str()),
        })
}

fn declares(schema: &Value, key: &str) -> bool {
    let branches = ["allOf", "anyOf", "oneOf"].map(|keyword| schema[keyword].as_array());
    let mut branches = branches.into_iter().flatten().flatten();
    schema["properties"].get(key).is_some() || branches.any(|branch| declares(branch, key))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_could_stand_for_a_header_argument_is_refused() {
        let zone = json!({"type": "string", "x-mcp-header": "Zone"});
        let schema = json!({
            "properties": {
                "place": {"properties": {"zone": zone}, "additionalProperties": true},
                "labels": {"properties": {}},
            },
            "oneOf": [{"properties": {"id": {}}}],
        });
        for (arguments, expected) in [
            (json!({"place": {"zone": "a", "more": 1}, "id": 1}), None),
            (json!({"place": null, "labels": {"any": 1}}), None),
            (json!({"where": {"zone": "a"}}), Some("where")),
            (json!({"place": {"Zone": "a"}}), Some("Zone")),
            (json!({"place": r#"{"zone": "a"}"#}), Some("place")),
        ] {
            assert_eq!(unchecked_key(&schema, &arguments), expected, "{arguments}");
        }
    }
}
