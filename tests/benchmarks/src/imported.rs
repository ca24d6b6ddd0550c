//! A server on stdio, made from a description that a benchmark has written.

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::client::{Client, StdioClient};
use crate::message::{Era, result_of};
use crate::process::Process;
use crate::servers::Server;

pub struct Imported {
    pub process: Process,
    pub client: StdioClient,
}

impl Imported {
    /// Returns once the server has listed its tools.
    pub fn start(server: &Server, description: &Value, api_url: &str) -> Result<Self> {
        let file = NamedTempFile::new()?;
        std::fs::write(&file, description.to_string())?;
        let server = server
            .clone()
            .with("DESCRIPTION", file.path().display())
            .with("API_URL", api_url);
        let mut process = Process::spawn(&mut server.command())?;
        let mut client = StdioClient::new(process.take_pipes()?);
        client.open(Era::Legacy)?;
        result_of(client.request(r#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#)?)?;
        Ok(Self { process, client })
    }
}

pub fn call(id: usize, tool: &str, arguments: Value) -> String {
    let params = json!({ "name": tool, "arguments": arguments });
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }).to_string()
}
