//! Servers that are made from OpenAPI descriptions, against real HTTP servers on loopback.

mod bodies;
mod command;
mod cost;
mod credentials;
mod large_ids;
mod large_replies;
mod overlays;
mod paging;
mod reading;
mod requests;
mod results;
mod schemas;
mod servers;
mod shared_schemas;
mod tools;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::Query,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use mcp_runtime::{
    openapi::OpenApi,
    testing::{self, Client, Connect},
};
use serde_json::{Value, json};

const COMMAND: &str = env!("CARGO_BIN_EXE_command-fixture");
/// For tests that send no request.
const NOWHERE: &str = "http://127.0.0.1:9";

/// A request as the API got it.
#[derive(Clone, Debug)]
struct Seen {
    /// Such as `GET /notes?page=2`.
    line: String,
    query: HashMap<String, String>,
    headers: HeaderMap,
    body: Bytes,
}

struct Api {
    url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Seen {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|it| it.to_str().unwrap())
    }

    fn number(&self, parameter: &str) -> Option<usize> {
        self.query.get(parameter).map(|it| it.parse().unwrap())
    }

    fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

impl Api {
    async fn start(reply: impl Fn(&Seen) -> Response + Clone + Send + Sync + 'static) -> Self {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&seen);
        let handler = move |method: Method, uri: Uri, Query(query), headers, body| async move {
            let line = format!("{method} {uri}");
            let request = Seen {
                line,
                query,
                headers,
                body,
            };
            log.lock().unwrap().push(request.clone());
            reply(&request)
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        Self { url, seen }
    }

    async fn agreeable() -> Self {
        Self::start(|_| Json(json!({"ok": true})).into_response()).await
    }

    async fn answering(status: u16, media_type: &'static str, body: impl Into<Bytes>) -> Self {
        let reply = (
            StatusCode::from_u16(status).unwrap(),
            [("content-type", media_type)],
            body.into(),
        );
        Self::start(move |_| reply.clone().into_response()).await
    }

    async fn connect(&self, import: OpenApi) -> Client {
        let server = import.base_url(&self.url).into_server().unwrap();
        Client::in_memory(server).connect().await
    }

    async fn connect_with(&self, description: &Value, variables: &[(&str, &str)]) -> Client {
        let server = import(description).base_url(&self.url);
        let mut client = Client::in_memory(server.into_server().unwrap());
        for (key, value) in variables {
            client = client.env(*key, *value);
        }
        client.connect().await
    }

    fn last(&self) -> Seen {
        self.seen.lock().unwrap().last().unwrap().clone()
    }

    fn count(&self) -> usize {
        self.seen.lock().unwrap().len()
    }
}

fn description(paths: Value) -> Value {
    json!({"openapi": "3.0.3", "info": {"title": "Notes", "version": "1"}, "paths": paths})
}

fn import(description: &Value) -> OpenApi {
    OpenApi::from_text(&description.to_string()).unwrap()
}

fn with_paths(paths: Value) -> OpenApi {
    import(&description(paths))
}

fn definitions(import: OpenApi) -> Vec<Value> {
    testing::definitions(import.base_url(NOWHERE).into_server().unwrap())
}

fn names(tools: &[Value]) -> Vec<&str> {
    tools
        .iter()
        .map(|it| it["name"].as_str().unwrap())
        .collect()
}

fn argument_names(tool: &Value) -> Vec<&str> {
    let arguments = tool["inputSchema"]["properties"].as_object().unwrap();
    arguments.keys().map(String::as_str).collect()
}

fn parameter(place: &str, name: &str, kind: &str) -> Value {
    json!({"in": place, "name": name, "schema": {"type": kind}})
}

fn json_of(schema: Value) -> Value {
    json!({"content": {"application/json": {"schema": schema}}})
}

/// Runs `mcp-runtime openapi`, and gives its exit code and all that it printed.
fn run(folder: &std::path::Path, words: &[&str]) -> (i32, String) {
    run_with(folder, &[], words)
}

fn run_with(folder: &std::path::Path, variables: &[(&str, &str)], words: &[&str]) -> (i32, String) {
    let mut command = std::process::Command::new(COMMAND);
    command.arg("openapi").args(words).current_dir(folder);
    let output = command
        .env_clear()
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

/// The exit code and the output of `check` on a description.
fn check(description: &Value, variables: &[(&str, &str)], options: &[&str]) -> (i32, String) {
    let folder = tempfile::TempDir::new().unwrap();
    std::fs::write(folder.path().join("api.json"), description.to_string()).unwrap();
    let words = [&["api.json"], options, &["check"]].concat();
    run_with(folder.path(), variables, &words)
}

#[track_caller]
fn assert_says(printed: &str, expected: &str) {
    assert!(
        printed.contains(expected),
        "{expected:?} is not in:\n{printed}"
    );
}
