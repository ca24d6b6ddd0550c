//! What the schemas of a description admit.

use super::*;

fn to(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

/// The tool `add`, whose body is the schema `Body`.
fn taking(version: &str, schemas: Value) -> Value {
    let mut body = json_of(to("Body"));
    body["required"] = true.into();
    let mut whole =
        description(json!({"/": {"post": {"operationId": "add", "requestBody": body}}}));
    whole["openapi"] = version.into();
    whole["components"] = json!({"schemas": schemas});
    whole
}

fn pets(body: Value, discriminator: Value) -> Value {
    let subtype = |base: &str, own: Value| json!({"allOf": [to(base), own]});
    json!({
        "Body": body,
        "Pet": {"type": "object", "required": ["kind"], "discriminator": discriminator, "properties": {"kind": {"type": "string"}}},
        "Cat": subtype("Pet", json!({"required": ["lives"], "properties": {"lives": {"type": "integer"}, "size": {"type": "integer"}}})),
        "Dog": subtype("Pet", json!({"properties": {"size": {"enum": ["big"]}}})),
        "Husky": subtype("Dog", json!({"properties": {"pulls": {"type": "boolean"}}})),
    })
}

#[tokio::test]
async fn the_fields_of_subtypes_are_published_and_accepted() {
    let api = Api::agreeable().await;
    let mapped = json!({"propertyName": "kind", "mapping": {"cat": "#/components/schemas/Cat", "dog": "Dog"}});
    let client = api
        .connect(import(&taking("3.0.3", pets(to("Pet"), mapped.clone()))))
        .await;
    let tool = client.tool("add").await;
    assert_eq!(
        argument_names(&tool),
        ["kind", "lives", "pulls", "size", "select"]
    );
    let published = &tool["inputSchema"]["properties"];
    assert_eq!(published["kind"]["description"], "Such as cat, dog, Husky.");
    assert_eq!(
        published["lives"],
        json!({"type": "integer", "description": "Required if kind is cat."})
    );
    for pet in [
        json!({"kind": "cat", "lives": 9, "size": 2}),
        json!({"kind": "Husky", "size": "big", "pulls": true}),
    ] {
        client.call("add", pet.clone()).await.expect_success();
        assert_eq!(api.last().text(), pet.to_string());
    }
    client
        .call("add", json!({"kind": "cat", "lives": "many"}))
        .await
        .expect_invalid("lives");

    for (body, expected) in [
        ("Cat", &["kind", "lives", "size", "select"]),
        ("Dog", &["kind", "pulls", "size", "select"]),
    ] {
        let tools = definitions(import(&taking("3.0.3", pets(to(body), mapped.clone()))));
        assert_eq!(argument_names(&tools[0]), expected);
    }
    // Swagger 2.0 names only the property.
    let nested = json!({"properties": {"pets": {"type": "array", "items": to("Pet")}}});
    let tools = definitions(import(&taking("3.0.3", pets(nested, "kind".into()))));
    let pulls = &tools[0]["inputSchema"]["properties"]["pets"]["items"]["properties"]["pulls"];
    assert_eq!(pulls["description"], "Only if kind is Husky.");
}

#[tokio::test]
async fn a_base_may_list_the_subtypes_that_inherit_from_it() {
    let api = Api::agreeable().await;
    for body in [to("Pet"), json!({"allOf": [to("Pet")]})] {
        let mut schemas = pets(body, json!({"propertyName": "kind"}));
        schemas["Pet"]["oneOf"] = json!([to("Cat"), to("Husky")]);
        let client = api.connect(import(&taking("3.0.3", schemas))).await;
        let published = client.tool("add").await.to_string();
        assert!(
            published.contains("lives") && published.contains("pulls"),
            "{published}"
        );
        let cat = json!({"kind": "Cat", "lives": 9});
        client
            .call("add", json!({"body": cat}))
            .await
            .expect_success();
        assert_eq!(api.last().text(), cat.to_string());
        client
            .call("add", json!({"body": {"lives": 9}}))
            .await
            .expect_invalid("kind");
    }
}

#[tokio::test]
async fn a_read_only_field_is_never_required() {
    let api = Api::agreeable().await;
    let id = json!({"properties": {"id": to("Id")}});
    let required = json!({"required": ["id", "name"], "properties": {"name": {"type": "string"}}});
    for item in [
        json!({"allOf": [to("Required"), id]}),
        json!({"allOf": [to("Required"), to("WithId")]}),
        json!({"allOf": [to("WithId"), {"allOf": [to("Required")]}]}),
        json!({"allOf": [to("WithId")], "oneOf": [to("Required")]}),
        json!({"required": ["id", "name"], "oneOf": [to("WithId")]}),
    ] {
        let whole = taking(
            "3.0.3",
            json!({
                "Body": {"properties": {"item": item, "other": to("Required")}},
                "Id": {"type": "integer", "readOnly": true}, "WithId": id, "Required": required,
            }),
        );
        let client = api.connect(import(&whole)).await;
        client
            .call("add", json!({"item": {"name": "a"}}))
            .await
            .expect_success();
        client
            .call("add", json!({"item": {}}))
            .await
            .expect_invalid("name");
        client
            .call("add", json!({"other": {"name": "a"}}))
            .await
            .expect_invalid("id");
    }
}

#[tokio::test]
async fn keywords_beside_a_reference_count_only_from_3_1() {
    let api = Api::agreeable().await;
    let mut title = to("Text");
    title["maxLength"] = 2.into();
    title["description"] = "The title.".into();
    let schemas = json!({"Body": {"properties": {"title": title}}, "Text": {"type": "string"}});
    let long = json!({"title": "long"});
    let old = api.connect(import(&taking("3.0.3", schemas.clone()))).await;
    old.call("add", long.clone()).await.expect_success();
    let published = &old.tool("add").await["inputSchema"]["properties"]["title"];
    assert_eq!(
        *published,
        json!({"type": "string", "description": "The title."})
    );
    let new = api.connect(import(&taking("3.1.0", schemas))).await;
    new.call("add", long).await.expect_invalid("title");
}

#[tokio::test]
async fn a_reference_may_name_an_anchor() {
    let api = Api::agreeable().await;
    let schemas = json!({
        "Body": {"properties": {"stars": {"$ref": "#stars"}}},
        "a/b": {"allOf": [{"$anchor": "stars", "type": "integer", "maximum": 5}]},
    });
    let client = api.connect(import(&taking("3.1.0", schemas))).await;
    client
        .call("add", json!({"stars": 5}))
        .await
        .expect_success();
    client
        .call("add", json!({"stars": 6}))
        .await
        .expect_invalid("stars");
}

#[tokio::test]
async fn a_bound_is_enforced_however_it_is_written_or_check_says_that_it_is_not() {
    let api = Api::agreeable().await;
    let yaml = "
openapi: 3.0.3
paths:
  /:
    put:
      operationId: put
      parameters:
        - {name: id, in: query, schema: {type: integer, minimum: -18446744073709552000, maximum: 18446744073709552000}}
        - {name: stars, in: query, required: 'true', schema: {type: integer, minimum: '1', exclusiveMinimum: true, maximum: ' 5'}}
        - {name: code, in: query, schema: {type: string, minLength: 2.0, maxLength: '3'}}
        - {name: odd, in: query, schema: {type: string, maxLength: ten, pattern: '('}}
";
    let client = api.connect(OpenApi::from_text(yaml).unwrap()).await;
    let published = &client.tool("put").await["inputSchema"]["properties"];
    assert_eq!(
        published["stars"],
        json!({"type": "integer", "exclusiveMinimum": 1, "maximum": 5})
    );
    assert_eq!(
        published["code"],
        json!({"type": "string", "minLength": 2, "maxLength": 3})
    );
    assert_eq!(published["id"]["maximum"], 18446744073709552000.0);
    client
        .call(
            "put",
            json!({"id": 7, "stars": 5, "code": "abc", "odd": "any"}),
        )
        .await
        .expect_success();
    for (arguments, named) in [
        (json!({}), "stars"),
        (json!({"stars": 1}), "stars"),
        (json!({"stars": 6}), "stars"),
        (json!({"stars": 2, "code": "abcd"}), "code"),
    ] {
        client.call("put", arguments).await.expect_invalid(named);
    }

    let folder = tempfile::TempDir::new().unwrap();
    std::fs::write(folder.path().join("api.yaml"), yaml).unwrap();
    let (_, printed) = run(folder.path(), &["api.yaml", "--base-url", NOWHERE, "check"]);
    assert_says(
        &printed,
        "`maxLength: \"ten\"`, as in PUT /, cannot be read",
    );
    assert_says(&printed, "`pattern: \"(\"`, as in PUT /, cannot be read");
    assert_eq!(printed.matches("cannot be read").count(), 2, "{printed}");
}
