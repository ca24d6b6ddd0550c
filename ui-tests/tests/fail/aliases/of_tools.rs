use mcp_runtime::prelude::*;

#[mcp_server]
mod notes {
    use super::*;

    /// Search the notes.
    #[mcp_tool(annotations(read_only), aliases = ["own"])]
    async fn own() -> String {
        todo!()
    }

    /// Search the notes.
    #[mcp_tool(annotations(read_only), aliases = ["old", "old"])]
    async fn twice() -> String {
        todo!()
    }

    /// Search the notes.
    #[mcp_tool(annotations(read_only), aliases = ["find, seek"])]
    async fn two_in_one() -> String {
        todo!()
    }

    /// Search the notes.
    #[mcp_tool(annotations(read_only), alias = "look")]
    async fn singular() -> String {
        todo!()
    }

    /// Search the notes.
    #[mcp_tool(annotations(read_only), aliases = "query")]
    async fn no_list() -> String {
        todo!()
    }
}

fn main() {}
