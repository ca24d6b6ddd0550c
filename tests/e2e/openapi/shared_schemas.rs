//! Operations that reach the same schemas, each of which must be judged as if it were alone.

use super::*;

fn to(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn with_schemas(operations: Vec<(&str, Value)>, schemas: Value) -> Value {
    let path = |(id, body)| {
        let operation = json!({"operationId": id, "requestBody": body});
        (format!("/{id}"), json!({"patch": operation}))
    };
    let mut description = description(operations.into_iter().map(path).collect());
    description["components"] = json!({"schemas": schemas});
    description
}

fn holding(name: &str) -> Value {
    json_of(json!({"type": "object", "properties": {"value": to(name)}}))
}

#[tokio::test]
async fn a_result_does_not_depend_on_which_tool_was_called_first() {
    let tagged = |tag: &str| {
        let properties = json!({"kind": to(tag), "size": to("Size"), "owner": to("Owner")});
        json!({"type": "object", "properties": properties, "required": ["kind", "size"]})
    };
    let schemas = json!({
        "cat": {"enum": ["cat"]},
        "dog": {"enum": ["dog"]},
        "Size": {"type": "integer", "minimum": 1, "maximum": 9},
        "Cat": tagged("cat"),
        "Dog": tagged("dog"),
        "Pet": {"oneOf": [to("Cat"), to("Dog")]},
        "Owner": {
            "type": "object",
            "properties": {"name": {"type": "string", "pattern": "^[A-Z]"}, "pet": to("Pet")},
            "required": ["name"],
        },
        "Known": {"allOf": [to("Owner"), {"properties": {"name": {"readOnly": true}}}]},
    });
    let patch = holding("Owner")["content"]["application/json"].take();
    let operations = vec![
        ("tag", holding("cat")),
        ("size", holding("Size")),
        ("pet", holding("Pet")),
        ("owner", holding("Owner")),
        ("known", holding("Known")),
        (
            "merge",
            json!({"content": {"application/merge-patch+json": patch}}),
        ),
    ];
    let description = with_schemas(operations, schemas);
    let mut calls = [
        ("tag", json!("dog"), Some(r#"value: must be "cat""#)),
        ("size", json!("3"), None),
        (
            "pet",
            json!({"kind": "cat"}),
            Some("value.size: is required (an integer from 1 to 9)"),
        ),
        (
            "pet",
            json!({"kind": "eel", "size": 1}),
            Some(r#"value.kind: must be one of "cat", "dog""#),
        ),
        (
            "owner",
            json!({}),
            Some("value.name: is required (a string)"),
        ),
        ("owner", json!({"name": "ada"}), Some("^[A-Z]")),
        ("known", json!({}), None),
        ("merge", json!({"name": null}), None),
        ("owner", json!({"name": null}), Some("value.name")),
    ];
    let api = Api::agreeable().await;
    for _ in 0..calls.len() {
        let client = api.connect(import(&description)).await;
        for (tool, value, problem) in &calls {
            let result = client.call(tool, json!({"value": value})).await;
            match problem {
                Some(problem) => result.expect_invalid(problem),
                None => result.expect_success(),
            };
        }
        calls.rotate_left(1);
    }
}

#[tokio::test]
async fn a_large_body_that_may_be_left_out_needs_its_required_fields_once_it_has_any() {
    let names = Vec::from_iter((0..30).map(|index| format!("f{index}")));
    let properties = names.iter().map(|name| (name, json!({"type": "integer"})));
    let properties = Value::from_iter(properties);
    let body = json!({"type": "object", "properties": properties, "required": names[1..]});
    let description = with_schemas(vec![("save", json_of(body))], json!({}));
    let api = Api::agreeable().await;
    let client = api.connect(import(&description)).await;
    client.call("save", json!({})).await.expect_success();
    let result = client.call("save", json!({"f0": 1})).await;
    result.expect_invalid("f1: is required");
    let whole = Value::from_iter(names.iter().map(|name| (name, 1)));
    client.call("save", whole).await.expect_success();
}

#[test]
fn a_broken_reference_costs_every_operation_that_leads_to_it_and_no_other() {
    let object = |names: &[&str]| {
        let properties = Value::from_iter(names.iter().map(|name| (*name, to(name))));
        json!({"type": "object", "properties": properties})
    };
    let schemas = json!({
        "Start": object(&["Sound", "Broken", "Back"]),
        "Back": object(&["Start"]),
        "Broken": object(&["Missing"]),
        "Sound": object(&["Sound"]),
    });
    let mut order = ["Start", "Back", "Broken", "Sound"];
    for _ in 0..order.len() {
        let operations = Vec::from(order.map(|name| (name, holding(name))));
        let tools = definitions(import(&with_schemas(operations, schemas.clone())));
        assert_eq!(names(&tools), ["Sound"]);
        order.rotate_left(1);
    }
}
