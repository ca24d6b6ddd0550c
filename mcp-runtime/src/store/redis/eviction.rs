//! Telling the operator whether Redis drops keys when it is full.

use redis::{InfoDict, aio::MultiplexedConnection, cmd};

const RISK: &str = "when it is full it may drop tasks and confirmations that are still in use. \
                    Set maxmemory-policy to noeviction";

/// Asks with `INFO`, because managed services often forbid `CONFIG`.
pub(super) async fn report(mut connection: MultiplexedConnection) {
    let info = cmd("INFO")
        .arg("memory")
        .query_async::<InfoDict>(&mut connection)
        .await;
    let policy = info
        .ok()
        .and_then(|info| info.get::<String>("maxmemory_policy"));
    match policy.as_deref() {
        Some("noeviction") => tracing::info!("Redis has maxmemory-policy noeviction"),
        Some(policy) => tracing::warn!("Redis has maxmemory-policy {policy}, so {RISK}"),
        None => tracing::warn!("Redis did not tell its maxmemory-policy. If it evicts, {RISK}"),
    }
}
