//! Schemas that every host accepts, and arguments as models really send them.

mod aliases;
mod constraints;
#[cfg(target_os = "linux")]
mod cost;
mod foreign_types;
mod not_finite;
mod nulls;
mod published;
mod refused;
mod repair;
mod spellings;
#[path = "../../fixtures/types/tools.rs"]
mod tools;

use mcp_runtime::testing::Client;

async fn connect() -> Client {
    Client::in_memory(tools::types::server()).connect().await
}
