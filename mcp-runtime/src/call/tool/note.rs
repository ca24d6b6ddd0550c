//! What the runtime says about a result, for a host that shows its model only the structured content.

use serde_json::Value;

use super::state::ToolCall;
use crate::{
    json::{Document, push_key, push_string},
    wire::keys,
};

/// No result may be deeper.
pub(super) const MAX_LEVELS: usize = 512;

/// The JSON object `data` with the note as its first member, where the model reads it even if the
/// host cuts the result. `None` if the tool's data has no place for one.
pub(super) fn with_note(call: &ToolCall<'_>, data: &str, note: &str) -> Option<String> {
    let document = Document::parse(data, MAX_LEVELS).ok()?;
    if document.root().get(keys::NOTE).is_some() {
        return None;
    }
    let mut noted = String::from("{");
    push_key(&mut noted, keys::NOTE);
    push_string(&mut noted, note);
    if document.root().members().next().is_some() {
        noted.push(',');
    }
    noted.push_str(data.strip_prefix('{')?);
    let Some(schema) = &call.tool.output else {
        return Some(noted);
    };
    // In a map, even one of strings, the note would pass for an entry.
    let others = schema.published()["additionalProperties"].as_object();
    let is_map = others.is_some_and(|keywords| !keywords.is_empty());
    let is_declared = schema.published()["properties"][keys::NOTE] != Value::Null;
    (!is_map && !is_declared && schema.check(&noted).is_ok()).then_some(noted)
}
