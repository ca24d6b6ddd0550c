//! What an import costs, counted in allocations, which do not depend on the machine's speed.

use serde_json::{Value, json};

use super::OpenApi;

/// A description with this many operations, and as many of whatever they share.
type Growing = fn(usize) -> Value;

fn named(count: usize, value: impl Fn(usize) -> Value) -> Value {
    Value::from_iter((0..count).map(|index| (format!("n{index}"), value(index))))
}

fn names(count: usize) -> Value {
    Value::from_iter((0..count).map(|index| format!("n{index}")))
}

fn wide_object(count: usize) -> Value {
    let properties = named(count, |_| json!({"type": "string"}));
    json!({"type": "object", "properties": properties, "required": names(count)})
}

fn to(name: &str) -> Value {
    json!({"$ref": format!("#/components/{name}")})
}

fn content(media_type: &str, schema: Value) -> Value {
    json!({"content": {media_type: {"schema": schema}}})
}

fn in_query(schema: Value) -> Value {
    json!({"parameters": [{"in": "query", "name": "a", "schema": schema}]})
}

fn sharing(count: usize, operation: Value, components: Value) -> Value {
    let path = |index| (format!("/things{index}"), json!({"get": operation}));
    let mut paths = Value::from_iter((0..count).map(path));
    paths["/sound"] = json!({"get": {}});
    json!({"openapi": "3.0.3", "paths": paths, "components": components})
}

/// Each link leads to the next, and the last to `end`.
fn chain(count: usize, end: &str) -> Value {
    let link = |index: usize| {
        let next = match index + 1 < count {
            true => to(&format!("n{}", index + 1)),
            false => to(end),
        };
        json!({"type": "object", "properties": {"next": next}})
    };
    sharing(count / 10, in_query(to("n0")), named(count, link))
}

const SHAPES: [(&str, Growing); 10] = [
    ("an enum", |count| {
        let shared = json!({"type": "string", "enum": names(count)});
        sharing(count / 100, in_query(to("a")), json!({"a": shared}))
    }),
    ("a chain that ends broken", |count| chain(count / 4, "none")),
    ("a chain that leads back", |count| chain(count / 4, "n0")),
    ("a parameter with its schema inside", |count| {
        let shared = json!({"in": "query", "name": "a", "schema": wide_object(count)});
        let operation = json!({"parameters": [to("a")]});
        sharing(count / 100, operation, json!({"a": shared}))
    }),
    ("a reply", |count| {
        let operation = json!({"responses": {"200": content("application/json", to("a"))}});
        sharing(count / 100, operation, json!({"a": wide_object(count)}))
    }),
    ("a body", |count| {
        let operation = json!({"requestBody": content("application/json", to("a"))});
        sharing(count / 100, operation, json!({"a": wide_object(count)}))
    }),
    ("a multipart body", |count| {
        let operation = json!({"requestBody": content("multipart/form-data", to("a"))});
        sharing(count / 100, operation, json!({"a": wide_object(count)}))
    }),
    ("the media types of a body", |count| {
        let shared = json!({"content": named(count, |_| json!({}))});
        let operation = json!({"requestBody": to("a")});
        sharing(count / 100, operation, json!({"a": shared}))
    }),
    ("a header's default", |count| {
        let schema = json!({"type": "array", "default": names(count * 2)});
        let shared = json!({"in": "header", "name": "a", "schema": schema});
        let operation = json!({"parameters": [to("a")]});
        sharing(count / 100, operation, json!({"a": shared}))
    }),
    ("a query string", |count| {
        let mut shared = content("application/x-www-form-urlencoded", wide_object(count));
        shared["in"] = "querystring".into();
        shared["name"] = "a".into();
        let operation = json!({"parameters": [to("a")]});
        sharing(count / 100, operation, json!({"a": shared}))
    }),
];

/// How many allocations an import makes, and how many bytes they have in all.
fn cost(description: &Value) -> [u64; 2] {
    let import = OpenApi::from_text(&description.to_string()).unwrap();
    let import = import
        .base_url("https://api.example.com")
        .output_schemas(true);
    let cost = allocation_counter::measure(|| drop(import.into_server().unwrap()));
    [cost.count_total, cost.bytes_total]
}

#[test]
fn four_times_the_description_costs_four_times_as_much_whatever_its_operations_share() {
    for (shared, description) in SHAPES {
        let small = cost(&description(2_000));
        let large = cost(&description(8_000));
        for (small, large) in small.into_iter().zip(large) {
            assert!(large < small * 5, "{shared}: {small}, and then {large}");
        }
    }
}

#[test]
fn a_reply_that_holds_itself_under_many_names_is_not_searched_along_every_path() {
    let with_names = |count: usize| {
        let name = |dashes| (format!("meta{}", "-".repeat(dashes)), to("a"));
        let reply = json!({"properties": Value::from_iter((0..count).map(name))});
        let operation = json!({"responses": {"200": content("application/json", to("a"))}});
        cost(&sharing(1, operation, json!({"a": reply})))[0]
    };
    assert!(with_names(20) < with_names(10) * 3);
}
