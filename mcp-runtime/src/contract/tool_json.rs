//! Reads tool definitions and results in the protocol's own JSON, from any server.

use serde_json::Value;

use crate::wire::keys;

pub(crate) fn name(tool: &Value) -> &str {
    tool["name"].as_str().unwrap_or_default()
}

pub(crate) fn find<'a>(tools: &'a [Value], wanted: &str) -> Option<&'a Value> {
    tools.iter().find(|tool| tool["name"] == wanted)
}

/// The scopes that a tool of this runtime says it needs.
#[cfg(feature = "testing")]
pub(crate) fn scopes(tool: &Value) -> std::collections::BTreeSet<&str> {
    let scopes = tool["_meta"][crate::catalog::tool::SCOPES_KEY].as_array();
    scopes
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect()
}

pub(crate) fn is_error(result: &Value) -> bool {
    result["isError"] == true
}

pub(crate) fn blocks(result: &Value) -> impl Iterator<Item = &Value> {
    result["content"].as_array().into_iter().flatten()
}

pub(crate) fn texts(result: &Value) -> impl Iterator<Item = &str> {
    blocks(result).filter_map(|block| block["text"].as_str())
}

/// The structured content, without the note that a server of ours may have put into it.
pub(crate) fn structured(result: &Value) -> Option<Value> {
    let mut structured = result.get("structuredContent")?.clone();
    if let Value::Object(members) = &mut structured {
        members.shift_remove(keys::NOTE);
    }
    Some(structured)
}

/// The structured content, or else the first text block: as JSON if it is JSON.
pub(crate) fn data(result: &Value) -> Value {
    match (structured(result), texts(result).next()) {
        (Some(structured), _) => structured,
        (None, Some(text)) => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        (None, None) => Value::Null,
    }
}

/// A page of text ends with a note that holds its cursor.
pub(crate) fn next_cursor(result: &Value) -> Option<String> {
    let note = texts(result).skip(1).last();
    match note.filter(|it| it.starts_with("This page has bytes ")) {
        Some(note) => Some(note.rsplit_once("\nnextCursor: ")?.1.to_owned()),
        None => next_page(&data(result)).map(str::to_owned),
    }
}

/// The cursor in a page of data, or in the result of a list request.
pub(crate) fn next_page(page: &Value) -> Option<&str> {
    page["nextCursor"].as_str().filter(|it| !it.is_empty())
}

/// The argument that takes a page's `nextCursor`: `cursor`, unless the tool renamed it.
pub(crate) fn cursor_argument(tool: &Value) -> &str {
    let Some(arguments) = tool["inputSchema"]["properties"].as_object() else {
        return "cursor";
    };
    let takes_cursor = |schema: &Value| {
        let description = schema["description"].as_str().unwrap_or_default();
        description.contains("nextCursor")
    };
    match arguments.iter().find(|(_, schema)| takes_cursor(schema)) {
        Some((name, _)) if !arguments.contains_key("cursor") => name,
        _ => "cursor",
    }
}

/// The definitions in `{"tools": [...]}`, in a JSON-RPC reply that holds that, or in a bare list.
#[cfg(feature = "testing")]
pub(crate) fn listed(list: &Value) -> Option<&[Value]> {
    let list = without_envelope(list);
    Some(list.get("tools").unwrap_or(list).as_array()?)
}

/// The `result` of a JSON-RPC reply. Anything else stays as it is.
#[cfg(feature = "testing")]
pub(crate) fn without_envelope(list: &Value) -> &Value {
    match list.get("result") {
        Some(result) if list.get("tools").is_none() => result,
        _ => list,
    }
}

/// What the hints say that a tool does, with the protocol's cautious defaults.
pub(crate) fn effect(tool: &Value) -> &'static str {
    let hints = &tool["annotations"];
    if hints["readOnlyHint"] == true {
        "read-only"
    } else if hints["destructiveHint"] == false {
        "additive"
    } else {
        "destructive"
    }
}

#[cfg(feature = "testing")]
pub(crate) fn error_result(message: impl std::fmt::Display) -> Value {
    let text = message.to_string();
    serde_json::json!({"content": [{"type": "text", "text": text}], "isError": true})
}
