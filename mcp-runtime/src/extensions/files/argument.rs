//! How a file's argument is published, and how each form of it becomes one string.
//!
//! The enforced schema always has a string. ChatGPT passes files only to an argument that is
//! published as its own object, so that form is published to remote callers and turned back here.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{address, state::Files};
use crate::{
    handler::tool::FileArguments,
    json::{Document, Kind, Node, push_key, push_separator, push_string},
    percent,
};

/// Alone it asks for an upload page, and before an id it names the file that came through one.
pub(crate) const PAGE_PREFIX: &str = "upload:";
/// What the object says of its file follows the URL after this.
const DETAILS: &str = "#file_details&";
const FILE_PARAMS_KEY: &str = "openai/fileParams";
const MAX_LEVELS: usize = 128;
const REMOTE_FORMS: &str = "\"upload:\" to have the user choose the file on a page, or for a \
                            small one a URL like data:text/csv;name=a.csv;base64,...";

pub(super) struct Arguments {
    pub files: Arc<Files>,
    pub names: Vec<String>,
    /// Whether text that says of no place is the file's contents.
    pub takes_text: bool,
}

impl Arguments {
    fn is_remote(&self) -> bool {
        let shared = self.files.shared();
        shared.is_some_and(|shared| shared.services.has_remote_callers)
    }

    fn advice(&self, is_object: bool, is_list: bool, is_required: bool) -> String {
        let (what, chosen) = match is_list {
            true => ("One item for each file", "one file"),
            false => ("A file", "it"),
        };
        let text = if self.takes_text { "its text, " } else { "" };
        match self.is_remote() {
            _ if is_object && is_required => {
                format!("{what}. Leave it out to have the user choose {chosen} on a page.")
            }
            _ if is_object => format!("{what}."),
            true => format!("{what}: {text}{REMOTE_FORMS}"),
            false if self.takes_text => format!(
                "{what}: its path, its text, or a URL like data:image/png;name=a.png;base64,..."
            ),
            false => format!("{what}: its path on this machine."),
        }
    }

    fn push_files(&self, json: &mut String, value: Node<'_>) {
        if value.kind() != Kind::Array {
            return self.push_file(json, value);
        }
        json.push('[');
        for item in value.elements() {
            push_separator(json);
            self.push_file(json, item);
        }
        json.push(']');
    }

    fn push_file(&self, json: &mut String, value: Node<'_>) {
        let object = match value.kind() {
            Kind::Object => Some(value.text().into()),
            // Some models write an object as JSON inside a string.
            Kind::String if !self.takes_text && value.text().starts_with("\"{") => value.as_str(),
            _ => None,
        };
        match object.and_then(|object| reference(&object)) {
            Some(reference) => push_string(json, &reference),
            None => json.push_str(value.text()),
        }
    }
}

impl FileArguments for Arguments {
    fn publish(&self, listing: &mut Value) {
        let is_remote = self.is_remote();
        let is_object = is_remote && cfg!(feature = "upstream");
        let mut published = Vec::new();
        let schema = &mut listing["inputSchema"];
        for name in &self.names {
            let is_list = schema["properties"][name]["type"] == "array";
            let advice = self.advice(is_object, is_list, is_required(schema, name));
            let Some(property) = schema["properties"].get_mut(name) else {
                continue;
            };
            let own = property["description"].as_str().unwrap_or_default();
            let stop = if own.is_empty() || own.ends_with(['.', '!', '?']) {
                ""
            } else {
                "."
            };
            let description = format!("{own}{stop} {advice}");
            if is_object && is_list {
                property["items"] = file_object();
            } else if is_object {
                *property = file_object();
            }
            property["description"] = description.trim_start().into();
            published.push(name.as_str());
        }
        let required = schema.get_mut("required").and_then(Value::as_array_mut);
        if let Some(required) = required.filter(|_| is_remote) {
            required.retain(|name| !published.iter().any(|file| name == file));
        }
        if let Some(schema) = schema.as_object_mut() {
            schema.retain(|keyword, value| keyword != "required" || *value != json!([]));
        }
        if is_object && !published.is_empty() {
            listing["_meta"][FILE_PARAMS_KEY] = published.into();
        }
    }

    fn accept(&self, arguments: &str, schema: &Value) -> Option<String> {
        let document = Document::parse(arguments, MAX_LEVELS).ok()?;
        let root = Some(document.root()).filter(|root| root.kind() == Kind::Object)?;
        let is_absent = |name: &str| {
            root.get(name)
                .is_none_or(|value| value.kind() == Kind::Null)
        };
        let asked: Vec<_> = (self.names.iter().map(String::as_str))
            .filter(|name| is_absent(name) && is_required(schema, name) && self.is_remote())
            .collect();
        let mut json = String::from("{");
        for (key, value) in root.members() {
            if asked.contains(&key.name()) {
                continue;
            }
            push_key(&mut json, key.name());
            match self.names.iter().any(|name| name == key.name()) {
                true => self.push_files(&mut json, value),
                false => json.push_str(value.text()),
            }
        }
        for name in asked {
            push_key(&mut json, name);
            match schema["properties"][name]["type"] == "array" {
                true => json.push_str(&json!([PAGE_PREFIX]).to_string()),
                false => push_string(&mut json, PAGE_PREFIX),
            }
        }
        Some(json + "}")
    }
}

fn is_required(schema: &Value, name: &str) -> bool {
    let required = schema["required"].as_array();
    required.is_some_and(|required| required.iter().any(|other| other == name))
}

/// OpenAI's review refuses a schema that lacks one of these, or that requires any but the first two.
fn file_object() -> Value {
    json!({
        "type": "object",
        "properties": {
            "download_url": {
                "type": "string",
                "description": format!("Unless the host attaches the file: {REMOTE_FORMS}"),
            },
            "file_id": {"type": "string", "description": "Any text, unless the host gives it."},
            "mime_type": {"type": "string"},
            "file_name": {"type": "string"},
        },
        "required": ["download_url", "file_id"],
    })
}

/// The string that stands for a file object.
fn reference(object: &str) -> Option<String> {
    let document = Document::parse(object, MAX_LEVELS).ok()?;
    let field = |name: &str| document.root().get(name)?.as_str();
    let mut reference = field("download_url")?.into_owned();
    if reference.starts_with("https:") || reference.starts_with("data:") {
        let [name, media_type] = ["file_name", "mime_type"]
            .map(|name| percent::encode(&field(name).unwrap_or_default()));
        reference += &format!("{DETAILS}name={name}&type={media_type}");
    }
    Some(reference)
}

/// An argument, as [`reference`] leaves it.
pub(super) struct Reference<'a> {
    pub location: &'a str,
    pub name: Option<String>,
    pub media_type: Option<String>,
}

impl<'a> Reference<'a> {
    pub fn parse(text: &'a str) -> Self {
        let parts = text.rsplit_once(DETAILS);
        let parts = parts.filter(|(_, details)| are_details(details));
        let (location, details) = parts.unwrap_or((text, ""));
        let detail = |name| address::parameter(details, name).filter(|value| !value.is_empty());
        Self {
            location,
            name: detail("name"),
            media_type: detail("type"),
        }
    }
}

/// Whether [`reference`] could have written this. Anything else belongs to the URL or the path.
fn are_details(text: &str) -> bool {
    let is_encoded = |value: &str| {
        let decoded = percent_encoding::percent_decode_str(value).decode_utf8_lossy();
        percent::encode(&decoded) == value
    };
    let values = text.strip_prefix("name=");
    let values = values.and_then(|rest| rest.split_once("&type="));
    values.is_some_and(|(name, media_type)| is_encoded(name) && is_encoded(media_type))
}
