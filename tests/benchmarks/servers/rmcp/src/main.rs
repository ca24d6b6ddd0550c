//! The benchmark's tools on rmcp.

mod serving;

use std::sync::Arc;

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use rows::{Row, Rows, Summary};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct EchoArguments {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct RowsArguments {
    count: u64,
}

#[derive(Deserialize, JsonSchema)]
struct IngestArguments {
    rows: Vec<Row>,
}

// Stateless HTTP makes a handler for each request, so the router is built once and shared.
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

    /// Build rows.
    #[tool]
    async fn rows(&self, Parameters(arguments): Parameters<RowsArguments>) -> Json<Rows> {
        Json(Rows::build(arguments.count))
    }

    /// Count rows and sum their scores.
    #[tool]
    async fn ingest(&self, Parameters(arguments): Parameters<IngestArguments>) -> Json<Summary> {
        Json(Summary::of(&arguments.rows))
    }
}

#[tool_handler(router = self.router)]
impl ServerHandler for Bench {}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bench = Bench {
        router: Arc::new(Bench::tool_router()),
    };
    serving::serve(bench, |router| router).await
}
