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
        authentication: "../docs/authentication.md",
        configuration: "../docs/configuration.md",
        context: "../docs/context.md",
        events: "../docs/events.md",
        files: "../docs/files.md",
        from_rmcp: "../docs/coming-from-rmcp.md",
        guard: "../docs/guard.md",
        http: "../docs/http.md",
        large_results: "../docs/large-results.md",
        openapi: "../docs/openapi.md",
        operations: "../docs/operations.md",
        pagination: "../docs/pagination.md",
        policy: "../docs/policy.md",
        secrets: "../docs/secrets-and-logs.md",
        skills: "../docs/skills.md",
        tasks: "../docs/tasks.md",
        tenants: "../docs/tenants.md",
        testing: "../docs/testing.md",
        toolsets: "../docs/toolsets.md",
        tools: "../docs/tools.md",
        upstream: "../docs/upstream.md",
        user_accounts: "../docs/user-accounts.md",
        views: "../docs/views.md",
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
