//! What the fixtures share with the tests, and the manual's code as doctests.

#[path = "fixtures/echo/server.rs"]
pub mod echo;
#[path = "fixtures/files/server.rs"]
pub mod files;

#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal),* $(,)?) => {
            $(#[doc = include_str!($path)] mod $name {})*
        };
    }

    pages! {
        readme: "../README.md",
        access: "../docs/guides/access.md",
        coming_from_rmcp: "../docs/guides/coming-from-rmcp.md",
        embedding: "../docs/guides/embedding.md",
        events: "../docs/guides/events.md",
        files: "../docs/guides/files.md",
        guard: "../docs/guides/guard.md",
        large_results: "../docs/guides/large-results.md",
        openapi: "../docs/guides/openapi.md",
        production: "../docs/guides/production.md",
        tasks: "../docs/guides/tasks.md",
        testing: "../docs/guides/testing.md",
        tools: "../docs/guides/tools.md",
        upstream: "../docs/guides/upstream.md",
        views: "../docs/guides/views.md",
        authentication: "../docs/reference/authentication.md",
        results: "../docs/reference/results.md",
    }

    pages! {
        config_macro: "../mcp-macros/reference/config.md",
        mcp_server_macro: "../mcp-macros/reference/mcp_server.md",
        mcp_tool_macro: "../mcp-macros/reference/mcp_tool.md",
        mcp_resource_macro: "../mcp-macros/reference/mcp_resource.md",
        mcp_prompt_macro: "../mcp-macros/reference/mcp_prompt.md",
        mcp_event_macro: "../mcp-macros/reference/mcp_event.md",
        mcp_type_macro: "../mcp-macros/reference/mcp_type.md",
        test_macro: "../mcp-macros/reference/test.md",
    }
}
