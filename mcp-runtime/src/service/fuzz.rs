//! Mutated messages, read by each of our readers and by `serde_json`.

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
};
use serde_json::Value;

use super::{envelope::Envelope, incoming::decode};

const MESSAGES: &[&str] = &[
    r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","arguments":{"a":[1,"é"]}}}"#,
    r#" {"params": {"_meta": {"k": 1}, "arguments": {}, "name": "t"}, "method": "tools\/call", "id": "a\n", "jsonrpc": "2.0"} "#,
    r#"{"jsonrpc":"2.0","id":-7,"method":"resources/read","params":{"uri":"a:\/\/b","requestState":"s","inputResponses":{"k":{}}}}"#,
    r#"{"jsonrpc":"2.0","id":2,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{"roots":[]},"clientInfo":{"name":"c","version":"1"}}}"#,
    r#"{"jsonrpc":"2.0","id":3,"method":"subscriptions/listen","params":{"notifications":{"resourceSubscriptions":["a"]}}}"#,
    r#"{"jsonrpc":"2.0","id":4,"method":"ping","params":[]}"#,
    r#"{"jsonrpc":"2.0","id":5,"method":"initialize","params":"x"}"#,
];
const PIECES: &[&str] = &[
    "",
    "",
    "{",
    "}",
    "[",
    "]",
    "[]",
    "{}",
    ",",
    ":",
    "\"",
    "\\",
    "null",
    "0",
    "-",
    ".5",
    "e9",
    " ",
    "é",
    "\\u0061",
    "\\ud83d",
    r#""id":2,"#,
    r#""name":"u","#,
    r#""arguments":null,"#,
    r#""other":[],"#,
];

fn messages() -> impl Strategy<Value = String> {
    let edits = vec((any::<Index>(), 0..4_usize, select(PIECES)), 0..3);
    (select(MESSAGES), edits).prop_map(|(message, edits)| {
        let mut text = message.to_owned();
        for (at, removed, piece) in edits {
            let start = text.floor_char_boundary(at.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + removed), piece);
        }
        text
    })
}

proptest! {
    #![proptest_config(crate::fuzzing::config(4000))]

    #[test]
    fn fuzz_envelope(text in messages()) {
        let envelope = Envelope::deserialize(&text);
        if let Some(scanned) = Envelope::scan(&text) {
            prop_assert_eq!(Some(&scanned), envelope.as_ref());
        }
        if let (Some(Envelope::Request { id, method, params }), Ok(tree)) = (&envelope, serde_json::from_str::<Value>(&text)) {
            prop_assert_eq!(&tree["method"], &**method);
            let id = id.clone().into_json_value();
            // `4e9` is the same number as `4000000000`, and the reply spells it the second way.
            match tree["id"].is_f64() {
                true => prop_assert_eq!(tree["id"].as_f64(), id.as_f64()),
                false => prop_assert_eq!(&tree["id"], &id),
            }
            prop_assert_eq!(tree["params"]["name"].as_str(), params.name.as_deref());
            let arguments = params.arguments.map(|text| serde_json::from_str(text).unwrap());
            let sent = Some(&tree["params"]["arguments"]).filter(|value| value.is_object());
            prop_assert_eq!(sent, arguments.as_ref());
        }
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        match decode(text.as_bytes()) {
            Ok(_) => prop_assert!(is_json),
            Err(malformed) => prop_assert_eq!(malformed.refusal.code == -32700, !is_json),
        }
    }
}
