//! Writes JSON text piece by piece.

/// Appends `text` as a JSON string, exactly as `serde_json` writes it.
pub(crate) fn push_string(json: &mut String, text: &str) {
    if super::scanner::plain_prefix(text.as_bytes()) == text.len() {
        json.extend(["\"", text, "\""]);
    } else {
        json.push_str(&serde_json::Value::from(text).to_string());
    }
}

/// As [`push_string`], for text that may be long.
pub(crate) fn write_string(json: &mut Vec<u8>, text: &str) {
    // The crate reserves six bytes for each that it is given, so it gets one piece at a time.
    const PIECE_BYTES: usize = 16 * 1024;
    let mut escaped = Vec::new();
    let mut rest = text;
    json.push(b'"');
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
        escaped.clear();
        json_escape_simd::escape_into(piece, &mut escaped);
        json.extend_from_slice(&escaped[1..escaped.len() - 1]);
        rest = after;
    }
    json.push(b'"');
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::fuzzing::config(100))]

        #[test]
        fn a_string_is_written_as_serde_json_writes_it(
            unit in r#"([\x00-\x7f"\\]|\PC){0,40}"#,
            times in prop_oneof![Just(1_usize), 1..1500_usize],
        ) {
            let text = unit.repeat(times);
            let mut json = Vec::new();
            super::write_string(&mut json, &text);
            prop_assert_eq!(json, serde_json::to_vec(&text).unwrap());
        }
    }
}
