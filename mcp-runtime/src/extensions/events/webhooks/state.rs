//! What one replica keeps about webhooks.

use std::{
    collections::HashSet,
    num::NonZeroUsize,
    sync::{Arc, Mutex, MutexGuard, OnceLock},
    time::Duration,
};

use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    charges::Charges,
    network::{Internet, Network, PrivateOrigins},
    store::WebhookStore,
};
use crate::{
    extensions::{
        events::news::News,
        interface::{Setup, Verifier},
        lease,
    },
    mutex,
    store::{Quota, RateLimiter},
};

const DEFAULT_CAPACITY: usize = 1024;
/// One caller may have one host challenged this often in a row, and then once a second.
const CHALLENGES_IN_A_ROW: u32 = 100;

pub(in crate::extensions::events) struct Webhooks {
    pub(super) store: WebhookStore,
    pub(super) news: Arc<News>,
    pub(super) verifier: Arc<OnceLock<Arc<dyn Verifier>>>,
    pub(super) private_origins: PrivateOrigins,
    /// Is made on first need.
    pub network: OnceLock<Box<dyn Network>>,
    /// How many subscriptions all replicas together may have.
    pub(super) capacity: usize,
    pub(super) quota: Quota,
    pub(super) charges: Charges,
    pub(super) challenges: RateLimiter,
    pub(super) lease_term: Duration,
    /// The names of the subscriptions for which this replica has a task.
    held: Mutex<HashSet<String>>,
    pub(super) holders: TaskTracker,
    pub(super) stopping: CancellationToken,
}

impl Webhooks {
    pub fn new(
        setup: &mut Setup<'_>,
        news: &Arc<News>,
        verifier: &Arc<OnceLock<Arc<dyn Verifier>>>,
    ) -> Self {
        let capacity = setup.reader.optional("MCP_MAX_WEBHOOKS");
        Self {
            store: WebhookStore(Arc::clone(setup.store)),
            news: Arc::clone(news),
            verifier: Arc::clone(verifier),
            private_origins: PrivateOrigins::read(setup.reader),
            network: OnceLock::new(),
            capacity: capacity.map_or(DEFAULT_CAPACITY, NonZeroUsize::get),
            quota: Quota::records(setup.store),
            charges: Charges::default(),
            challenges: RateLimiter::with_burst(CHALLENGES_IN_A_ROW, Duration::from_secs(1)),
            lease_term: lease::read_term(setup.reader),
            held: Mutex::default(),
            holders: TaskTracker::new(),
            stopping: CancellationToken::new(),
        }
    }

    /// Each holder saves its progress and gives its lease up, so that another replica goes on.
    pub async fn stop(&self, grace: Duration) {
        self.stopping.cancel();
        self.holders.close();
        let _ = tokio::time::timeout(grace, self.holders.wait()).await;
    }

    pub(super) fn network(&self) -> &dyn Network {
        let internet = || Box::new(Internet::new(self.private_origins.clone())) as Box<dyn Network>;
        &**self.network.get_or_init(internet)
    }

    pub(super) fn held(&self) -> MutexGuard<'_, HashSet<String>> {
        mutex::lock(&self.held)
    }
}
