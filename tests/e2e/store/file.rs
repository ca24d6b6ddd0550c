//! `MCP_STORE_URL=file:PATH`, with real processes.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, time::Duration};

use futures_util::future::join_all;
use mcp_runtime::{prelude::*, testing::Client};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tempfile::TempDir;

use super::{KEY, confirmation, end_of, send, text};
use crate::transport::process::{Fixture, soon};

const SERVER: &str = env!("CARGO_BIN_EXE_conformance-fixture");

/// A folder with a store's file, and the file in which jobs leave a line each time that they run.
struct Disk(TempDir);

impl Disk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn store(&self) -> PathBuf {
        self.0.path().join("the store.redb")
    }

    fn url(&self) -> String {
        format!("file:{}", self.store().display())
    }

    fn marks_file(&self) -> PathBuf {
        self.0.path().join("marks")
    }

    fn marks(&self) -> Vec<String> {
        let text = fs::read_to_string(self.marks_file()).unwrap_or_default();
        let mut marks: Vec<_> = text.lines().map(str::to_owned).collect();
        marks.sort();
        marks
    }

    async fn wait_for_marks(&self, count: usize) {
        let waiting = async {
            while self.marks().len() < count {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        soon("the jobs to begin", waiting).await;
    }

    async fn serve(&self) -> Client {
        serve_at(&self.url()).await
    }
}

async fn serve_at(url: &str) -> Client {
    Client::stdio(SERVER)
        .env("MCP_STORE_URL", url)
        .env("MCP_STATE_KEY", KEY)
        .env("MCP_TASK_LEASE_MS", "1000")
        .on_elicitation(|_| Answer::Cancel)
        .connect()
        .await
}

fn process(url: &str) -> Fixture {
    let fixture = Fixture::of(SERVER).env("MCP_STATE_KEY", KEY);
    fixture.env("MCP_STORE_URL", url)
}

fn kill(server: &Client) {
    let pid = Pid::from_raw(server.pid().cast_signed()).unwrap();
    kill_process(pid, Signal::KILL).unwrap();
}

#[tokio::test]
async fn after_sigkill_a_read_goes_on_and_no_write_runs_again() {
    let disk = Disk::new();
    let file = disk.marks_file();
    let job = |label, ms| json!({"file": file, "label": label, "ms": ms});
    let server = disk.serve().await;
    let finished = send(&server, "reading_job", job("finished", 0)).await;
    assert_eq!(end_of(&server, &finished).await, "finished");
    let question = send(&server, "confirmed_write", json!({"file": file})).await;
    let confirmed = confirmation("confirmed_write", json!({"file": file}), &question);
    let first = server.request("tools/call", confirmed.clone()).await;
    assert_eq!(first.unwrap()["isError"], false);
    let write = send(&server, "writing_job", job("write", 3_600_000)).await;
    let read = send(&server, "reading_job", job("read", 5000)).await;
    disk.wait_for_marks(4).await;
    kill(&server);

    let server = disk.serve().await;
    assert_eq!(end_of(&server, &finished).await, "finished");
    assert_eq!(end_of(&server, &read).await, "read");
    assert!(end_of(&server, &write).await.contains("may have run"));
    let second = server.request("tools/call", confirmed).await.unwrap();
    assert!(text(&second).contains("already ran"), "{second}");
    let marks = ["finished", "read", "read", "write", "written"];
    assert_eq!(disk.marks(), marks);
}

#[tokio::test]
async fn every_task_that_was_acknowledged_survives_kills_in_the_middle_of_writing() {
    let disk = Disk::new();
    let mut tasks = Vec::new();
    for round in 0..4 {
        let server = disk.serve().await;
        let starts = (0..20).map(|number| {
            let label = format!("{round}-{number}");
            let arguments = json!({"file": disk.marks_file(), "label": label, "ms": number});
            async { (label, send(&server, "writing_job", arguments).await) }
        });
        tasks.extend(join_all(starts).await);
        kill(&server);
    }
    let server = disk.serve().await;
    for (label, task) in &tasks {
        let end = end_of(&server, task).await;
        let runs = disk.marks().iter().filter(|mark| *mark == label).count();
        if end == *label {
            assert_eq!(runs, 1, "{label}");
        } else {
            assert!(runs <= 1 && end.contains("may have run"), "{label}: {end}");
        }
    }
}

#[tokio::test]
async fn a_second_server_is_refused_while_the_other_subcommands_work() {
    let disk = Disk::new();
    let server = disk.serve().await;
    for transport in ["stdio", "http"] {
        let second = process(&disk.url())
            .env("MCP_TRANSPORT", transport)
            .env("MCP_HTTP_HOST", "127.0.0.1")
            .env("PORT", "0")
            .env("MCP_AUTH_DISABLED", "true");
        let refusal = second.refusal().await;
        let problem = "the store.redb: another process has it open";
        assert!(refusal.contains(problem), "{refusal}");
    }
    let call = ["call", "slow_compute", "seconds=0", "label=once"];
    for (words, shown) in [(&["list"][..], "slow_compute"), (&call, "Computed once")] {
        let mut command = process(&disk.url());
        let output = command.command.args(words).output().await.unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        assert!(stdout.contains(shown), "{output:?}");
    }
    let task = send(
        &server,
        "slow_compute",
        json!({"seconds": 0, "label": "it"}),
    )
    .await;
    assert_eq!(end_of(&server, &task).await, "Computed it");
}

#[tokio::test]
async fn check_reports_a_missing_folder_and_leaves_the_file_alone() {
    let disk = Disk::new();
    let check = async |url: &str| {
        let output = process(url).command.arg("check").output().await.unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let report = check(&disk.url()).await;
    assert!(!report.contains("MCP_STORE_URL"), "{report}");
    assert!(!disk.store().exists());
    let report = check(&format!("{}/deeper", disk.url())).await;
    assert!(report.contains("there is no such folder"), "{report}");
}

#[tokio::test]
async fn each_spelling_of_a_path_names_the_same_private_and_encrypted_file() {
    let disk = Disk::new();
    let server = disk.serve().await;
    let arguments = json!({"seconds": 0, "label": "a-private-label"});
    let task = send(&server, "slow_compute", arguments).await;
    end_of(&server, &task).await;
    server.stop().await;
    let path = disk.store().display().to_string();
    for url in [
        format!("file://{}", path.replace(' ', "%20")),
        format!(" FILE: {path}\r\n"),
    ] {
        let server = serve_at(&url).await;
        assert_eq!(end_of(&server, &task).await, "Computed a-private-label");
        server.stop().await;
    }
    let mode = fs::metadata(disk.store()).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    let bytes = fs::read(disk.store()).unwrap();
    let contents = String::from_utf8_lossy(&bytes);
    assert!(contents.contains(task["taskId"].as_str().unwrap()));
    assert!(!contents.contains("a-private-label"));
}

#[tokio::test]
async fn a_file_needs_a_key_and_a_usable_path() {
    for (fixture, problem) in [
        (
            process("file:store").without("MCP_STATE_KEY"),
            "needs MCP_STATE_KEY",
        ),
        (process("file:"), "lacks a path: add one"),
        (process("file://store.redb"), "write file:PATH"),
        (process("store.redb"), "or file:PATH"),
        (process("file:."), "add the name of a file"),
        (process("file:~/store"), "there is no such folder"),
    ] {
        let refusal = fixture.refusal().await;
        assert!(refusal.contains(problem), "{refusal}");
        assert!(!refusal.contains("[SECRET]"), "{refusal}");
    }
}
