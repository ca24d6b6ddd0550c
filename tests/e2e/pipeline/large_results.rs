//! Media, long text and named lists get through under the caps.

use std::sync::{Arc, Mutex};

use mcp_runtime::prelude::*;
use mcp_runtime::{
    Annotations, Limits, Masker, Tool,
    testing::{CallResult, Client},
};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

pub const SECRET: &str = "a-secret-in-a-long-document";

type Document = Arc<Mutex<String>>;

#[mcp_type(output)]
struct Heading {
    title: String,
    columns: Vec<String>,
}

#[mcp_server(name = "large", state = Document)]
mod large {
    use super::*;

    /// An image of this size.
    #[mcp_tool(annotations(read_only))]
    async fn image(bytes: usize) -> Reply {
        Reply::new(Content::image(vec![7; bytes], "image/png"))
    }

    /// An image over the tool's own budget.
    #[mcp_tool(annotations(read_only), limits(media = 10))]
    async fn thumbnail() -> Reply {
        Reply::new(Content::image(vec![7; 11], "image/png"))
    }

    /// An image that a raised byte cap makes room for.
    #[mcp_tool(annotations(read_only), limits(bytes = 9_000_000))]
    async fn poster() -> Reply {
        Reply::new(Content::image(vec![7; 6_000_000], "image/png"))
    }

    /// A file of this size.
    #[mcp_resource(uri = "file://{bytes}")]
    async fn file(bytes: usize) -> Vec<u8> {
        vec![7; bytes]
    }

    /// The document.
    #[mcp_tool(annotations(read_only))]
    async fn document(document: State<Document>) -> TextPage {
        TextPage::from(document.lock().unwrap().clone())
    }

    /// The document, without pages.
    #[mcp_tool(annotations(read_only))]
    async fn whole(document: State<Document>) -> String {
        document.lock().unwrap().clone()
    }

    /// Rows under a heading.
    #[mcp_tool(annotations(read_only), paginated, items = "rows")]
    async fn report(width: usize, _cursor: Option<u32>, _limit: u32) -> Page<String, u32, Heading> {
        let rows: Vec<_> = (0..800).map(|row| format!("{row:0width$}")).collect();
        let (title, columns) = ("All".into(), vec!["row".into()]);
        Page::from(rows).with(Heading { title, columns })
    }
}

fn server(text: &str) -> (Server<(), mcp_runtime::Ready>, Document) {
    let (document, masker) = (Arc::new(Mutex::new(text.to_owned())), Masker::default());
    masker.register("KEY", SECRET);
    let server = large::server().with_state(Arc::clone(&document));
    (server.with_masker(masker), document)
}

pub fn first_text(page: &CallResult) -> &str {
    page.raw()["content"][0]["text"].as_str().unwrap()
}

pub fn size(result: &CallResult) -> usize {
    result.raw().to_string().len()
}

/// Any characters, with many of those that JSON escapes, and secrets.
pub fn texts() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        ".{0,40}",
        "[\"\\\\\\x00\\r\\n\\[\\]é😀]{0,20}",
        "[a-z]{0,900}",
        Just(SECRET.to_owned())
    ];
    vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

#[tokio::test]
async fn media_have_a_budget_of_their_own() {
    let client = Client::in_memory(server("").0).connect().await;
    let image = client.call("image", json!({"bytes": 5 << 20})).await;
    assert!(size(image.expect_success()) > 5 << 20);
    let over = client.call("image", json!({"bytes": (5 << 20) + 1})).await;
    over.expect_error("5242881 bytes of media, over the 5242880 byte limit");
    client.call("poster", json!({})).await.expect_success();
    let thumbnail = client.call("thumbnail", json!({})).await;
    thumbnail.expect_error("over the 10 byte limit per response; it takes no arguments");

    client.read_resource("file://1000000").await.unwrap();
    let refusal = client.read_resource("file://6000000").await.unwrap_err();
    assert!(refusal.to_string().contains("bytes of media"), "{refusal}");
}

#[tokio::test]
async fn the_log_names_the_limit_to_raise() {
    let server = Client::stdio(env!("CARGO_BIN_EXE_conformance-fixture"));
    let server = server
        .env("MCP_MAX_MEDIA_BYTES", "10")
        .env("LOG_LEVEL", "warn");
    let client = server.connect().await;
    let image = client.call("test_image_content", json!({})).await;
    image.expect_error("over the 10 byte limit");
    client
        .wait_for_stderr("limits(media = n) or MCP_MAX_MEDIA_BYTES")
        .await;
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn the_pages_of_any_text_fit_and_join_to_it(text in texts(), cap in 900_usize..2500) {
        let server = server(&text).0.limits(Limits::new().bytes(cap));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let pages = runtime.block_on(async {
            Client::in_memory(server).connect().await.pages("document", json!({})).await
        });
        let marker = "[SECRET:KEY]";
        let masked = text.replace(SECRET, marker);
        prop_assert_eq!(&pages.iter().map(first_text).collect::<String>(), &masked);
        let whole_markers = pages.iter().map(|it| first_text(it).matches(marker).count());
        prop_assert_eq!(whole_markers.sum::<usize>(), masked.matches(marker).count());
        for (index, page) in pages.iter().enumerate() {
            prop_assert!(size(page) <= cap);
            let (text, is_last) = (first_text(page), index + 1 == pages.len());
            prop_assert!(is_last || text.ends_with('\n') || !text.contains('\n'));
        }
    }
}

#[tokio::test]
async fn a_page_says_where_it_is_and_a_change_ends_the_walk() {
    let (server, document) = server(&"a line\n".repeat(50_000));
    let client = Client::in_memory(server).connect().await;
    let arguments = &client.tool("document").await["inputSchema"]["properties"];
    assert_eq!(arguments["cursor"]["type"], "string");
    let first = client.call("document", json!({})).await;
    let note = first.raw()["content"][1]["text"].as_str().unwrap();
    let part = format!("bytes 1 to {} of 350000.", first_text(&first).len());
    assert!(note.contains(&part), "{note}");
    let next = json!({"cursor": note.split_once("nextCursor: ").unwrap().1});
    assert!(
        client
            .call("document", next.clone())
            .await
            .text()
            .ends_with("It is the last.")
    );

    document.lock().unwrap().replace_range(..1, "A");
    client
        .call("document", next)
        .await
        .expect_error("the text has changed");
    let refusal = client.call("whole", json!({})).await;
    assert!(
        !refusal
            .expect_error("it takes no arguments")
            .text()
            .contains("narrow")
    );
}

#[tokio::test]
async fn a_run_time_tool_can_page_text() {
    let schema = json!({"type": "object"});
    let tool = Tool::paginated_text("log", "The log.", schema, |_, _| async {
        Ok("é".repeat(3000).into())
    });
    let short = Tool::new(
        "short",
        "A word.",
        Annotations::read_only(),
        json!({"type": "object"}),
        |_, _| async { Ok(Reply::new("word")) },
    );
    let server = server("word")
        .0
        .tool(tool.limits(Limits::new().bytes(2000)))
        .tool(short);
    let client = Client::in_memory(server).connect().await;
    let pages = client.pages("log", json!({})).await;
    assert!(pages.len() > 3);
    assert_eq!(
        pages.iter().map(first_text).collect::<String>(),
        "é".repeat(3000)
    );
    // A text that fits on one page comes as any other.
    let (paged, plain) = (
        client.call("document", json!({})).await,
        client.call("short", json!({})).await,
    );
    assert_eq!(paged.raw(), plain.raw());
}

#[tokio::test]
async fn a_list_keeps_its_name_and_its_neighbours_on_every_page() {
    let client = Client::in_memory(server("").0).connect().await;
    let schema = &client.tool("report").await["outputSchema"];
    assert_eq!(schema["required"], json!(["title", "columns", "rows"]));
    assert_eq!(schema["properties"]["items"], Value::Null);
    let pages = client.pages("report", json!({"width": 1})).await;
    assert_eq!(pages.len(), 8);
    assert!(pages.iter().all(|page| page.structured()["title"] == "All"));
    let rows: Vec<String> = client.walk("report", json!({"width": 1})).await;
    assert!(rows.into_iter().eq((0..800).map(|row| row.to_string())));
}

#[tokio::test]
async fn pages_fit_a_known_host_unless_a_cap_was_set() {
    let first_page = async |name: &str, limits| {
        let server = server(&"a line\n".repeat(50_000)).0.limits(limits);
        let client = Client::in_memory(server).client_name(name).connect().await;
        let rows = client.call("report", json!({"width": 850})).await;
        let text = client.call("document", json!({})).await;
        [size(rows.expect_success()), size(text.expect_success())]
    };
    // A list's rows are sent twice, and Claude Code shows its model one copy.
    let [rows, text] = first_page("claude-code", Limits::new()).await;
    assert!((90_000..=96_000).contains(&rows), "{rows}");
    assert!((43_000..=48_000).contains(&text), "{text}");
    let capped = first_page("claude-code", Limits::new().bytes(48_000)).await;
    assert!(capped.iter().all(|size| *size <= 48_000), "{capped:?}");
    for (name, limits) in [
        ("other", Limits::new()),
        ("claude-code", Limits::new().bytes(200_000)),
    ] {
        assert!(
            first_page(name, limits)
                .await
                .iter()
                .all(|size| *size > 150_000)
        );
    }
}
