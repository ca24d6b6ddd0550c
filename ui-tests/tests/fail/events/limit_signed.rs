#![allow(unused_variables)]

use mcp_runtime::prelude::*;

#[mcp_server]
mod shop {
    use super::*;

    /// An order was placed.
    #[mcp_event]
    async fn placed(cursor: Option<u64>, limit: i64) -> Events<String, u64> {
        todo!()
    }
}

fn main() {}
