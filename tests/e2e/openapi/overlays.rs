//! Corrections that need no Rust: overlays, and the `x-mcp` object.

use std::fs;

use tempfile::TempDir;

use super::*;

fn notes() -> Value {
    let parameters = ["a", "b", "c"].map(|name| parameter("query", name, "string"));
    description(json!({
        "/search": {"post": {"operationId": "search_api_v1_search_post", "summary": "Search", "parameters": parameters}},
        "/notes/{id}": {"put": {"operationId": "save"}, "delete": {"operationId": "remove"}},
    }))
}

fn overlay(actions: Value) -> String {
    json!({"overlay": "1.1.0", "info": {"title": "Fixes", "version": "1"}, "actions": actions})
        .to_string()
}

fn overlaid(actions: Value) -> Vec<Value> {
    definitions(import(&notes()).overlay_text(&overlay(actions)).unwrap())
}

#[test]
fn actions_update_copy_and_remove_in_their_order() {
    let search = "$.paths['/search'].post";
    let parameters = format!("{search}.parameters");
    let tools = overlaid(json!([
        {"target": "$.paths.*.delete", "remove": true},
        {"target": format!("{parameters}[0, 0, ?@.name == 'b']"), "remove": true},
        {"target": parameters, "update": parameter("query", "d", "string")},
        {"target": search, "update": {"parameters": [parameter("query", "e", "string")]}},
        {"target": format!("{parameters}[?match(@.name, '[de]')]"), "update": {"schema": {"maxLength": 3}}},
        {"target": format!("{search}.summary"), "update": "Find notes", "x-reason": "Clearer"},
        {"target": "$", "update": {"paths": {"/find": {"post": {}}}}},
        {"target": "$.paths['/find'].post", "copy": "$.paths['/notes/{id}'].put"},
        {"target": "$.paths['/notes/{id}']", "remove": true},
    ]));
    assert_eq!(names(&tools), ["search_api_v1_search_post", "save"]);
    assert_eq!(argument_names(&tools[0]), ["c", "d", "e", "select"]);
    assert_eq!(tools[0]["description"], "Find notes.");
    assert_eq!(
        tools[0]["inputSchema"]["properties"]["e"],
        json!({"type": "string", "maxLength": 3})
    );
}

#[test]
fn a_mistake_in_an_overlay_is_refused_with_its_place() {
    let one = |action: Value| overlay(json!([action]));
    let doubling = vec![json!({"target": "$.info", "update": {"a": ["x".repeat(1_000)]}})];
    let doubling = [
        doubling,
        vec![json!({"target": "$.info.a", "copy": "$.info.a"}); 17],
    ]
    .concat();
    let deep = (0..100).fold(json!({"end": {}}), |inner, _| json!({"a": inner}));
    for (text, cause) in [
        (
            one(json!({"target": "$.paths['/serach']", "remove": true})),
            "action 1: \"$.paths['/serach']\" matches nothing",
        ),
        (
            one(json!({"target": "$", "update": {"x-mcp": {"name": "find"}}})),
            "sets `x-mcp` on something that is no operation",
        ),
        (
            one(json!({"target": "$.paths['/search'].post", "update": {"effect": "read_only"}})),
            "put it inside `x-mcp`",
        ),
        (
            one(json!({"target": "$.paths./search", "remove": true})),
            "is not a JSONPath of RFC 9535",
        ),
        (
            one(json!({"target": "$.info", "updat": {}})),
            "did you mean `update`?",
        ),
        (
            one(json!({"target": "$.info"})),
            "needs one of `update`, `copy` and `remove: true`",
        ),
        (one(json!({"update": {}})), "`target` must be a JSONPath"),
        (
            one(json!({"target": "$.info", "remove": "yes"})),
            "`remove` must be true or false",
        ),
        (
            one(json!({"target": "$", "remove": true})),
            "removes the whole description",
        ),
        (
            one(json!({"target": "$.openapi", "remove": true})),
            "it spoils the description",
        ),
        (
            one(json!({"target": "$.info", "update": null})),
            "its target is an object",
        ),
        (
            one(json!({"target": "$.info", "update": {"title": []}})),
            "\"title\" is a plain value, and cannot be merged with a list",
        ),
        (
            one(json!({"target": "$.info", "copy": "$.paths.*"})),
            "`copy` must match one value, and matches 2",
        ),
        (
            one(
                json!({"target": "$.paths['/search']", "update": {"get": {"x-mcp": {"name": "a"}}}}),
            ),
            "\"get\" of \"/search\", which the main file does not describe",
        ),
        (
            one(
                json!({"target": format!("$[?{}@{}]", "(".repeat(500), ")".repeat(500)), "remove": true}),
            ),
            "levels of brackets",
        ),
        (
            overlay(
                json!([{"target": "$.info", "update": deep}, {"target": "$..end", "update": deep}]),
            ),
            "128 levels",
        ),
        (overlay(doubling.into()), "64 MiB"),
        (
            overlay(json!([{"target": "$.a", "remove": true}, {"target": "$.b", "remove": true}])),
            "2 problems",
        ),
        (overlay(json!([])), "at least one action"),
        ("overlay: 2.0.0".to_owned(), "only Overlay 1.0 and 1.1"),
        (
            "overlay: 1.0.0\naction: []".to_owned(),
            "did you mean `actions`?",
        ),
        (notes().to_string(), "it has no `overlay` field"),
    ] {
        let error = import(&notes()).overlay_text(&text).unwrap_err();
        assert_says(&error.to_string(), cause);
    }
}

const FIXES: &str = "\
overlay: 1.0
info: {title: Fixes, version: 1}
actions:
  - target: $.paths['/search'].post
    update:
      x-mcp:
        name: search_notes
        description: >
          Find notes by their words.
        effect: read_only
      requestBody:
        content: {application/json: {schema: {$ref: search.yaml}}}
";

#[test]
fn the_command_applies_each_overlay_before_it_chooses_operations() {
    let folder = TempDir::new().unwrap();
    let second = overlay(json!([{"target": "$..['x-mcp'].name", "update": "find"}]));
    for (name, text) in [
        ("api.json", notes().to_string()),
        (
            "search.yaml",
            "properties: {words: {type: string}}".to_owned(),
        ),
        (
            "fixes.yaml",
            format!("\u{feff}{}", FIXES.replace('\n', "\r\n")),
        ),
        ("second.json", second),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    for (options, expected_code, expected) in [
        (
            "--overlay fixes.yaml list",
            0,
            "search_notes (read-only)\n  Find notes by their words.",
        ),
        ("--overlay fixes.yaml list --json", 0, "\"words\""),
        (
            "--overlay fixes.yaml --include find list --overlay second.json",
            0,
            "find (read-only)",
        ),
        ("--overlay second.json list", 2, "second.json: action 1: "),
        ("--overlay gone.yaml list", 2, "gone.yaml: "),
    ] {
        let line = format!("api.json --base-url {NOWHERE} {options}");
        let (code, printed) = run(folder.path(), &Vec::from_iter(line.split(' ')));
        assert_says(&printed, expected);
        assert_eq!(code, expected_code);
    }
}

fn stating(extension: Value) -> Value {
    let mut whole = notes();
    whole["paths"]["/notes/{id}"]["put"]["x-mcp"] = extension;
    whole
}

#[test]
fn x_mcp_sets_a_tool_unless_the_builder_does() {
    let whole = stating(json!({"name": "add", "description": "Add a note.", "effect": "Additive"}));
    let tool = &definitions(import(&whole).include("add"))[0];
    assert_eq!(
        [&tool["name"], &tool["description"]],
        ["add", "Add a note."]
    );
    let hints = ["readOnlyHint", "destructiveHint", "idempotentHint"];
    assert_eq!(
        hints.map(|hint| &tool["annotations"][hint]),
        [false, false, true]
    );
    let renamed = import(&whole).include("save").rename("save", "own");
    assert_eq!(names(&definitions(renamed)), ["own"]);
}

#[test]
fn a_mistake_in_x_mcp_stops_the_import() {
    let mut on_path = notes();
    on_path["paths"]["/search"]["x-mcp"] = json!({"name": "a"});
    let mut misspelt = notes();
    misspelt["paths"]["/search"]["post"]["X_MCP"] = json!({"name": "a"});
    for (whole, cause) in [
        (
            stating(json!({"efect": "read_only"})),
            "the `x-mcp` of PUT /notes/{id}: it has the unknown key \"efect\"; did you mean `effect`?",
        ),
        (
            stating(json!({"zzz": 1})),
            "it takes name, description, effect, paging",
        ),
        (
            stating(json!({"effect": "safe"})),
            "must be read_only, additive or destructive",
        ),
        (
            stating(json!({"name": "add note"})),
            "`name` must be 1 to 64",
        ),
        (
            stating(json!({"name": "remove"})),
            "PUT /notes/{id} and DELETE /notes/{id} are both named \"remove\"",
        ),
        (
            stating(json!({"description": null})),
            "`description` must be some text",
        ),
        (stating(json!("read_only")), "it must be an object"),
        (on_path, "put it under a method"),
        (misspelt, "spell it `x-mcp`"),
    ] {
        let error = import(&whole).base_url(NOWHERE).into_server().unwrap_err();
        assert_says(&error.to_string(), cause);
    }
}
