//! Spellings that clients send and rmcp refuses.

use serde_json::{Map, Value, json};

pub(super) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

/// Drops the `null` fields of `params`, and reads `[]` as `{}` where an object belongs.
pub(super) fn mend(message: &mut Map<String, Value>) {
    let Some(params) = message.get_mut("params").and_then(as_object) else {
        return;
    };
    params.retain(|key, value| key == "data" || !value.is_null());
    for (key, value) in params {
        match key.as_str() {
            "arguments" | "inputResponses" | "notifications" | "context" => drop(as_object(value)),
            "capabilities" => mend_capabilities(value),
            "_meta" => as_object(value).into_iter().for_each(mend_meta),
            _ => {}
        }
    }
}

pub(super) fn mend_meta(meta: &mut Map<String, Value>) {
    let capabilities = meta.get_mut(CAPABILITIES_KEY);
    capabilities.into_iter().for_each(mend_capabilities);
}

/// Its first three levels hold no lists, as in `{"elicitation": {"form": {}}}`.
fn mend_capabilities(capabilities: &mut Value) {
    fn members(value: &mut Value) -> impl Iterator<Item = &mut Value> {
        as_object(value).into_iter().flat_map(Map::values_mut)
    }
    for setting in members(capabilities).flat_map(members) {
        as_object(setting);
    }
}

/// PHP writes an empty object as `[]`.
fn as_object(value: &mut Value) -> Option<&mut Map<String, Value>> {
    if value.as_array().is_some_and(Vec::is_empty) {
        *value = json!({});
    }
    value.as_object_mut()
}
