//! The program that wrote the store's records. It stands for a user's, so it must not change.
//!
//! The transport fixture serves it, because a record belongs to a caller, and only HTTP has those.

use mcp_runtime::prelude::*;

#[mcp_type]
struct Consent {
    /// Whether to go on.
    agreed: bool,
}

#[mcp_server(name = "jobs", version = "1.0.0")]
pub mod jobs {
    use super::*;

    /// Repeats a text beside a number that JavaScript would round.
    #[mcp_tool(annotations(read_only), task)]
    async fn repeat(text: String) -> String {
        format!("{text} {}", u64::MAX)
    }

    /// Copies batches, and stalls after the third unless it began at a checkpoint.
    #[mcp_tool(annotations(additive), task)]
    async fn copy(context: CallContext, batches: u32) -> ToolResult<String> {
        let first = context.last_checkpoint()?.unwrap_or(0);
        for batch in first..batches {
            context.checkpoint(&(batch + 1)).await?;
            if first == 0 && batch == 2 {
                std::future::pending::<()>().await;
            }
        }
        let caller = context.caller().ok_or("There is no caller.")?;
        let tenant = caller.tenant().unwrap_or_default();
        let scopes = caller.scopes().join(" ");
        Ok(format!(
            "{first}..{batches} for {} of {tenant} with {scopes}",
            caller.id()
        ))
    }

    /// Returns more than its cap allows.
    #[mcp_tool(annotations(read_only), limits(items = 5))]
    async fn squares() -> Vec<u32> {
        (0..8).map(|number| number * number).collect()
    }

    /// Writes once the user has agreed.
    #[mcp_tool(annotations(destructive))]
    async fn erase(context: CallContext) -> ToolResult<&'static str> {
        let answer = context.elicit::<Consent>("sure", "Erase it?").await?;
        match answer.accepted() {
            Some(Consent { agreed: true }) => Ok("erased"),
            _ => Ok("kept"),
        }
    }
}
