//! Who holds how much of a pool, and the rule for who may take more.
//!
//! A tenant may hold seven eighths of what the other tenants leave, and a caller may hold seven
//! eighths of what the other callers of its tenant leave of that. So a lone caller can use most of a
//! pool, nobody can take the last of it from a newcomer, and those who keep asking for more end up
//! with equal parts as they give some back.

use std::{
    collections::{HashMap, hash_map::Entry},
    hash::{BuildHasherDefault, Hasher},
};

use super::owner::Owner;

/// One part in this many is left for others.
const PARTS: usize = 8;

#[derive(Debug)]
pub(crate) struct Usage {
    capacity: usize,
    used: usize,
    /// Only tenants and callers who hold something are here, so the capacity bounds it.
    held: HashMap<u64, usize, BuildHasherDefault<AlreadyHashed>>,
}

/// Why an owner may not take more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortage {
    CallersShare,
    TenantsShare,
    /// The pool is too full or too small, whoever asks.
    Full,
}

impl Shortage {
    /// A clause for a refusal. `what` is in the plural, as in "running tasks".
    pub fn explain(self, what: &str) -> String {
        match self {
            Self::CallersShare => {
                format!("you are over your share of the server's room for {what}")
            }
            Self::TenantsShare => {
                format!("your organization is over its share of the server's room for {what}")
            }
            Self::Full => format!("the server has no more room for {what}"),
        }
    }
}

impl Usage {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            used: 0,
            held: HashMap::default(),
        }
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn held_by(&self, owner: Owner) -> usize {
        match owner {
            Owner::SOLE => self.used,
            _ => self.held_under(owner.caller),
        }
    }

    /// Whether the owner would be within its share with `amount` more.
    pub fn check(&self, owner: Owner, amount: usize) -> Result<(), Shortage> {
        if owner == Owner::SOLE {
            let fits = self.used.saturating_add(amount) <= self.capacity;
            return fits.then_some(()).ok_or(Shortage::Full);
        }
        let of_caller = self.held_under(owner.caller);
        let of_tenant = self.held_under(owner.tenant);
        let of_colleagues = of_tenant.saturating_sub(of_caller);
        let tenant_limit = share_of(self.capacity.saturating_sub(self.used - of_tenant));
        let caller_limit = match owner.has_tenant() {
            true => share_of(tenant_limit.saturating_sub(of_colleagues)),
            false => tenant_limit,
        };
        if of_caller.saturating_add(amount) <= caller_limit {
            Ok(())
        } else if of_tenant == 0 || self.used >= self.capacity {
            Err(Shortage::Full)
        } else if of_caller >= of_colleagues {
            Err(Shortage::CallersShare)
        } else {
            Err(Shortage::TenantsShare)
        }
    }

    /// What the owner may hold of a pool that nobody else uses.
    pub fn largest_share(&self, owner: Owner) -> usize {
        match owner {
            Owner::SOLE => self.capacity,
            _ if owner.has_tenant() => share_of(share_of(self.capacity)),
            _ => share_of(self.capacity),
        }
    }

    pub fn add(&mut self, owner: Owner, amount: usize) {
        self.used += amount;
        for key in keys(owner).filter(|_| amount > 0) {
            *self.held.entry(key).or_default() += amount;
        }
    }

    /// `amount` must have been added for this owner.
    pub fn remove(&mut self, owner: Owner, amount: usize) {
        self.used -= amount;
        for key in keys(owner) {
            if let Entry::Occupied(mut held) = self.held.entry(key) {
                *held.get_mut() -= amount;
                if *held.get() == 0 {
                    held.remove();
                }
            }
        }
    }

    fn held_under(&self, key: u64) -> usize {
        self.held.get(&key).copied().unwrap_or(0)
    }

    #[cfg(test)]
    pub(super) fn is_empty(&self) -> bool {
        self.used == 0 && self.held.is_empty()
    }
}

/// A single unit cannot be divided, so it goes to whoever asks.
fn share_of(room: usize) -> usize {
    (room - room.div_ceil(PARTS)).max(room.min(1))
}

fn keys(owner: Owner) -> impl Iterator<Item = u64> {
    let caller = (owner != Owner::SOLE).then_some(owner.caller);
    let tenant = owner.has_tenant().then_some(owner.tenant);
    caller.into_iter().chain(tenant)
}

/// Passes on a key that is a keyed hash itself, since every request looks several up.
#[derive(Default)]
struct AlreadyHashed(u64);

impl Hasher for AlreadyHashed {
    fn write(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.0 = self.0.rotate_left(u8::BITS) ^ u64::from(*byte);
        }
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
