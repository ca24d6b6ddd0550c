//! Former names of tools and arguments.

use std::{
    fs, panic,
    sync::{Arc, Mutex},
    time::Duration,
};

use mcp_runtime::{
    Annotations, Caller, Era, Tool,
    hooks::{Action, Denied},
    prelude::*,
    testing::{Client, Connect, Mock, assert_no_breaking_changes, definitions},
};
use serde_json::{Value, json};

#[mcp_type(input)]
struct Confirmation {
    sure: bool,
}

#[mcp_server]
mod shop {
    use super::*;

    /// Refund an order.
    #[mcp_tool(annotations(destructive), aliases = ["pay_back"], tags = ["money"], rate = "3/day")]
    async fn refund(context: CallContext, #[arg(alias = ["sum", "total"])] amount: u128) -> String {
        format!("{} {amount}", context.name())
    }

    /// List the orders.
    #[mcp_tool(annotations(read_only), paginated, aliases = ["all"], view = table)]
    async fn orders(
        #[arg(alias = "yr")] year: u32,
        #[arg(alias = "after")] _cursor: Option<u32>,
        #[arg(alias = "most")] _limit: u32,
    ) -> Page<u32, u32> {
        Page::from(vec![year, year + 1, year + 2])
    }

    /// Close an account.
    #[mcp_tool(annotations(destructive), aliases = ["end"], task)]
    async fn close(
        context: CallContext,
        #[arg(alias = "who")] owner: String,
    ) -> ToolResult<String> {
        let answer = context.elicit::<Confirmation>("sure", "Sure?").await?;
        Ok(format!(
            "{owner} {:?}",
            answer.accepted().map(|form| form.sure)
        ))
    }
}

fn tool(name: &str, schema: Value) -> Tool {
    let effect = Annotations::read_only();
    Tool::new(name, "Echo.", effect, schema, async |arguments, _| {
        Ok(Reply::new(arguments.to_string()))
    })
}

fn taking(argument: &str, kind: &str) -> Value {
    json!({"type": "object", "properties": {argument: {"type": kind}}, "required": [argument]})
}

fn plain(name: &str) -> Tool {
    tool(name, taking("id", "string"))
}

#[tokio::test]
async fn old_names_work_and_only_the_real_ones_are_seen() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let by_policy = Arc::clone(&seen);
    let by_record = Arc::clone(&seen);
    let server = shop::server()
        .prefix("shop_")
        .authorize(move |access| {
            if access.action() == Action::Use {
                let names = access.arguments().as_object().unwrap().keys();
                let line = format!("{} {:?}", access.target().name(), Vec::from_iter(names));
                by_policy.lock().unwrap().push(line);
            }
            async { Ok(()) }
        })
        .on_finished(move |record| {
            by_record
                .lock()
                .unwrap()
                .extend(record.name().map(String::from))
        });
    let client = Client::in_memory(server).connect().await;
    let listed = json!(client.tools().await).to_string();
    for hidden in ["pay_back", "\"sum\"", "alias", "Alias"] {
        assert!(!listed.contains(hidden), "{listed}");
    }
    let result = client.call("shop_pay_back", json!({"sum": 7})).await;
    assert_eq!(result.text(), "shop_refund 7");
    assert_eq!(
        *seen.lock().unwrap(),
        [r#"shop_refund ["amount"]"#, "shop_refund"]
    );

    client
        .call("pay_back", json!({}))
        .await
        .expect_unknown_tool();
    for both in [
        json!({"sum": 1, "amount": 1}),
        json!({"sum": 1, "total": 2}),
    ] {
        let result = client.call("shop_refund", both).await;
        result.expect_invalid("amount: was sent twice, since `sum` is a former name of it");
    }
    let fourth = client.call("shop_pay_back", json!({"amount": 1})).await;
    fourth.expect_error("Rate limit exceeded");
}

#[tokio::test]
async fn a_walk_a_view_a_question_and_a_task_go_on_under_either_name() {
    let client = Client::in_memory(shop::server()).connect().await;
    let first = client.call("all", json!({"yr": 10, "most": 1})).await;
    assert_eq!(first.structured()["items"], json!([10]));
    let cursor = &first.structured()["nextCursor"];
    for (name, arguments) in [
        ("orders", json!({"year": 10, "cursor": cursor})),
        ("all", json!({"yr": 10, "after": cursor})),
    ] {
        let rest = client.call(name, arguments).await;
        assert_eq!(rest.structured()["items"], json!([11, 12]));
    }
    client.read_resource("ui://all/table.html").await.unwrap();

    let tasks = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    for (era, mut capabilities) in [
        (Era::Legacy, json!({})),
        (Era::Modern, json!({})),
        (Era::Modern, tasks),
    ] {
        capabilities["elicitation"] = json!({"form": {}});
        let server = Client::in_memory(shop::server())
            .era(era)
            .capabilities(capabilities);
        let server = server.on_elicitation(|_| Answer::Accept(json!({"sure": true})));
        let result = server.call_once("end", json!({"who": "ada"})).await;
        assert_eq!(result.text(), "ada Some(true)");
    }
}

#[tokio::test]
async fn a_result_that_was_kept_before_a_rename_is_judged_under_the_new_names() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let by_policy = Arc::clone(&seen);
    let server = Server::new("shop", "1.0.0").tool(plain("old"));
    let server = server.authorize(move |access| {
        if access.action() == Action::Use && access.target().name() == "new" {
            by_policy.lock().unwrap().push(access.arguments().clone());
        }
        async { Ok(()) }
    });
    let handle = server.handle();
    let client = Client::in_memory(server).env("MCP_KEEP_OVERSIZE", "true");
    let client = client.env("MCP_MAX_RESULT_BYTES", "2000").connect().await;
    let long = "x".repeat(3000);
    let outline = client.call("old", json!({"id": long})).await.text();
    handle.remove("old").unwrap();
    let renamed = tool("new", taking("key", "string")).aliases(["old"]);
    handle.add(renamed.argument_alias("key", "id")).unwrap();
    let arguments = json!({"handle": super::kept::handle_of(&outline)});
    client.call("read_result", arguments).await.expect_success();
    assert_eq!(*seen.lock().unwrap(), [json!({"key": long})]);
}

#[tokio::test]
async fn a_task_that_was_stored_before_a_rename_goes_on_under_the_new_names() {
    let asking = |name: &str, argument: &str| {
        let schema = taking(argument, "string");
        let effect = Annotations::read_only();
        let tool = Tool::new(name, "Asks.", effect, schema, async |arguments, context| {
            context.list_roots("roots").await?;
            Ok(Reply::new(format!("{} {arguments}", context.name())))
        });
        tool.task()
    };
    let server = Server::new("shop", "1.0.0").tool(asking("old", "id"));
    let handle = server.handle();
    let capabilities = json!({"roots": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}});
    let client = Client::in_memory(server).capabilities(capabilities);
    let client = client.connect().await;
    let call = json!({"name": "old", "arguments": {"id": "7"}});
    let id = client.request("tools/call", call).await.unwrap()["taskId"].take();
    let at_rest = async || loop {
        let task = client.request("tasks/get", json!({"taskId": id})).await;
        match task.unwrap() {
            task if task["status"] != "working" => return task,
            _ => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    };
    let waiting = at_rest().await;
    let key = waiting["inputRequests"].as_object().unwrap().keys().next();
    handle.remove("old").unwrap();
    let renamed = asking("new", "key").aliases(["old"]);
    handle.add(renamed.argument_alias("key", "id")).unwrap();
    let answers = json!({"taskId": id, "inputResponses": {key.unwrap(): {"roots": []}}});
    client.request("tasks/update", answers).await.unwrap();
    let ended = at_rest().await;
    assert_eq!(ended["result"]["content"][0]["text"], r#"new {"key":"7"}"#);
}

#[tokio::test]
async fn whatever_hides_a_tool_hides_its_alias_and_never_tells_the_real_name() {
    let with = |key, value| Client::in_memory(shop::server()).env(key, value);
    let disabled = shop::server();
    disabled.handle().disable("refund").unwrap();
    let removed = shop::server();
    removed.handle().remove("refund").unwrap();
    let by_policy = || {
        shop::server().authorize(async |access| match access.target().name() {
            "refund" => Err(Denied::hidden()),
            _ => Ok(()),
        })
    };
    let other = Server::new("other", "1.0.0").tool(plain("echo").tags(["echoes"]));
    let servers: [Connect; 8] = [
        with("MCP_EXCLUDE_TOOLS", "refund"),
        with("MCP_EXCLUDE_TOOLS", "pay_back"),
        Client::in_memory(shop::server().merge(other)).env("MCP_TOOLSETS", "echoes"),
        Client::in_memory(disabled),
        Client::in_memory(removed),
        Client::in_memory(shop::server().filter_tools(|tool| tool.name() != "refund")),
        Client::in_memory(by_policy()),
        Client::in_memory(by_policy()).env("MCP_TOOL_SEARCH", "true"),
    ];
    for server in servers {
        let client = server.connect().await;
        let arguments = json!({"amount": 1});
        let mut calls = vec![("pay_back", arguments.clone())];
        if client
            .tools()
            .await
            .iter()
            .any(|tool| tool["name"] == "call_tool")
        {
            let forwarded = json!({"name": "pay_back", "arguments": arguments});
            calls
                .extend(["call_tool", "call_read_only_tool"].map(|name| (name, forwarded.clone())));
        }
        for (name, arguments) in calls {
            let result = client.call(name, arguments).await;
            assert_eq!(
                result.request_error().unwrap().message(),
                "Tool pay_back not found."
            );
        }
        client.call("refund", arguments).await.expect_unknown_tool();
    }
    let refused = with("MCP_READ_ONLY", "true")
        .call_once("pay_back", json!({}))
        .await;
    assert!(
        refused
            .request_error()
            .unwrap()
            .message()
            .contains("read-only mode")
    );
}

#[tokio::test]
async fn scopes_and_a_caller_filter_hold_for_an_alias_over_http() {
    let options = mcp_runtime::http::HttpOptions::new().api_key("k".repeat(32));
    let router = Server::new("shop", "1.0.0")
        .tool(plain("scoped").scopes(["admin"]).aliases(["was_scoped"]))
        .tool(plain("filtered").aliases(["was_filtered"]))
        .filter_tools_by_caller(|_: &Caller, tool| tool.name() != "filtered")
        .http(options.api_key_scopes(["user"]))
        .into_router();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router.unwrap()).await });
    let client = Client::url(url).bearer("k".repeat(32)).connect().await;
    let refused = client.call("was_scoped", json!({"id": "7"})).await;
    let refusal = refused.request_error().unwrap().to_string();
    assert!(refusal.contains("scope"), "{refusal}");
    client
        .call("was_filtered", json!({"id": "7"}))
        .await
        .expect_unknown_tool();
}

#[tokio::test]
async fn a_forwarded_alias_is_recorded_under_the_real_name() {
    let names = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&names);
    let server = shop::server().on_finished(move |record| {
        noted
            .lock()
            .unwrap()
            .extend(record.name().map(String::from))
    });
    let server = Client::in_memory(server).env("MCP_TOOL_SEARCH", "true");
    let call = json!({"name": "pay_back", "arguments": {"total": 5}});
    assert_eq!(server.call_once("call_tool", call).await.text(), "refund 5");
    assert_eq!(*names.lock().unwrap(), ["refund"]);
}

#[tokio::test]
async fn a_clash_stops_start_up_and_a_handle_refuses_one() {
    for (tool, problem) in [
        (plain("pay_back"), "`pay_back` names the tool"),
        (plain("a").aliases(["refund"]), "`refund` names the tool"),
        (
            plain("a").aliases(["pay_back"]),
            "`pay_back` names the tool",
        ),
        (plain("a").aliases(["a"]), "its own name"),
        (plain("a").aliases(["a b"]), "its alias \"a b\""),
        (plain("a").argument_alias("key", "k"), "`properties` lack"),
        (plain("a").argument_alias("id", "id"), "still the name"),
        (
            plain("a")
                .argument_alias("id", "k")
                .argument_alias("id", "k"),
            "given twice",
        ),
    ] {
        let server = shop::server().merge(Server::new("other", "1.0.0").tool(tool));
        let error = Client::in_memory(server).try_connect().await.unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }

    let server = Server::new("shop", "1.0.0")
        .prefix("x_")
        .tool(plain("a").aliases(["b"]));
    let handle = server.handle();
    let client = Client::in_memory(server).connect().await;
    handle.add(plain("b")).unwrap_err();
    handle
        .replace(plain("a").aliases(["c"]).argument_alias("id", "key"))
        .unwrap();
    handle.add(plain("b")).unwrap();
    handle.replace(plain("a").aliases(["b"])).unwrap_err();
    let result = client.call("x_c", json!({"key": "7"})).await;
    assert_eq!(result.text(), r#"{"id":"7"}"#);
    handle.remove("a").unwrap();
    handle.add(plain("c")).unwrap();
}

fn contract(tools: impl IntoIterator<Item = Tool>) -> Vec<Value> {
    definitions(
        tools
            .into_iter()
            .fold(Server::new("shop", "1.0.0"), Server::tool),
    )
}

#[test]
fn a_rename_breaks_a_contract_only_if_an_old_name_stops_working() {
    let keyed = |kind| tool("a", taking("key", kind));
    let both = json!({"type": "object", "properties": {"id": {}, "key": {}}});
    for (old, new, broken) in [
        (plain("a"), vec![plain("b").aliases(["a"])], None),
        (
            plain("a").aliases(["b"]),
            vec![plain("b").aliases(["a"])],
            None,
        ),
        (
            plain("a"),
            vec![keyed("string").argument_alias("key", "id")],
            None,
        ),
        (
            keyed("string").argument_alias("key", "id"),
            vec![plain("a").argument_alias("id", "key")],
            None,
        ),
        (plain("a"), vec![plain("b")], Some("a: tool removed")),
        (
            plain("a"),
            vec![plain("b").aliases(["a"]).scopes(["x"])],
            Some("a: now needs the scope x"),
        ),
        (
            plain("a").aliases(["z"]),
            vec![plain("a")],
            Some("a: alias z removed"),
        ),
        (
            plain("a").aliases(["z"]),
            vec![plain("a"), plain("z")],
            Some("a: its alias z now calls z"),
        ),
        (
            plain("a"),
            vec![keyed("integer").argument_alias("key", "id")],
            Some("a: input.key: type was"),
        ),
        (
            plain("a").argument_alias("id", "k"),
            vec![plain("a")],
            Some("a: input.id: alias k removed"),
        ),
        (
            tool("a", both),
            vec![keyed("string").argument_alias("key", "id")],
            Some("a: input.id: argument removed"),
        ),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let meta = json!({"mcp-runtime/contractVersion": 1, "mcp-runtime/hasScopes": true});
        fs::write(
            &file,
            json!({"tools": contract([old]), "_meta": meta}).to_string(),
        )
        .unwrap();
        let new = contract(new);
        let compared = panic::catch_unwind(|| assert_no_breaking_changes(&file, &new));
        let message = compared
            .err()
            .map(|panic| *panic.downcast::<String>().unwrap());
        assert_eq!(
            message.is_some(),
            broken.is_some(),
            "{message:?} {broken:?}"
        );
        if let Some((message, broken)) = message.zip(broken) {
            assert!(
                message.contains(&format!("BREAKING  {broken}")),
                "{message}"
            );
        }
    }
}

#[tokio::test]
async fn a_mock_takes_the_aliases_of_its_contract() {
    let tools = contract([plain("a").aliases(["b"]).argument_alias("id", "key")]);
    let mock = Mock::new(&json!(tools)).on("a", async |arguments| Ok::<_, String>(arguments));
    let result = mock.call("b", json!({"key": "7"})).await;
    assert_eq!(*result.structured(), json!({"id": "7"}));
    let result = mock.call("b", json!({"key": "7", "id": "8"})).await;
    result.expect_invalid("sent twice");
}
