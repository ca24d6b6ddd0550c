//! A call's arguments, as a hook reads and changes them.

use std::{collections::BTreeMap, sync::OnceLock};

use serde::Serialize;
use serde_json::{Value, value::RawValue};

use crate::handler::result::Finite;

/// They stay text, so numbers keep their digits and a hook that never looks pays for no tree.
pub(super) struct Arguments {
    pub json: String,
    tree: OnceLock<Value>,
}

impl Arguments {
    pub fn new(json: &str) -> Self {
        Self {
            json: json.to_owned(),
            tree: OnceLock::new(),
        }
    }

    pub fn tree(&self) -> &Value {
        // They have been validated, so they are JSON of a depth that can be read.
        (self.tree).get_or_init(|| serde_json::from_str(&self.json).unwrap_or_default())
    }

    /// The JSON text of one of them, if it is there.
    pub fn text_of(&self, name: &str) -> serde_json::Result<Option<&str>> {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(&self.json)?;
        Ok(members.get(name).map(|&value| value.get()))
    }

    pub fn set(&mut self, name: &str, value: impl Serialize) -> serde_json::Result<()> {
        let value = serde_json::value::to_raw_value(&Finite(&value))?;
        let mut members: BTreeMap<String, &RawValue> = serde_json::from_str(&self.json)?;
        members.insert(name.to_owned(), &value);
        *self = Self::new(&serde_json::to_string(&members)?);
        Ok(())
    }
}
