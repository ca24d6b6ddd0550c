use mcp_runtime::testing::{
    Problem, assert_no_breaking_changes, contract_test, definitions, validate_args,
};
use mcp_runtime::{Annotations, Reply, Server, Tool, ToolResult};
use serde_json::{Value, json};

use super::failure;

fn paths(problems: &[Problem]) -> Vec<&str> {
    problems.iter().map(Problem::path).collect()
}

#[test]
fn a_contract_fails_on_the_protocols_rules_and_warns_on_the_hosts() {
    let sound = json!({"name": "a.b", "description": "Does a.", "inputSchema": {"type": "object"}});
    let report = contract_test(json!({"tools": [sound]}));
    assert!(
        report.passed() && paths(report.warnings()).contains(&"a.b.name"),
        "{report}"
    );

    let report =
        contract_test(json!([sound, sound, {"name": " ", "inputSchema": {"type": "array"}}]));
    let expected = [
        "tools[1].name",
        "tools[2].name",
        "tools[2].description",
        "tools[2].inputSchema",
    ];
    assert_eq!(paths(report.failures()), expected);
    assert_eq!(
        paths(contract_test(json!({"tools": 1})).failures()),
        ["tools"]
    );
}

#[test]
fn a_header_argument_must_keep_the_protocols_rules() {
    let marked = |kind, header| json!({"type": kind, "description": "A.", "x-mcp-header": header});
    let properties = json!({"a": marked("string", "Zone"), "b": marked("string", "zone"), "c": marked("number", "C"), "d": marked("string", "a b")});
    let report = contract_test(
        json!([{"name": "t", "description": "T.", "inputSchema": {"type": "object", "properties": properties}}]),
    );
    assert_eq!(
        paths(report.warnings()),
        ["b", "c", "d"].map(|name| format!("t.inputSchema.properties.{name}"))
    );
}

#[test]
fn arguments_are_checked_by_all_of_json_schema_and_nothing_is_fetched() {
    let tool = json!({"inputSchema": {
        "properties": {"filter": {"$ref": "#/$defs/filter"}, "tags": {"items": {"not": {"const": "b"}}}},
        "$defs": {"filter": {"required": ["tag"]}},
    }});
    assert!(validate_args(&tool, &json!({"filter": {"tag": 1}})).valid());
    let checked = validate_args(&tool, &json!({"filter": {}, "tags": ["a", "b"]}));
    assert_eq!(paths(checked.failures()), ["filter.tag", "tags[1]"]);

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let remote = json!({"$ref": format!("http://{}/schema.json", listener.local_addr().unwrap())});
    assert!(!validate_args(&remote, &json!({})).valid());
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[tokio::test]
async fn a_breaking_change_against_a_committed_file_fails() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/contract.json");
    let copy = tempfile::NamedTempFile::new().unwrap();
    std::fs::copy(file, &copy).unwrap();
    let tools = definitions(e2e_tests::echo::server());
    let message = failure(async { assert_no_breaking_changes(&copy, &tools[1..]) }).await;
    assert!(
        message.contains("BREAKING  echo: tool removed"),
        "{message}"
    );
}

#[tokio::test]
async fn a_new_scope_breaks_a_contract_that_says_which_it_had() {
    let needing = |scopes: &[&str]| {
        let schema = json!({"type": "object"});
        let tool = Tool::new(
            "pay",
            "Pays.",
            Annotations::additive(),
            schema,
            async |_: Value, _| ToolResult::Ok(Reply::new("paid")),
        );
        definitions(Server::new("bank", "1.0.0").tool(tool.scopes(scopes.iter().copied())))
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    let commit = |contract: Value| std::fs::write(&file, contract.to_string()).unwrap();

    commit(json!({"tools": needing(&["pay"])}));
    assert_no_breaking_changes(&file, &needing(&[]));
    let more = needing(&["pay", "admin"]);
    let message = failure(async { assert_no_breaking_changes(&file, &more) }).await;
    assert!(
        message.contains("BREAKING  pay: now needs the scope admin"),
        "{message}"
    );

    commit(json!({"tools": needing(&[]), "_meta": {"mcp-runtime/hasScopes": true}}));
    failure(async { assert_no_breaking_changes(&file, &more) }).await;

    // An earlier release wrote no scopes, so its file cannot tell whether one is new.
    commit(json!({"tools": needing(&[]), "_meta": {"mcp-runtime/contractVersion": 1}}));
    assert_no_breaking_changes(&file, &more);
}
