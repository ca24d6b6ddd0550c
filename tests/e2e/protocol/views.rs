//! Views as a client sees them. `tests/clients/views.test.ts` shows them in a browser.

use mcp_runtime::{Era, Limits, Server, hooks::Denied, prelude::*, testing::Client};
use serde_json::{Value, json};

use super::ERAS;

/// The address without a version, which hosts have kept from earlier releases.
const NOTE: &str = "ui://note/note.html";

#[derive(Config)]
struct Settings {
    token: Option<Secret>,
}

#[mcp_server(config = Settings)]
mod notes {
    use super::*;

    /// One note.
    #[mcp_tool(annotations(read_only), view = "views/note.html", tags = ["first"], meta = {"ui": {"own": 1}})]
    async fn note() -> String {
        "A note".into()
    }

    /// The same page.
    #[mcp_tool(annotations(read_only), view = "./views/note.html", only_for_views)]
    async fn draft() {}

    /// A map.
    #[mcp_tool(annotations(read_only), view(
        file = "views/map.html",
        connect = ["https://API.example.com/"],
        load = ["https://*.tiles.example.com"],
        frames = ["http://localhost:3000"],
        permissions = ["geolocation", "clipboard_write"],
    ))]
    async fn map() {}

    /// Some numbers.
    #[mcp_tool(annotations(read_only), view = table)]
    async fn numbers() -> Vec<u8> {
        vec![1, 2]
    }

    /// It holds for an hour.
    #[mcp_resource(uri = "notes://rules", cache = "1h")]
    async fn rules() -> String {
        "rules".into()
    }

    /// It may change at any time.
    #[mcp_resource(uri = "notes://news")]
    async fn news() -> String {
        "news".into()
    }
}

async fn read(client: &Client, uri: &str) -> Value {
    let reading = client.request("resources/read", json!({"uri": uri}));
    reading.await.unwrap()
}

async fn address(client: &Client, tool: &str) -> String {
    let tool = client.tool(tool).await;
    tool["_meta"]["ui"]["resourceUri"]
        .as_str()
        .unwrap()
        .to_owned()
}

async fn page(client: &Client, tool: &str) -> Value {
    read(client, &address(client, tool).await).await["contents"][0].take()
}

async fn list(client: &Client, kind: &str) -> Value {
    let method = format!("{kind}/list");
    client.request(&method, json!({})).await.unwrap()
}

async fn names(client: &Client, kind: &str) -> Vec<Value> {
    let listed = list(client, kind).await;
    let entries = listed[kind].as_array().unwrap();
    entries.iter().map(|entry| entry["name"].clone()).collect()
}

#[tokio::test]
async fn a_tool_links_to_its_page_which_has_the_script_and_no_network() {
    let (start, end) = include_str!("../../views/note.html")
        .split_once("<script src=\"mcp-view.js\"></script>")
        .unwrap();
    for era in ERAS {
        let client = Client::in_memory(notes::server()).era(era).connect().await;
        let offered = &client.server_info()["capabilities"]["extensions"];
        let types = json!({"mimeTypes": ["text/html;profile=mcp-app"]});
        assert_eq!(*offered, json!({"io.modelcontextprotocol/ui": types}));
        let meta = json!({"ui": {"own": 1, "resourceUri": address(&client, "note").await}});
        assert_eq!(client.tool("note").await["_meta"], meta);

        let note = page(&client, "note").await;
        assert_eq!(note["mimeType"], "text/html;profile=mcp-app");
        assert_eq!(note["_meta"], json!({"ui": {}}));
        let html = note["text"].as_str().unwrap();
        assert!(html.starts_with(start) && html.ends_with(end) && html.contains("ui/initialize"));
        assert_eq!(page(&client, "draft").await["text"], html);
    }
}

#[tokio::test]
async fn origins_permissions_and_visibility_are_in_the_extensions_words() {
    let client = Client::in_memory(notes::server()).connect().await;
    let allowed = json!({
        "csp": {
            "connectDomains": ["https://api.example.com"],
            "resourceDomains": ["https://*.tiles.example.com"],
            "frameDomains": ["http://localhost:3000"],
        },
        "permissions": {"geolocation": {}, "clipboardWrite": {}},
    });
    assert_eq!(page(&client, "map").await["_meta"]["ui"], allowed);
    let draft = client.tool("draft").await;
    assert_eq!(draft["_meta"]["ui"]["visibility"], json!(["app"]));
}

#[tokio::test]
async fn a_view_changes_no_result() {
    #[mcp_server]
    mod plain {
        use super::*;

        /// Some numbers.
        #[mcp_tool(annotations(read_only))]
        async fn numbers() -> Vec<u8> {
            vec![1, 2]
        }
    }
    let with = Client::in_memory(notes::server()).era(Era::Legacy);
    let without = Client::in_memory(plain::server()).era(Era::Legacy);
    let (with, without) = (with.connect().await, without.connect().await);
    assert_eq!(
        with.call("numbers", json!({})).await.raw(),
        without.call("numbers", json!({})).await.raw()
    );
    let mut tool = with.tool("numbers").await;
    tool.as_object_mut().unwrap().remove("_meta");
    assert_eq!(tool, without.tool("numbers").await);
    assert!(without.server_info()["capabilities"]["extensions"].is_null());
}

#[tokio::test]
async fn an_address_changes_with_the_page_or_its_policy_and_old_ones_still_open() {
    #[mcp_server]
    mod other_policy {
        use super::*;

        /// One note.
        #[mcp_tool(annotations(read_only), view(file = "views/note.html", connect = ["https://a.test"]))]
        async fn note() {}

        /// The same tool, whose page is now told how to load more.
        #[mcp_tool(annotations(read_only), paginated, view = table)]
        async fn numbers(cursor: Option<u8>, limit: u8) -> Page<u8, u8> {
            Page::new((cursor.unwrap_or(0)..limit).collect(), None)
        }
    }
    let before = Client::in_memory(notes::server()).connect().await;
    let again = Client::in_memory(notes::server()).connect().await;
    let after = Client::in_memory(other_policy::server()).connect().await;
    for (tool, unversioned) in [("note", NOTE), ("numbers", "ui://numbers/table.html")] {
        let old = address(&before, tool).await;
        assert_eq!(old, address(&again, tool).await);
        assert_ne!(old, address(&after, tool).await);
        for uri in [&old, unversioned] {
            let mut expected = page(&after, tool).await;
            expected["uri"] = uri.into();
            assert_eq!(read(&after, uri).await["contents"][0], expected);
        }
    }
    for uri in ["ui://note/x/note.html", "ui://note/map.html", "ui://note"] {
        assert!(after.read_resource(uri).await.is_err(), "{uri}");
    }
}

#[tokio::test]
async fn views_are_listed_with_the_policy_that_a_read_gives() {
    for era in ERAS {
        let client = Client::in_memory(notes::server()).era(era).connect().await;
        let listed = list(&client, "resources").await;
        for tool in ["note", "draft", "map", "numbers"] {
            let mut expected = page(&client, tool).await;
            expected.as_object_mut().unwrap().remove("text");
            expected["name"] = tool.into();
            assert!(
                listed["resources"].as_array().unwrap().contains(&expected),
                "{listed}"
            );
        }
        let nothing = json!({"connectDomains": [], "resourceDomains": []});
        assert_eq!(
            page(&client, "numbers").await["_meta"]["ui"]["csp"],
            nothing
        );
    }
}

#[tokio::test]
async fn a_list_of_views_that_depends_on_the_caller_is_private() {
    let server = notes::server().filter_tools_by_caller(|_, _| true);
    let client = Client::in_memory(server).era(Era::Modern).connect().await;
    assert_eq!(list(&client, "resources").await["cacheScope"], "private");
}

#[tokio::test]
async fn only_a_modern_client_without_the_extension_lacks_the_tools_for_views() {
    let with = json!({"extensions": {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}});
    for (era, capabilities, is_listed) in [
        (Era::Modern, with, true),
        (Era::Modern, json!({}), false),
        (Era::Legacy, json!({}), true),
    ] {
        let client = Client::in_memory(notes::server()).era(era);
        let client = client.capabilities(capabilities).connect().await;
        let listed = names(&client, "tools").await;
        assert_eq!(listed.contains(&json!("draft")), is_listed);
        assert!(listed.contains(&json!("note")));
        assert!(!client.call("draft", json!({})).await.is_error());
        if era == Era::Modern {
            assert_eq!(list(&client, "tools").await["cacheScope"], "private");
        }
    }
}

#[tokio::test]
async fn gemini_cli_lacks_the_tools_for_views_although_it_is_legacy() {
    let client = Client::in_memory(notes::server()).era(Era::Legacy);
    let client = client
        .client_name("gemini-cli-mcp-client")
        .capabilities(json!({}));
    let listed = names(&client.connect().await, "tools").await;
    assert!(listed.contains(&json!("note")) && !listed.contains(&json!("draft")));
}

#[tokio::test]
async fn an_item_that_fits_on_no_page_can_be_passed() {
    #[mcp_server]
    mod texts {
        use super::*;

        /// A long text, a short one and a long one.
        #[mcp_tool(annotations(read_only), paginated, view = table)]
        async fn texts(
            bytes: usize,
            by_key: bool,
            cursor: Option<usize>,
            limit: usize,
        ) -> Page<(usize, String), usize> {
            let all = [bytes, 1, bytes].map(|length| "a".repeat(length));
            let rest = all.into_iter().enumerate().skip(cursor.unwrap_or(0));
            if by_key {
                Page::from_overfetch(rest.collect(), limit, |(index, _)| index + 1)
            } else {
                Page::new(rest.collect(), None)
            }
        }
    }
    let cursor_after = |refused: &Value| {
        assert_eq!(refused["isError"], true);
        let last = refused["content"].as_array().unwrap().last().unwrap();
        let details: Value = serde_json::from_str(last["text"].as_str().unwrap()).unwrap();
        details.get("cursorAfterThisItem").unwrap().clone()
    };
    for (keeps, bytes) in [("false", 300_000), ("false", 2_000_000), ("true", 300_000)] {
        let client = Client::in_memory(texts::server()).env("MCP_KEEP_OVERSIZE", keeps);
        let client = client.connect().await;
        for by_key in [true, false] {
            let page = |cursor| {
                client.call(
                    "texts",
                    json!({"bytes": bytes, "by_key": by_key, "cursor": cursor}),
                )
            };
            let second = page(cursor_after(page(Value::Null).await.raw())).await;
            assert_eq!(second.structured()["items"], json!([[1, "a"]]));
            let third = page(second.structured()["nextCursor"].clone()).await;
            assert_eq!(cursor_after(third.raw()), Value::Null);
        }
    }
}

#[tokio::test]
async fn a_page_is_neither_cut_nor_masked() {
    let usual = Client::in_memory(notes::server()).connect().await;
    let strict = Client::in_memory(notes::server().limits(Limits::new().bytes(2000)));
    let strict = strict.env("TOKEN", "structuredContent").connect().await;
    let table = page(&strict, "numbers").await;
    let html = table["text"].as_str().unwrap();
    assert!(html.len() > 2000 && html.contains("structuredContent"));
    assert_eq!(table, page(&usual, "numbers").await);
}

#[tokio::test]
async fn a_view_goes_with_its_tool() {
    let by_policy = notes::server().authorize(async |access| {
        let is_hidden = access.target().has_tag("first");
        (!is_hidden).then_some(()).ok_or_else(Denied::hidden)
    });
    let filtered = notes::server().filter_tools(|tool| tool.name() != "note");
    for server in [by_policy, filtered] {
        let client = Client::in_memory(server).connect().await;
        let refused = client.read_resource(NOTE).await.unwrap_err();
        assert!(refused.message().contains("not found"), "{refused}");
        assert!(page(&client, "draft").await["text"].is_string());
        let listed = names(&client, "resources").await;
        assert!(listed.contains(&json!("draft")) && !listed.contains(&json!("note")));
    }
}

#[tokio::test]
async fn merged_servers_keep_their_views_apart() {
    let both = (Server::new("both", "1").merge(notes::server().prefix("old_")))
        .merge(notes_again::server());
    #[mcp_server]
    mod notes_again {
        use super::*;

        /// Another page.
        #[mcp_tool(annotations(read_only), view = "views/map.html")]
        async fn note() {}
    }
    let client = Client::in_memory(both).connect().await;
    let old = page(&client, "old_note").await;
    assert!(old["uri"].as_str().unwrap().starts_with("ui://old_note/"));
    let new = page(&client, "note").await;
    assert_eq!(new["text"], include_str!("../../views/map.html"));
}

#[tokio::test]
async fn a_resource_says_how_long_it_may_be_kept() {
    let client = Client::in_memory(notes::server()).era(Era::Modern);
    let client = client.connect().await;
    for (uri, millis) in [
        ("notes://rules", 3_600_000),
        ("notes://news", 0),
        (NOTE, 300_000),
    ] {
        let result = read(&client, uri).await;
        assert_eq!(result["ttlMs"], millis, "{uri}");
        assert_eq!(result["cacheScope"], "private");
    }
    let guarded = Client::in_memory(notes::server().authorize(async |_| Ok(())));
    let guarded = guarded.era(Era::Modern).connect().await;
    assert_eq!(read(&guarded, NOTE).await["ttlMs"], 0);
}

#[test]
fn the_manual_shows_the_files_that_are_tested() {
    let views = include_str!("../../../docs/guides/views.md");
    assert!(views.contains(include_str!("../../views/note.html")));
    assert!(views.contains(include_str!("../../skills/refunds/SKILL.md")));
}
