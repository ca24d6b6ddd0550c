#![allow(unused_variables)]

use mcp_runtime::prelude::*;

/// Work with a file.
#[mcp_tool(annotations(read_only))]
async fn work() -> Vec<Download> {
    todo!()
}

fn main() {}
