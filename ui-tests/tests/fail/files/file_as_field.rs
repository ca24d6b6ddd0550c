#![allow(unused_variables)]

use mcp_runtime::prelude::*;

#[mcp_type]
struct Order {
    receipt: Option<Upload>,
}

fn main() {}
