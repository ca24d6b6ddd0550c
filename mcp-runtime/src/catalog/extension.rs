//! A handler of a kind that an extension serves, checked and ready to be called.

use std::sync::Arc;

use serde_json::Value;

use super::{
    entry::{Defaults, Entry, describe},
    module::Module,
};
use crate::{
    handler::{
        hooks::Kind,
        tool::{HandlerSpec, Limits},
    },
    schema::{OutputSchema, SchemaFn},
};

pub(crate) struct ExtensionEntry {
    pub entry: Entry,
    /// The fields that every kind has in its list.
    pub listing: Value,
    pub output: OutputSchema,
}

impl ExtensionEntry {
    pub fn new(
        kind: Kind,
        spec: &HandlerSpec,
        output: SchemaFn,
        module: &Arc<Module>,
        defaults: Defaults,
    ) -> Result<Self, String> {
        let output = OutputSchema::derived(output, None);
        Ok(Self {
            entry: Entry::new(kind, spec, Limits::new(), module, defaults)?,
            listing: describe(spec),
            output: output.map_err(|problems| format!("its result: {problems}"))?,
        })
    }
}
