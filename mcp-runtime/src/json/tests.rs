use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::Value;

use super::{Document, Kind, Node, Scanner, syntax_error};

/// `text` with a few bytes replaced by something that matters in JSON.
pub(crate) fn damaged(text: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "",
        " ",
        "\n",
        "\u{c}",
        "\u{1f}",
        "\"",
        "\\",
        ",",
        ":",
        "{",
        "}",
        "[",
        "]",
        "0",
        "7",
        "-",
        "+",
        ".",
        ".0",
        ".5",
        "e",
        "e9",
        "e999",
        "null",
        "true",
        "é",
        "\\n",
        "\\u0061",
        "\\ud83d",
        "\\ude00",
        "\\ud83d\\ude00",
        "99999999999999999999",
    ];
    (text, any::<Index>(), 0..3_usize, select(PIECES)).prop_map(|(mut text, at, cut, piece)| {
        let start = text.floor_char_boundary(at.index(text.len() + 1));
        text.replace_range(start..text.floor_char_boundary(start + cut), piece);
        text
    })
}

fn json() -> impl Strategy<Value = Value> {
    let text = || prop::collection::vec(any::<char>(), 0..20).prop_map(String::from_iter);
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-1e30..1e30).prop_map(|number: f64| Value::from(number)),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn accepts(text: &str) -> bool {
    Scanner::whole(text, Scanner::value).is_some()
}

proptest! {
    #![proptest_config(crate::fuzzing::config(3000))]

    #[test]
    fn fuzz_ordinary_json_is_accepted_whole(value in json()) {
        for text in [format!("{value}"), format!("{value:#}")] {
            let padded = format!(" {text}\r\n");
            prop_assert_eq!(Scanner::whole(&padded, Scanner::value), Some(&*text));
        }
    }

    #[test]
    fn fuzz_what_is_accepted_is_a_value_to_serde(text in damaged(json().prop_map(|it| it.to_string()))) {
        prop_assert!(!accepts(&text) || serde_json::from_str::<Value>(&text).is_ok());
    }

    #[test]
    fn fuzz_a_document_reads_what_serde_reads(text in damaged(damaged(json().prop_map(|it| it.to_string())))) {
        let expected = serde_json::from_str::<Value>(&text).map_err(|error| error.to_string());
        let read = Document::parse(&text, 64).map(|document| value_of(document.root()));
        prop_assert_eq!(read.map_err(|_| syntax_error(&text).unwrap().to_string()), expected);
    }
}

fn value_of(node: Node<'_>) -> Value {
    let value = match node.kind() {
        Kind::Array => node.elements().map(value_of).collect(),
        Kind::Object => node
            .members()
            .map(|(key, it)| (key.name(), value_of(it)))
            .collect(),
        Kind::String => node.as_str().unwrap().into(),
        _ => node.text().parse().unwrap(),
    };
    assert_eq!(node.text().parse::<Value>().unwrap(), value);
    value
}

#[test]
fn only_the_last_of_a_repeated_key_is_a_member() {
    let document = Document::parse(r#"{"a":1,"b":{"a":2},"\u0061":3}"#, 2).unwrap();
    let members = document
        .root()
        .members()
        .map(|(key, it)| (key.name(), it.text()));
    assert_eq!(Vec::from_iter(members), [("b", r#"{"a":2}"#), ("a", "3")]);
    assert!(document.repeats_a_key());
}

#[test]
fn what_only_a_lenient_parser_reads_is_declined() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let long = "9".repeat(400);
    for text in [
        r#""\ud83d""#,
        r#""\ude00\ud83d""#,
        "1e999",
        "01",
        "[1,]",
        &deep,
        &long,
    ] {
        assert!(!accepts(text), "{text:.20}");
    }
    assert!(accepts(r#""\ud83d\ude00""#));
}
