//! Serves a handler on rmcp, with stateless JSON replies or `stdio_pipes`.

use std::error::Error;
use std::sync::Arc;

use axum::Router;
use axum::serve::ListenerExt;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, ServiceExt};

/// Serves HTTP if `PORT` is set, behind whatever `guard` adds, and otherwise stdio.
pub async fn serve(
    handler: impl ServerHandler + Clone,
    guard: impl FnOnce(Router) -> Router,
) -> Result<(), Box<dyn Error>> {
    let Ok(port) = std::env::var("PORT") else {
        let running = handler.serve(rmcp::transport::io::stdio_pipes()).await?;
        running.waiting().await?;
        return Ok(());
    };
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(handler.clone()), sessions, config);
    let router = guard(Router::new().route_service("/mcp", service));
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{port}")).await?;
    // Otherwise a reply that follows a notification waits for the client's acknowledgement.
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    Ok(axum::serve(listener, router).await?)
}
