//! Uploads from a local caller.

use std::{os::unix::fs::symlink, process::Command};

use mcp_runtime::{hooks::Denied, prelude::*};

use super::*;

const NOT_FOUND: &str = "there is no such file in the folders that may be read";

/// The folder `in` is allowed, and `inside-not` only has a name like it.
fn tree() -> TempDir {
    let top = TempDir::new().unwrap();
    for (folder, text) in [("in", "a,b"), ("inside-not", "private")] {
        fs::create_dir(top.path().join(folder)).unwrap();
        fs::write(top.path().join(folder).join("my list.csv"), text).unwrap();
    }
    top
}

#[tokio::test]
async fn a_path_is_read_in_the_clients_roots_in_both_eras() {
    let top = tree();
    let root = format!("file://{}/in", text_of(top.path()));
    let expected =
        json!({"name": "my list.csv", "media_type": "text/csv", "size": 3, "start": "a,b"});
    for era in ERAS {
        let client = Client::stdio(FIXTURE).era(era).roots([&root]);
        let client = client.connect().await;
        let whole = top.path().join("in/my list.csv");
        let url = format!("{root}/my%20list.csv");
        for path in [text_of(&whole), "my list.csv", "../in/./my list.csv", &url] {
            assert_eq!(attach(&client, path).await.decode::<Value>(), expected);
        }
        let outside = attach(&client, "../inside-not/my list.csv").await;
        outside.expect_error(NOT_FOUND);
        assert!(!client.stop().await.stderr().contains("list.csv"));
    }
}

#[tokio::test]
async fn the_variable_wins_over_roots_and_nothing_leaves_it() {
    let top = tree();
    let allowed = top.path().join("in");
    symlink("../inside-not/my list.csv", allowed.join("out")).unwrap();
    symlink("../inside-not", allowed.join("folder")).unwrap();
    symlink("my list.csv", allowed.join("near.txt")).unwrap();
    let made = Command::new("mkfifo").arg(allowed.join("pipe")).status();
    assert!(made.unwrap().success());
    let client = in_memory().env("MCP_UPLOAD_FOLDERS", text_of(&allowed));
    let client = client.roots([format!("file://{}", text_of(top.path()))]);
    let client = client.connect().await;

    assert_eq!(attach(&client, "near.txt").await.structured()["size"], 3);
    fs::write(allowed.join("near.txt "), "spaced").unwrap();
    for (path, size) in [("near.txt ", 6), (" near.txt\n", 3)] {
        assert_eq!(attach(&client, path).await.structured()["size"], size);
    }
    let outside = top.path().join("inside-not/my list.csv");
    let missing = attach(&client, "../inside-not/missing").await;
    for path in ["out", "folder/my list.csv", text_of(&outside), "a\0b"] {
        let refusal = attach(&client, path).await;
        assert_eq!(refusal.expect_error(NOT_FOUND).text(), missing.text());
    }
    for path in ["pipe", "."] {
        let refusal = attach(&client, path).await;
        refusal.expect_error("not a regular file");
    }
    let link = attach(&client, "https://files.test/a.csv").await;
    link.expect_error("opens no link");
    assert!(client.questions().is_empty());
}

#[tokio::test]
async fn a_hidden_file_is_read_only_from_a_hidden_folder_that_is_named() {
    let top = tree();
    let allowed = top.path().join("in");
    fs::create_dir(allowed.join(".git")).unwrap();
    for name in [".env", ".git/config"] {
        fs::write(allowed.join(name), "private").unwrap();
    }
    symlink(".env", allowed.join("plain.txt")).unwrap();
    let client = in_memory().env("MCP_UPLOAD_FOLDERS", text_of(&allowed));
    let client = client.connect().await;
    for path in [".env", ".git/config", "plain.txt"] {
        attach(&client, path)
            .await
            .expect_error("starts with a dot");
    }
    attach(&client, "./my list.csv").await.expect_success();

    let folders = format!("{0}, {0}/.git", text_of(&allowed));
    let client = in_memory().env("MCP_UPLOAD_FOLDERS", folders);
    attach(&client.connect().await, ".git/config")
        .await
        .expect_success();
}

#[tokio::test]
async fn a_relative_path_that_two_folders_have_is_refused() {
    let top = tree();
    let folders = format!("{0}/in, {0}/inside-not/", text_of(top.path()));
    let client = in_memory().env("MCP_UPLOAD_FOLDERS", folders);
    let refusal = attach(&client.connect().await, "my list.csv").await;
    refusal.expect_error("Send its whole path");
}

#[tokio::test]
async fn without_folders_only_a_data_url_works_and_the_error_says_so() {
    let top = tree();
    let client = in_memory().connect().await;
    let path = top.path().join("in/my list.csv");
    let refusal = attach(&client, text_of(&path)).await;
    refusal.expect_error("set MCP_UPLOAD_FOLDERS");
    let sent = attach(&client, upload("../a b.png", [0, 255])).await;
    assert_eq!(sent.structured()["name"], "a b.png");
    assert_eq!(sent.structured()["media_type"], "image/png");
    client
        .call("attach", json!({}))
        .await
        .expect_invalid("file");

    let tool = client.tool("attach").await;
    let description = "The receipt. A file: its path on this machine.";
    assert_eq!(
        tool["inputSchema"]["properties"]["file"],
        json!({"type": "string", "minLength": 1, "description": description})
    );
    assert_eq!(tool["inputSchema"]["required"], json!(["file"]));
    assert_eq!(tool["_meta"], Value::Null);
}

#[tokio::test]
async fn the_files_of_a_call_share_one_limit() {
    let top = tree();
    let client = in_memory().env("MCP_UPLOAD_FOLDERS", text_of(top.path()));
    let client = client.env("MCP_MAX_UPLOAD_BYTES", "6").connect().await;
    let pages = json!(["in/my list.csv", upload("b.txt", "123")]);
    for cover in [Value::Null, json!("")] {
        let named = client.call("names", json!({"cover": cover, "pages": pages}));
        assert_eq!(named.await.text(), "my list.csv b.txt");
    }
    let more = json!({"cover": upload("c.txt", "1"), "pages": pages});
    let refusal = client.call("names", more).await;
    refusal.expect_error("3 bytes and the call's other files have 4, over the limit of 6 bytes");
    let refusal = attach(&client, "inside-not/my list.csv").await;
    refusal.expect_error("the file has 7 bytes, over the limit of 6 bytes");
    let many = json!({"pages": ["a", "b", "c", "d"]});
    client.call("names", many).await.expect_invalid("pages");
}

#[tokio::test]
async fn a_file_is_there_again_after_a_question_also_in_a_task() {
    let top = tree();
    for era in ERAS {
        let client = in_memory().era(era);
        let client = client.roots([format!("file://{}/in", text_of(top.path()))]);
        let client = client.on_elicitation(|_| Answer::Accept(json!({"sure": true})));
        let result = client.call_once("attach_confirmed", json!({"file": "my list.csv"}));
        assert_eq!(result.await.structured()["start"], "a,b");
    }
}

#[tokio::test]
async fn a_policy_judges_the_argument_before_anything_is_asked_or_read() {
    let server = fixture::server().authorize(async |access| {
        match access.argument::<Option<String>>("file")? {
            Some(path) => Err(Denied::because(format!("Not {path}."))),
            None => Ok(()),
        }
    });
    let client = Client::in_memory(server).roots(["file:///none"]);
    let client = client.connect().await;
    attach(&client, "a.csv").await.expect_error("Not a.csv.");
    assert!(client.questions().is_empty());
}

#[tokio::test]
async fn no_path_is_read_for_the_remote_callers_of_a_stdio_server() {
    let top = tree();
    let direct = Client::stdio(FIXTURE).env("MCP_REMOTE_CALLERS", "true");
    let guarded = Client::http(env!("CARGO_BIN_EXE_command-fixture"));
    let guarded = guarded.arg("guard").arg("--").arg(FIXTURE);
    for server in [direct, guarded] {
        let server = server.env("MCP_UPLOAD_FOLDERS", text_of(top.path()));
        let client = server.connect().await;
        let refusal = attach(&client, text_of(&top.path().join("in/my list.csv"))).await;
        refusal.expect_error("no path is read for a remote caller");
        attach(&client, upload("a", "b")).await.expect_success();
        let export = client.call("export", json!({"count": 1})).await;
        export.expect_error("export did not run: it gives a link");
    }
}

#[test]
fn the_call_subcommand_reads_in_its_own_folder_and_saves_a_download() {
    let top = tree();
    let call = |file: &str| {
        let mut command = Command::new(FIXTURE);
        command.args(["call", "copy", file, "--json"]).env_clear();
        let command = command.env("TMPDIR", top.path());
        let output = command.current_dir(top.path().join("in")).output();
        serde_json::from_slice::<Value>(&output.unwrap().stdout).unwrap()
    };
    let copied = call("file=my list.csv");
    let path = copied["structuredContent"]["path"].as_str().unwrap();
    assert_eq!(fs::read_to_string(path).unwrap(), "a,b");
    assert_eq!(call("file=../inside-not/my list.csv")["isError"], true);
}

#[tokio::test]
async fn mistakes_stop_start_up_with_their_fix() {
    #[mcp_server]
    mod mistaken {
        use super::*;

        /// Reviews a file.
        #[mcp_prompt]
        async fn review(file: Upload) -> String {
            file.name().to_owned()
        }
    }
    let prompt = Client::in_memory(mistaken::server());
    let folder = in_memory().env("MCP_UPLOAD_FOLDERS", "/no/such/folder");
    for (server, expected) in [
        (prompt, "only a tool can take an `Upload`"),
        (folder, "there is no such folder"),
    ] {
        let error = server.try_connect().await.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn an_installer_is_asked_for_a_folder_and_may_pick_one_with_a_comma() {
    let printed = |arguments: &[&str]| {
        let output = Command::new(FIXTURE).args(arguments).env_clear().output();
        serde_json::from_slice::<Value>(&output.unwrap().stdout).unwrap()
    };
    let manifest = printed(&["manifest"]);
    let variable = &manifest["packages"][0]["environmentVariables"][1];
    assert_eq!(variable["name"], "MCP_UPLOAD_FOLDERS");
    assert_eq!(variable["format"], "filepath");
    let snippet = printed(&["host-config", "claude-desktop"]);
    assert_eq!(
        snippet["mcpServers"]["files-fixture"]["env"]["MCP_UPLOAD_FOLDERS"],
        ""
    );

    let top = TempDir::new().unwrap();
    let picked = top.path().join("Receipts, 2026");
    fs::create_dir(&picked).unwrap();
    fs::write(picked.join("a.txt"), "paid").unwrap();
    let client = in_memory().env("MCP_UPLOAD_FOLDERS", text_of(&picked));
    attach(&client.connect().await, "a.txt")
        .await
        .expect_success();
}

#[test]
fn an_installer_is_not_asked_for_what_the_program_sets() {
    let mut command = Command::new(FIXTURE);
    let output = command.arg("manifest").env("FILES_FIXED", "1").output();
    let manifest: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    assert_eq!(manifest["packages"][0]["environmentVariables"], json!([]));
}
