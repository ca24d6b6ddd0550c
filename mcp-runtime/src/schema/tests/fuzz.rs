//! Our validators against each other, and against the `jsonschema` crate.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::json::Document;
use crate::json::tests::damaged;
use crate::schema::{InputSchema, Keywords, Leniency, Validator, shape::Shape};

const DIALECTS: [&str; 5] = [
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-06/schema#",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2019-09/schema",
    "https://json-schema.org/draft/2020-12/schema",
];

fn one_of(values: Value) -> impl Strategy<Value = Value> + Clone {
    select(values.as_array().unwrap().clone())
}

fn key() -> impl Strategy<Value = &'static str> + Clone {
    select(&["a", "b", "ab", "A", "é\n"][..])
}

/// Drawn from few values, so that they often meet a schema's.
pub(super) fn instance() -> impl Strategy<Value = Value> {
    let leaf = one_of(json!([
        null,
        true,
        false,
        0,
        1,
        -1,
        2,
        6,
        2.5,
        0.3,
        3.0,
        1e30,
        u64::MAX,
        "",
        "a",
        "A",
        "ab",
        "é😀",
        "1",
        "null",
        "[1]",
        "a,b",
        "2024-02-29",
        "a@b.example",
        [],
        {},
    ]));
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 1..4).prop_map(Value::from),
            vec((key(), inner), 1..4).prop_map(Value::from_iter),
        ]
    })
}

fn merged(parts: Vec<Value>) -> Value {
    let keywords = parts
        .into_iter()
        .filter_map(|part| part.as_object().cloned());
    keywords.flatten().collect::<Keywords>().into()
}

/// Any list of types, with any of the keywords that a [`Shape`] knows for them.
fn scalar_schema() -> impl Strategy<Value = Value> {
    let numeric = json!([
        {"minimum": 0}, {"minimum": 0.5}, {"maximum": 2.5}, {"maximum": u64::MAX},
    ]);
    let textual = json!([
        {"minLength": 1}, {"maxLength": 2}, {"pattern": "^\\w$"}, {"format": "date"},
    ]);
    let names = subsequence(
        vec!["null", "boolean", "integer", "number", "string"],
        1..=3,
    );
    let keywords = (vec(one_of(numeric), 0..3), vec(one_of(textual), 0..3));
    (names.prop_shuffle(), keywords).prop_map(|(names, (numeric, textual))| {
        let mut parts = vec![match names[..] {
            [only] => json!({"type": only}),
            _ => json!({"type": names}),
        }];
        if names.contains(&"integer") || names.contains(&"number") {
            parts.extend(numeric);
        }
        if names.contains(&"string") {
            parts.extend(textual);
        }
        merged(parts)
    })
}

/// Keywords that a [`Shape`] knows.
fn plain_schema() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        1 => one_of(json!([{}, {"enum": ["a", "ab", 1, []]}])),
        5 => scalar_schema(),
    ];
    leaf.prop_recursive(3, 10, 3, |inner| {
        let object = (
            vec((key(), inner.clone()), 1..3),
            inner.clone(),
            any::<[bool; 2]>(),
        );
        prop_oneof![
            (inner.clone(), 0..3)
                .prop_map(|(it, least)| json!({"type": "array", "items": it, "minItems": least})),
            vec(inner, 1..3).prop_map(|variants| json!({"anyOf": variants})),
            object.prop_map(|(properties, others, [requires, is_closed])| json!({
                "type": "object",
                "required": if requires { vec![properties[0].0] } else { vec![] },
                "properties": Value::from_iter(properties),
                "additionalProperties": if is_closed { false.into() } else { others },
            })),
        ]
    })
}

/// Any keywords, not always valid in the dialect.
pub(super) fn schema() -> impl Strategy<Value = Value> {
    let assertion = one_of(json!([
        {"type": "integer"}, {"type": "number"}, {"type": "string"}, {"type": "array"},
        {"type": "object"}, {"type": ["null", "boolean"]}, {"const": "a"}, {"const": 3},
        {"const": {"a": 1}}, {"enum": ["a", "ab", 1.0, [0], null]}, {"enum": ["A"]}, {"minimum": 0},
        {"maximum": 2.5}, {"maximum": u64::MAX - 1}, {"exclusiveMinimum": 1}, {"multipleOf": 2},
        {"maximum": 2, "exclusiveMaximum": true}, {"multipleOf": 0.1}, {"minLength": 2},
        {"maxLength": 1}, {"pattern": "^\\w+$"}, {"pattern": "a(?!b)"}, {"format": "date"},
        {"format": "email"}, {"minItems": 2}, {"maxItems": 1}, {"uniqueItems": true},
        {"minProperties": 2}, {"maxProperties": 1}, {"required": ["a"]}, {"required": ["b", "a"]},
        {"dependentRequired": {"a": ["b"]}}, {"dependencies": {"b": ["ab"]}}, {"minContains": 0},
        {"minContains": 2}, {"maxContains": 1}, {"additionalProperties": false},
        {"additionalItems": false}, {"unevaluatedProperties": false}, {"unevaluatedItems": false},
        {"items": {"$ref": "#"}}, {"properties": {"a": {"$ref": "#"}}}, {"default": 1},
        {"$ref": "#/definitions/shared"},
    ]));
    let leaf = vec(assertion.clone(), 0..3).prop_map(merged);
    let body = leaf.prop_recursive(3, 12, 3, move |inner| {
        let single = [
            "items",
            "additionalItems",
            "contains",
            "additionalProperties",
            "propertyNames",
            "not",
            "if",
            "then",
            "else",
            "unevaluatedItems",
            "unevaluatedProperties",
        ];
        let lists = ["allOf", "anyOf", "oneOf", "prefixItems", "items"];
        let maps = [
            "properties",
            "properties",
            "patternProperties",
            "dependentSchemas",
            "dependencies",
        ];
        let named = vec((key(), inner.clone()), 1..3).prop_map(Value::from_iter);
        let part = prop_oneof![
            assertion.clone(),
            (select(single.to_vec()), inner.clone()).prop_map(|(keyword, it)| json!({keyword: it})),
            (select(lists.to_vec()), vec(inner, 1..4))
                .prop_map(|(keyword, it)| json!({keyword: it})),
            (select(maps.to_vec()), named).prop_map(|(keyword, it)| json!({keyword: it})),
        ];
        vec(part, 1..4).prop_map(merged)
    });
    (select(&DIALECTS[..]), body, plain_schema()).prop_map(|(dialect, mut schema, shared)| {
        schema["$schema"] = dialect.into();
        schema["definitions"] = json!({"shared": shared});
        schema
    })
}

fn is_valid(validator: &Validator, json: &str) -> bool {
    Document::parse(json, 64).is_ok_and(|document| validator.is_valid(document.root()))
}

proptest! {
    #![proptest_config(crate::fuzzing::config(300))]

    #[test]
    fn fuzz_rules_agree_with_the_oracle(schema in schema(), instances in vec(instance(), 20)) {
        let (ours, oracle) = (Validator::supplied(schema.clone()), jsonschema::validator_for(&schema));
        prop_assert_eq!(ours.is_ok(), oracle.is_ok(), "{}", schema);
        if let (Ok(ours), Ok(oracle)) = (ours, oracle) {
            for instance in instances {
                let (json, expected) = (instance.to_string(), oracle.is_valid(&instance));
                prop_assert_eq!(is_valid(&ours, &json), expected, "{} on {}", schema, json);
                prop_assert_eq!(ours.check(&json).is_ok(), expected, "{} on {}", schema, json);
            }
        }
    }

    #[test]
    fn fuzz_what_a_shape_confirms_meets_the_rules(
        schema in plain_schema(),
        texts in vec(damaged(instance().prop_map(|it| it.to_string())), 20),
        instances in vec(instance(), 20),
    ) {
        let (shape, rules) = (Shape::of(&schema).unwrap(), Validator::supplied(schema.clone()).unwrap());
        for json in texts.into_iter().chain(instances.iter().map(Value::to_string)) {
            prop_assert!(!shape.confirms(&json) || is_valid(&rules, &json), "{} on {}", schema, json);
        }
    }

    #[test]
    fn fuzz_a_repair_is_valid_and_final(schema in plain_schema(), instances in vec(instance(), 20)) {
        let schema = json!({"type": "object", "properties": {"it": schema}, "additionalProperties": false});
        let (input, oracle) = (InputSchema::supplied(schema.clone()).unwrap(), jsonschema::validator_for(&schema).unwrap());
        let leniency = Leniency { numbers_as_text: true, ..Leniency::default() };
        for instance in instances {
            let json = json!({"it": instance}).to_string();
            let repaired = input.repair(&json, leniency);
            prop_assert!(repaired.is_ok() || !input.accepts(&json).unwrap(), "{} on {}", schema, json);
            if let Ok(repaired) = repaired {
                prop_assert!(oracle.is_valid(&repaired.parse().unwrap()), "{} on {}", schema, json);
                prop_assert_eq!(input.repair(&repaired, leniency).map(|it| input.canonical(&it)), Ok(input.canonical(&repaired)), "{} on {}", schema, json);
            }
        }
    }
}
