//! What one replica knows of a quota: its own accounts, and the last that it read of the others'.
//!
//! An account is the sum of one owner's charges that expire at about the same time, so a day of
//! small tasks makes only a few dozen.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tokio::time::Instant;

use super::{
    period::Period,
    statement::{Statement, VERSION},
};
use crate::clock::{seconds_to_wait, since_1970};
use crate::share::{Held, Owner, Shortage, Usage};

/// A charge outlasts its lifetime by at most one part in this many.
const PERIODS_PER_LIFETIME: u64 = 16;
/// A replica charges at most one part in this many of a quota before it looks at the others.
const UNSEEN_PARTS: usize = 256;
/// A refusal may rest on a reading of the others' accounts that is this old.
const READING_LIFETIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(super) struct AccountKey {
    /// When the account expires, in milliseconds after the replica's start.
    period: u64,
    owner: Owner,
}

#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub account: AccountKey,
    /// The account's owner as `MCP_STATE_KEY_PREVIOUS` names it, if that differs.
    pub alias: Option<Owner>,
    pub bytes: usize,
    pub margin: Margin,
}

/// How much of its owner's share a demand must leave free.
#[derive(Clone, Copy)]
pub(super) enum Margin {
    None,
    Eighth,
    Quarter,
}

impl Demand {
    /// `view` gives what one name of the owner sees.
    fn held(self, view: impl Fn(Owner) -> Held) -> Held {
        let held = view(self.account.owner);
        self.alias
            .map_or(held, |alias| held.with_alias(view(alias)))
    }
}

/// A charge was refused.
#[derive(Debug)]
pub(crate) struct NoRoom {
    pub shortage: Shortage,
    /// When enough has expired for the charge to fit. `None` if the charge would never fit.
    pub retry_after: Option<Duration>,
}

impl NoRoom {
    /// Follows "because", and ends its sentence. `what` is in the plural.
    pub fn explain(&self, what: &str) -> String {
        match self.retry_after {
            Some(wait) => format!(
                "{}. Enough of that is free again within {} s.",
                self.shortage.explain(what),
                seconds_to_wait(wait)
            ),
            None => {
                format!("it is larger than one caller's share of the server's room for {what}.")
            }
        }
    }
}

/// A statement to write, unless it has no bytes, and the one that it replaces.
pub(super) struct Update {
    pub statement: Statement,
    pub lifetime: Duration,
    pub replaces: Option<Statement>,
}

pub(super) struct Accounts {
    /// The sum of `own` and `others`.
    usage: Usage,
    replica: u64,
    start: Instant,
    own: BTreeMap<u64, Period>,
    revision: u64,
    others: Vec<Statement>,
    last_reading: Option<Instant>,
    /// How much `own` has grown since then.
    growth: usize,
}

impl Accounts {
    pub fn new(capacity: usize) -> Self {
        Self {
            usage: Usage::new(capacity),
            replica: getrandom::u64().unwrap_or_default(),
            start: Instant::now(),
            own: BTreeMap::new(),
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
        while let Some((&first, _)) = self.own.first_key_value()
            && first <= now
        {
            self.forget(first);
        }
    }

    /// Whether the others' accounts must be read before the demand is judged.
    pub fn needs_reading(&self, demand: Demand) -> bool {
        let Some(last_reading) = self.last_reading else {
            return true;
        };
        match self.fits(demand, self.held(demand)) {
            true => self.growth + demand.bytes > self.usage.capacity() / UNSEEN_PARTS,
            false => last_reading.elapsed() >= READING_LIFETIME,
        }
    }

    pub fn take(&mut self, demand: Demand) -> Result<(), NoRoom> {
        if !self.fits(demand, self.held(demand)) {
            return Err(self.no_room(demand));
        }
        let key = demand.account;
        let capacity = self.usage.capacity();
        let period = self.own.entry(key.period);
        let period = period.or_insert_with(|| Period::new(capacity));
        period.add(key.owner, demand.bytes);
        self.usage.add(key.owner, demand.bytes);
        self.growth += demand.bytes;
        Ok(())
    }

    /// Judges a demand that was taken again, and gives it back if it no longer fits.
    pub fn uphold(&mut self, demand: Demand) -> Result<(), NoRoom> {
        let nothing_more = Demand { bytes: 0, ..demand };
        if self.fits(nothing_more, self.held(demand)) {
            return Ok(());
        }
        self.give_back(demand.account, demand.bytes);
        self.take(demand)
    }

    pub fn give_back(&mut self, key: AccountKey, bytes: usize) {
        // The account may have expired since the charge was made.
        if let Some(period) = self.own.get_mut(&key.period) {
            let bytes = period.remove(key.owner, bytes);
            self.usage.remove(key.owner, bytes);
            self.growth = self.growth.saturating_sub(bytes);
        }
    }

    pub fn has_changes(&self) -> bool {
        self.own.values().any(|period| period.has_changed)
    }

    /// What grows comes first, so that bytes which move to another statement are always counted.
    pub fn updates(&mut self) -> Vec<Update> {
        self.revision += 1;
        let now = self.now();
        let mut updates = Vec::new();
        for (&end, period) in self.own.iter_mut().filter(|(_, period)| period.has_changed) {
            let differences = period.differences();
            period.has_changed = !differences.is_empty();
            let lifetime = Duration::from_millis(end.saturating_sub(now));
            for (owner, bytes) in differences {
                let statement = Statement {
                    version: VERSION,
                    replica: self.replica,
                    owner,
                    period: end,
                    revision: self.revision,
                    bytes,
                    expires: since_1970().saturating_add(lifetime).as_secs() + 1,
                };
                updates.push(Update {
                    statement,
                    lifetime,
                    replaces: period.stated.get(&owner).copied(),
                });
            }
        }
        updates.sort_by_key(|update| {
            let replaced = update.replaces;
            replaced.is_some_and(|old| old.bytes > update.statement.bytes)
        });
        updates
    }

    /// Notes that the store has taken the update.
    pub fn record_update(&mut self, statement: Statement) {
        if let Some(period) = self.own.get_mut(&statement.period) {
            match statement.bytes {
                0 => period.stated.remove(&statement.owner),
                _ => period.stated.insert(statement.owner, statement),
            };
        }
    }

    pub fn record_reading(&mut self, statements: impl Iterator<Item = Statement>) {
        for old in self.others.drain(..) {
            self.usage.remove(old.owner, old.bytes);
        }
        let stated = (self.own.iter()).filter(|(_, period)| !period.stated.is_empty());
        let mut missing: BTreeSet<u64> = stated.map(|(end, _)| *end).collect();
        for mut statement in statements {
            if statement.replica == self.replica {
                missing.remove(&statement.period);
                if let Some(period) = self.own.get_mut(&statement.period) {
                    period.record_found(statement);
                }
                continue;
            }
            statement.bytes = statement.bytes.min(self.usage.capacity());
            self.usage.add(statement.owner, statement.bytes);
            self.others.push(statement);
        }
        // A store that has lost the statements has lost the records that they were for.
        missing.into_iter().for_each(|period| self.forget(period));
        self.last_reading = Some(Instant::now());
        self.growth = 0;
    }

    fn forget(&mut self, period: u64) {
        let forgotten = self.own.remove(&period).into_iter();
        for (owner, bytes) in forgotten.flat_map(|period| period.accounts) {
            self.usage.remove(owner, bytes);
            self.growth = self.growth.saturating_sub(bytes);
        }
    }

    fn held(&self, demand: Demand) -> Held {
        demand.held(|owner| self.usage.held(owner))
    }

    fn fits(&self, demand: Demand, held: Held) -> bool {
        let needed = with_margin(demand, held.by_caller);
        self.usage.fits(demand.account.owner, held, needed)
    }

    fn no_room(&self, demand: Demand) -> NoRoom {
        let mut held = self.held(demand);
        let owner = demand.account.owner;
        let shortage = self.usage.shortage(owner, held, with_margin(demand, 0));
        let enough = self.expiries(demand).into_iter().find(|(_, freed)| {
            held = held.without(*freed);
            self.fits(demand, held)
        });
        NoRoom {
            shortage,
            retry_after: enough.map(|(wait, _)| wait),
        }
    }

    /// How long each part of what is held still lasts. The shortest comes first.
    fn expiries(&self, demand: Demand) -> Vec<(Duration, Held)> {
        let now = self.now();
        let own = self.own.iter().map(|(end, period)| {
            let wait = Duration::from_millis(end.saturating_sub(now));
            (wait, demand.held(|owner| period.usage.held(owner)))
        });
        let date = since_1970();
        let others = self.others.iter().map(|statement| {
            let wait = Duration::from_secs(statement.expires).saturating_sub(date);
            let view = |owner| Held::of(statement.owner, statement.bytes, owner);
            (wait, demand.held(view))
        });
        let mut expiries: Vec<_> = own.chain(others).collect();
        expiries.sort_by_key(|(wait, _)| *wait);
        expiries
    }

    fn now(&self) -> u64 {
        self.start.elapsed().as_millis() as u64
    }
}

/// A seventh of what the owner would hold is an eighth of the share that it then needs, and a third
/// is a quarter.
fn with_margin(demand: Demand, held: usize) -> usize {
    match demand.margin {
        Margin::None => demand.bytes,
        Margin::Eighth => demand.bytes + (held + demand.bytes) / 7,
        Margin::Quarter => demand.bytes + (held + demand.bytes) / 3,
    }
}
