//! What an argument can and cannot do to a request. `tests/clients/openapi.test.ts` has each style
//! checked by an independent validator.

use super::*;

#[tokio::test]
async fn an_argument_changes_neither_the_path_nor_another_parameter() {
    let api = Api::agreeable().await;
    let mut whole = description(
        json!({"/files/{name}/meta?beta=true": {"put": {"operationId": "put", "parameters": [
            parameter("path", "name", "string"),
            parameter("query", "filter", "object"),
            parameter("query", "owner", "string"),
            parameter("query", "api_key", "string"),
            parameter("header", "X-Note", "string"),
            parameter("header", "Host", "string"),
            parameter("header", "Authorization", "string"),
            parameter("cookie", "theme", "string"),
        ]}}}),
    );
    whole["components"] =
        json!({"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "api_key"}}});
    let client = api.connect(import(&whole)).await;
    assert_eq!(
        argument_names(&client.tool("put").await),
        ["name", "filter", "owner", "X-Note", "theme", "select"]
    );

    let sent =
        json!({"name": "a/b?c#{d}", "filter": {"x&y": "1&api_key=2"}, "theme": "a; session=b"});
    client.call("put", sent).await.expect_success();
    assert_eq!(
        api.last().line,
        "PUT /files/a%2Fb%3Fc%23%7Bd%7D/meta?beta=true&x%26y=1%26api_key%3D2"
    );
    assert_eq!(
        api.last().header("cookie"),
        Some("theme=a%3B%20session%3Db")
    );
    for name in ["", ".", "..", "../admin", "a\\..\\b"] {
        client
            .call("put", json!({"name": name}))
            .await
            .expect_invalid("name");
    }
    for key in [
        "api_key",
        "API_KEY[]",
        "access_token",
        "_method",
        "owner",
        "beta",
    ] {
        client
            .call("put", json!({"name": "a", "filter": {key: "x"}}))
            .await
            .expect_invalid("filter");
    }
    client
        .call("put", json!({"name": "a", "X-Note": "a\r\nHost: b"}))
        .await
        .expect_invalid("X-Note");
    assert_eq!(api.count(), 1);
}

#[tokio::test]
async fn a_header_that_is_left_out_gets_its_default() {
    let api = Api::agreeable().await;
    let parameters = json!([
        {"in": "header", "name": "X-Version", "required": true, "schema": {"$ref": "#/components/schemas/Version"}},
        {"in": "header", "name": "X-Dry", "schema": {"type": "boolean", "default": false}},
        {"in": "header", "name": "Authorization", "schema": {"default": "Bearer TOKEN"}},
        {"in": "query", "name": "sort", "schema": {"default": "name"}},
    ]);
    let mut whole =
        description(json!({"/": {"put": {"operationId": "put", "parameters": parameters}}}));
    whole["components"] = json!({"schemas": {"Version": {"type": "string", "default": "2024-01"}}});
    let sent = || {
        let seen = api.last();
        let headers =
            ["x-version", "x-dry", "authorization"].map(|name| seen.header(name).unwrap_or("-"));
        format!("{} {}", seen.line, headers.join(" "))
    };
    let client = api.connect(import(&whole)).await;
    client.call("put", json!({})).await.expect_success();
    assert_eq!(sent(), "PUT / 2024-01 false -");
    client
        .call("put", json!({"X-Version": "2025", "X-Dry": null}))
        .await
        .expect_success();
    assert_eq!(sent(), "PUT / 2025 false -");
    let client = api
        .connect_with(&whole, &[("OPENAPI_HEADER_X_VERSION", "2026")])
        .await;
    client.call("put", json!({})).await.expect_success();
    assert_eq!(sent(), "PUT / 2026 false -");
}

#[tokio::test]
async fn slashes_stay_where_the_description_asks_for_them() {
    let api = Api::agreeable().await;
    let plain = parameter("path", "name", "string");
    let with = |key: &str, value: Value| {
        let mut changed = plain.clone();
        changed[key] = value;
        changed
    };
    for (path, declared, ending) in [
        ("/{name=projects/*/files/*}:move", plain.clone(), ":move"),
        ("/{name=projects/**}", plain.clone(), ""),
        (
            "/{name=projects/**}",
            with("name", "name=projects/**".into()),
            "",
        ),
        ("/{+name}", plain.clone(), ""),
        ("/{name+}", with("name", "name+".into()), ""),
        ("/{name}", with("allowReserved", true.into()), ""),
        ("/{name}", with("x-ms-skip-url-encoding", true.into()), ""),
        (
            "/{name}",
            with(
                "schema",
                json!({"type": "string", "pattern": "projects/[^/]+"}),
            ),
            "",
        ),
    ] {
        let paths = json!({path: {"put": {"operationId": "put", "parameters": [declared]}}});
        let client = api.connect(with_paths(paths)).await;
        let result = client
            .call("put", json!({"name": "projects/a b/files/%2e%2e?x:y"}))
            .await;
        result.expect_success();
        assert_eq!(
            api.last().line,
            format!("PUT /projects/a%20b/files/%252e%252e%3Fx%3Ay{ending}")
        );
        for name in [
            "projects/../files/a",
            "projects/a/files/..",
            "projects/./files/a",
            "/",
        ] {
            client
                .call("put", json!({"name": name}))
                .await
                .expect_invalid("name");
        }
    }

    let filter = json!({"in": "query", "name": "filter", "allowReserved": true, "schema": {"type": "string"}});
    let paths =
        json!({"/{name=projects/*}": {"put": {"operationId": "put", "parameters": [filter]}}});
    let client = api.connect(with_paths(paths)).await;
    let arguments = json!({"name": "projects/a", "filter": "a/b:c,d&e=f#+"});
    client.call("put", arguments).await.expect_success();
    assert_eq!(
        api.last().line,
        "PUT /projects/a?filter=a/b:c,d%26e%3Df%23%2B"
    );
    for name in ["a", "users/a", "projects/", "projects/a/secrets"] {
        let result = client.call("put", json!({"name": name})).await;
        result.expect_invalid("must have the form projects/*");
    }
}

#[tokio::test]
async fn the_operations_and_parameters_of_openapi_3_2_are_served() {
    let api = Api::agreeable().await;
    let form = json!({"required": ["q"], "properties": {"q": {"type": "string"}, "tag": {"type": "array"}}});
    let query = json!({"in": "querystring", "name": "all", "content": {"application/x-www-form-urlencoded": {"schema": form}}});
    let cookie =
        json!({"in": "cookie", "name": "theme", "style": "cookie", "schema": {"type": "string"}});
    let body = json!({"content": {"application/json": {"$ref": "#/components/mediaTypes/Search"}}});
    let mut whole = description(json!({"/notes": {
        "query": {"operationId": "search", "requestBody": body},
        "link": {"operationId": "misplaced"},
        "additionalOperations": {
            "COPY": {"operationId": "copy", "parameters": [query, cookie]},
            "CONNECT": {"operationId": "tunnel"},
            "NO GOOD": {"operationId": "invalid"},
        },
    }}));
    whole["openapi"] = "3.2.0".into();
    whole["components"] =
        json!({"mediaTypes": {"Search": {"schema": {"properties": {"text": {"type": "string"}}}}}});
    whole["webhooks"] = json!({"added": {"post": {}}});
    let client = api.connect(import(&whole)).await;
    let tools = client.tools().await;
    assert_eq!(names(&tools), ["search", "copy"]);
    assert_eq!(
        [0, 1].map(|index| &tools[index]["annotations"]["readOnlyHint"]),
        [true, false]
    );
    client
        .call("search", json!({"text": "a"}))
        .await
        .expect_success();
    assert_eq!(
        (&*api.last().line, api.last().text()),
        ("QUERY /notes", r#"{"text":"a"}"#)
    );
    client
        .call(
            "copy",
            json!({"q": "a b", "tag": [1, 2], "theme": "a/b%20"}),
        )
        .await
        .expect_success();
    assert_eq!(api.last().line, "COPY /notes?q=a%20b&tag=1&tag=2");
    assert_eq!(api.last().header("cookie"), Some("theme=a/b%20"));
    client
        .call("copy", json!({"q": "a", "theme": "a;b=c"}))
        .await
        .expect_invalid("theme");

    let (_, printed) = check(&whole, &[], &["--base-url", NOWHERE]);
    assert_says(&printed, "\"link\" of /notes is skipped");
    assert_says(&printed, "CONNECT /notes is skipped");
    assert_says(
        &printed,
        "NO GOOD /notes is skipped: that is not an HTTP method",
    );
    assert_says(&printed, "webhooks itself, so 1 of them became no tool");
}
