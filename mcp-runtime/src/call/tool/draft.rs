//! Shaping, masking and writing a tool's result. The data is serialized already, and is only
//! copied from here on.

use std::{borrow::Cow, collections::BTreeMap};

use serde::Serialize;
use serde_json::{Map, Value, json, value::RawValue};

use super::{large_integer, note, state::ToolCall};
use crate::{
    call::{
        long_text,
        masking::{self, ResultMask},
    },
    handler::{
        context::{CredentialStatus, Era},
        result::{Content, Parts},
    },
    json::{push_key, push_string},
    schema::{OutputSchema, Wrapping},
    wire::keys,
};

/// This holds a short text, the fixed parts of a result, and the frame of its response.
const ROOM_BYTES: usize = 384;
const CREDENTIALS_KEY: &str = "mcp-runtime/credentials";

/// A masked result.
#[derive(Default)]
pub(super) struct Draft {
    pub content: Vec<Content>,
    /// A JSON object.
    pub structured: Option<String>,
    /// `structured` with the runtime's note in it, which is then sent in its place.
    pub noted: Option<String>,
    /// The text block, before `content`, that repeats the data.
    pub echo: Echo,
    pub is_error: bool,
    pub meta: Map<String, Value>,
    /// For a page whose one item is too large: the details that tell how to go on after it.
    pub way_past: Option<Value>,
}

impl Draft {
    pub fn media_bytes(&self) -> usize {
        self.content.iter().map(Content::media_bytes).sum()
    }
}

#[derive(Default)]
pub(super) enum Echo {
    #[default]
    None,
    Structured,
    Text(String),
}

pub(super) struct Written {
    pub json: String,
    /// The bytes that count against the cap.
    pub charged: usize,
}

pub(super) fn of(call: &ToolCall<'_>, parts: Parts) -> Draft {
    with_notes(call, parts, Vec::new())
}

/// `notes` say what the model must know to read a successful result rightly.
pub(super) fn with_notes(call: &ToolCall<'_>, parts: Parts, notes: Vec<String>) -> Draft {
    let mut draft = if parts.is_error {
        error_draft(call, parts)
    } else {
        success_draft(call, parts, notes)
    };
    for content in &mut draft.content {
        content.downgrade(|version| call.context.client().predates(version));
    }
    add_credentials(call, &mut draft);
    draft
}

fn success_draft(call: &ToolCall<'_>, mut parts: Parts, mut notes: Vec<String>) -> Draft {
    let mut mask = ResultMask::new(call);
    parts.data.iter_mut().for_each(|data| mask.json(data));
    if let Some(data) = parts.data.as_deref().filter(|_| parts.has_large_integer) {
        large_integer::warn_of_large_integer(call, data);
    }
    parts
        .content
        .iter_mut()
        .for_each(|block| mask.content(block));
    mask.meta(&mut parts.meta);
    let has_text = parts.content.iter().any(|block| block.as_text().is_some());
    let echo = match &parts.data {
        Some(data) if parts.has_success_flag => {
            Echo::Text(format!(r#"{{"success":true,"data":{data}}}"#))
        }
        Some(_) if !has_text => Echo::Structured,
        _ => Echo::None,
    };
    notes.extend(mask.notice().map(str::to_owned));
    for note in &notes {
        parts.content.push(Content::text(note.as_str()));
    }
    let structured = parts.data.and_then(|data| wrap(call, data));
    // Data that is over the cap is never sent.
    let sendable = (structured.as_deref()).filter(|data| data.len() <= call.entry.caps.bytes);
    let noted = sendable.and_then(|data| {
        // This note needs no text block, since no host rounds the digits in a text.
        if parts.has_large_integer {
            notes.extend(large_integer::exact_digits(call, data));
        }
        if notes.is_empty() {
            return None;
        }
        note::with_note(call, data, &notes.join(" "))
    });
    Draft {
        content: parts.content,
        structured,
        noted,
        echo,
        is_error: false,
        meta: parts.meta,
        way_past: None,
    }
}

fn error_draft(call: &ToolCall<'_>, mut parts: Parts) -> Draft {
    let masker = call.context.masker();
    for content in &mut parts.content {
        masking::error_content(masker, content);
    }
    if let Some(first) = parts.content.first_mut().filter(|_| parts.has_success_flag) {
        *first = Content::text(json!({"success": false, "error": first.as_text()}).to_string());
    }
    let mut meta = Value::Object(parts.meta);
    masker.mask_value(&mut meta);
    Draft {
        content: parts.content,
        is_error: true,
        meta: serde_json::from_value(meta).unwrap_or_default(),
        ..Draft::default()
    }
}

/// Structured content must be an object. Without a derived schema, the data's own shape decides.
fn wrap(call: &ToolCall<'_>, mut data: String) -> Option<String> {
    let envelope = call.tool.spec().envelope.as_ref();
    let wrapping = call.tool.output.as_ref().map(OutputSchema::wrapping);
    let is_object = data.starts_with('{');
    let key = match (wrapping, envelope) {
        (Some(Wrapping::Under(key)), _) => key,
        (_, Some(envelope)) if field(&data, &envelope.key).is_some() => return Some(data),
        (Some(Wrapping::AsIs), _) | (None, None) if is_object => return Some(data),
        (None, _) if data == "null" => return None,
        (_, Some(envelope)) => &envelope.key,
        _ if data.starts_with('[') => "items",
        _ => "result",
    };
    let mut head = String::from("{");
    push_key(&mut head, key);
    data.insert_str(0, &head);
    data.push('}');
    Some(data)
}

fn add_credentials(call: &ToolCall<'_>, draft: &mut Draft) {
    let touched = call.context.touched_credentials();
    if touched.is_empty() {
        return;
    }
    for (key, status) in &touched {
        let names_key = |block: &Content| block.as_text().is_some_and(|text| text.contains(key));
        let is_news = draft.is_error && !draft.content.iter().any(names_key);
        if *status == CredentialStatus::Rejected && is_news {
            let advice = format!("The credential {key} was rejected. Ask the user to replace it.");
            draft.content.push(Content::text(advice));
        }
    }
    let statuses = touched.iter();
    let statuses = statuses.map(|(key, status)| json!({"key": key, "status": status}));
    draft
        .meta
        .insert(CREDENTIALS_KEY.to_owned(), statuses.collect());
}

pub(super) fn write(call: &ToolCall<'_>, draft: &Draft) -> Written {
    let structured = draft.structured.as_deref();
    let echo = match &draft.echo {
        Echo::None => None,
        Echo::Structured => structured,
        Echo::Text(text) => Some(text.as_str()),
    };
    let data_bytes = structured.map_or(0, str::len);
    let mut out = Writer(String::with_capacity(ROOM_BYTES + data_bytes * 5 / 2));
    out.raw(r#"{"content":["#);
    let mut echo_bytes = 0;
    if let Some(echo) = echo {
        echo_bytes = out.text_block(echo);
    }
    for (index, content) in draft.content.iter().enumerate() {
        if index > 0 || echo.is_some() {
            out.raw(",");
        }
        match content.as_plain_text() {
            Some(text) => _ = out.text_block(text),
            None => out.value(content),
        }
    }
    out.raw("]");
    if let Some(structured) = structured {
        out.raw(r#","structuredContent":"#);
        out.raw(draft.noted.as_deref().unwrap_or(structured));
    }
    out.raw(r#","isError":"#);
    out.raw(if draft.is_error { "true" } else { "false" });
    write_meta(call, &mut out, &draft.meta);
    out.raw("}");
    let has_envelope = call.tool.spec().envelope.is_some();
    let media: usize = draft.content.iter().map(Content::encoded_media_bytes).sum();
    Written {
        charged: out.0.len() - media - if has_envelope { echo_bytes } else { 0 },
        json: out.0,
    }
}

/// A note in the data must not be what gets the data refused.
pub(super) fn without_note_if_over(
    call: &ToolCall<'_>,
    draft: &mut Draft,
    written: Written,
) -> Written {
    if written.charged > call.entry.caps.bytes && draft.noted.take().is_some() {
        return write(call, draft);
    }
    written
}

/// What [`write`] would charge for data that is over the byte cap by itself. To write it would take
/// three times its size, only for it to be refused.
pub(super) fn charge_if_far_over(call: &ToolCall<'_>, draft: &mut Draft) -> Option<usize> {
    const STAND_IN: &str = "{}";
    let data = (draft.structured).take_if(|data| data.len() > call.entry.caps.bytes)?;
    let bytes = match (&draft.echo, &call.tool.spec().envelope) {
        (Echo::Structured, None) => long_text::structured_bytes,
        _ => str::len,
    };
    draft.structured = Some(STAND_IN.to_owned());
    let charged = write(call, draft).charged - bytes(STAND_IN) + bytes(&data);
    draft.structured = Some(data);
    Some(charged)
}

/// The charged bytes of structured content that its copy as text also holds.
pub(super) fn repeated_bytes(call: &ToolCall<'_>, draft: &Draft) -> usize {
    match (&draft.echo, &draft.structured) {
        (Echo::Structured, Some(data)) if call.tool.spec().envelope.is_none() => data.len(),
        _ => 0,
    }
}

fn write_meta(call: &ToolCall<'_>, out: &mut Writer, meta: &Map<String, Value>) {
    let server_info = &call.shared.server_info;
    let is_modern = call.context.era() == Era::Modern;
    if is_modern {
        out.raw(r#","resultType":"complete""#);
    }
    if meta.is_empty() {
        if is_modern {
            out.raw(r#","_meta":"#);
            out.raw(&server_info.meta_json);
        }
        return;
    }
    let mut entries: BTreeMap<&str, &Value> =
        meta.iter().map(|(key, value)| (&**key, value)).collect();
    if is_modern {
        entries.insert(keys::SERVER_INFO, &server_info.value);
    }
    out.raw(r#","_meta":"#);
    out.value(&entries);
}

/// One field of a JSON object.
pub(super) fn field<'a>(json: &'a str, key: &str) -> Option<&'a str> {
    let fields: BTreeMap<Cow<'_, str>, &RawValue> = serde_json::from_str(json).ok()?;
    fields.get(key).map(|value| value.get())
}

struct Writer(String);

impl Writer {
    fn raw(&mut self, json: &str) {
        self.0.push_str(json);
    }

    /// Returns the bytes that the text took.
    fn text_block(&mut self, text: &str) -> usize {
        self.raw(r#"{"type":"text","text":"#);
        let before = self.0.len();
        push_string(&mut self.0, text);
        let bytes = self.0.len() - before;
        self.raw("}");
        bytes
    }

    fn value(&mut self, value: &(impl Serialize + ?Sized)) {
        self.raw(&serde_json::to_string(value).expect("our own types serialize into memory"));
    }
}
