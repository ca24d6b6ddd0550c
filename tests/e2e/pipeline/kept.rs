//! `MCP_KEEP_OVERSIZE` and `read_result`.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use mcp_runtime::{
    Annotations, Limits, Masker, Tool,
    prelude::*,
    store::{Allowance, Listener, MemoryStore, Store, StoreFuture},
    testing::{CallResult, Client, Connect},
};
use proptest::{collection::vec, prelude::*};
use serde_json::{Value, json, value::RawValue};

use super::large_results::{SECRET, first_text, seeded, size, texts};

const CAP: usize = 2000;

#[mcp_type(output)]
struct Report {
    title: String,
    rows: Vec<u32>,
}

#[mcp_server(name = "keeping")]
mod keeping {
    use super::*;

    /// Makes a report.
    #[mcp_tool(annotations(additive))]
    async fn report(rows: u32) -> Report {
        let (title, rows) = ("Sales".into(), (0..rows).collect());
        Report { title, rows }
    }

    /// A caption, an image and a long text.
    #[mcp_tool(annotations(read_only))]
    async fn mixed() -> Reply {
        let image = Content::image(vec![7; 9000], "image/png");
        Reply::new("A caption.").with(image).with("x".repeat(9000))
    }
}

/// A server whose tool `value` returns this JSON exactly as it is spelled.
fn returning(json: String) -> Server {
    let schema = json!({"type": "object"});
    let tool = Tool::new(
        "value",
        "The value.",
        Annotations::read_only(),
        schema,
        move |_, _| {
            let value = RawValue::from_string(json.clone());
            async { Ok(Reply::structured(value?)) }
        },
    );
    let masker = Masker::default();
    masker.register("KEY", SECRET);
    let server = keeping::server().tool(tool).with_masker(masker);
    server.limits(Limits::new().bytes(CAP))
}

fn keeping(server: Server) -> Connect {
    Client::in_memory(server).env("MCP_KEEP_OVERSIZE", "true")
}

pub fn handle_of(text: &str) -> &str {
    let (_, rest) = text
        .split_once("handle: ")
        .unwrap_or_else(|| panic!("no handle in {text}"));
    rest.lines().next().unwrap()
}

/// Puts the value at a place together, as a model would.
async fn read(client: &Client, handle: &str, place: Value) -> Value {
    let arguments =
        json!({"handle": handle, "pointer": place["pointer"], "cursor": place["cursor"]});
    let pages = client.pages("read_result", arguments).await;
    assert!(pages.iter().all(|page| size(page) <= CAP));
    if pages[0].raw().get("structuredContent").is_none() {
        return pages.iter().map(first_text).collect::<String>().into();
    }
    let mut items = Vec::new();
    for item in pages
        .iter()
        .flat_map(|it| it.structured()["items"].as_array().unwrap())
    {
        items.push(match item.get("$tooLarge") {
            Some(place) => Box::pin(read(client, handle, place.clone())).await,
            None => item.clone(),
        });
    }
    items.into()
}

/// Whether what was read is the value, where an object may have come as the text of its JSON.
fn is_same(read: &Value, value: &Value) -> bool {
    match (read, value) {
        (Value::String(json), Value::Object(_)) => {
            serde_json::from_str::<Value>(json).unwrap() == *value
        }
        (Value::Array(read), Value::Array(items)) => {
            read.len() == items.len() && read.iter().zip(items).all(|(a, b)| is_same(a, b))
        }
        _ => read == value,
    }
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<Option<bool>>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        ".{0,9}".prop_map(Value::from),
        texts().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 5, |inner| {
        let members = vec(("[a-c/~]{0,3}", inner.clone()), 0..5);
        prop_oneof![
            vec(inner, 0..6).prop_map(Value::from),
            members.prop_map(Value::from_iter)
        ]
    })
}

/// As other programs write JSON: indented, and with every character past ASCII escaped.
fn spelled_otherwise(value: &Value) -> String {
    let unit = |unit| match u8::try_from(unit) {
        Ok(byte @ ..0x80) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04X}"),
    };
    format!("{value:#}").encode_utf16().map(unit).collect()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_value_can_be_put_together_from_replies_that_fit(list in vec(values(), 0..5), is_compact: bool) {
        let value = json!({"a/~": list, "padding": "x".repeat(CAP)});
        let json = if is_compact { value.to_string() } else { spelled_otherwise(&value) };
        let value: Value = serde_json::from_str(&value.to_string().replace(SECRET, "[SECRET:KEY]")).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let client = keeping(returning(json)).connect().await;
            let outline = client.call("value", json!({})).await;
            assert!(size(&outline) <= CAP && !outline.text().contains(SECRET));
            for pointer in ["", "/a~1~0"] {
                let read = read(&client, handle_of(first_text(&outline)), json!({"pointer": pointer})).await;
                assert!(is_same(&read, value.pointer(pointer).unwrap()), "{pointer}: {read}");
            }
        });
    }
}

#[tokio::test]
async fn a_write_is_kept_and_its_outline_goes_as_an_error_that_says_it_ran() {
    let client = keeping(returning("0".into())).connect().await;
    let outline = client.call("report", json!({"rows": 3000})).await;
    outline.expect_error(r#""/rows": a list of 3000 items: [0,1,2,"#);
    outline.expect_error("ran and must not be repeated");
    let handle = handle_of(first_text(&outline));
    let rows: Vec<u32> = client
        .walk("read_result", json!({"handle": handle, "pointer": "/rows"}))
        .await;
    assert!(rows.into_iter().eq(0..3000));

    let ask =
        async |arguments: Value| -> CallResult { client.call("read_result", arguments).await };
    assert_eq!(
        ask(json!({"handle": handle, "pointer": "/title"}))
            .await
            .text(),
        "Sales"
    );
    let lost = ask(json!({"handle": handle, "pointer": "/row"})).await;
    lost.expect_error("there is no row in an object of 2 fields, such as title, rows");
    ask(json!({"handle": handle, "pointer": "rows"}))
        .await
        .expect_error("start with /");
    ask(json!({"handle": handle, "cursor": "abc"}))
        .await
        .expect_error("Invalid cursor");
    ask(json!({"handle": "0".repeat(32)}))
        .await
        .expect_error("no result with this handle");
}

#[tokio::test]
async fn media_and_short_blocks_still_arrive() {
    let client = keeping(returning("0".into())).connect().await;
    let outline = client.call("mixed", json!({})).await;
    let blocks = &outline.expect_success().raw()["content"];
    assert_eq!(
        (&blocks[1]["text"], &blocks[2]["type"]),
        (&json!("A caption."), &json!("image"))
    );
    assert_eq!(
        read(&client, handle_of(first_text(&outline)), json!({})).await,
        "x".repeat(9000)
    );
}

#[tokio::test]
async fn past_the_total_the_refusal_is_the_usual_one_and_says_when_there_is_room() {
    let server = keeping(returning("0".into())).env("MCP_MAX_KEPT_BYTES", "131072");
    let client = server.connect().await;
    let report = async |rows: u32| client.call("report", json!({"rows": rows})).await;
    report(30_000)
        .await
        .expect_error("over the 2000 byte limit");
    // Each of these has 49 kB.
    report(10_000).await.expect_error("handle: ");
    report(10_000).await.expect_error("handle: ");
    let refusal = report(10_000).await;
    refusal.expect_error("over the 2000 byte limit");
    refusal.expect_error("(MCP_MAX_KEPT_BYTES). Enough of that is free again within 9");
    report(1000).await.expect_error("handle: ");
}

#[tokio::test]
async fn a_tool_of_the_authors_keeps_its_name() {
    let schema = json!({"type": "object"});
    let own = Tool::new(
        "read_result",
        "Ours.",
        Annotations::read_only(),
        schema,
        |_, _| async { Ok(Reply::new("ours")) },
    );
    let client = keeping(returning("0".into()).tool(own)).connect().await;
    assert_eq!(client.call("read_result", json!({})).await.text(), "ours");
    client
        .call("report", json!({"rows": 3000}))
        .await
        .expect_error("with mcp_read_result,");
    client.tool("mcp_read_result").await;
}

/// Counts the bytes that are read, and fails to write each key that ends in `:1` while it is broken.
#[derive(Clone)]
struct Metered {
    inner: MemoryStore,
    read_bytes: Arc<AtomicUsize>,
    is_broken: Arc<AtomicBool>,
}

impl Metered {
    fn new() -> Self {
        Self {
            inner: MemoryStore::new(64 << 20),
            read_bytes: Arc::default(),
            is_broken: Arc::default(),
        }
    }

    fn under(&self, server: Server) -> Connect {
        keeping(server.with_store(self.clone())).env("MCP_STATE_KEY", "k".repeat(32))
    }
}

impl Store for Metered {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        Box::pin(async {
            let value = self.inner.get(key).await?;
            self.read_bytes
                .fetch_add(value.as_ref().map_or(0, Vec::len), Relaxed);
            Ok(value)
        })
    }

    fn swap<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        new: Option<(&'a [u8], Duration)>,
    ) -> StoreFuture<'a, bool> {
        if key.ends_with(":1") && self.is_broken.load(Relaxed) {
            return Box::pin(async { Err("it is broken".into()) });
        }
        self.inner.swap(key, expected, new)
    }

    fn enter<'a>(
        &'a self,
        set: &'a str,
        member: &'a str,
        lifetime: Duration,
    ) -> StoreFuture<'a, usize> {
        self.inner.enter(set, member, lifetime)
    }

    fn members<'a>(&'a self, set: &'a str) -> StoreFuture<'a, Vec<String>> {
        self.inner.members(set)
    }

    fn spend<'a>(
        &'a self,
        allowances: &'a [Allowance],
    ) -> StoreFuture<'a, Option<(usize, Duration)>> {
        self.inner.spend(allowances)
    }

    fn publish<'a>(&'a self, channel: &'a str, message: &'a [u8]) -> StoreFuture<'a, ()> {
        self.inner.publish(channel, message)
    }

    fn listen<'a>(&'a self, channel: &'a str, listener: Listener) -> StoreFuture<'a, ()> {
        self.inner.listen(channel, listener)
    }
}

#[tokio::test]
async fn a_walk_reads_the_store_in_step_with_the_size_of_the_result() {
    let cost = async |items: usize| {
        let store = Metered::new();
        let server = returning(json!(vec!["x".repeat(30_000); items]).to_string());
        let server = server.limits(Limits::new().bytes(50_000));
        let client = store.under(server).connect().await;
        let outline = client.call("value", json!({})).await;
        let handle = handle_of(first_text(&outline));
        let places = client.walk::<Value>(
            "read_result",
            json!({"handle": handle, "pointer": "/items"}),
        );
        for place in places.await.iter().map(|it| &it["$tooLarge"]) {
            let arguments =
                json!({"handle": handle, "pointer": place["pointer"], "cursor": place["cursor"]});
            assert_eq!(
                client.call("read_result", arguments).await.text().len(),
                30_000
            );
        }
        store.read_bytes.load(Relaxed)
    };
    let (small, large) = (cost(8).await, cost(32).await);
    assert!(large < small * 5, "{small} and {large}");
}

#[tokio::test]
async fn a_short_page_of_a_list_reads_only_the_chunks_that_it_is_in() {
    let store = Metered::new();
    // Items of 100 bytes make five chunks, and pages of 10 kB.
    let item = |index: usize| format!("{index:097}");
    let server = returning(json!(Vec::from_iter((0..3000).map(item))).to_string());
    let server = server.limits(Limits::new().bytes(256 << 10));
    let client = store.under(server).connect().await;
    let outline = client.call("value", json!({})).await;
    let mut arguments = json!({"handle": handle_of(first_text(&outline)), "pointer": "/items"});
    for number in 0..10 {
        store.read_bytes.store(0, Relaxed);
        let page = client.call("read_result", arguments.clone()).await;
        let items = Vec::from_iter((number * 100..(number + 1) * 100).map(item));
        assert_eq!(page.structured()["items"], json!(items));
        arguments["cursor"] = page.structured()["nextCursor"].clone();
        // The first follows the pointer, and the seventh lies across two chunks.
        let chunks = store.read_bytes.load(Relaxed) >> 16;
        assert!(
            number == 0 || chunks == 1 || (chunks == 2 && number == 6),
            "{number}: {chunks}"
        );
    }
}

#[tokio::test]
async fn a_result_that_could_not_be_written_takes_no_room() {
    let store = Metered::new();
    let server = store.under(returning("0".into()));
    let client = server.env("MCP_MAX_KEPT_BYTES", "131072").connect().await;
    let report = async || client.call("report", json!({"rows": 20_000})).await;
    store.is_broken.store(true, Relaxed);
    assert!(!report().await.text().contains("handle: "));
    store.is_broken.store(false, Relaxed);
    report().await.expect_error("handle: ");
}
