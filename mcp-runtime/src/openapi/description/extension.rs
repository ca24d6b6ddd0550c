//! The `x-mcp` object of an operation, which says how its tool is offered.

use serde_json::Value;

use super::{check_keys, members};
use crate::{handler::tool::Annotations, schema::published::LONGEST_NAME};

pub(super) const KEY: &str = "x-mcp";
const KEYS: [&str; 4] = ["name", "description", "effect", "paging"];

#[derive(Clone, Default)]
pub(in crate::openapi) struct Extension {
    pub name: Option<String>,
    pub description: Option<String>,
    pub effect: Option<Annotations>,
}

impl Extension {
    pub(super) fn read(operation: &Value) -> Result<Self, String> {
        let is_misspelt =
            |key: &&str| *key != KEY && key.replace('_', "-").eq_ignore_ascii_case(KEY);
        if let Some(key) = members(operation).map(|(key, _)| key).find(is_misspelt) {
            return Err(format!("it is written {key:?}; spell it `{KEY}`"));
        }
        let Some(stated) = operation.get(KEY) else {
            return Ok(Self::default());
        };
        if !stated.is_object() {
            return Err("it must be an object, such as {name: list_notes}".to_owned());
        }
        check_keys(members(stated).map(|(key, _)| key), &KEYS)?;
        Ok(Self {
            name: stated.get("name").map(name).transpose()?,
            description: stated.get("description").map(description).transpose()?,
            effect: stated.get("effect").map(effect).transpose()?,
        })
    }
}

fn name(stated: &Value) -> Result<String, String> {
    let name = stated.as_str().unwrap_or_default().trim();
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    if (1..=LONGEST_NAME).contains(&name.len()) && name.bytes().all(is_allowed) {
        return Ok(name.to_owned());
    }
    Err(format!(
        "`name` must be 1 to {LONGEST_NAME} ASCII letters, digits, `_` or `-`, and not {stated}"
    ))
}

fn description(stated: &Value) -> Result<String, String> {
    match stated.as_str().map(str::trim) {
        Some(text) if !text.is_empty() => Ok(text.to_owned()),
        _ => Err(format!("`description` must be some text, and not {stated}")),
    }
}

fn effect(stated: &Value) -> Result<Annotations, String> {
    let word = stated.as_str().unwrap_or_default().to_ascii_lowercase();
    match &*word.replace(['_', '-', ' '], "") {
        "readonly" => Ok(Annotations::read_only()),
        "additive" => Ok(Annotations::additive()),
        "destructive" => Ok(Annotations::destructive()),
        _ => Err(format!(
            "`effect` must be read_only, additive or destructive, and not {stated}"
        )),
    }
}
