//! What a description says, in one form for OpenAPI 3 and Swagger 2.0.

mod body;
mod document;
mod draft;
mod extension;
mod files;
mod operation;
mod overlay;
mod parameter;
mod route;
mod scheme;
mod security;
mod server;
mod slot;

use serde_json::Value;

use crate::schema::nearest;

pub(super) use body::{Body, BodyFormat, BodyKind, essence, is_json, is_text};
pub(super) use draft::Draft;
use extension::Extension;
pub(super) use files::Files;
pub(super) use operation::Operation;
pub(super) use parameter::{Encoding, Parameter, Place, Style};
pub(super) use route::Route;
pub(super) use scheme::Scheme;
pub(super) use security::{Access, Security};
pub(super) use server::ServerUrl;
pub(super) use slot::Slot;

/// The entries of a list. What is no list has none.
pub(super) fn entries(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The members of an object. What is no object has none.
pub(super) fn members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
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

/// A flag, which some descriptions put in quotes.
fn is_true(flag: &Value) -> bool {
    flag == true
        || flag
            .as_str()
            .is_some_and(|text| text.trim().eq_ignore_ascii_case("true"))
}

/// A name as one step of a JSON pointer.
pub(super) fn pointer_step(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}

/// Refuses the first key that is not `known`, because a misspelt key would do nothing.
pub(super) fn check_keys<'a>(
    mut keys: impl Iterator<Item = &'a str>,
    known: &[&str],
) -> Result<(), String> {
    let Some(unknown) = keys.find(|key| !known.contains(key)) else {
        return Ok(());
    };
    let advice = match nearest(unknown, known.iter().copied()) {
        Some(guess) => format!("did you mean `{guess}`?"),
        None => format!("it takes {}", known.join(", ")),
    };
    Err(format!("it has the unknown key {unknown:?}; {advice}"))
}

impl Files {
    fn is_swagger(&self) -> bool {
        self.root.get("openapi").is_none()
    }
}
