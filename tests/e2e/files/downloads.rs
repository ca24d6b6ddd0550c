//! Downloads, on disk and behind links.

use std::{os::unix::fs::PermissionsExt, time::Duration};

use e2e_tests::files::{ROW_BYTES, row};
use mcp_runtime::http::HttpOptions;

use super::*;

const TOKEN: &str = "tok-1234567890abcdef";
const MIB_OF_ROWS: usize = (1 << 20) / ROW_BYTES;

fn rows(count: usize) -> Vec<u8> {
    (0..count).map(row).collect::<String>().into_bytes()
}

fn link_of(result: &CallResult) -> &str {
    result.expect_success().structured()["url"]
        .as_str()
        .unwrap()
}

async fn export(client: &Client, count: usize) -> CallResult {
    client.call("export", json!({"count": count})).await
}

fn files_under(folder: &Path) -> usize {
    let count = |path: &Path| if path.is_dir() { files_under(path) } else { 1 };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| count(&entry.path())).sum()
}

#[tokio::test]
async fn an_export_arrives_whole_on_both_transports_as_a_call_and_as_a_task() {
    let temporary = TempDir::new().unwrap();
    let expected = rows(3 * MIB_OF_ROWS);
    for era in ERAS {
        for server in [Client::stdio(FIXTURE), Client::http(FIXTURE)] {
            let server = server.era(era).env("TMPDIR", text_of(temporary.path()));
            let client = server.connect().await;
            let result = export(&client, 3 * MIB_OF_ROWS).await;
            assert!(result.download().await == expected);
            assert_eq!(result.structured()["size"], expected.len());
            assert_eq!(result.structured()["mediaType"], "text/csv");
            assert_eq!(result.raw()["content"][1]["uri"], link_of(&result));
            assert_eq!(export(&client, 0).await.download().await, b"");
            client.stop().await;
        }
    }
    // What was behind a link went with its server.
    assert_eq!(files_under(temporary.path()), 4);
}

#[tokio::test]
async fn on_stdio_it_is_a_private_file_whatever_its_name() {
    let temporary = TempDir::new().unwrap();
    let source = temporary.path().join("source");
    fs::write(&source, rows(MIB_OF_ROWS)).unwrap();
    let client = Client::stdio(FIXTURE).env("TMPDIR", text_of(temporary.path()));
    let client = client.connect().await;
    let arguments = json!({"path": source, "name": "../../a\nb.csv"});
    let result = client.call("export_file", arguments).await;
    assert!(result.download().await == rows(MIB_OF_ROWS));
    let path = Path::new(result.structured()["path"].as_str().unwrap());
    let folder = path.parent().unwrap();
    assert_eq!(path, folder.join("a_b.csv"));
    assert_eq!(folder.parent(), Some(temporary.path()));
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o077, 0);

    let failed = client.call("export_and_fail", json!({"count": MIB_OF_ROWS}));
    failed.await.expect_error("The export failed.");
    assert_eq!(files_under(temporary.path()), 2);
}

#[tokio::test]
async fn a_link_serves_an_inert_attachment_and_is_audited_but_never_logged() {
    let folder = TempDir::new().unwrap();
    let audit = folder.path().join("audit.jsonl");
    let server = Client::http(FIXTURE).env("MCP_AUDIT_PATH", text_of(&audit));
    let client = server.env("LOG_LEVEL", "debug").connect().await;
    let file = upload("é \"x\";.html", "<script></script>");
    let result = client.call("copy", json!({"file": file})).await;
    let link = link_of(&result);
    let expires = result.structured()["expiresAt"].as_str().unwrap();
    let left = expires.parse::<jiff::Timestamp>().unwrap().as_second();
    let left = left - jiff::Timestamp::now().as_second();
    assert!((3000..=3600).contains(&left), "{left}");

    let response = visit(&client, "GET", link).send().await;
    assert_eq!(response.expect_status(200).text(), "<script></script>");
    let disposition = "attachment; filename=\"_ _x__.html\"; filename*=UTF-8''%C3%A9%20_x_%3B.html";
    let policy = "default-src 'none'; frame-ancestors 'none'; sandbox";
    for (name, value) in [
        ("content-disposition", disposition),
        ("content-security-policy", policy),
        ("content-length", "17"),
        ("x-content-type-options", "nosniff"),
    ] {
        assert_eq!(response.header(name), Some(value));
    }
    let cut = visit(&client, "GET", &link[..link.len() - 1]).send().await;
    cut.expect_status(404);
    visit(&client, "POST", link).send().await.expect_status(400);

    let (_, id) = link.split_once('=').unwrap();
    assert_eq!(id.len(), 32);
    let log = client.stop().await.stderr().to_owned();
    let audit = fs::read_to_string(audit).unwrap();
    for text in [&log, &audit] {
        assert!(
            !text.contains(&id[..31]) && !text.contains(".html"),
            "{text}"
        );
    }
    let lines = audit.lines().map(|line| line.parse::<Value>().unwrap());
    let lines = lines.filter(|line| line["method"] == "download");
    let lines: Value = lines
        .map(|line| json!([line["name"], line["outcome"]]))
        .collect();
    let expected = json!([
        ["copy", "ok"],
        [null, "not_found"],
        [null, "invalid_request"]
    ]);
    assert_eq!(lines, expected);
}

#[tokio::test]
async fn a_links_audit_line_names_its_owner_and_its_call_and_says_what_was_sent() {
    let folder = TempDir::new().unwrap();
    let audit = folder.path().join("audit.jsonl");
    let temporary = TempDir::new().unwrap();
    let server = with_callers().env("MCP_AUDIT_PATH", text_of(&audit));
    let server = server.env("TMPDIR", text_of(temporary.path()));
    let client = server.connect().await;
    let result = client
        .call("copy", json!({"file": upload("a", "four")}))
        .await;
    let link = link_of(&result);
    assert_eq!(result.download().await, b"four");
    let head = visit(&client, "HEAD", link).send().await;
    assert_eq!(head.header("content-length"), Some("4"));
    fs::remove_dir_all(temporary.path()).unwrap();
    visit(&client, "GET", link).send().await.expect_status(503);
    client.stop().await;

    let audit = fs::read_to_string(audit).unwrap();
    let lines = audit.lines().map(|line| line.parse::<Value>().unwrap());
    let (downloads, calls): (Vec<_>, Vec<_>) = lines
        .filter(|line| line["name"] == "copy")
        .partition(|line| line["method"] == "download");
    let fields = json!({"owner": "ada", "madeBy": calls[0]["requestRef"]});
    let ends: Value = (downloads.iter())
        .map(|line| json!([line["outcome"], line["resultBytes"], line["fields"]]))
        .collect();
    let expected = json!([
        ["ok", 4, fields],
        ["ok", 0, fields],
        ["unavailable", 0, fields]
    ]);
    assert_eq!(ends, expected);
}

#[tokio::test]
async fn files_leave_room_for_tasks_and_a_tasks_link_ends_with_its_task() {
    let tasks = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    let server = Client::http(FIXTURE).env("MCP_MAX_STORE_BYTES", "1000000");
    let server = server.env("MCP_TASK_TTL_MS", "7200000").capabilities(tasks);
    let client = server.connect().await;
    let result = export(&client, 1).await;
    let expires = result.structured()["expiresAt"].as_str().unwrap();
    let left = expires.parse::<jiff::Timestamp>().unwrap().as_second();
    let left = left - jiff::Timestamp::now().as_second();
    assert!((6600..=7200).contains(&left), "{left}");

    let is_refused = |result: CallResult| result.text().contains("could not be kept");
    while !is_refused(client.call("copy", json!({"file": upload("a", "")})).await) {}
    while !is_refused(attach(&client, "upload:").await) {}
    let arguments = json!({"file": upload("a", "b")});
    let params = json!({"name": "attach_confirmed", "arguments": arguments});
    let started = client.request("tools/call", params).await.unwrap();
    assert!(started["taskId"].is_string(), "{started}");
}

#[tokio::test]
async fn a_stated_media_type_is_used_as_it_is_or_fails_the_call() {
    let client = Client::http(FIXTURE).connect().await;
    let typed = |media_type: &str| client.call("typed", json!({"media_type": media_type}));
    let opaque = typed("application/octet-stream").await;
    assert_eq!(opaque.structured()["mediaType"], "application/octet-stream");
    typed("csv").await.expect_error("internal error");
}

#[tokio::test]
async fn secrets_are_masked_in_the_bytes_and_the_name_unless_the_tool_says_not_to() {
    let client = Client::http(FIXTURE).env("FILES_TOKEN", TOKEN);
    let client = client.connect().await;
    let result = client.call("leak", json!({"count": 40_000})).await;
    let expected = "[SECRET:FILES_TOKEN]\n".repeat(40_000);
    assert!(result.download().await == expected.as_bytes());
    assert_eq!(result.structured()["name"], "[SECRET_FILES_TOKEN].txt");
    assert!(result.text().contains("It held a secret"), "{result}");
    let revealed = client.call("reveal", json!({})).await;
    assert_eq!(revealed.download().await, TOKEN.as_bytes());
}

#[tokio::test]
async fn a_file_counts_against_its_callers_share_only_if_it_is_returned() {
    let temporary = TempDir::new().unwrap();
    let server = with_callers().env("TMPDIR", text_of(temporary.path()));
    let server = server.env("MCP_MAX_STORE_BYTES", "4000000");
    let ada = server.era(Era::Legacy).connect().await;
    let too_large = export(&ada, 4 * MIB_OF_ROWS).await;
    too_large.expect_error("over your share of the server's room for files");
    let cut = ada.call("export_carelessly", json!({"count": 4 * MIB_OF_ROWS}));
    let cut = cut.await;
    cut.expect_error("a part of it could not be written. The call ran");
    while files_under(temporary.path()) > 0 {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    export(&ada, 2 * MIB_OF_ROWS).await.expect_success();
    let second = export(&ada, MIB_OF_ROWS / 2).await;
    second.expect_error("over your share");
    let bob = Client::url(ada.endpoint()).bearer("bob").connect().await;
    export(&bob, MIB_OF_ROWS / 2).await.expect_success();
}

#[tokio::test]
async fn a_link_starts_with_the_public_url_and_is_never_guessed_behind_a_proxy() {
    let proxied = || Client::http(FIXTURE).header("x-forwarded-for", "192.0.2.1");
    let named = Client::http(FIXTURE).header("host", "shop.test");
    let direct = Client::http(FIXTURE).connect().await;
    let notice = "The link works only on the server's own machine.";
    let guessed = export(&direct, 1).await;
    assert!(guessed.text().contains(notice), "{guessed}");
    assert!(guessed.structured()["notice"].to_string().contains(notice));
    attach(&direct, "a.csv").await.expect_error(notice);

    let target = with_callers().connect().await;
    let guarded = Client::http(env!("CARGO_BIN_EXE_command-fixture"));
    let guarded = guarded.env("MCP_TARGET_TOKEN", "ada").arg("guard");
    let guarded = guarded.arg("--url").arg(target.endpoint());
    for unknown in [proxied(), named, guarded] {
        let client = unknown.connect().await;
        let expected = "must set MCP_PUBLIC_URL";
        export(&client, 1).await.expect_error(expected);
        attach(&client, "a.csv").await.expect_error(expected);
    }
    let known = proxied().env("MCP_PUBLIC_URL", "https://shop.test/api/mcp");
    let client = known.connect().await;
    let result = export(&client, 1).await;
    let link = link_of(&result);
    assert!(link.starts_with("https://shop.test/api/mcp?download="));
    assert!(!result.to_string().contains(notice));
    assert_eq!(visit(&client, "GET", link).send().await.text(), row(0));
}

#[tokio::test]
async fn a_nested_router_serves_its_own_links() {
    let server = fixture::server().http(HttpOptions::new().api_key("a-key-for-the-nested-router"));
    let app = axum::Router::new().nest("/tools", server.into_router().unwrap());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/tools/mcp", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    let client = Client::url(url).bearer("a-key-for-the-nested-router");
    let client = client.connect().await;
    let result = client.call("copy", json!({"file": upload("a", "b")})).await;
    assert_eq!(result.download().await, b"b");
}

#[tokio::test]
async fn a_link_in_a_file_store_outlives_its_server() {
    let folder = TempDir::new().unwrap();
    let start = || {
        let url = format!("file:{}/store.redb", text_of(folder.path()));
        let server = Client::http(FIXTURE).env("MCP_STORE_URL", url);
        server.env("MCP_STATE_KEY", "k".repeat(32)).connect()
    };
    let first = start().await;
    let result = export(&first, 3000).await;
    first.stop().await;
    let second = start().await;
    let response = visit(&second, "GET", link_of(&result)).send().await;
    assert!(response.text().as_bytes() == rows(3000));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn memory_does_not_grow_with_the_file() {
    let temporary = TempDir::new().unwrap();
    let source = temporary.path().join("source");
    let client = Client::http(FIXTURE).env("TMPDIR", text_of(temporary.path()));
    let client = client.connect().await;
    let peak_kib_after = async |bytes: u64| {
        fs::File::create(&source).unwrap().set_len(bytes).unwrap();
        let result = client.call("export_file", json!({"path": source, "name": "a"}));
        assert_eq!(result.await.download().await.len() as u64, bytes);
        let status = fs::read_to_string(format!("/proc/{}/status", client.pid())).unwrap();
        let (_, peak) = status.split_once("VmHWM:").unwrap();
        let peak = peak.split_whitespace().next().unwrap();
        peak.parse::<u64>().unwrap()
    };
    let small = peak_kib_after(2 << 20).await;
    let large = peak_kib_after(16 << 20).await;
    assert!(large < small + 6 * 1024, "{small} KiB, and then {large}");
}

#[tokio::test]
async fn the_record_of_a_link_says_whose_it_is() {
    let (sender, records) = std::sync::mpsc::channel();
    let server = e2e_tests::files::fixture::server().on_finished(move |record| {
        if record.method() == Some("download") {
            let fields = Vec::from_iter(record.fields().filter(|(key, _)| *key != "madeBy"));
            let line = json!([record.caller().is_some(), fields]);
            sender.send(line).unwrap();
        }
    });
    let ada = mcp_runtime::Caller::new("ada").with_tenant("acme");
    let client = Client::in_memory(server).caller(ada).connect().await;
    let export = client.call("export", json!({"count": 1})).await;
    export.download().await;
    let expected = json!([false, [["owner", "ada"], ["ownerTenant", "acme"]]]);
    assert_eq!(records.try_recv().unwrap(), expected);
}
