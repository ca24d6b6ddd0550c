#![allow(unused_variables)]

use mcp_runtime::prelude::*;

struct Offset;

#[mcp_server]
mod shop {
    use super::*;

    /// An order was placed.
    #[mcp_event]
    async fn placed(cursor: Option<Offset>, limit: u32) -> Events<String, Offset> {
        todo!()
    }
}

fn main() {}
