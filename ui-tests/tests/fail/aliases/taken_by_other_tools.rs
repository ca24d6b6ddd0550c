use mcp_runtime::prelude::*;

#[mcp_server]
mod notes {
    use super::*;

    /// Search the notes.
    #[mcp_tool(annotations(read_only), aliases = ["find", "list"])]
    async fn search() -> String {
        todo!()
    }

    /// Search the notes.
    #[mcp_tool(annotations(read_only))]
    async fn list() -> String {
        todo!()
    }

    /// Search the notes.
    #[mcp_tool(annotations(read_only), aliases = ["find"])]
    async fn query() -> String {
        todo!()
    }
}

fn main() {}
