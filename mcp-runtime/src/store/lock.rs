//! Work that only one replica may do at a time, such as spending a refresh token.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{ServerStore, Unavailable};

/// The lock of a replica that has died is free again after this long.
const LEASE: Duration = Duration::from_secs(40);
const LONGEST_WAIT: Duration = Duration::from_secs(9);
const RETRY_INTERVAL: Duration = Duration::from_millis(50);
const SWAP_RETRIES: u32 = 3;
const SWAP_RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// Runs `work` while holding the lock of this name.
///
/// The work has a task of its own, so a client that hangs up cannot stop it between spending a
/// token and saving its successor. It could outlast the lease, so it must still write by swapping.
pub(crate) async fn exclusively<T: Send + 'static>(
    store: &Arc<ServerStore>,
    name: &str,
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T, Unavailable> {
    let store = Arc::clone(store);
    let name = format!("lock:{name}");
    let task = tokio::spawn(async move {
        // Its nonce makes the value this holder's own.
        let holder = store.seal(&name, &[])?;
        let deadline = Instant::now() + LONGEST_WAIT;
        while !store.swap(&name, None, Some((&holder, LEASE))).await? {
            if Instant::now() >= deadline {
                return Err(Unavailable);
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
        let output = work.await;
        let _ = store.swap(&name, Some(&holder), None).await;
        Ok(output)
    });
    task.await.unwrap_or(Err(Unavailable))
}

/// [`ServerStore::swap`], for a value that may hold the only copy of a refresh token which its
/// provider has just rotated. A failure is tried again.
pub(crate) async fn swap_with_retries(
    store: &ServerStore,
    name: &str,
    expected: Option<&[u8]>,
    new: Option<(&[u8], Duration)>,
) -> Result<bool, Unavailable> {
    let mut outcome = store.swap(name, expected, new).await;
    for _ in 0..SWAP_RETRIES {
        if outcome.is_ok() {
            break;
        }
        tokio::time::sleep(SWAP_RETRY_INTERVAL).await;
        outcome = match store.swap(name, expected, new).await {
            // The attempt that failed may have taken effect.
            Ok(false) => {
                let stored = store.read_sealed(name).await;
                stored.map(|stored| stored.as_deref() == new.map(|(value, _)| value))
            }
            outcome => outcome,
        };
    }
    outcome
}
