//! Which tools there are, and how they are published.

use mcp_runtime::{Annotations, Reply, Server, Tool};

use super::*;

fn notes() -> OpenApi {
    let operation =
        |id: &str, tag: &str| json!({"operationId": id, "tags": [tag], "summary": "Do it"});
    with_paths(json!({
        "/notes": {"get": operation("notes/list", "Team notes"), "post": operation("notes/add", "Team notes")},
        "/notes/{id}": {"put": operation("notes/save", "Team notes"), "patch": {}, "delete": operation("notes/remove", "Admin")},
        "/search": {"post": operation("search", "Search")},
    }))
}

#[test]
fn the_effect_comes_from_the_method_unless_the_author_knows_better() {
    let tools = definitions(notes().annotations("search", Annotations::read_only()));
    let effects = tools.iter().map(|tool| {
        let hints = ["readOnlyHint", "destructiveHint", "idempotentHint"];
        (
            tool["name"].as_str().unwrap(),
            hints.map(|it| tool["annotations"][it] == true),
        )
    });
    let expected = [
        ("notes_list", [true, false, true]),
        ("notes_add", [false, true, false]),
        ("notes_save", [false, true, true]),
        ("notes_remove", [false, true, true]),
        ("patch_notes_id", [false, true, false]),
        ("search", [true, false, true]),
    ];
    assert_eq!(Vec::from_iter(effects), expected);
}

#[test]
fn operations_are_chosen_by_id_tag_method_or_path() {
    for (import, expected) in [
        (
            notes()
                .include("notes/*")
                .exclude("DELETE")
                .exclude("*/save"),
            &["notes_list", "notes_add"][..],
        ),
        (
            notes().include("admin").include("/search"),
            &["notes_remove", "search"],
        ),
        (
            notes().include("P* /notes/{id}"),
            &["notes_save", "patch_notes_id"],
        ),
    ] {
        assert_eq!(names(&definitions(import)), expected);
    }
    for (import, cause) in [
        (
            notes().exclude("notes/remve"),
            "did you mean \"notes/remove\"?",
        ),
        (notes().rename("POST", "add"), "matches 2 operations"),
        (
            notes().include("GET").exclude("/notes"),
            "leave no operation",
        ),
    ] {
        let error = import.base_url(NOWHERE).into_server().unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn an_import_merges_with_other_tools_and_its_tags_are_toolsets() {
    let imported = notes()
        .base_url(NOWHERE)
        .rename("notes/list", "all")
        .describe("notes/list", "Every note.")
        .adjust("search", |tool| tool.tags(["Team_notes"]).title("Search"))
        .exclude("PUT");
    let greet = |_, _| async { Ok(Reply::new("Hello")) };
    let own = Tool::new(
        "greet",
        "Greet.",
        Annotations::read_only(),
        json!({"type": "object"}),
        greet,
    );
    let server = Server::new("both", "1").tool(own.tags(["own"]));
    let server = server.merge(imported.into_server().unwrap().prefix("api_"));
    let client = Client::in_memory(server).env("MCP_TOOLSETS", "own,Team_notes");
    let tools = client.connect().await.tools().await;
    assert_eq!(
        names(&tools),
        ["greet", "api_all", "api_notes_add", "api_search"]
    );
    assert_eq!(
        [&tools[1]["description"], &tools[3]["title"]],
        ["Every note.", "Search"]
    );
}

#[test]
fn names_are_valid_unique_and_the_same_in_any_order_or_selection() {
    let long = "a".repeat(70);
    let ids = [
        "get.note",
        "get note",
        "get_note",
        "twice",
        "twice",
        "ノート",
        &long,
        &format!("{long}b"),
    ];
    let paths = || {
        (ids.iter().enumerate())
            .map(|(at, id)| (format!("/{at}"), json!({"get": {"operationId": id}})))
    };
    let tools = definitions(with_paths(paths().collect()));
    assert!(testing::contract_test(tools.clone()).passed());
    let mut all = names(&tools);
    assert_eq!((all.len(), all[2], all[5]), (8, "get_note", "get_5"));
    let alone = definitions(with_paths(paths().collect()).include("/4"));
    assert_eq!(names(&alone), [all[4]]);
    all.reverse();
    assert_eq!(
        names(&definitions(with_paths(paths().rev().collect()))),
        all
    );
}

#[tokio::test]
async fn arguments_are_flat_mapped_and_repaired() {
    let api = Api::agreeable().await;
    let body = json!({"allOf": [
        {"required": ["id", "created"], "properties": {"id": {"type": "integer"}, "created": {"type": "string", "readOnly": true}}},
        {"properties": {"due": {"type": "string", "nullable": true}, "limit": {"type": "integer", "format": "int64"}}},
    ]});
    let parameters = [
        parameter("path", "id", "string"),
        parameter("query", "filter[kind]", "boolean"),
        parameter("query", "select", "string"),
    ];
    let patch =
        json!({"operationId": "edit", "parameters": parameters, "requestBody": json_of(body)});
    let client = api
        .connect(with_paths(json!({"/notes/{id}": {"patch": patch}})))
        .await;
    let tool = client.tool("edit").await;
    assert_eq!(
        argument_names(&tool),
        [
            "id",
            "filter_kind",
            "select",
            "id_body",
            "due",
            "limit",
            "select_fields"
        ]
    );
    let arguments = &tool["inputSchema"]["properties"];
    assert_eq!(
        arguments["due"],
        json!({"anyOf": [{"type": "string"}, {"type": "null"}]})
    );
    assert_eq!(arguments["limit"], json!({"type": "integer"}));

    let sent = json!({"id": "a", "filterKind": "true", "select": null, "id_body": "7", "due": null, "limit": 5000});
    client.call("edit", sent).await.expect_success();
    assert_eq!(api.last().line, "PATCH /notes/a?filter%5Bkind%5D=true");
    assert_eq!(api.last().text(), r#"{"id":7,"due":null,"limit":5000}"#);
    client
        .call("edit", json!({"id": "a", "id_body": 1, "created": "now"}))
        .await
        .expect_invalid("created");
    client
        .call("edit", json!({"id": "a", "limit": 1}))
        .await
        .expect_invalid("id_body");
}

#[tokio::test]
async fn a_huge_recursive_schema_is_published_in_outline_and_enforced_in_full() {
    let api = Api::agreeable().await;
    let to = |level: usize| json!({"$ref": format!("#/components/schemas/L{}", level % 8)});
    let mut whole =
        description(json!({"/": {"post": {"operationId": "add", "requestBody": json_of(to(0))}}}));
    for level in 0..8 {
        let mut fields: Value = (0..40)
            .map(|it| (format!("f{it}"), to(level + 1)))
            .collect();
        fields["count"] =
            json!({"type": "integer", "maximum": 9, "description": "Words. ".repeat(500)});
        whole["components"]["schemas"][format!("L{level}")] =
            json!({"type": "object", "properties": fields});
    }
    let client = api.connect(import(&whole)).await;
    let published = client.tool("add").await.to_string();
    assert!(
        published.len() <= 16_000 && !published.contains("$ref"),
        "{}",
        published.len()
    );
    let nested =
        |count: u8| (0..10).fold(json!({"count": count}), |inner, _| json!({"f39": inner}));
    client.call("add", nested(9)).await.expect_success();
    client
        .call("add", nested(10))
        .await
        .expect_invalid("f39.count");
    assert_eq!(api.count(), 1);
}

#[tokio::test]
async fn arguments_that_do_not_fit_the_definition_still_work() {
    let api = Api::agreeable().await;
    let parameters = Vec::from_iter(
        (0..900).map(|it| parameter("query", &format!("option_number_{it}"), "integer")),
    );
    let client = api
        .connect(with_paths(
            json!({"/": {"put": {"operationId": "set", "parameters": parameters}}}),
        ))
        .await;
    assert!(client.tool("set").await.to_string().len() <= 16_000);
    client
        .call("set", json!({"option_number_899": 1}))
        .await
        .expect_success();
    assert_eq!(api.last().line, "PUT /?option_number_899=1");
}

#[tokio::test]
async fn a_get_that_says_that_it_destroys_is_a_write_until_someone_says_otherwise() {
    let get = |path: &str, operation: Value| description(json!({path: {"get": operation}}));
    let named = |id: &str, summary: &str| get("/a", json!({"operationId": id, "summary": summary}));
    let is_read_only = |import| definitions(import)[0]["annotations"]["readOnlyHint"] == true;
    for whole in [
        named("auth_revoke", ""),
        named("deleteUserUsingGET", ""),
        named("APIKeyDelete", ""),
        named("GET_DeleteUser", ""),
        get("/deleteuser", json!({})),
        named("delete_item_items__id__get", ""),
        named("getToken", "Revokes the token"),
        named("next", "Get and remove the next message"),
        named("bye", "Log out"),
        named("cache", "Clear the cache"),
        get("/users/delete/{id}", json!({})),
        get("/a/revoke", json!({"operationId": "get_a_revoke"})),
        get("/a", json!({"description": "Uninstalls an app."})),
    ] {
        assert!(!is_read_only(import(&whole)), "{whole}");
        assert!(is_read_only(
            import(&whole).annotations("GET", Annotations::read_only())
        ));
    }
    for whole in [
        named(
            "getIdsOfWorklogsDeletedSince",
            "Get IDs of deleted worklogs",
        ),
        named("listDeleteMarkers", "List the delete markers"),
        named("revokedTokens", "Password reset status"),
        named("canDelete", ""),
        named("GET_ListDeleteMarkers", ""),
        get("/deletedusers", json!({})),
        get(
            "/a/destroy_with_resources",
            json!({"summary": "List what would be lost"}),
        ),
    ] {
        assert!(is_read_only(import(&whole)), "{whole}");
    }

    let mut whole = named("auth_revoke", "");
    whole["paths"]["/b"] = json!({"get": {"operationId": "auth_test"}});
    let api = Api::agreeable().await;
    let client = api.connect_with(&whole, &[("MCP_READ_ONLY", "true")]).await;
    assert_eq!(names(&client.tools().await), ["auth_test"]);
    let (_, printed) = check(&whole, &[], &["--base-url", NOWHERE]);
    assert_says(&printed, "note: auth_revoke (GET /a) counts as a write");
    whole["paths"]["/a"]["get"]["x-mcp"] = json!({"effect": "read_only"});
    assert!(is_read_only(import(&whole)));
}
