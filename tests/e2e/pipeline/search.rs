//! `MCP_TOOL_SEARCH`.

use mcp_runtime::{
    Annotations, Answer, Era, Tool,
    prelude::*,
    testing::{Client, Connect},
};
use serde_json::{Value, json};

#[mcp_type(input)]
struct Confirmation {
    sure: bool,
}

#[mcp_server(name = "office")]
mod office {
    use super::*;

    /// Say who you are.
    #[mcp_tool(annotations(read_only), pinned)]
    async fn whoami() {}

    /// List the invoices of a customer.
    #[mcp_tool(annotations(read_only), paginated)]
    async fn list_invoices(_cursor: Option<u32>, _limit: u32) -> Page<u32, u32> {
        Page::from(vec![1, 2, 3])
    }

    /// Show one invoice.
    #[mcp_tool(annotations(read_only), rate = "2/day")]
    async fn invoice(id: u128) -> String {
        id.to_string()
    }

    /// Remove a customer for ever.
    #[mcp_tool(annotations(destructive), name = "deleteAccount", task)]
    async fn delete_account(context: CallContext) -> ToolResult<String> {
        let answer = context.elicit::<Confirmation>("sure", "Sure?").await?;
        Ok(format!("{:?}", answer.accepted().map(|it| it.sure)))
    }
}

fn searching(server: Server) -> Connect {
    Client::in_memory(server).env("MCP_TOOL_SEARCH", "true")
}

fn names(tools: &[Value]) -> Vec<&str> {
    tools
        .iter()
        .map(|it| it["name"].as_str().unwrap())
        .collect()
}

async fn found(client: &Client, query: &str) -> Vec<Value> {
    client.walk("search_tools", json!({"query": query})).await
}

#[tokio::test]
async fn the_list_is_short_and_search_finds_the_rest() {
    let server = office::server();
    let handle = server.handle();
    let client = searching(server).connect().await;
    let tools = client.tools().await;
    assert_eq!(
        names(&tools),
        ["whoami", "search_tools", "call_read_only_tool", "call_tool"]
    );
    assert_eq!(tools[2]["annotations"]["readOnlyHint"], true);
    assert_eq!(tools[3]["annotations"]["destructiveHint"], true);

    assert_eq!(
        names(&found(&client, "deleting accounts").await),
        ["deleteAccount"]
    );
    assert_eq!(
        names(&found(&client, "listing invoices").await),
        ["list_invoices", "invoice"]
    );
    assert_eq!(
        found(&client, "invoice").await[0]["inputSchema"]["required"],
        json!(["id"])
    );
    assert!(found(&client, "the of").await.is_empty());
    let one = client
        .walk("search_tools", json!({"query": "invoices", "limit": 1}))
        .await;
    assert_eq!(names(&one).len(), 1);

    let schema = json!({"type": "object"});
    let late = Tool::new(
        "weather",
        "Forecast rain.",
        Annotations::read_only(),
        schema,
        |_, _| async { Ok(Reply::new("rain")) },
    );
    handle.add(late).unwrap();
    handle.disable("invoice").unwrap();
    assert_eq!(names(&found(&client, "raining").await), ["weather"]);
    assert_eq!(names(&found(&client, "invoice").await), ["list_invoices"]);
}

#[tokio::test]
async fn a_call_through_a_forwarder_meets_the_checks_of_the_real_tool() {
    for era in [Era::Legacy, Era::Modern] {
        let server = searching(office::server()).era(era);
        let client = server
            .on_elicitation(|_| Answer::Accept(json!({"sure": true})))
            .connect()
            .await;
        let read = async |name: &str, arguments: Value| {
            let call = json!({"name": name, "arguments": arguments});
            client.call("call_read_only_tool", call).await
        };
        let large = r#"{"id": 123456789012345678901234567}"#;
        assert_eq!(
            read("invoice", large.into()).await.text(),
            "123456789012345678901234567"
        );
        read("invoice", json!({})).await.expect_invalid("id");
        read("invoice", json!({"id": 1}))
            .await
            .expect_error("Rate limit");
        read("invoyce", json!({})).await.expect_unknown_tool();
        read("invoice", json!(7)).await.expect_invalid("arguments");
        read("deleteAccount", json!({}))
            .await
            .expect_error("run it with call_tool");
        read("call_tool", json!({"name": "deleteAccount"}))
            .await
            .expect_error("only runs others");

        let first = read("list_invoices", json!({"limit": 2})).await;
        let rest = read(
            "list_invoices",
            json!({"cursor": first.structured()["nextCursor"]}),
        )
        .await;
        assert_eq!(rest.structured()["items"], json!([3]));
        let deleted = client
            .call("call_tool", json!({"name": "deleteAccount"}))
            .await;
        assert_eq!(deleted.text(), "Some(true)");
    }
}

#[tokio::test]
async fn read_only_mode_leaves_no_way_to_a_write() {
    let client = searching(office::server())
        .env("MCP_READ_ONLY", "true")
        .connect()
        .await;
    assert_eq!(
        names(&client.tools().await),
        ["whoami", "search_tools", "call_read_only_tool"]
    );
    assert!(found(&client, "deleteAccount").await.is_empty());
    let call = client
        .call("call_read_only_tool", json!({"name": "deleteAccount"}))
        .await;
    assert!(
        call.request_error()
            .unwrap()
            .to_string()
            .contains("read-only mode")
    );
}

#[tokio::test]
async fn a_word_is_found_in_a_script_without_spaces() {
    let cases = [
        ("weather", "查询指定城市的天气预报", "天气"),
        ("mail", "给用户发送电子邮件", "帮我发邮件"),
        ("calendar", "カレンダーに予定を追加します", "カレンダー"),
        ("train", "ค้นหาตารางรถไฟวันนี้", "รถไฟ"),
        ("stock", "창고의 재고를 조회합니다", "재고"),
        ("repository", "列出GitHub仓库", "github"),
    ];
    let mut server = Server::new("desk", "1.0.0");
    for (name, description, _) in cases {
        let schema = json!({"type": "object"});
        let run = async |_: Value, _| ToolResult::Ok(Reply::new("done"));
        server = server.tool(Tool::new(
            name,
            description,
            Annotations::read_only(),
            schema,
            run,
        ));
    }
    let server = Client::in_memory(server).env("MCP_TOOL_SEARCH", "true");
    let client = server.connect().await;
    for (name, _, query) in cases {
        assert_eq!(found(&client, query).await[0]["name"], name, "{query}");
    }
}
