use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::Shape;
use crate::json::tests::damaged;

/// Each schema, with a valid instance.
fn cases() -> Vec<(Value, Value)> {
    let byte = json!({"type": "integer", "format": "uint8", "minimum": 0, "maximum": 255});
    let row = json!({
        "type": "object",
        "properties": {"a": byte, "b": {"type": ["string", "null"], "maxLength": 2}, "c": true},
        "required": ["a", "c"],
        "additionalProperties": false,
    });
    vec![
        (byte.clone(), json!(25)),
        (json!({"type": "integer"}), json!(-10)),
        (
            json!({"type": "number", "minimum": 0.5, "maximum": 7}),
            json!(0.5),
        ),
        (
            json!({"type": "string", "minLength": 2, "description": "x"}),
            json!("éa"),
        ),
        (
            json!({"type": "string", "enum": ["a", "b7", 7]}),
            json!("b7"),
        ),
        (json!({"const": 7}), json!(7)),
        (
            json!({"anyOf": [byte, {"type": "boolean"}, {"type": "null"}]}),
            json!(9),
        ),
        (
            json!({"type": "array", "items": byte, "minItems": 2, "maxItems": 2}),
            json!([1, 234]),
        ),
        (
            json!({"type": "object", "additionalProperties": byte}),
            json!({"k": 70}),
        ),
        (
            json!({"type": "array", "items": row}),
            json!([{"c": [{}], "a": 77, "b": "xy"}]),
        ),
    ]
}

fn is_valid(schema: &Value, text: &str) -> bool {
    serde_json::from_str(text).is_ok_and(|instance| jsonschema::is_valid(schema, &instance))
}

#[test]
fn valid_instances_are_confirmed() {
    for (schema, instance) in cases() {
        let shape = Shape::of(&schema).unwrap();
        assert!(shape.confirms(&format!("{instance}")), "{schema}");
        assert!(shape.confirms(&format!("{instance:#}")), "{schema}");
    }
}

#[test]
fn a_keyword_that_is_not_checked_gives_no_shape() {
    for schema in [
        json!({"type": "string", "pattern": "^(?!a)"}),
        json!({"type": ["integer", "string"], "format": "regex"}),
        json!({"type": "array", "items": {"type": "integer", "multipleOf": 2}}),
        json!({"type": "array", "uniqueItems": true}),
        json!({"type": "object", "required": ["undeclared"]}),
        json!({"type": "object", "anyOf": [{"required": ["a"]}]}),
        json!({"const": 1, "enum": [2]}),
        json!({"minimum": 1}),
        json!({"$ref": "#"}),
    ] {
        assert!(Shape::of(&schema).is_none(), "{schema}");
    }
}

#[test]
fn a_missing_repeated_or_disguised_key_is_not_confirmed() {
    let schema =
        json!({"type": "object", "properties": {"a": {"type": "null"}}, "required": ["a"]});
    let shape = Shape::of(&schema).unwrap();
    for text in [
        r#"{"b":null}"#,
        r#"{"a":null,"a":1}"#,
        r#"{"a":1,"a":null}"#,
        r#"{"a":null,"\u0061":1}"#,
    ] {
        assert!(!shape.confirms(text), "{text}");
    }
}

proptest! {
    #![proptest_config(crate::fuzzing::config(4000))]

    #[test]
    fn fuzz_what_is_confirmed_is_valid(
        (schema, text) in select(cases()).prop_flat_map(|(schema, instance)| {
            (Just(schema), damaged(Just(instance.to_string())))
        })
    ) {
        prop_assert!(!Shape::of(&schema).unwrap().confirms(&text) || is_valid(&schema, &text));
    }
}
