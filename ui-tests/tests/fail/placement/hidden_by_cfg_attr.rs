use mcp_runtime::prelude::*;

#[mcp_server]
mod maths {
    use super::*;

    /// Double a number.
    #[cfg_attr(all(), mcp_tool(annotations(read_only)))]
    async fn double(number: u32) -> u32 {
        number * 2
    }
}

fn main() {}
