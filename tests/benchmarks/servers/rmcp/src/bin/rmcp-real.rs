//! The tools of a real server on rmcp.

#[path = "../serving.rs"]
mod serving;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header::AUTHORIZATION};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use real::{Page, Verifier};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};
use rows::Rows;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct EchoArguments {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct PageArguments {
    cursor: Option<String>,
}

#[derive(Clone)]
struct Bench {
    router: Arc<ToolRouter<Self>>,
}

#[tool_router]
impl Bench {
    /// Return the text.
    #[tool]
    async fn echo(&self, Parameters(arguments): Parameters<EchoArguments>) -> String {
        arguments.text
    }

    /// Report progress, and return the text.
    #[tool]
    async fn context(
        &self,
        Parameters(arguments): Parameters<EchoArguments>,
        context: RequestContext<RoleServer>,
    ) -> Result<String, String> {
        if let Some(token) = context.meta.get_progress_token() {
            let report = ProgressNotificationParam::new(token, 1.0).with_total(1.0);
            let sent = context
                .peer
                .notify_progress(report.with_message("Done"))
                .await;
            sent.map_err(|error| error.to_string())?;
        }
        Ok(arguments.text)
    }

    /// List the table.
    #[tool]
    async fn page(
        &self,
        Parameters(arguments): Parameters<PageArguments>,
    ) -> Result<Json<Page>, String> {
        real::page(arguments.cursor).map(Json)
    }

    /// Fetch rows from the API.
    #[tool]
    async fn proxy(&self) -> Result<Json<Rows>, String> {
        real::fetch_rows()
            .await
            .map(Json)
            .map_err(|error| error.to_string())
    }
}

#[tool_handler(router = self.router)]
impl ServerHandler for Bench {}

async fn authenticate(
    State(verifier): State<Arc<Verifier>>,
    request: Request,
    next: Next,
) -> Result<Response, StatusCode> {
    let header = request.headers().get(AUTHORIZATION);
    let claims = verifier.claims_in_header(header.and_then(|it| it.to_str().ok()));
    claims.ok_or(StatusCode::UNAUTHORIZED)?;
    Ok(next.run(request).await)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bench = Bench {
        router: Arc::new(Bench::tool_router()),
    };
    let guard = |router: axum::Router| match Verifier::from_environment() {
        Some(verifier) => router.layer(from_fn_with_state(Arc::new(verifier), authenticate)),
        None => router,
    };
    serving::serve(bench, guard).await
}
