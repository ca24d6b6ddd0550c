//! Telling the operator whether Redis drops keys when it is full, or loses writes when it crashes.

use redis::{InfoDict, aio::MultiplexedConnection, cmd};

const RISK: &str = "when it is full it may drop tasks and confirmations that are still in use. \
                    Set maxmemory-policy to noeviction";

/// Asks with `INFO`, because managed services often forbid `CONFIG`.
pub(super) async fn report(mut connection: MultiplexedConnection) {
    let policy = setting(&mut connection, "memory", "maxmemory_policy").await;
    match policy.as_deref() {
        Some("noeviction") => tracing::info!("Redis has maxmemory-policy noeviction"),
        Some(policy) => tracing::warn!("Redis has maxmemory-policy {policy}, so {RISK}"),
        None => tracing::warn!("Redis did not tell its maxmemory-policy. If it evicts, {RISK}"),
    }
    let is_appending = setting(&mut connection, "persistence", "aof_enabled").await;
    if is_appending.as_deref() == Some("0") {
        tracing::warn!(
            "Redis has appendonly no, so after a crash it may go back to older values: a write may \
             then run twice, or a revoked sign-in work again. Set appendonly to yes"
        );
    }
}

async fn setting(
    connection: &mut MultiplexedConnection,
    section: &str,
    name: &str,
) -> Option<String> {
    let info = cmd("INFO")
        .arg(section)
        .query_async::<InfoDict>(connection)
        .await;
    info.ok()?.get(name)
}
