//! What the two servers on rust-mcp-sdk share: the forms of their results, and how they are served.

use std::error::Error;
use std::sync::Arc;

use rust_mcp_axum::{AxumServerOptions, create_axum_server};
use rust_mcp_sdk::auth::AuthProvider;
use rust_mcp_sdk::mcp_server::{McpServerOptions, ServerHandler, server_runtime};
use rust_mcp_sdk::schema::schema_utils::CallToolError;
use rust_mcp_sdk::schema::{
    CallToolResult, Implementation, ListToolsResult, ListToolsResultCacheScope, ServerCapabilities,
    ServerCapabilitiesTools, Tool,
};
use rust_mcp_sdk::{
    McpServer, ServerDetails, StdioTransport, ToMcpServerHandler, TransportOptions,
};
use serde::Serialize;

pub fn structured(data: impl Serialize) -> Result<CallToolResult, CallToolError> {
    let text = serde_json::to_string(&data).map_err(CallToolError::new)?;
    let mut result = CallToolResult::text_content(vec![text.into()]);
    result.structured_content = Some(serde_json::to_value(data).map_err(CallToolError::new)?);
    Ok(result)
}

pub fn list_of(tools: Vec<Tool>) -> ListToolsResult {
    ListToolsResult {
        tools,
        cache_scope: ListToolsResultCacheScope::Private,
        result_type: "complete".into(),
        ttl_ms: 0,
        meta: None,
        next_cursor: None,
    }
}

/// Serves HTTP if `PORT` is set, and otherwise stdio.
pub async fn serve(
    handler: impl ServerHandler,
    auth: Option<Arc<dyn AuthProvider>>,
) -> Result<(), Box<dyn Error>> {
    let server_details = ServerDetails {
        server_info: Implementation {
            name: "bench".into(),
            version: "1.0.0".into(),
            title: None,
            description: None,
            icons: vec![],
            website_url: None,
        },
        capabilities: ServerCapabilities {
            tools: Some(ServerCapabilitiesTools { list_changed: None }),
            ..Default::default()
        },
        instructions: None,
        meta: None,
    };
    let handler = handler.to_mcp_server_handler();
    if let Ok(port) = std::env::var("PORT") {
        let options = AxumServerOptions {
            port: port.parse()?,
            // With JSON replies, it would send the progress in place of the result.
            enable_json_response: Some(std::env::var_os("SENDS_PROGRESS").is_none()),
            auth,
            ..Default::default()
        };
        return Ok(create_axum_server(server_details, handler, options)
            .start()
            .await?);
    }
    let server = server_runtime::create_server(McpServerOptions {
        transport: StdioTransport::new(TransportOptions::default())?,
        handler,
        server_details,
        message_observer: None,
    });
    Ok(server.start().await?)
}
