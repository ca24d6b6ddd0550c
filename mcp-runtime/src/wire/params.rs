//! The parameters of a request.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Refusal;

/// The parameters without `_meta`. One that was sent as `null` is absent.
#[derive(Debug, Default)]
pub(crate) struct Params {
    /// This is set only if `name` is a string.
    pub name: Option<String>,
    /// The arguments stay text, so that their numbers keep their digits and no tree is built of
    /// them. This is set only if they are an object.
    pub arguments: Option<String>,
    /// All the rest, of which a plain call has none.
    pub others: Map<String, Value>,
}

impl Params {
    /// The parameter `key`, if it is a string.
    pub fn get_str(&self, key: &str) -> Option<&str> {
        match key {
            "name" => self.name.as_deref(),
            _ => self.others.get(key)?.as_str(),
        }
    }

    pub fn require_str(&self, key: &str) -> Result<&str, Refusal> {
        self.get_str(key)
            .ok_or_else(|| Refusal::invalid_params(&format!("`{key}` must be a string")))
    }

    /// The name and the arguments of a call or a prompt, if both have their proper types.
    pub fn name_and_arguments(&self) -> Option<(&str, &str)> {
        let name = self.name.as_deref()?;
        let arguments = self.arguments.as_deref().unwrap_or("{}");
        (!self.others.contains_key("arguments")).then_some((name, arguments))
    }

    /// Some clients send an empty cursor for the first page.
    pub fn cursor(&self) -> Result<Option<&str>, Refusal> {
        if !self.others.contains_key("cursor") {
            return Ok(None);
        }
        let cursor = self.require_str("cursor")?;
        Ok(Some(cursor).filter(|cursor| !cursor.is_empty()))
    }

    /// Decodes the parameter `key`, which is `null` if it is absent. `expected` says what it must
    /// be, because serde's own message would quote the value.
    pub fn decode<T: DeserializeOwned>(&self, key: &str, expected: &str) -> Result<T, Refusal> {
        let value = self.others.get(key).unwrap_or(&Value::Null);
        T::deserialize(value).map_err(|_| Refusal::invalid_params(expected))
    }
}
