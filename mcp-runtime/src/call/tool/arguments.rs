//! The two arguments that the runtime itself reads: `cursor` and `limit`.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::state::ToolCall;
use crate::{
    call::outcome::Failure,
    catalog::limit::Clamped,
    handler::tool::{FileArguments, Paging},
    json::{Document, Kind, Node, push_key},
};

/// Validation refuses anything near this depth.
const MAX_LEVELS: usize = 128;
/// Cursor adds this argument to a tool that has none, and its model must then fill it.
const DUMMY_ARGUMENT: &str = "random_string";
const IGNORED_NOTE: &str =
    "Note: this tool takes no arguments, so those that were sent had no effect.";

pub(super) struct Arguments<'a> {
    /// Without the cursor.
    pub json: Cow<'a, str>,
    pub cursor: Option<String>,
    clamped: Option<Clamped>,
    /// Whether a tool that takes no arguments was sent one that the model may count on.
    has_ignored: bool,
}

/// Takes the cursor out and clamps the limit. What is malformed is left for validation.
pub(super) fn clamp<'a>(call: &ToolCall<'_>, json: &'a str) -> Arguments<'a> {
    let spec = call.tool.spec();
    let mut arguments = Arguments {
        json: Cow::Borrowed(json),
        cursor: None,
        clamped: None,
        has_ignored: false,
    };
    if spec.paging.is_none() && call.tool.limit.is_none() {
        return arguments;
    }
    let Some(document) = object(json) else {
        return arguments;
    };
    if !hides_a_name(call, document.root()) {
        read(call, document.root(), &mut arguments);
        return arguments;
    }
    drop(document);
    let tidied = call.tidy(json).unwrap_or_else(|| json.to_owned());
    if let Some(document) = object(&tidied) {
        arguments.json = Cow::Owned(tidied.clone());
        read(call, document.root(), &mut arguments);
    }
    arguments
}

/// Whether repair might yet turn a key into the cursor or the limit, or drop the limit.
fn hides_a_name(call: &ToolCall<'_>, fields: Node<'_>) -> bool {
    let limit_name = &call.tool.spec().limit_name;
    fields.members().any(|(key, value)| {
        !call.entry.input.declares(key.name())
            || (key.name() == limit_name && value.kind() == Kind::String)
    })
}

fn read(call: &ToolCall<'_>, fields: Node<'_>, arguments: &mut Arguments<'_>) {
    let spec = call.tool.spec();
    if let Some(paging) = &spec.paging
        && let Some(sent) = fields.get(&paging.cursor_name)
    {
        let text = sent.as_str();
        if paging.strict {
            let text = text.as_deref().unwrap_or(sent.text()).trim();
            let is_first = Paging::FIRST_PAGE
                .iter()
                .any(|word| text.eq_ignore_ascii_case(word));
            arguments.cursor = (!is_first).then(|| text.to_owned());
        } else {
            arguments.cursor = text.map(Cow::into_owned);
        }
        if paging.strict || arguments.cursor.is_some() {
            arguments.set(&paging.cursor_name, None);
        }
    }
    let sent = fields.get(&spec.limit_name);
    if sent.is_some_and(|sent| matches!(sent.kind(), Kind::Array | Kind::Object)) {
        return;
    }
    let sent = sent.and_then(|sent| serde_json::from_str::<&RawValue>(sent.text()).ok());
    if let Some(adjusted) = call.tool.limit.as_ref().and_then(|rule| rule.adjust(sent)) {
        arguments.set(&spec.limit_name, Some(adjusted.limit));
        arguments.clamped = adjusted.clamped;
    }
}

impl Arguments<'_> {
    pub fn validate(&mut self, call: &ToolCall<'_>) -> Result<(), Failure> {
        if let Some(file_arguments) = &call.tool.spec().file_arguments {
            self.accept_files(call, &**file_arguments);
        }
        if let Cow::Owned(repaired) = call.validate(&self.json)? {
            self.has_ignored = repaired == "{}" && is_sent_in_vain(call, &self.json);
            self.json = Cow::Owned(repaired);
        }
        Ok(())
    }

    /// How the call differed from the one that the model asked for.
    pub fn notes(&self, call: &ToolCall<'_>) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(clamped) = self.clamped {
            notes.push(clamped.note(&call.tool.spec().limit_name));
        }
        if self.has_ignored {
            notes.push(IGNORED_NOTE.to_owned());
        }
        notes
    }

    fn accept_files(&mut self, call: &ToolCall<'_>, file_arguments: &dyn FileArguments) {
        let is_misnamed =
            object(&self.json).is_some_and(|fields| hides_a_name(call, fields.root()));
        let tidied = is_misnamed.then(|| call.tidy(&self.json)).flatten();
        let json = tidied.as_deref().unwrap_or(&self.json);
        if let Some(accepted) = file_arguments.accept(json, call.tool.input_schema()) {
            self.json = Cow::Owned(accepted);
        }
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        object(&self.json)?.root().get(name)?.text().parse().ok()
    }

    pub fn set(&mut self, name: &str, value: Option<u64>) {
        if let Some(json) = with_field(&self.json, name, value) {
            self.json = Cow::Owned(json);
        }
    }
}

/// Whether the tool declares no argument, and `sent` has one with a value that no host added.
fn is_sent_in_vain(call: &ToolCall<'_>, sent: &str) -> bool {
    let declared = call.tool.input_schema()["properties"].as_object();
    let of_hosts = &call.shared.settings.ignored_arguments;
    let is_meant = |(key, value): (Node<'_>, Node<'_>)| {
        key.name() != DUMMY_ARGUMENT
            && !of_hosts.iter().any(|name| name == key.name())
            && !matches!(value.text(), "null" | r#""""# | "{}" | "[]")
    };
    declared.is_none_or(serde_json::Map::is_empty)
        && object(sent).is_some_and(|fields| fields.root().members().any(is_meant))
}

/// The object with one field replaced or removed.
pub(super) fn with_field(json: &str, name: &str, value: Option<u64>) -> Option<String> {
    let document = object(json)?;
    let mut changed = String::from("{");
    for (key, member) in document.root().members() {
        if key.name() != name {
            push_key(&mut changed, key.name());
            changed.push_str(member.text());
        }
    }
    if let Some(value) = value {
        push_key(&mut changed, name);
        changed.push_str(&value.to_string());
    }
    Some(changed + "}")
}

fn object(json: &str) -> Option<Document<'_>> {
    let document = Document::parse(json, MAX_LEVELS).ok();
    document.filter(|document| document.root().kind() == Kind::Object)
}
