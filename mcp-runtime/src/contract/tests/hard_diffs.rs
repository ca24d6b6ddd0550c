//! Schemas that are large, shared, recursive or full of unions.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{breaks, changes, diff, giving, object, taking};

fn reference(index: usize) -> Value {
    json!({"$ref": format!("#/$defs/D{index}")})
}

/// `length` definitions, each made from a reference to the next, and then `last`.
fn chain(length: usize, link: impl Fn(Value) -> Value, last: &str) -> Value {
    let mut schema = object(&reference(0));
    for index in 0..length {
        schema["$defs"][format!("D{index}")] = link(reference(index + 1));
    }
    schema["$defs"][format!("D{length}")] = json!({"type": last});
    taking(schema)
}

fn of_input(old: Value, new: Value) -> Vec<String> {
    diff(taking(object(&old)), taking(object(&new)))
}

#[test]
fn the_last_of_many_values_is_missed() {
    for count in [1_100, 30_000] {
        let constants =
            |n| json!({"oneOf": Value::from_iter((0..n).map(|it| json!({"const": it})))});
        let listed = |n| json!({"enum": Value::from_iter(0..n)});
        let expected = [format!(
            "BREAKING  t: input.x: values removed: {}",
            count - 1
        )];
        assert_eq!(of_input(constants(count), constants(count - 1)), expected);
        assert_eq!(of_input(listed(count), listed(count - 1)), expected);
        assert!(!breaks(&of_input(constants(count - 1), constants(count))));
    }
}

#[test]
fn a_type_is_compared_behind_any_number_of_references() {
    for length in [33, 5_000] {
        let [old, new] = ["string", "integer"].map(|last| chain(length, |next| next, last));
        let expected = ["BREAKING  t: input.x: type was string, now integer"];
        assert_eq!(diff(old, new), expected);
    }
}

#[test]
fn what_is_too_deep_to_compare_is_a_break() {
    let links: [fn(Value) -> Value; 2] =
        [|next| object(&next), |next| json!({"allOf": [next, {}]})];
    for link in links {
        let found = diff(chain(2_000, link, "integer"), chain(2_000, link, "number"));
        let expected = ["BREAKING  t: input: changed, and too intricate to compare in full"];
        assert_eq!(found, expected);
    }
}

/// There are 2^40 paths to the last definition, so this ends only if each is compared once.
#[test]
fn definitions_that_each_use_the_next_twice_are_compared_in_full() {
    let links: [fn(Value) -> Value; 4] = [
        |next| json!({"type": "object", "properties": {"a": next, "b": next}}),
        |next| json!({"anyOf": [next, next]}),
        |next| json!({"allOf": [next, next]}),
        |next| json!({"anyOf": [object(&next), {"type": "array", "items": next}]}),
    ];
    for link in links {
        let [narrow, wide] = ["integer", "number"].map(|last| chain(40, link, last));
        let widened = diff(narrow.clone(), wide.clone());
        assert!(!widened.is_empty() && !breaks(&widened), "{widened:#?}");
        let narrowed = diff(wide, narrow);
        assert!(narrowed[0].starts_with("BREAKING"), "{narrowed:#?}");
        assert!(narrowed[0].ends_with("type was number, now integer"));
        assert!(narrowed.len() < 100);
    }
}

#[test]
fn long_lists_of_tools_properties_and_variants_are_compared_in_full() {
    let tools = Vec::from_iter((0..30_000).map(|it| json!({"name": format!("t{it}")})));
    assert_eq!(changes(&tools, &tools[1..], true).len(), 1);

    let names = |n| (0..n).map(|it| format!("p{it}"));
    let wide = |n| json!({"properties": Value::from_iter(names(n).zip(std::iter::repeat(json!({})))), "required": Value::from_iter(names(n))});
    let expected = ["BREAKING  t: input.x.p9999: argument removed"];
    assert_eq!(of_input(wide(10_000), wide(9_999)), expected);

    let variants = |n| json!({"oneOf": Value::from_iter(names(n).map(|it| variant(&it, &[])))});
    let expected = [r#"BREAKING  t: input.x: may no longer be object whose kind is "p4999""#];
    assert_eq!(of_input(variants(5_000), variants(4_999)), expected);
}

#[test]
fn a_change_in_a_large_recursive_union_is_reported_once() {
    let expression = |last: &str| {
        let operand =
            json!({"anyOf": [reference(0), {"type": "null"}], "description": "An operand."});
        let mut variants = Vec::from_iter((0..200).map(|it| variant(&format!("op{it}"), &[])));
        for variant in &mut variants {
            variant["properties"]["operand"] = operand.clone();
        }
        variants[199]["properties"]["n"] = json!({"type": last});
        let mut schema = object(&reference(0));
        schema["$defs"] = json!({"D0": {"oneOf": variants}});
        taking(schema)
    };
    assert_eq!(
        diff(expression("integer"), expression("number")),
        ["changed   t: input.x.n: type was integer, now number"]
    );
}

fn variant(kind: &str, required: &[&str]) -> Value {
    let required = [&["kind"], required].concat();
    json!({"type": "object", "properties": {"kind": {"const": kind}}, "required": required})
}

#[test]
fn a_field_that_one_branch_needs_is_not_called_required() {
    let shapes =
        |circle| json!({"oneOf": [variant("square", &["side"]), variant("circle", circle)]});
    assert_eq!(
        of_input(shapes(&[]), shapes(&["radius"])),
        [r#"BREAKING  t: input.x.radius: needed when kind is "circle""#]
    );
    assert_eq!(
        of_input(variant("square", &["side"]), shapes(&["radius"])),
        [r#"changed   t: input.x: may now also be object whose kind is "circle""#]
    );

    let plain = json!({"type": "object", "properties": {"a": {}, "b": {}}});
    let mut either = plain.clone();
    either["anyOf"] = json!([{"required": ["a"]}, {"required": ["b"]}]);
    let found = of_input(plain, either);
    let expected = "BREAKING  t: input.x.a: needed by one alternative";
    assert!(found[0].starts_with(expected), "{found:?}");

    let optional = json!({"type": "object", "properties": {"a": {}}});
    let needs_a = json!({"type": "object", "properties": {"a": {}}, "required": ["a"]});
    let other = json!({"type": "object", "properties": {"b": {}}});
    let found = of_input(optional, json!({"anyOf": [needs_a, other]}));
    assert!(!breaks(&found), "{found:?}");
}

#[test]
fn no_narrowing_hides_behind_a_keyword() {
    let around = |schema: &Value, inner: &str| {
        let mut root = object(schema);
        root["$defs"] = json!({"D0": {"type": inner}});
        if schema["$ref"] == "#named" {
            root["$defs"]["D0"]["$anchor"] = "named".into();
        }
        taking(root)
    };
    for schema in [
        json!({"patternProperties": {"^a": reference(0)}}),
        json!({"if": {"type": "array"}, "then": {"items": reference(0)}}),
        json!({"$ref": "#named"}),
    ] {
        let found = diff(around(&schema, "number"), around(&schema, "integer"));
        assert!(breaks(&found), "{schema}");
    }
    let pairs = json!([
        [{"maximum": 9_007_199_254_740_993_u64}, {"maximum": 9_007_199_254_740_992_u64}],
        [{"allOf": [{"pattern": "a"}, {"pattern": "b"}]}, {"allOf": [{"pattern": "a"}, {"pattern": "c"}]}],
        [{"type": "array"}, {"type": "array", "unevaluatedItems": false}],
        [{"type": "object"}, {"type": "object", "propertyNames": false}],
        [{"anyOf": [{"type": "integer"}, {"type": "number"}]}, {"oneOf": [{"type": "integer"}, {"type": "number"}]}],
    ]);
    for pair in pairs.as_array().unwrap() {
        assert!(
            breaks(&of_input(pair[0].clone(), pair[1].clone())),
            "{pair}"
        );
    }
    let row = |id| json!({"type": "object", "properties": {"id": {"type": id}}});
    let either = json!({"anyOf": [row("integer"), row("string")]});
    assert!(breaks(&diff(giving(row("integer")), giving(either))));
}

#[test]
fn closing_the_schema_of_a_tool_without_arguments_breaks_nothing() {
    let released = taking(json!({"type": "object", "properties": {}}));
    let strict =
        json!({"type": "object", "properties": {}, "required": [], "additionalProperties": false});
    assert_eq!(
        diff(released, taking(strict.clone())),
        ["changed   t: input: other keys are no longer allowed"]
    );
    let takes_anything = taking(json!({"type": "object"}));
    assert!(breaks(&diff(takes_anything, taking(strict))));
}

const DEFINITIONS: usize = 3;

/// Every object has the same properties, because a new optional one is by convention no break.
fn definition() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        prop::sample::select(&["integer", "number", "string"]).prop_map(|it| json!({"type": it})),
        prop::sample::subsequence(vec![1, 2], 1..=2).prop_map(|it| json!({"enum": it})),
    ];
    let member = prop_oneof![leaf.clone(), (0..DEFINITIONS).prop_map(reference)];
    let required = prop::sample::subsequence(vec!["a", "b"], 0..=1);
    let record = (member.clone(), member, required).prop_map(
        |(a, b, required)| json!({"type": "object", "properties": {"a": a, "b": b}, "required": required}),
    );
    prop::collection::vec(prop_oneof![1 => leaf, 3 => record], 1..=3)
        .prop_map(|options| json!({"anyOf": options}))
}

fn instances() -> Vec<Value> {
    let mut all = vec![
        json!(1),
        json!(2),
        json!(3),
        json!(1.5),
        json!("a"),
        json!({}),
    ];
    let mut level = all.clone();
    for _ in 0..3 {
        let wrap = |it: &Value| [json!({"a": it}), json!({"b": it}), json!({"a": it, "b": 1})];
        level = level.iter().flat_map(wrap).collect();
        all.extend(level.clone());
    }
    all
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_change_that_refuses_a_valid_input_always_breaks(
        mut definitions in prop::collection::vec(definition(), DEFINITIONS),
        (at, replacement) in (0..DEFINITIONS, definition()),
    ) {
        let schema = |all: &[Value]| {
            let named = all.iter().enumerate().map(|(index, it)| (format!("D{index}"), it.clone()));
            json!({"$ref": "#/$defs/D0", "$defs": Value::from_iter(named)})
        };
        let old = schema(&definitions);
        definitions[at] = replacement;
        let new = schema(&definitions);
        let [before, after] = [&old, &new].map(|it| jsonschema::validator_for(it).unwrap());
        let refused = instances().into_iter().find(|it| before.is_valid(it) && !after.is_valid(it));
        prop_assert!(refused.is_none() || breaks(&diff(taking(old), taking(new))), "{refused:?}");
    }
}
