//! Version 1 of the tables in the store's file. A time is in microseconds since 1970.
//!
//! | Table | Key | Value |
//! |---|---|---|
//! | `entries` | an [`EntryKey`] | when it expires, and its bytes |
//! | `expiries` | when an entry expires, and its key | how many bytes it has |
//!
//! An allowance is an entry without bytes, which expires when the allowance is whole again.

use std::{
    collections::HashMap,
    time::{Duration, SystemTime},
};

use redb::{ReadableTable, Table, TableDefinition, WriteTransaction};

use crate::store::{Allowance, StoreError, capacity::Capacity};

/// A key, whether that key is a set, and the member if it is.
type EntryKey<'a> = (&'a str, bool, &'a str);
type Entry<'a> = (u64, &'a [u8]);
type ExpiryKey<'a> = (u64, EntryKey<'a>);

pub(super) const ENTRIES: TableDefinition<'_, EntryKey<'_>, Entry<'_>> =
    TableDefinition::new("entries");
const EXPIRIES: TableDefinition<'_, ExpiryKey<'_>, u64> = TableDefinition::new("expiries");

/// What would take a scan of the tables to know. It is counted once, and then kept in step.
pub(super) struct Totals {
    capacity: Capacity,
    set_sizes: HashMap<String, usize>,
}

impl Totals {
    pub fn count(transaction: &WriteTransaction, max_bytes: usize) -> Result<Self, StoreError> {
        let mut totals = Self {
            capacity: Capacity::new(max_bytes),
            set_sizes: HashMap::new(),
        };
        for row in transaction.open_table(EXPIRIES)?.iter()? {
            let (expiry_key, length) = row?;
            totals.add(expiry_key.value().1, length.value() as usize);
        }
        Ok(totals)
    }

    fn add(&mut self, (key, is_set, _): EntryKey<'_>, length: usize) {
        self.capacity.add(length);
        if is_set {
            *self.set_sizes.entry(key.to_owned()).or_default() += 1;
        }
    }

    fn remove(&mut self, (key, is_set, _): EntryKey<'_>, length: usize) {
        self.capacity.remove(length);
        if is_set && let Some(size) = self.set_sizes.get_mut(key) {
            *size -= 1;
            if *size == 0 {
                self.set_sizes.remove(key);
            }
        }
    }
}

/// The tables during one transaction, all of which happens at one moment.
pub(super) struct Tables<'a> {
    entries: Table<'a, EntryKey<'static>, Entry<'static>>,
    expiries: Table<'a, ExpiryKey<'static>, u64>,
    totals: &'a mut Totals,
    /// The system's clock, since no other goes on while the process is not running.
    now: Duration,
    has_changed: bool,
}

impl<'a> Tables<'a> {
    pub fn open(
        transaction: &'a WriteTransaction,
        totals: &'a mut Totals,
    ) -> Result<Self, StoreError> {
        let now = SystemTime::UNIX_EPOCH.elapsed()?;
        Ok(Self {
            entries: transaction.open_table(ENTRIES)?,
            expiries: transaction.open_table(EXPIRIES)?,
            totals,
            now: Duration::from_micros(micros(now)),
            has_changed: false,
        })
    }

    /// Returns whether there is anything to commit.
    pub fn close(self) -> bool {
        self.has_changed
    }

    pub fn remove_expired(&mut self) -> Result<(), StoreError> {
        let first_alive = (micros(self.now) + 1, ("", false, ""));
        for row in self.expiries.extract_if(..first_alive, |_, _| true)? {
            let (expiry_key, length) = row?;
            let (_, key) = expiry_key.value();
            self.entries.remove(key)?;
            self.totals.remove(key, length.value() as usize);
            self.has_changed = true;
        }
        Ok(())
    }

    pub fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let entry = self.entries.get((key, false, ""))?;
        Ok(entry.map(|entry| entry.value().1.to_vec()))
    }

    pub fn set(&mut self, key: &str, value: &[u8], lifetime: Duration) -> Result<(), StoreError> {
        self.put((key, false, ""), value, lifetime)
    }

    pub fn enter(
        &mut self,
        set: &str,
        member: &str,
        lifetime: Duration,
    ) -> Result<usize, StoreError> {
        self.put((set, true, member), &[], lifetime)?;
        Ok(self.totals.set_sizes.get(set).copied().unwrap_or(0))
    }

    pub fn members(&self, set: &str) -> Result<Vec<String>, StoreError> {
        let size = self.totals.set_sizes.get(set).copied().unwrap_or(0);
        let rows = self.entries.range((set, true, "")..)?.take(size);
        rows.map(|row| Ok(row?.0.value().2.to_owned())).collect()
    }

    /// Counts one call, or else returns how long it must wait.
    pub fn spend(&mut self, allowance: &Allowance) -> Result<Option<Duration>, StoreError> {
        let key = (allowance.key(), false, "");
        let whole_at = self.find(key)?.map_or(0, |(expiry, _)| expiry);
        match allowance
            .pace
            .spend(Duration::from_micros(whole_at), self.now)
        {
            Ok(whole_at) => self.put(key, &[], whole_at - self.now).map(|()| None),
            Err(wait) => Ok(Some(wait)),
        }
    }

    /// When an entry expires, and its length.
    fn find(&self, key: EntryKey<'_>) -> Result<Option<(u64, usize)>, StoreError> {
        let entry = self.entries.get(key)?;
        Ok(entry.map(|entry| {
            let (expiry, value) = entry.value();
            (expiry, value.len())
        }))
    }

    /// A lifetime of zero removes the entry.
    fn put(
        &mut self,
        key: EntryKey<'_>,
        value: &[u8],
        lifetime: Duration,
    ) -> Result<(), StoreError> {
        let old = self.find(key)?;
        if !lifetime.is_zero() {
            let old_length = old.map(|(_, length)| length);
            self.totals.capacity.check(old_length, value.len())?;
        }
        if let Some((expiry, length)) = old {
            self.entries.remove(key)?;
            self.expiries.remove((expiry, key))?;
            self.totals.remove(key, length);
            self.has_changed = true;
        }
        if !lifetime.is_zero() {
            let expiry = micros(self.now.saturating_add(lifetime));
            self.entries.insert(key, (expiry, value))?;
            self.expiries.insert((expiry, key), value.len() as u64)?;
            self.totals.add(key, value.len());
            self.has_changed = true;
        }
        Ok(())
    }
}

fn micros(time: Duration) -> u64 {
    time.as_micros().try_into().unwrap_or(u64::MAX)
}
