//! Counts what a call reads from an API against the server's budget of memory.
//!
//! A call may hold one reply while it reads the next, and the length of a reply may be unknown until
//! its end. So calls that wait for room could each hold a part of the budget, and wait for each
//! other for ever. To prevent that, a call can get an *overdraft*: it reads on without waiting, and
//! the next gets its turn when that call has dropped what it read.

use std::{
    future::pending,
    sync::{Arc, LazyLock, Mutex, Weak},
    time::Duration,
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};

use crate::mutex::lock;
use crate::share::{Hold, Owner, Pool, Shortage};

/// The default of `MCP_MAX_BUFFERED_BYTES`.
pub(crate) const DEFAULT_BUFFERED_BYTES: usize = 256 * 1024 * 1024;
/// A tenant's share of these is one, so its slow reply does not hold up another tenant's large one.
const OVERDRAFTS: usize = 2;

/// The room for replies that the calls of one server share.
#[derive(Clone, Debug)]
pub(crate) struct ReplyBudget {
    bytes: Arc<Pool>,
    overdraft: Arc<Pool>,
}

impl ReplyBudget {
    pub fn new(bytes: Arc<Pool>) -> Self {
        Self {
            bytes,
            overdraft: Pool::new(OVERDRAFTS),
        }
    }

    /// For calls that come by no transport of ours, as through rmcp.
    pub fn of_process() -> &'static Self {
        static BUDGET: LazyLock<ReplyBudget> =
            LazyLock::new(|| ReplyBudget::new(Pool::new(DEFAULT_BUFFERED_BYTES)));
        &BUDGET
    }
}

/// One reply's part of the budget, which is given back when this is dropped.
#[derive(Default)]
pub(crate) struct Charge {
    bytes: usize,
    holds: Vec<Hold>,
    /// Set once the call has the overdraft, which covers all that the holds do not.
    overdraft: Option<Arc<OverdraftTurn>>,
}

/// A call's turn at the overdraft, whether or not that has come. Any of the call's requests can wait
/// for it, since the handler may have stopped polling the one that asked.
struct OverdraftTurn(Mutex<Option<Shared<BoxFuture<'static, Arc<Hold>>>>>);

/// Where the replies of one call find the turn that they have in common.
#[derive(Default)]
pub(crate) struct CallOverdraft(Mutex<Weak<OverdraftTurn>>);

/// The budget, as one call can use it.
pub(crate) struct Replies<'a> {
    pub(super) budget: &'a ReplyBudget,
    pub(super) owner: Owner,
    pub(super) overdraft: &'a CallOverdraft,
}

impl Replies<'_> {
    /// Grows `charge` to `bytes`. If there is no room for them, it waits for at most `time_left`.
    pub async fn cover(
        &self,
        charge: &mut Charge,
        bytes: usize,
        time_left: Duration,
    ) -> Result<(), Shortage> {
        if bytes <= charge.bytes || charge.overdraft.is_some() {
            return Ok(());
        }
        let more = bytes - charge.bytes;
        let taken = match charge.holds.last_mut() {
            Some(hold) => hold.grow(more),
            None => (self.budget.bytes.take(self.owner, more)).map(|hold| charge.holds.push(hold)),
        };
        if let Err(shortage) = taken {
            let waiting = tokio::time::timeout(time_left, self.wait(charge, more));
            Box::pin(waiting).await.map_err(|_| shortage)?;
        }
        charge.bytes = bytes;
        Ok(())
    }

    async fn wait(&self, charge: &mut Charge, more: usize) {
        let pool = &self.budget.bytes;
        let room = async {
            match more <= pool.largest_share(self.owner) {
                true => pool.queue(self.owner, more, 0).await,
                false => pending().await,
            }
        };
        let turn = self.turn();
        tokio::select! {
            biased;
            hold = room => charge.holds.push(hold),
            () = turn.comes() => charge.overdraft = Some(turn),
        }
    }

    fn turn(&self) -> Arc<OverdraftTurn> {
        let mut known = lock(&self.overdraft.0);
        known.upgrade().unwrap_or_else(|| {
            // The queue grants the largest share, so a sole caller too has one such call at a time.
            let place = self.budget.overdraft.queue(self.owner, OVERDRAFTS, 0);
            let place = place.map(Arc::new).boxed().shared();
            let turn = Arc::new(OverdraftTurn(Mutex::new(Some(place))));
            *known = Arc::downgrade(&turn);
            turn
        })
    }
}

impl OverdraftTurn {
    async fn comes(&self) {
        let place = lock(&self.0).clone();
        if let Some(place) = place {
            place.await;
        }
    }
}

/// A reply that the handler keeps after its call, as in a cache, must not keep the overdraft.
impl Drop for CallOverdraft {
    fn drop(&mut self) {
        if let Some(turn) = lock(&self.0).upgrade() {
            lock(&turn.0).take();
        }
    }
}
