//! Charging what is in the store to its owner, by the rule of [`crate::share`].
//!
//! A charge is made before its write, and ends by itself when what was written has expired. So
//! whatever goes wrong, such as a replica that dies, the mistake is to count too much for a while.
//!
//! Each replica judges by its own accounts and by what it last read of the others', so most charges
//! need no command. The set `quota:NAME` has a [statement](statement::Statement) of each large
//! account, and of sums of the small ones. A replica writes its own within a second, and reads the
//! others' before it charges more than a small part of the quota, or refuses on the strength of an
//! old reading.

mod accounts;
mod book;
mod period;
mod statement;
#[cfg(test)]
mod tests;

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

pub(crate) use accounts::NoRoom;
use accounts::{AccountKey, Demand, Margin};
use book::Book;

use super::ServerStore;
use crate::{handler::context::Caller, share::Owner};

/// What to charge for each key and each member of a set, besides its contents.
pub(crate) const ENTRY_BYTES: usize = 384;

/// A part of the store. What is charged to one never takes room from another.
#[derive(Clone)]
pub(crate) struct Quota {
    store: Arc<ServerStore>,
    book: Arc<Book>,
}

/// Bytes that count against one owner until they expire. To drop this does not give them back,
/// because they may be in the store.
pub(crate) struct Charge {
    quota: Quota,
    account: AccountKey,
    alias: Option<Owner>,
    bytes: AtomicUsize,
}

impl Quota {
    /// All who give one name share one quota, of the capacity that the first gave.
    pub fn new(store: &Arc<ServerStore>, name: &'static str, capacity: usize) -> Self {
        Self {
            store: Arc::clone(store),
            book: store.part(name, || Book::new(store, name, capacity)),
        }
    }

    /// For tasks and results. With [`confirmations`](Self::confirmations) it leaves a sixteenth of
    /// the store for what is charged to nobody, such as grants, probes and the statements.
    pub fn records(store: &Arc<ServerStore>) -> Self {
        Self::new(store, "records", store.max_bytes / 16 * 13)
    }

    /// For what lets a confirmed write run only once.
    pub fn confirmations(store: &Arc<ServerStore>) -> Self {
        Self::new(store, "confirmations", store.max_bytes / 8)
    }

    pub async fn charge(
        &self,
        caller: Option<&Caller>,
        bytes: usize,
        lifetime: Duration,
    ) -> Result<Charge, NoRoom> {
        let charge = self.open(caller, lifetime);
        charge.grow_to(bytes).await?;
        Ok(charge)
    }

    /// A charge of no bytes yet.
    pub fn open(&self, caller: Option<&Caller>, lifetime: Duration) -> Charge {
        let owner = Caller::owner_by(caller, |name| self.store.number_for(&name));
        let alias = Caller::owner_by(caller, |name| self.store.previous_number_for(&name));
        Charge {
            alias: (alias != owner).then_some(alias),
            quota: self.clone(),
            account: self.book.accounts().key(owner, lifetime),
            bytes: AtomicUsize::new(0),
        }
    }

    /// Tells the other replicas now what has been charged and given back, as a server must before
    /// it stops.
    pub async fn flush(&self) {
        self.book.flush(&self.store).await;
    }
}

impl Charge {
    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// A charge that is as large already stays as it is.
    pub async fn grow_to(&self, bytes: usize) -> Result<(), NoRoom> {
        self.grow(bytes, Margin::None).await
    }

    /// The same, but it leaves an eighth of the owner's share for what has begun and will still grow.
    pub async fn grow_with_margin_to(&self, bytes: usize) -> Result<(), NoRoom> {
        self.grow(bytes, Margin::Eighth).await
    }

    /// The same, but it leaves a quarter, so that what leaves an eighth can still begin. Files use
    /// this, and so cannot take all the room for their owner's tasks.
    pub async fn grow_with_wide_margin_to(&self, bytes: usize) -> Result<(), NoRoom> {
        self.grow(bytes, Margin::Quarter).await
    }

    /// A charge that is as small already stays as it is.
    pub fn shrink_to(&self, bytes: usize) {
        let freed = self.bytes.fetch_min(bytes, Relaxed).saturating_sub(bytes);
        if freed > 0 {
            self.quota.book.give_back(self.account, freed);
        }
    }

    pub fn release(self) {
        self.shrink_to(0);
    }

    async fn grow(&self, bytes: usize, margin: Margin) -> Result<(), NoRoom> {
        let demand = Demand {
            account: self.account,
            alias: self.alias,
            bytes: bytes.saturating_sub(self.bytes()),
            margin,
        };
        if demand.bytes > 0 {
            self.quota.book.take(&self.quota.store, demand).await?;
            self.bytes.fetch_add(demand.bytes, Relaxed);
        }
        Ok(())
    }
}
