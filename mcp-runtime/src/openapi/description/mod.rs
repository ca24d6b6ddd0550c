//! What a description says, in one form for OpenAPI 3 and Swagger 2.0.

mod body;
mod files;
mod operation;
mod parameter;
mod scheme;
mod security;
mod server;

use serde_json::Value;

pub(super) use body::{Body, BodyFormat, BodyKind, essence, is_json, is_text};
pub(super) use files::Files;
pub(super) use operation::{Operation, Route};
pub(super) use parameter::{Encoding, Parameter, Place, Style};
pub(super) use scheme::Scheme;
pub(super) use security::{Access, Security};
pub(super) use server::ServerUrl;

/// The entries of a list. What is no list has none.
fn entries(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The members of an object. What is no object has none.
fn members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let members = object.as_object().into_iter().flatten();
    members.map(|(name, value)| (name.as_str(), value))
}

/// A name or a version, which YAML reads as a number if it looks like one and has no quotes.
pub(super) fn word(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.trim().to_owned()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

impl Files {
    /// Refuses what is not a description of a version that we know.
    pub fn check_version(&self) -> Result<(), String> {
        match word(&self.root["openapi"]).or_else(|| word(&self.root["swagger"])) {
            Some(version) if matches!(version.split('.').next(), Some("2" | "3")) => Ok(()),
            Some(version) => Err(format!(
                "its version is {version:?}, and only OpenAPI 3 and Swagger 2.0 can be read"
            )),
            None => Err("it is not an OpenAPI description: it has no `openapi` field".to_owned()),
        }
    }

    fn is_swagger(&self) -> bool {
        self.root.get("openapi").is_none()
    }
}
