//! What the replicas of a server share: tasks, rate limits, change events, used request states and
//! kept results.
//!
//! A server has a [`MemoryStore`] unless `MCP_STORE_URL` names Redis or a file, so most programs
//! never use this module. Implement [`Store`] to keep these things in another database, check it
//! with `testing::check_store`, and give it to [`Server::with_store`](crate::Server::with_store).

mod backoff;
mod capacity;
mod choice;
mod cipher;
#[cfg(feature = "file-store")]
mod file;
mod health;
mod ledger;
#[cfg(feature = "sign-in")]
mod lock;
mod memory;
mod quota;
mod rate_limiter;
#[cfg(feature = "redis")]
mod redis;
mod server_store;

use std::{error::Error, pin::Pin, time::Duration};

pub(crate) use backoff::Backoff;
pub(crate) use choice::StoreChoice;
#[cfg(feature = "cli")]
pub(crate) use choice::state_folder;
pub(crate) use cipher::Cipher;
#[cfg(feature = "file-store")]
pub(crate) use file::FileStore;
pub(crate) use ledger::{Ledger, Pace};
#[cfg(feature = "sign-in")]
pub(crate) use lock::{exclusively, swap_with_retries};
pub use memory::MemoryStore;
pub(crate) use quota::{Charge, ENTRY_BYTES, NoRoom, Quota};
pub(crate) use rate_limiter::RateLimiter;
pub(crate) use server_store::{Backend, ServerStore, Unavailable, random_id};

#[cfg(feature = "redis")]
pub use self::redis::RedisStore;

/// Why a store could not do something. The operator's log shows it, masked.
pub type StoreError = Box<dyn Error + Send + Sync>;

/// What each method of a [`Store`] returns. Make one with `Box::pin(async move { .. })`.
pub type StoreFuture<'a, T> = Pin<Box<dyn Future<Output = Result<T, StoreError>> + Send + 'a>>;

/// Is given each message of a channel. It returns at once.
pub type Listener = Box<dyn Fn(Vec<u8>) + Send + Sync>;

/// A database in which everything expires.
///
/// Each method is atomic, and measures time by the store's own clock. The runtime encrypts values
/// before they get here, and never uses one key for two kinds of thing.
///
/// A command that fails may still take effect later, but never twice. So do not send one again
/// unless it only reads, or you know that it never left.
pub trait Store: Send + Sync + 'static {
    /// The value under `key`.
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>>;

    /// Replaces the value under `key` if it is `expected`, and says whether it was. `None` stands
    /// for no value. The new value expires after its duration.
    fn swap<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        new: Option<(&'a [u8], Duration)>,
    ) -> StoreFuture<'a, bool>;

    /// Makes `member` a member of a set for `lifetime` from now, so zero removes it. Returns how
    /// many members the set then has.
    fn enter<'a>(
        &'a self,
        set: &'a str,
        member: &'a str,
        lifetime: Duration,
    ) -> StoreFuture<'a, usize>;

    /// The members of a set, in any order.
    fn members<'a>(&'a self, set: &'a str) -> StoreFuture<'a, Vec<String>>;

    /// Counts one call against each allowance in turn, and stops at the first that has none left.
    /// Returns that one's index, and the time until it has.
    fn spend<'a>(
        &'a self,
        allowances: &'a [Allowance],
    ) -> StoreFuture<'a, Option<(usize, Duration)>>;

    /// Gives a message to each listener of the channel.
    fn publish<'a>(&'a self, channel: &'a str, message: &'a [u8]) -> StoreFuture<'a, ()>;

    /// Adds a listener, and resolves once it hears. A store that can no longer deliver to it drops
    /// it, and the runtime then listens again.
    fn listen<'a>(&'a self, channel: &'a str, listener: Listener) -> StoreFuture<'a, ()>;
}

/// The calls that one caller or tenant may make.
///
/// A store keeps one moment under the key: when the allowance will be whole again. If that is more
/// than [`burst`](Self::burst) away, the call must wait for the difference. Otherwise the moment
/// becomes itself or now, whichever is later, plus [`interval`](Self::interval).
#[derive(Clone, Debug)]
pub struct Allowance {
    pub(crate) key: String,
    pub(crate) pace: Pace,
}

impl Allowance {
    /// Where its moment is kept.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The time that one call uses up.
    pub fn interval(&self) -> Duration {
        self.pace.interval
    }

    /// How much time may be used up before a call must wait.
    pub fn burst(&self) -> Duration {
        self.pace.burst
    }
}
