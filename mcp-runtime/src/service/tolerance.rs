//! Spellings that clients send and the protocol's types refuse.

use serde_json::{Map, Value, json};

use crate::wire::keys;

/// Drops the parameters that are `null`, and reads `[]` as `{}` where an object belongs.
pub(super) fn mend_params(params: &mut Map<String, Value>) {
    params.retain(|key, value| {
        let is_empty_list = value.as_array().is_some_and(Vec::is_empty);
        !(value.is_null() || (key == "arguments" && is_empty_list))
    });
    for (key, value) in params {
        match key.as_str() {
            "inputResponses" | "notifications" | "context" => drop(as_object(value)),
            "capabilities" => mend_capabilities(value),
            _ => {}
        }
    }
}

pub(super) fn mend_meta(meta: &mut Map<String, Value>) {
    let capabilities = meta.get_mut(keys::CAPABILITIES);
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
