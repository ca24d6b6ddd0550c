//! What one replica knows of a quota: its own accounts, and the last that it read of the others'.
//!
//! An account is the sum of one owner's charges that expire at about the same time, so a day of
//! small tasks makes only a few dozen.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, SystemTime},
};

use tokio::time::Instant;

use super::statement::{Statement, VERSION};
use crate::share::{Owner, Shortage, Usage};

/// A charge outlasts its lifetime by at most one part in this many.
const PERIODS_PER_LIFETIME: u64 = 16;
/// A replica charges at most one part in this many of a quota before it looks at the others.
const UNSEEN_PARTS: usize = 256;
/// A refusal may rest on a reading of the others' accounts that is this old.
const READING_LIFETIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct AccountKey {
    /// When the account expires, in milliseconds after the replica's start.
    period: u64,
    owner: Owner,
}

#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub account: AccountKey,
    pub bytes: usize,
    pub leaves_margin: bool,
}

/// A charge was refused.
#[derive(Debug)]
pub(crate) struct NoRoom {
    pub shortage: Shortage,
    /// When the first of what is in the way expires. `None` if the charge would never fit.
    pub retry_after: Option<Duration>,
}

impl NoRoom {
    /// Follows "because", and ends its sentence. `what` is in the plural.
    pub fn explain(&self, what: &str) -> String {
        match self.retry_after {
            Some(wait) => format!(
                "{}. Some of that is free again within {} s.",
                self.shortage.explain(what),
                wait.as_millis().div_ceil(1000).max(1)
            ),
            None => {
                format!("it is larger than one caller's share of the server's room for {what}.")
            }
        }
    }
}

/// A statement to write, and the one that it replaces.
pub(super) struct Update {
    pub account: AccountKey,
    pub statement: Statement,
    pub lifetime: Duration,
    pub replaces: Option<Statement>,
}

pub(super) struct Accounts {
    /// The sum of `own` and `others`.
    usage: Usage,
    replica: u64,
    start: Instant,
    own: BTreeMap<AccountKey, Account>,
    /// Those of `own` whose statement in the store is out of date.
    changed: BTreeSet<AccountKey>,
    revision: u64,
    others: Vec<Statement>,
    last_reading: Option<Instant>,
    /// How much `own` has grown since then.
    growth: usize,
}

#[derive(Default)]
struct Account {
    bytes: usize,
    stated: Option<Statement>,
}

impl Accounts {
    pub fn new(capacity: usize) -> Self {
        Self {
            usage: Usage::new(capacity),
            replica: getrandom::u64().unwrap_or_default(),
            start: Instant::now(),
            own: BTreeMap::new(),
            changed: BTreeSet::new(),
            revision: 0,
            others: Vec::new(),
            last_reading: None,
            growth: 0,
        }
    }

    pub fn key(&self, owner: Owner, lifetime: Duration) -> AccountKey {
        let lifetime = u64::try_from(lifetime.as_millis()).unwrap_or(u64::MAX);
        let step = (lifetime / PERIODS_PER_LIFETIME / 2).next_power_of_two();
        let end = self.now().saturating_add(lifetime).saturating_add(1);
        AccountKey {
            period: end.checked_next_multiple_of(step).unwrap_or(u64::MAX),
            owner,
        }
    }

    pub fn forget_expired(&mut self) {
        let now = self.now();
        while let Some(first) = self.own.first_entry()
            && first.key().period <= now
        {
            let (key, account) = first.remove_entry();
            self.changed.remove(&key);
            self.usage.remove(key.owner, account.bytes);
            self.growth = self.growth.saturating_sub(account.bytes);
        }
    }

    /// Whether the others' accounts must be read before the demand is judged.
    pub fn needs_reading(&self, demand: Demand) -> bool {
        let Some(last_reading) = self.last_reading else {
            return true;
        };
        match self.usage.check(demand.account.owner, self.needed(demand)) {
            Ok(()) => self.growth + demand.bytes > self.usage.capacity() / UNSEEN_PARTS,
            Err(_) => last_reading.elapsed() >= READING_LIFETIME,
        }
    }

    pub fn take(&mut self, demand: Demand) -> Result<(), NoRoom> {
        let key = demand.account;
        let checked = self.usage.check(key.owner, self.needed(demand));
        checked.map_err(|shortage| self.no_room(demand, shortage))?;
        self.own.entry(key).or_default().bytes += demand.bytes;
        self.changed.insert(key);
        self.usage.add(key.owner, demand.bytes);
        self.growth += demand.bytes;
        Ok(())
    }

    /// Judges a demand that was taken again, and gives it back if it no longer fits.
    pub fn uphold(&mut self, demand: Demand) -> Result<(), NoRoom> {
        let nothing_more = Demand { bytes: 0, ..demand };
        let owner = demand.account.owner;
        if self.usage.check(owner, self.needed(nothing_more)).is_ok() {
            return Ok(());
        }
        self.give_back(demand.account, demand.bytes);
        self.take(demand)
    }

    pub fn give_back(&mut self, key: AccountKey, bytes: usize) {
        // The account may have expired since the charge was made.
        if let Some(account) = self.own.get_mut(&key) {
            let bytes = bytes.min(account.bytes);
            account.bytes -= bytes;
            self.changed.insert(key);
            self.usage.remove(key.owner, bytes);
            self.growth = self.growth.saturating_sub(bytes);
        }
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    pub fn updates(&mut self) -> Vec<Update> {
        self.revision += 1;
        let update = |key: &AccountKey| {
            let account = self.own.get(key)?;
            let lifetime = self.time_left(key);
            let statement = Statement {
                version: VERSION,
                replica: self.replica,
                owner: key.owner,
                period: key.period,
                revision: self.revision,
                bytes: account.bytes,
                expires: since_1970().saturating_add(lifetime).as_secs() + 1,
            };
            Some(Update {
                account: *key,
                statement,
                lifetime,
                replaces: account.stated,
            })
        };
        self.changed.iter().filter_map(update).collect()
    }

    /// Notes that the store has the statement.
    pub fn record_update(&mut self, update: &Update) {
        if let Some(account) = self.own.get_mut(&update.account) {
            account.stated = Some(update.statement);
            if account.bytes == update.statement.bytes {
                self.changed.remove(&update.account);
            }
        }
    }

    pub fn record_reading(&mut self, statements: impl Iterator<Item = Statement>) {
        for old in self.others.drain(..) {
            self.usage.remove(old.owner, old.bytes);
        }
        for mut statement in statements.filter(|statement| statement.replica != self.replica) {
            statement.bytes = statement.bytes.min(self.usage.capacity());
            self.usage.add(statement.owner, statement.bytes);
            self.others.push(statement);
        }
        self.last_reading = Some(Instant::now());
        self.growth = 0;
    }

    fn needed(&self, demand: Demand) -> usize {
        with_margin(demand, self.usage.held_by(demand.account.owner))
    }

    fn no_room(&self, demand: Demand, shortage: Shortage) -> NoRoom {
        let owner = demand.account.owner;
        let is_in_the_way = |other: Owner| match shortage {
            Shortage::CallersShare => other == owner,
            Shortage::TenantsShare => other.is_of_same_tenant(owner),
            Shortage::Full => true,
        };
        let own = (self.own.iter())
            .find(|(key, account)| account.bytes > 0 && is_in_the_way(key.owner))
            .map(|(key, _)| self.time_left(key));
        let others = (self.others.iter())
            .filter(|statement| statement.bytes > 0 && is_in_the_way(statement.owner))
            .map(|statement| statement.expires)
            .min()
            .map(|expires| Duration::from_secs(expires).saturating_sub(since_1970()));
        let can_fit = with_margin(demand, 0) <= self.usage.largest_share(owner);
        NoRoom {
            shortage,
            retry_after: own.into_iter().chain(others).min().filter(|_| can_fit),
        }
    }

    fn time_left(&self, key: &AccountKey) -> Duration {
        Duration::from_millis(key.period.saturating_sub(self.now()))
    }

    fn now(&self) -> u64 {
        self.start.elapsed().as_millis() as u64
    }
}

/// A seventh of what the owner would hold is an eighth of the share that it then needs.
fn with_margin(demand: Demand, held: usize) -> usize {
    match demand.leaves_margin {
        true => demand.bytes + (held + demand.bytes) / 7,
        false => demand.bytes,
    }
}

fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
