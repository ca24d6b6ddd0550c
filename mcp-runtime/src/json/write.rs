//! Writes JSON text piece by piece.

/// Appends `text` as a JSON string, exactly as `serde_json` writes it.
pub(crate) fn push_string(json: &mut String, text: &str) {
    if super::scanner::plain_prefix(text.as_bytes()) == text.len() {
        json.extend(["\"", text, "\""]);
    } else {
        json.push_str(&serde_json::Value::from(text).to_string());
    }
}

/// Begins the next element of the list that `json` ends in.
pub(crate) fn push_separator(json: &mut String) {
    if !json.ends_with(['[', '{']) {
        json.push(',');
    }
}

/// Begins the next member of the object that `json` ends in.
pub(crate) fn push_key(json: &mut String, name: &str) {
    push_separator(json);
    push_string(json, name);
    json.push(':');
}
