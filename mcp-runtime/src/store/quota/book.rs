//! Keeping a replica's accounts in step with the statements in the store.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use futures_util::future::try_join_all;

use super::{
    accounts::{AccountKey, Accounts, Demand, NoRoom, Update},
    statement::Statement,
};
use crate::store::{ServerStore, Unavailable};

/// The changes of this long are written together.
const WRITE_DELAY: Duration = Duration::from_secs(1);
const UPDATES_AT_ONCE: usize = 64;

pub(super) struct Book {
    /// `None` for the memory store, which nobody else reads. The store owns its books.
    durable_store: Option<Weak<ServerStore>>,
    set: String,
    accounts: Mutex<Accounts>,
    /// Held while statements are written or read, so that a replica has one bid open at a time.
    exchange: tokio::sync::Mutex<()>,
    is_write_planned: AtomicBool,
}

impl Book {
    pub fn new(store: &Arc<ServerStore>, name: &str, capacity: usize) -> Self {
        Self {
            durable_store: store.is_durable.then(|| Arc::downgrade(store)),
            set: format!("quota:{name}"),
            accounts: Mutex::new(Accounts::new(capacity)),
            exchange: tokio::sync::Mutex::default(),
            is_write_planned: AtomicBool::new(false),
        }
    }

    /// Without what has expired.
    pub fn accounts(&self) -> MutexGuard<'_, Accounts> {
        let mut accounts = self.accounts.lock().unwrap_or_else(PoisonError::into_inner);
        accounts.forget_expired();
        accounts
    }

    pub async fn take(self: &Arc<Self>, store: &ServerStore, demand: Demand) -> Result<(), NoRoom> {
        let taken = match self.take_by_last_reading(store, demand) {
            Some(taken) => taken,
            None => Box::pin(self.take_by_new_reading(store, demand)).await,
        };
        self.plan_write();
        taken
    }

    pub fn give_back(self: &Arc<Self>, account: AccountKey, bytes: usize) {
        self.accounts().give_back(account, bytes);
        self.plan_write();
    }

    /// Writes what has changed. It reads first, or it would state again what the store has lost.
    pub async fn flush(&self, store: &ServerStore) {
        let _exchange = self.exchange.lock().await;
        let has_updates = store.is_durable && !self.accounts().updates().is_empty();
        if has_updates && self.read(store).await.is_ok() {
            let _ = self.write(store).await;
        }
    }

    /// `None` if that reading will not do. While the store is down there is no better one.
    fn take_by_last_reading(
        &self,
        store: &ServerStore,
        demand: Demand,
    ) -> Option<Result<(), NoRoom>> {
        let mut accounts = self.accounts();
        let needs_reading = store.is_durable && accounts.needs_reading(demand) && !store.is_down();
        (!needs_reading).then(|| accounts.take(demand))
    }

    async fn take_by_new_reading(&self, store: &ServerStore, demand: Demand) -> Result<(), NoRoom> {
        let _exchange = self.exchange.lock().await;
        if let Some(taken) = self.take_by_last_reading(store, demand) {
            return taken;
        }
        let _ = self.read(store).await;
        self.accounts().take(demand)?;
        // The bid is written before it is judged, so that two replicas which race for the last room
        // do not both get it.
        if self.write(store).await.is_ok() {
            let _ = self.read(store).await;
        }
        let upheld = self.accounts().uphold(demand);
        if upheld.is_err() {
            let _ = self.write(store).await;
        }
        upheld
    }

    fn plan_write(self: &Arc<Self>) {
        let Some(store) = &self.durable_store else {
            return;
        };
        if !self.accounts().has_changes() || self.is_write_planned.swap(true, SeqCst) {
            return;
        }
        let store = Weak::clone(store);
        let book = Arc::clone(self);
        tokio::spawn(async move {
            tokio::time::sleep(WRITE_DELAY).await;
            let Some(store) = store.upgrade() else {
                return;
            };
            book.flush(&store).await;
            // What failed or has changed meanwhile is written next time.
            book.is_write_planned.store(false, SeqCst);
            book.plan_write();
        });
    }

    async fn read(&self, store: &ServerStore) -> Result<(), Unavailable> {
        let members = store.members(&self.set).await?;
        self.accounts().record_reading(Statement::latest(&members));
        Ok(())
    }

    async fn write(&self, store: &ServerStore) -> Result<(), Unavailable> {
        let updates = self.accounts().updates();
        for batch in updates.chunks(UPDATES_AT_ONCE) {
            try_join_all(batch.iter().map(|update| self.write_one(store, update))).await?;
        }
        Ok(())
    }

    async fn write_one(&self, store: &ServerStore, update: &Update) -> Result<(), Unavailable> {
        let statement = update.statement;
        if statement.bytes > 0 {
            let member = statement.to_member();
            store.enter(&self.set, &member, update.lifetime).await?;
            self.accounts().record_update(statement);
        }
        if let Some(replaced) = update.replaces {
            let member = replaced.to_member();
            store.enter(&self.set, &member, Duration::ZERO).await?;
        }
        self.accounts().record_update(statement);
        Ok(())
    }
}
