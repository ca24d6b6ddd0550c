//! One replica's accounts that expire at the same time, and the statements that it makes of them.

use std::collections::BTreeMap;

use super::statement::Statement;
use crate::share::{Owner, Usage};

/// An account of less than one part in this many of a quota is stated only in a sum. So there are
/// about this many statements at most, however many callers there are.
const STATED_PARTS: usize = 1024;

pub(super) struct Period {
    /// None of them is empty.
    pub accounts: BTreeMap<Owner, usize>,
    /// Their sums.
    pub usage: Usage,
    /// What the store has.
    pub stated: BTreeMap<Owner, Statement>,
    /// Whether that may be out of date.
    pub has_changed: bool,
}

impl Period {
    pub fn new(capacity: usize) -> Self {
        Self {
            accounts: BTreeMap::new(),
            usage: Usage::new(capacity),
            stated: BTreeMap::new(),
            has_changed: false,
        }
    }

    pub fn add(&mut self, owner: Owner, bytes: usize) {
        *self.accounts.entry(owner).or_default() += bytes;
        self.usage.add(owner, bytes);
        self.has_changed = true;
    }

    /// Returns how many of these bytes the owner had.
    pub fn remove(&mut self, owner: Owner, bytes: usize) -> usize {
        let held = self.accounts.remove(&owner).unwrap_or(0);
        if held > bytes {
            self.accounts.insert(owner, held - bytes);
        }
        let removed = bytes.min(held);
        self.usage.remove(owner, removed);
        self.has_changed = true;
        removed
    }

    /// Notes what the store really has, which a write that failed or was cut off may have left.
    pub fn record_found(&mut self, statement: Statement) {
        let expected = self.stated.insert(statement.owner, statement);
        self.has_changed |= expected.is_none_or(|old| old.revision != statement.revision);
    }

    /// What must be stated anew. No bytes means that a statement must go.
    pub fn differences(&self) -> BTreeMap<Owner, usize> {
        let least = self.usage.capacity() / STATED_PARTS;
        let by_tenant = sum_small(&self.accounts, least, Owner::rest_of_tenant);
        let mut sums = sum_small(&by_tenant, least, |_| Owner::SOLE);
        for (owner, statement) in &self.stated {
            if *sums.entry(*owner).or_default() == statement.bytes {
                sums.remove(owner);
            }
        }
        sums
    }
}

/// Puts each account of less than `least` bytes under the owner that `group` gives.
fn sum_small(
    accounts: &BTreeMap<Owner, usize>,
    least: usize,
    group: impl Fn(Owner) -> Owner,
) -> BTreeMap<Owner, usize> {
    let mut sums = BTreeMap::new();
    for (&owner, &bytes) in accounts {
        let owner = if bytes < least { group(owner) } else { owner };
        *sums.entry(owner).or_default() += bytes;
    }
    sums
}
