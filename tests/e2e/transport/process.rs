//! The transport fixture as a child process, for tests that need its very bytes and signals.

use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::watch;

use super::wire::{Http, initialize};

pub const KEY: &str = "a-key-for-the-transport-tests";
/// Longer than any test runs, so a process that ends has not merely run out of time.
pub const AN_HOUR: &str = "3600000";

/// Fails a test that would otherwise hang.
pub async fn soon<T>(what: &str, future: impl Future<Output = T>) -> T {
    let outcome = tokio::time::timeout(Duration::from_secs(50), future).await;
    outcome.unwrap_or_else(|_| panic!("waited in vain for {what}"))
}

pub struct Fixture {
    pub command: Command,
    pub folder: TempDir,
}

impl Fixture {
    pub fn stdio() -> Self {
        Self::of(env!("CARGO_BIN_EXE_transport-fixture"))
    }

    pub fn of(binary: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let mut command = Command::new(binary);
        command.env_clear().current_dir(&folder).kill_on_drop(true);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Self { command, folder }.env("MCP_SHUTDOWN_GRACE_MS", AN_HOUR)
    }

    /// On a free loopback port, with [`KEY`].
    pub fn http() -> Self {
        Self::stdio().on_http()
    }

    pub fn on_http(self) -> Self {
        let fixture = self.env("MCP_TRANSPORT", "http").env("MCP_API_KEY", KEY);
        fixture.env("PORT", "0").env("MCP_HTTP_HOST", "127.0.0.1")
    }

    pub fn env(mut self, key: &str, value: &str) -> Self {
        self.command.env(key, value);
        self
    }

    pub fn without(mut self, key: &str) -> Self {
        self.command.env_remove(key);
        self
    }

    /// Picks one of the ways in which the fixture can use the builder.
    pub fn setup(self, name: &str) -> Self {
        self.env("FIXTURE_SETUP", name)
    }

    pub fn spawn(mut self) -> Process {
        let mut child = self.command.spawn().unwrap();
        let (log, stderr) = watch::channel(String::new());
        if let Some(stream) = child.stderr.take() {
            tokio::spawn(async move {
                let mut lines = BufReader::new(stream).lines();
                while let Ok(Some(line)) = lines.next_line().await {
                    log.send_modify(|text| *text += &format!("{line}\n"));
                }
            });
        }
        let stdout = child.stdout.take().map(BufReader::new);
        Process {
            child,
            stdout,
            stderr,
            folder: self.folder,
        }
    }

    /// Starts it on stdio, and completes a legacy handshake.
    pub async fn initialized(self) -> Process {
        let mut process = self.spawn();
        process.send(&initialize()).await;
        assert_eq!(process.receive().await["id"], "initialize");
        process
    }

    pub async fn listening(self) -> (Process, Http) {
        let process = self.spawn();
        let http = Http::new(process.port().await);
        (process, http)
    }

    /// What it says when it refuses to start.
    pub async fn refusal(self) -> String {
        let (code, stderr) = self.spawn().exit().await;
        assert_eq!(code, Some(1), "{stderr}");
        stderr
    }
}

pub struct Process {
    pub child: Child,
    pub stdout: Option<BufReader<ChildStdout>>,
    stderr: watch::Receiver<String>,
    pub folder: TempDir,
}

impl Process {
    pub async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        let stdin = self.child.stdin.as_mut().unwrap();
        soon("room in stdin", stdin.write_all(bytes.as_ref()))
            .await
            .unwrap();
    }

    pub async fn send(&mut self, message: &Value) {
        self.write(format!("{message}\n")).await;
    }

    pub fn close_stdin(&mut self) {
        self.child.stdin = None;
    }

    pub async fn receive(&mut self) -> Value {
        let message = self.next_message().await;
        message.unwrap_or_else(|| panic!("stdout ended; stderr: {}", self.stderr()))
    }

    /// Everything up to the end of stdout.
    pub async fn rest(&mut self) -> Vec<Value> {
        let mut messages = Vec::new();
        while let Some(message) = self.next_message().await {
            messages.push(message);
        }
        messages
    }

    async fn next_message(&mut self) -> Option<Value> {
        let mut line = String::new();
        let stdout = self.stdout.as_mut().unwrap();
        let length = soon("a line on stdout", stdout.read_line(&mut line))
            .await
            .unwrap();
        (length > 0).then(|| serde_json::from_str(&line).expect(&line))
    }

    pub fn stderr(&self) -> String {
        self.stderr.borrow().clone()
    }

    /// Waits for the text to show on stderr, and returns what follows it.
    pub async fn says(&self, text: &str) -> String {
        let mut stderr = self.stderr.clone();
        let said = soon(text, stderr.wait_for(|said| said.contains(text))).await;
        let said = said.unwrap_or_else(|_| panic!("no {text:?} in: {}", self.stderr()));
        said.split_once(text).unwrap().1.to_owned()
    }

    pub async fn port(&self) -> u16 {
        let url = self.says("listening on http://").await;
        let address = url.split(['/', '\n']).next().unwrap();
        address.rsplit_once(':').unwrap().1.parse().unwrap()
    }

    /// Lets the `*_until_released` call with this tag return.
    pub fn release(&self, tag: &str) {
        std::fs::write(self.folder.path().join(tag), "").unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        let pid = Pid::from_raw(self.child.id().unwrap().cast_signed()).unwrap();
        kill_process(pid, signal).unwrap();
    }

    /// Waits for the exit with stdin left as it is, and returns the code and all of stderr.
    pub async fn exit(mut self) -> (Option<i32>, String) {
        let _open = self.child.stdin.take();
        let status = soon("the exit", self.child.wait()).await.unwrap();
        while soon("the end of stderr", self.stderr.changed())
            .await
            .is_ok()
        {}
        (status.code(), self.stderr())
    }

    pub async fn exits_cleanly(self) -> String {
        let (code, stderr) = self.exit().await;
        assert_eq!(code, Some(0), "{stderr}");
        stderr
    }
}
