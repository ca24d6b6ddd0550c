//! `Upload` and `Download`.

mod downloads;
mod paths;
mod remote_uploads;

use std::{fs, path::Path};

use e2e_tests::files::fixture;
use mcp_runtime::{
    Answer, Era,
    testing::{CallResult, Client, Connect, RawRequest, upload},
};
use serde_json::{Value, json};
use tempfile::TempDir;

const FIXTURE: &str = env!("CARGO_BIN_EXE_files-fixture");
const ERAS: [Era; 2] = [Era::Legacy, Era::Modern];

fn in_memory() -> Connect {
    Client::in_memory(fixture::server())
}

fn text_of(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// A server whose callers are named by their tokens, and a client that is `ada`.
fn with_callers() -> Connect {
    let server = Client::http(FIXTURE).without_env("MCP_API_KEY");
    server.env("FILES_CALLERS", "1").bearer("ada")
}

/// A browser's request to this client's server, with the query of a link.
fn visit(client: &Client, method: &str, link: &str) -> RawRequest {
    let (_, query) = link.split_once('?').unwrap();
    let request = client.raw_http().without_header("authorization");
    let request = request.without_header("content-type");
    request.method(method).path(&format!("/mcp?{query}"))
}

async fn attach(client: &Client, file: impl Into<Value>) -> CallResult {
    client.call("attach", json!({"file": file.into()})).await
}
