use mcp_runtime::prelude::*;

#[mcp_server]
mod notes {
    use super::*;

    /// Search the notes.
    #[mcp_tool(annotations(read_only))]
    async fn taken(#[arg(alias = "tag")] _text: String, _tag: String) -> String {
        todo!()
    }

    /// Search the notes.
    #[mcp_tool(annotations(read_only))]
    async fn twice(#[arg(alias = "q")] _text: String, #[arg(alias = "q")] _tag: String) -> String {
        todo!()
    }

    /// Search the notes.
    #[mcp_tool(annotations(read_only))]
    async fn spaced(#[arg(alias = "the text")] _text: String) -> String {
        todo!()
    }

    /// Search the notes.
    #[mcp_tool(annotations(read_only))]
    async fn flattened(#[arg(flatten, alias = "q")] _query: Query) -> String {
        todo!()
    }

    /// Search the notes.
    #[mcp_prompt(name = "ask")]
    async fn ask(#[arg(alias = "q")] _text: String) -> String {
        todo!()
    }

    #[mcp_type]
    struct Query {
        #[arg(alias = "q")]
        text: String,
    }
}

fn main() {}
