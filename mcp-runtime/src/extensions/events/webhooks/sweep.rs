//! Finding the subscriptions that no replica holds.

use std::sync::Arc;

use tokio::time::sleep;

use super::{holder, state::Webhooks};
use crate::{call::shared::Shared, extensions::lease::Lease, startup::Startup, store::Unavailable};

/// While there are subscriptions, there are this many sweeps in the term of a lease. Otherwise there
/// is one, since a subscription that is made from then on has its lease for at least that long.
const BUSY_SWEEPS_PER_TERM: u32 = 4;

/// Between sweeps this keeps nothing of its server alive, and it stops the holders once that is gone.
pub(in crate::extensions::events) fn spawn_sweeper(
    webhooks: &Arc<Webhooks>,
    shared: &Arc<Shared>,
    startup: &Arc<Startup>,
) {
    let webhooks = Arc::clone(webhooks);
    let shared = Arc::downgrade(shared);
    let startup = Arc::downgrade(startup);
    let stopping = webhooks.stopping.clone();
    tokio::spawn(stopping.run_until_cancelled_owned(async move {
        while let Some(has_started) = startup.upgrade().map(|startup| startup.has_started()) {
            // A replica that cannot check callers, as on stdio, leaves their webhooks to the others.
            let can_deliver = has_started && webhooks.verifier.get().is_some();
            let is_idle = match shared.upgrade().filter(|_| can_deliver) {
                Some(shared) => matches!(sweep(&webhooks, &shared).await, Ok(0)),
                None => false,
            };
            let sweeps = if is_idle { 1 } else { BUSY_SWEEPS_PER_TERM };
            sleep(webhooks.lease_term / sweeps).await;
        }
        webhooks.stopping.cancel();
    }));
}

/// Returns how many subscriptions there are, with or without a holder.
async fn sweep(webhooks: &Arc<Webhooks>, shared: &Arc<Shared>) -> Result<usize, Unavailable> {
    let store = &webhooks.store.0;
    let all = webhooks.store.listed().await?;
    let count = all.len();
    for listed in all {
        if webhooks.held().contains(&listed.name) {
            continue;
        }
        match Lease::is_taken(store, holder::LEASE_KIND, &listed.name).await {
            Ok(false) => holder::spawn(webhooks, shared, listed),
            Err(Unavailable) if store.is_down() => break,
            // One lease that cannot be read must not hide the others.
            Ok(true) | Err(Unavailable) => {}
        }
    }
    Ok(count)
}
