//! Writes JSON text piece by piece.

/// Appends `text` as a JSON string, exactly as `serde_json` writes it.
pub(crate) fn push_string(json: &mut String, text: &str) {
    let (plain, rest) = text.split_at(super::scanner::plain_prefix(text.as_bytes()));
    json.push('"');
    json.push_str(plain);
    escaped_pieces(rest).for_each(|piece| json.push_str(&piece));
    json.push('"');
}

/// `text` as it stands between the quotes of a JSON string.
pub(crate) fn escaped_pieces(mut text: &str) -> impl Iterator<Item = String> {
    // The crate reserves six bytes for each that it is given, so it gets one piece at a time.
    const PIECE_BYTES: usize = 16 * 1024;
    std::iter::from_fn(move || {
        let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
        text = rest;
        (!piece.is_empty()).then(|| {
            let mut quoted = json_escape_simd::escape(piece);
            quoted.pop();
            quoted.remove(0);
            quoted
        })
    })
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
            let mut json = String::new();
            super::push_string(&mut json, &text);
            prop_assert_eq!(json, serde_json::to_string(&text).unwrap());
        }
    }
}
