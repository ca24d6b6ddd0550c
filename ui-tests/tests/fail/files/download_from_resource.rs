#![allow(unused_variables)]

use mcp_runtime::prelude::*;

/// Work with a file.
#[mcp_resource(uri = "notes://all")]
async fn work() -> Download {
    todo!()
}

fn main() {}
