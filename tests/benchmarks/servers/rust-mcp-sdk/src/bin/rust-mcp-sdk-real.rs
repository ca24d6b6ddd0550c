//! The tools of a real server on rust-mcp-sdk, with JSON replies.

#[path = "../serving.rs"]
mod serving;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use real::Verifier;
use rust_mcp_sdk::auth::{AuthInfo, AuthProvider, AuthenticationError, OauthEndpoint};
use rust_mcp_sdk::macros::{JsonSchema, mcp_tool};
use rust_mcp_sdk::mcp_http::{GenericBody, McpAppState, McpHttpError, http};
use rust_mcp_sdk::mcp_server::ServerHandler;
use rust_mcp_sdk::schema::schema_utils::CallToolError;
use rust_mcp_sdk::schema::{
    CallToolRequestParams, CallToolResult, ListToolsResult, PaginatedRequestParams, RpcError,
    ServerResult,
};
use rust_mcp_sdk::{McpServer, RequestContext, tool_box};
use serde::{Deserialize, Serialize};
use serving::structured;

#[mcp_tool(name = "echo", description = "Return the text.")]
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct EchoTool {
    text: String,
}

#[mcp_tool(
    name = "context",
    description = "Report progress, and return the text."
)]
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct ContextTool {
    text: String,
}

#[mcp_tool(name = "page", description = "List the table.")]
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct PageTool {
    cursor: Option<String>,
}

#[mcp_tool(name = "proxy", description = "Fetch rows from the API.")]
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct ProxyTool {}

tool_box!(BenchTools, [EchoTool, ContextTool, PageTool, ProxyTool]);

struct Bench;

#[async_trait::async_trait]
impl ServerHandler for Bench {
    async fn handle_list_tools_request(
        &self,
        _params: Option<PaginatedRequestParams>,
        _context: &RequestContext,
        _runtime: Arc<dyn McpServer>,
    ) -> Result<ListToolsResult, RpcError> {
        Ok(serving::list_of(BenchTools::tools()))
    }

    async fn handle_call_tool_request(
        &self,
        params: CallToolRequestParams,
        context: &RequestContext,
        runtime: Arc<dyn McpServer>,
    ) -> Result<ServerResult, CallToolError> {
        let tool = BenchTools::try_from(params).map_err(CallToolError::new)?;
        let result = match tool {
            BenchTools::EchoTool(tool) => CallToolResult::text_content(vec![tool.text.into()]),
            BenchTools::ContextTool(tool) => {
                let token = context.progress_token.clone();
                let sent = runtime.report_progress(token, 1.0, Some(1.0), Some("Done".into()));
                sent.await.map_err(CallToolError::new)?;
                CallToolResult::text_content(vec![tool.text.into()])
            }
            BenchTools::PageTool(tool) => {
                structured(real::page(tool.cursor).map_err(CallToolError::from_message)?)?
            }
            BenchTools::ProxyTool(_) => {
                structured(real::fetch_rows().await.map_err(CallToolError::new)?)?
            }
        };
        Ok(result.into())
    }
}

struct Jwt(Verifier);

#[async_trait::async_trait]
impl AuthProvider for Jwt {
    async fn verify_token(&self, token: String) -> Result<AuthInfo, AuthenticationError> {
        let claims = self
            .0
            .claims(&token)
            .ok_or(AuthenticationError::InactiveToken)?;
        Ok(AuthInfo {
            token_unique_id: token,
            client_id: None,
            user_id: claims["sub"].as_str().map(String::from),
            scopes: None,
            expires_at: claims["exp"]
                .as_u64()
                .map(|it| UNIX_EPOCH + Duration::from_secs(it)),
            audience: None,
            extra: None,
        })
    }

    fn auth_endpoints(&self) -> Option<&HashMap<String, OauthEndpoint>> {
        None
    }

    async fn handle_request(
        &self,
        _request: http::Request<&str>,
        _state: Arc<McpAppState>,
    ) -> Result<http::Response<GenericBody>, McpHttpError> {
        Err(McpHttpError::HttpError("there are no endpoints".into()))
    }

    fn protected_resource_metadata_url(&self) -> Option<&str> {
        None
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let auth = Verifier::from_environment().map(|verifier| Arc::new(Jwt(verifier)) as _);
    serving::serve(Bench, auth).await
}
