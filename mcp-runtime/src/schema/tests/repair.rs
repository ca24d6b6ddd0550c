//! Repairs against supplied schemas. Those of Rust types are in the end-to-end tests.

use serde_json::{Value, json};

use crate::schema::{InputSchema, Leniency};

fn repair(properties: Value, json: &str) -> String {
    let schema = json!({"type": "object", "properties": properties, "additionalProperties": false});
    let repaired = InputSchema::supplied(schema)
        .unwrap()
        .repair(json, Leniency::default());
    repaired.unwrap_or_else(|problems| problems.to_string())
}

#[test]
fn repair_keeps_every_digit() {
    let integers = json!({"id": {"type": "integer"}, "n": {"type": "integer"}});
    let repaired = repair(
        integers,
        r#"{"id":"170141183460469231731687303715884105727","n":2.0}"#,
    );
    assert_eq!(
        repaired,
        r#"{"id":170141183460469231731687303715884105727,"n":2}"#
    );
}

#[test]
fn a_repeated_key_cannot_slip_past_a_condition() {
    let schema = json!({
        "type": "object", "if": {"properties": {"k": {"const": "x"}}}, "then": {"required": ["y"]},
    });
    let input = InputSchema::supplied(schema).unwrap();
    let (last_is_x, first_is_x) = (r#"{"k":"a","\u006b":"x"}"#, r#"{"k":"x","k":"a"}"#);
    assert!(!input.accepts(last_is_x).unwrap() && !input.accepts(first_is_x).unwrap());
    assert!(input.repair(last_is_x, Leniency::default()).is_err());
    assert_eq!(
        input.repair(first_is_x, Leniency::default()).unwrap(),
        r#"{"k":"a"}"#
    );
}

#[test]
fn an_open_object_has_a_key_renamed_only_if_it_is_required() {
    let properties = json!({"user_id": {}, "dry_run": {}});
    let schema = json!({"type": "object", "properties": properties, "required": ["user_id"]});
    let input = InputSchema::supplied(schema).unwrap();
    let repaired = input.repair(r#"{"userId":1,"dryRun":2}"#, Leniency::default());
    assert_eq!(repaired.unwrap(), r#"{"user_id":1,"dryRun":2}"#);
}

#[test]
fn a_key_keeps_its_name_if_another_variant_takes_it() {
    let variants = json!([{"properties": {"A": {}}, "required": ["A"]}, {"type": "object"}]);
    let properties = json!({"it": {"anyOf": variants}, "n": {"type": "integer"}});
    let repaired = repair(properties, r#"{"it":{"a":1},"n":"2"}"#);
    assert_eq!(repaired, r#"{"it":{"a":1},"n":2}"#);
}

#[test]
fn two_readings_are_both_named() {
    let properties = json!({
        "user_id": {}, "userId": {}, "dry_run": {},
        "case": {"enum": ["ab", "AB"]},
        "sort": {"enum": ["-date"]},
        "grid": {"type": "array", "items": {"type": "array"}},
        "size": {"type": ["integer", "null"]},
    });
    for (json, expected) in [
        (r#"{"UserID":1}"#, "It could mean `userId` or `user_id`"),
        (
            r#"{"dryRun":1,"DryRun":2}"#,
            "Both it and `DryRun` could mean `dry_run`",
        ),
        (r#"{"case":"Ab"}"#, r#"It could mean "AB" or "ab""#),
        (r#"{"grid":[1,2]}"#, "send [[1], [2]] or [[1, 2]]"),
        (r#"{"grid":{}}"#, "send [] or [{}]"),
        (r#"{"size":"null"}"#, "send null, or leave the key out"),
        (r#"{"sort":"date"}"#, r#"sort: must be "-date""#),
        (r#"{"userId":1,"USERID":2}"#, r#"{"userId":1,"user_id":2}"#),
    ] {
        let outcome = repair(properties.clone(), json);
        assert!(outcome.contains(expected), "{json}: {outcome}");
    }
}

#[test]
fn the_canonical_text_is_sorted_and_has_no_defaults() {
    let inner = json!({"properties": {"n": {"default": 1.0}}, "default": {"n": 1}});
    let schema = json!({"type": "object", "properties": {"o": inner, "l": {"items": inner}}});
    let json = r#"{"z":"\u0041\n", "o":{}, "l":[{"n":1},{"n":2e0}], "b":[-0,0.50,1e30]}"#;
    assert_eq!(
        InputSchema::supplied(schema).unwrap().canonical(json),
        r#"{"b":[0,0.5,1e+30],"l":[{},{"n":2}],"z":"A\n"}"#
    );
}
