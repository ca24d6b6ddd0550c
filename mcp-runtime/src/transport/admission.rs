//! Counts the requests that are running and their bytes, so that a transport can refuse or delay
//! the next.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::settings::Capacity;
use crate::handler::context::{Permit, Stops};
use crate::wire::Class;

/// A low cap on calls should not also turn away pings and subscriptions.
const FEWEST_OTHER_PLACES: u32 = 1024;
/// The most that a semaphore holds on a 32-bit system.
const MOST_PLACES: u32 = u32::MAX >> 3;
/// A request up to this weight is bounded by the caps on requests alone, so that it gets through
/// while large ones fill the budget.
pub(super) const SMALL_REQUEST_BYTES: usize = 16 * 1024;
/// The budget is counted in units of this many bytes.
const UNIT_BYTES: usize = 1024;
/// How long the errors of calls that were cut off may take to reach their clients.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// A request's part of the budget of bytes. It is given back when this is dropped.
#[derive(Debug, Default)]
pub(super) struct Reserved(Option<OwnedSemaphorePermit>);

pub(super) struct Admission {
    calls: Arc<Semaphore>,
    subscriptions: Arc<Semaphore>,
    queries: Arc<Semaphore>,
    budget: Arc<Semaphore>,
    budget_units: u32,
    running: TaskTracker,
    pub(super) stops: Arc<Stops>,
    pub(super) grace: Duration,
}

impl Admission {
    pub(super) fn new(capacity: Capacity) -> Self {
        let places = |count: u32| Arc::new(Semaphore::new(count.min(MOST_PLACES) as usize));
        let others = capacity.calls.max(FEWEST_OTHER_PLACES);
        let budget_units = units(capacity.buffered_bytes);
        let running = TaskTracker::new();
        running.close();
        Self {
            calls: places(capacity.calls),
            subscriptions: places(others),
            queries: places(others),
            budget: places(budget_units),
            budget_units,
            running,
            stops: Arc::default(),
            grace: capacity.grace,
        }
    }

    /// Grows `reserved` to cover `weight` bytes, if the budget has them.
    pub(super) fn try_reserve(&self, reserved: &mut Reserved, weight: usize) -> bool {
        let held = reserved.0.as_ref().map_or(0, |it| it.num_permits() as u32);
        let lacking = self.units_for(weight).saturating_sub(held);
        if lacking == 0 {
            return true;
        }
        let Ok(more) = Arc::clone(&self.budget).try_acquire_many_owned(lacking) else {
            return false;
        };
        match &mut reserved.0 {
            Some(held) => held.merge(more),
            none => *none = Some(more),
        }
        true
    }

    /// `held` is given back together with the place.
    pub(super) fn try_admit(
        &self,
        class: Class,
        held: impl Send + Sync + 'static,
    ) -> Option<Permit> {
        let place = Arc::clone(self.places(class)).try_acquire_owned().ok()?;
        Some(Permit {
            place: Arc::new((place, held)),
            stops: Arc::clone(&self.stops),
            _running: self.running.token(),
        })
    }

    /// Waits until there is a place for a request of this class, and then room for its weight.
    #[cfg(any(feature = "stdio", feature = "testing"))]
    pub(super) async fn vacancy(&self, class: Class, weight: usize) {
        drop(self.places(class).acquire().await);
        drop(self.budget.acquire_many(self.units_for(weight)).await);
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

    /// A request that outweighs the whole budget can still run, alone.
    fn units_for(&self, weight: usize) -> u32 {
        match weight {
            ..=SMALL_REQUEST_BYTES => 0,
            _ => units(weight).min(self.budget_units),
        }
    }

    fn places(&self, class: Class) -> &Arc<Semaphore> {
        match class {
            Class::Call => &self.calls,
            Class::Subscription => &self.subscriptions,
            Class::List | Class::Query => &self.queries,
        }
    }
}

fn units(bytes: usize) -> u32 {
    u32::try_from(bytes.div_ceil(UNIT_BYTES)).map_or(MOST_PLACES, |it| it.min(MOST_PLACES))
}
