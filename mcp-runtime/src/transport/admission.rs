//! Counts the requests that are running and their bytes, so that a transport can refuse or delay
//! the next.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::settings::Capacity;
use crate::handler::context::{Permit, ReplyBudget, Stops};
use crate::service::Service;
use crate::share::{Hold, Owner, Pool, Shortage};
use crate::wire::Class;

/// A low cap on calls should not also turn away pings and subscriptions.
pub(super) const FEWEST_OTHER_PLACES: u32 = 1024;
/// A request up to this weight is bounded by the caps on requests alone, so that it gets through
/// while large ones fill the budget.
pub(super) const SMALL_REQUEST_BYTES: usize = 16 * 1024;
/// How long the errors of calls that were cut off may take to reach their clients.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// A request's part of the budget of bytes. It is given back when this is dropped.
#[derive(Debug)]
pub(super) struct Reserved {
    pub(super) owner: Owner,
    bytes: Option<Hold>,
}

impl Reserved {
    pub(super) fn nothing_for(owner: Owner) -> Self {
        Self { owner, bytes: None }
    }
}

pub(super) struct Admission {
    calls: Arc<Pool>,
    subscriptions: Arc<Pool>,
    queries: Arc<Pool>,
    budget: Arc<Pool>,
    running: TaskTracker,
    pub(super) stops: Arc<Stops>,
    pub(super) grace: Duration,
}

impl Admission {
    /// What the service's calls read from APIs counts against the same budget as their requests.
    pub(super) fn new(capacity: Capacity, service: &dyn Service) -> Self {
        let budget = Pool::new(capacity.buffered_bytes);
        if let Some(instance) = service.instance() {
            let for_replies = &instance.shared.services.reply_budget;
            for_replies.get_or_init(|| ReplyBudget::new(Arc::clone(&budget)));
        }
        let others = capacity.calls.max(FEWEST_OTHER_PLACES) as usize;
        let running = TaskTracker::new();
        running.close();
        Self {
            calls: Pool::new(capacity.calls as usize),
            subscriptions: Pool::new(others),
            queries: Pool::new(others),
            budget,
            running,
            stops: Arc::default(),
            grace: capacity.grace,
        }
    }

    /// Places and bytes for strangers, which no caller then lacks. A stop waits for both alike.
    #[cfg(feature = "http")]
    pub(super) fn for_strangers(&self, capacity: Capacity) -> Self {
        const FRACTION: usize = 8;
        let places = Pool::new((capacity.calls as usize).div_ceil(FRACTION));
        Self {
            calls: Arc::clone(&places),
            subscriptions: Arc::clone(&places),
            queries: places,
            budget: Pool::new(capacity.buffered_bytes.div_ceil(FRACTION)),
            running: self.running.clone(),
            stops: Arc::clone(&self.stops),
            grace: self.grace,
        }
    }

    /// Grows `reserved` to cover `weight` bytes, if its owner's share of the budget has them.
    pub(super) fn try_reserve(
        &self,
        reserved: &mut Reserved,
        weight: usize,
    ) -> Result<(), Shortage> {
        if weight <= SMALL_REQUEST_BYTES {
            return Ok(());
        }
        // A request that outweighs the whole share can still run, alone.
        let weight = weight.min(self.budget.largest_share(reserved.owner));
        match &mut reserved.bytes {
            Some(held) if held.amount() >= weight => {}
            Some(held) => held.grow(weight - held.amount())?,
            none => *none = Some(self.budget.take(reserved.owner, weight)?),
        }
        Ok(())
    }

    /// `held` is given back together with the place.
    pub(super) fn try_admit(
        &self,
        class: Class,
        owner: Owner,
        held: impl Send + Sync + 'static,
    ) -> Result<Permit, Shortage> {
        let place = self.places(class).take(owner, 1)?;
        Ok(Permit {
            place: Arc::new((place, held)),
            stops: Arc::clone(&self.stops),
            _running: self.running.token(),
        })
    }

    /// Waits until there is a place for a request of this class, and then room for its weight.
    #[cfg(any(feature = "stdio", feature = "testing"))]
    pub(super) async fn vacancy(&self, class: Class, weight: usize) {
        drop(self.places(class).queue(Owner::SOLE, 1, 0).await);
        if weight > SMALL_REQUEST_BYTES {
            drop(self.budget.queue(Owner::SOLE, weight, 0).await);
        }
    }

    /// Waits until no call runs, not even a write whose caller has left. A thread that has outlived
    /// its call is not waited for.
    pub(super) async fn idle(&self) {
        self.running.wait().await;
    }

    /// Runs `work` to its end. Once `stopping` is cancelled it has the grace period, after which the
    /// calls in flight end with an error.
    pub(super) async fn within_grace(
        &self,
        work: impl Future<Output = ()>,
        stopping: &CancellationToken,
    ) {
        let over = async {
            stopping.cancelled().await;
            tokio::time::sleep(self.grace).await;
            tracing::warn!(
                "Stopped with work unfinished after {} ms; MCP_SHUTDOWN_GRACE_MS allows more time",
                self.grace.as_millis()
            );
            self.stops.all.cancel();
            tokio::time::sleep(LAST_WORDS).await;
        };
        tokio::select! {
            biased;
            () = work => {}
            () = over => {}
        }
    }

    fn places(&self, class: Class) -> &Arc<Pool> {
        match class {
            Class::Call => &self.calls,
            Class::Subscription => &self.subscriptions,
            Class::List | Class::Query => &self.queries,
        }
    }
}
