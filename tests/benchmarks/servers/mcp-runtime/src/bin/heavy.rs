//! Tools whose arguments are costly to check, results that are costly to refuse, and a task that
//! never ends.

#[path = "../../../../../fixtures/bench/row.rs"]
#[expect(dead_code, reason = "no tool here builds rows")]
mod row;

use std::collections::HashMap;

use mcp_runtime::prelude::*;
use mcp_runtime::serde_json::{Value, json};
use mcp_runtime::{Annotations, Tool};

use row::Row;

#[mcp_type]
#[serde(untagged)]
enum Chain {
    Left { next: Box<Chain>, left: bool },
    Right { next: Box<Chain>, right: bool },
    End(u8),
}

#[mcp_server]
mod heavy {
    use super::*;

    /// Count rows.
    #[mcp_tool(annotations(read_only))]
    async fn ingest(rows: Vec<Row>) -> String {
        rows.len().to_string()
    }

    /// Count groups.
    #[mcp_tool(annotations(read_only))]
    async fn groups(groups: HashMap<String, Vec<u32>>) -> String {
        groups.len().to_string()
    }

    /// Count chains.
    #[mcp_tool(annotations(read_only))]
    async fn chains(chains: Vec<Chain>) -> String {
        chains.len().to_string()
    }

    /// A list that takes no memory until it is serialized.
    #[mcp_tool(annotations(read_only))]
    async fn list(count: usize) -> Vec<()> {
        vec![(); count]
    }

    /// Keep a slot for tasks.
    #[mcp_tool(annotations(read_only), task)]
    async fn endless() {
        std::future::pending().await
    }

    /// A page whose 100 items are one text.
    #[mcp_tool(annotations(read_only))]
    async fn page(bytes: usize, _cursor: Option<String>) -> Page<&'static str> {
        vec![&*"x".repeat(bytes).leak(); 100].into()
    }
}

fn trees() -> Tool {
    let node = json!({"$ref": "#/$defs/node"});
    let variant =
        |tag| json!({"properties": {"kind": {"const": tag}, "child": node}, "type": "object"});
    let schema = json!({
        "type": "object",
        "properties": {"trees": {"type": "array", "items": node}},
        "$defs": {"node": {"oneOf": [variant("a"), variant("b"), variant("c")]}},
    });
    let handler = |_: Value, _| async { Ok(Reply::new(Content::text("valid"))) };
    Tool::new(
        "trees",
        "Take trees.",
        Annotations::read_only(),
        schema,
        handler,
    )
}

fn main() -> std::process::ExitCode {
    heavy::server().tool(trees()).run()
}
