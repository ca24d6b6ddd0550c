mod hard_diffs;

use serde_json::{Value, json};

use super::{diff::changes, file, file::ToolList, sample};

fn diff(old: Value, new: Value) -> Vec<String> {
    let changes = changes(&[old], &[new], true);
    changes.iter().map(ToString::to_string).collect()
}

fn object(property: &Value) -> Value {
    json!({"type": "object", "properties": {"x": property}})
}

fn taking(schema: Value) -> Value {
    json!({"name": "t", "inputSchema": schema})
}

fn giving(schema: Value) -> Value {
    json!({"name": "t", "inputSchema": {}, "outputSchema": schema})
}

fn breaks(lines: &[String]) -> bool {
    lines.iter().any(|line| line.starts_with("BREAKING"))
}

#[test]
fn a_narrowed_input_breaks_and_a_widened_one_does_not() {
    let pairs = json!([
        [{"type": "number"}, {"type": "integer"}],
        [{}, {"type": "string"}],
        [{"type": ["string", "null"]}, {"type": "string"}],
        [{"anyOf": [{"type": "string"}, {"type": "boolean"}]}, {"type": "string"}],
        [{"type": "string"}, {"enum": ["a"]}],
        [{"enum": ["a", "b"]}, {"const": "a"}],
        [{"type": "integer"}, {"type": "integer", "minimum": 0}],
        [{"type": "integer", "maximum": 9}, {"type": "integer", "maximum": 8}],
        [{"type": "number"}, {"type": "number", "exclusiveMinimum": 0}],
        [{"type": "string", "minLength": 1}, {"type": "string", "minLength": 2}],
        [{"type": "string"}, {"type": "string", "pattern": "^a"}],
        [{"type": "array"}, {"type": "array", "maxItems": 3}],
        [{"type": "array"}, {"type": "array", "uniqueItems": true}],
        [{"type": "array", "items": {"type": "number"}}, {"type": "array", "items": {"type": "integer"}}],
        [{"type": "array", "items": [{"type": "number"}]}, {"type": "array", "prefixItems": [{"type": "integer"}]}],
        [{"type": "object"}, {"type": "object", "additionalProperties": false}],
        [{"type": "object"}, {"type": "object", "additionalProperties": {"type": "string"}}],
        [{"properties": {"a": {}}}, {"properties": {"a": {}}, "required": ["a"]}],
        [{"properties": {"a": {}, "b": {}}}, {"properties": {"a": {}}}],
        [
            {"oneOf": [{"properties": {"k": {"const": "a"}}}, {"properties": {"k": {"const": "b"}}}]},
            {"oneOf": [{"properties": {"k": {"const": "b"}}}]},
        ],
    ]);
    for pair in pairs.as_array().unwrap() {
        let [wide, narrow] = [0, 1].map(|side| taking(object(&pair[side])));
        assert!(breaks(&diff(wide.clone(), narrow.clone())), "{pair}");
        let widened = diff(narrow, wide);
        assert!(
            !widened.is_empty() && !breaks(&widened),
            "{pair}: {widened:?}"
        );
    }
}

#[test]
fn another_spelling_of_the_same_schema_is_no_change() {
    let pairs = json!([
        [{"type": ["string", "null"]}, {"anyOf": [{"type": "null"}, {"type": "string"}]}],
        [{"type": "string", "enum": ["a", "b"]}, {"oneOf": [{"const": "b"}, {"const": "a"}]}],
        [{"type": "string", "maxLength": 3}, {"allOf": [{"$ref": "#/$defs/Text"}, {"maxLength": 3.0}]}],
    ]);
    for pair in pairs.as_array().unwrap() {
        let mut new = object(&pair[1]);
        new["$defs"] = json!({"Text": {"type": "string"}});
        assert_eq!(diff(taking(object(&pair[0])), taking(new)), [""; 0]);
    }
}

#[test]
fn changes_name_the_tool_and_the_parameter() {
    let tool = |description: &str, read_only: bool, tag: Value| {
        json!({
            "name": "search",
            "description": description,
            "annotations": {"readOnlyHint": read_only},
            "inputSchema": {"type": "object", "properties": {"filter": tag}},
        })
    };
    let old = tool("Finds.", true, json!({"type": "object"}));
    let filter = json!({"type": "object", "description": "Which.", "required": ["tag"]});
    assert_eq!(
        diff(old, tool("Finds and sends.", false, filter)),
        [
            "BREAKING  search: no longer read-only, now destructive",
            r#"changed   search: description was "Finds.", now "Finds and sends.""#,
            r#"changed   search: input.filter: description added: "Which.""#,
            "BREAKING  search: input.filter.tag: new required argument",
        ]
    );
    assert_eq!(
        diff(json!({"name": "a"}), json!({"name": "b"})),
        ["BREAKING  a: tool removed", "changed   b: tool added"]
    );
}

#[test]
fn an_output_breaks_when_a_reader_could_miss_a_field_or_meet_a_new_type() {
    let rows = |row: Value| giving(object(&json!({"type": "array", "items": row})));
    let id = |kind: Value| json!({"properties": {"id": {"type": kind}}, "required": ["id"]});
    let old = || rows(id(json!("integer")));
    for (new, expected) in [
        (rows(json!({})), "output.x[].id: field removed"),
        (
            rows(json!({"properties": {"id": {"type": "integer"}}})),
            "output.x[].id: no longer required",
        ),
        (
            rows(id(json!("string"))),
            "output.x[].id: type was integer, now string",
        ),
        (
            rows(id(json!(["integer", "null"]))),
            "output.x[].id: may now also be null",
        ),
        (taking(json!({})), "output: schema removed"),
    ] {
        assert_eq!(diff(old(), new), [format!("BREAKING  t: {expected}")]);
    }
    assert!(!breaks(&diff(rows(json!({})), old())));
}

fn tree(leaf: &str) -> Value {
    let children = json!({"type": "array", "items": {"$ref": "#"}});
    let properties = json!({"leaf": {"type": leaf}, "children": children});
    json!({"type": "object", "properties": properties, "required": ["leaf", "children"]})
}

#[test]
fn recursive_and_self_multiplying_schemas_end() {
    let found = diff(taking(tree("number")), taking(tree("integer")));
    assert_eq!(
        found[0],
        "BREAKING  t: input.leaf: type was number, now integer"
    );

    let again = json!({"$ref": "#"});
    let bomb = |n: u8| json!({"anyOf": [again, again, {"maximum": n}], "allOf": [again, again]});
    assert!(breaks(&diff(taking(bomb(2)), taking(bomb(1)))));
    assert!(sample::candidates(&bomb(1)).count() > 0);
}

#[test]
fn a_sample_fits_its_schema() {
    let mut schemas = json!([
        {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 5},
        {"type": "integer", "maximum": -3},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": "string", "minLength": 40},
        {"type": "string", "maxLength": 2},
        {"type": "string", "pattern": "^[A-Z]{3}-\\d{4}(x|y)+$"},
        {"type": "string", "pattern": "^[a-f0-9]+$", "minLength": 12},
        {"type": "string", "format": "date-time"},
        {"type": "string", "default": null},
        {"type": "array", "items": {"type": "string"}, "minItems": 3, "uniqueItems": true},
        {"type": "array", "prefixItems": [{"type": "boolean"}, {"enum": [7]}], "items": false},
        {"type": "object", "additionalProperties": {"type": "integer"}, "minProperties": 2},
        {"allOf": [{"required": ["a"]}, {"properties": {"a": {"const": 1}}}]},
        {"oneOf": [{"type": "null"}, {"type": "object", "required": ["b"]}]},
    ]);
    let schemas = schemas.as_array_mut().unwrap();
    schemas.push(tree("string"));
    for schema in schemas {
        let options = jsonschema::options().should_validate_formats(true);
        let validator = options.build(schema).unwrap();
        assert!(
            sample::candidates(schema).any(|it| validator.is_valid(&it)),
            "{schema}"
        );
    }
}

#[test]
fn a_sample_page_is_the_last_one() {
    let items = json!({"type": "array", "items": {"type": "integer"}});
    let page = json!({"properties": {"items": items, "nextCursor": {"type": "string"}}});
    assert_eq!(
        sample::candidates(&page).next(),
        Some(json!({"items": [1]}))
    );
}

#[test]
fn a_contract_reads_alike_with_and_without_its_version() {
    let tools = [taking(json!({"type": "object"}))];
    let written = file::render(&tools, &[]);
    let saved_on_windows = format!("\u{feff}{}", written.replace('\n', "\r\n"));
    for text in [
        &written,
        &saved_on_windows,
        &json!({"tools": tools}).to_string(),
    ] {
        assert_eq!(ToolList::parse(text).unwrap().tools, tools);
    }
}

#[test]
fn a_bad_contract_says_why() {
    let tool = taking(json!({}));
    for (contract, expected) in [
        (
            json!({"tools": [], "_meta": {"mcp-runtime/contractVersion": 2}}),
            "has version 2",
        ),
        (json!({"tool": []}), r#"expected {"tools": [...]}"#),
        (json!({"tools": [tool, {}]}), "tools[1] has no `name`"),
        (json!({"tools": [{"name": "t"}]}), "no `inputSchema`"),
        (json!({"tools": [tool, tool]}), "twice"),
        (
            json!({"id": 1, "error": {"message": "No session"}}),
            "No session",
        ),
    ] {
        let list = ToolList::parse(&contract.to_string());
        let problem = list.and_then(ToolList::into_contract).unwrap_err();
        assert!(problem.contains(expected), "{problem}");
    }
}

#[test]
fn a_list_is_read_from_the_replies_that_hold_it() {
    let tools = [taking(json!({"type": "object"}))];
    let reply = json!({"jsonrpc": "2.0", "id": 2, "result": {"tools": tools}});
    let handshake = json!({"jsonrpc": "2.0", "id": 1, "result": {"capabilities": {"tools": {}}}});
    for text in [
        format!("{reply:#}"),
        format!("[{handshake}, {reply}]"),
        format!("event: message\rdata: {reply}\r\r"),
        format!("{handshake}\r\n\r\n{reply}\r\n"),
        format!("id: 0\r\ndata:\r\n\r\nevent: message\r\ndata: {reply}\r\n\r\n"),
    ] {
        assert_eq!(ToolList::parse(&text).unwrap().tools, tools, "{text}");
    }
    let twice = ToolList::parse(&format!("{reply}\n{reply}"));
    assert!(twice.unwrap_err().contains("several lists"));
    assert!(ToolList::parse(" \n").unwrap_err().contains("empty"));
}

#[test]
fn an_output_that_its_old_schema_would_refuse_is_warned_of() {
    let tagged = |tag: &str| object(&json!({"const": tag}));
    let closed = |properties| json!({"type": "object", "properties": properties, "additionalProperties": false});
    for (narrow, wide) in [
        (json!({"enum": ["a"]}), json!({"enum": ["a", "b"]})),
        (
            json!({"type": "integer", "maximum": 5}),
            json!({"type": "integer", "maximum": 9}),
        ),
        (
            json!({"type": "string", "pattern": "^a"}),
            json!({"type": "string"}),
        ),
        (
            json!({"anyOf": [tagged("a"), tagged("b")]}),
            json!({"anyOf": [tagged("a"), tagged("b"), tagged("c")]}),
        ),
        (closed(json!({"a": {}})), closed(json!({"a": {}, "b": {}}))),
    ] {
        let [narrow, wide] = [&narrow, &wide].map(object);
        let lines = diff(giving(narrow.clone()), giving(wide.clone()));
        assert!(
            matches!(&lines[..], [line] if line.starts_with("WARNING   t: output.x")),
            "{lines:?}"
        );
        let narrowed = diff(giving(wide.clone()), giving(narrow.clone()));
        let harmless = [narrowed, diff(taking(narrow), taking(wide))].concat();
        assert!(!harmless.concat().contains("WARNING"), "{harmless:?}");
    }
}
