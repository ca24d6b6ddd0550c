//! A prompt, checked and ready to be called.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    entry::{Defaults, Entry, describe},
    module::Module,
};
use crate::handler::{
    hooks::Kind,
    tool::{Completer, Limits, PromptSpec},
};

pub(crate) struct PromptEntry {
    pub entry: Entry,
    pub listing: Value,
    pub completers: Vec<(String, Completer)>,
}

impl PromptEntry {
    pub fn new(spec: PromptSpec, module: &Arc<Module>, defaults: Defaults) -> Result<Self, String> {
        let entry = Entry::new(Kind::Prompt, &spec.common, Limits::new(), module, defaults)?;
        entry.check_completers(&spec.completers)?;
        let mut listing = describe(&spec.common);
        listing["arguments"] = arguments_of(entry.input.published());
        Ok(Self {
            entry,
            listing,
            completers: spec.completers,
        })
    }
}

/// A prompt's arguments are all strings on the wire. Repair turns them into their types.
fn arguments_of(schema: &Value) -> Value {
    let required = schema["required"].as_array();
    let properties = schema["properties"].as_object().into_iter().flatten();
    let arguments = properties.map(|(name, property)| {
        let is_required = required.is_some_and(|names| names.iter().any(|listed| listed == name));
        let mut argument = json!({"name": name, "required": is_required});
        if let Some(description) = property.get("description") {
            argument["description"] = description.clone();
        }
        argument
    });
    arguments.collect()
}
