//! No secret leaves the process, and an operator can still see what happened.

mod causes;
mod collector;
mod leaks;
mod request_refs;
mod telemetry;
mod tenants;
mod upstream;
mod upstream_budget;
mod upstream_questions;
mod upstream_tokens;
mod upstream_wire;

const FIXTURE: &str = env!("CARGO_BIN_EXE_leak-fixture");

/// Serves on a free loopback port for the rest of the test, and returns the URL.
async fn serve(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}
