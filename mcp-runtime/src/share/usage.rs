//! Who holds how much of a pool, and the rule for who may take more.
//!
//! A tenant may hold seven eighths of what the other tenants leave, and a caller may hold seven
//! eighths of what the other callers of its tenant leave of that. So a lone caller can use most of a
//! pool, nobody can take the last of it from a newcomer, and those who keep asking for more end up
//! with equal parts as they give some back.

use std::collections::{HashMap, hash_map::Entry};

use super::owner::Owner;

/// One part in this many is left for others.
const PARTS: usize = 8;

#[derive(Debug)]
pub(crate) struct Usage {
    capacity: usize,
    used: usize,
    /// Only tenants and callers who hold something are here, so the capacity bounds it.
    held: HashMap<u64, usize, foldhash::fast::RandomState>,
}

/// How much of a pool is held, as one owner sees it. Each amount includes the next.
#[derive(Clone, Copy)]
pub(crate) struct Held {
    by_all: usize,
    by_tenant: usize,
    pub by_caller: usize,
}

impl Held {
    /// What `owner` sees of an amount that `holder` has.
    pub fn of(holder: Owner, amount: usize, owner: Owner) -> Self {
        let amount_if = |is_own: bool| amount * usize::from(is_own || owner == Owner::SOLE);
        Self {
            by_all: amount,
            by_tenant: amount_if(holder.is_of_same_tenant(owner)),
            by_caller: amount_if(holder == owner),
        }
    }

    /// Adds what the same owner has of the same pool under another name.
    pub fn with_alias(self, alias: Self) -> Self {
        Self {
            by_all: self.by_all,
            by_tenant: self.by_tenant + alias.by_tenant,
            by_caller: self.by_caller + alias.by_caller,
        }
    }

    pub fn without(self, part: Self) -> Self {
        Self {
            by_all: self.by_all.saturating_sub(part.by_all),
            by_tenant: self.by_tenant.saturating_sub(part.by_tenant),
            by_caller: self.by_caller.saturating_sub(part.by_caller),
        }
    }

    fn by_colleagues(self) -> usize {
        self.by_tenant.saturating_sub(self.by_caller)
    }

    fn by_other_tenants(self) -> usize {
        self.by_all.saturating_sub(self.by_tenant)
    }
}

/// Why an owner may not take more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortage {
    CallersShare,
    TenantsShare,
    /// The pool is too full or too small, even if the owner's tenant held nothing.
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
        self.held(owner).by_caller
    }

    pub fn held(&self, owner: Owner) -> Held {
        let under = |key| match owner {
            Owner::SOLE => self.used,
            _ => self.held_under(key),
        };
        Held {
            by_all: self.used,
            by_tenant: under(owner.tenant),
            by_caller: under(owner.caller),
        }
    }

    /// Whether the owner would be within its share with `amount` more.
    pub fn check(&self, owner: Owner, amount: usize) -> Result<(), Shortage> {
        let held = self.held(owner);
        match self.fits(owner, held, amount) {
            true => Ok(()),
            false => Err(self.shortage(owner, held, amount)),
        }
    }

    /// The same, if this much were held.
    pub fn fits(&self, owner: Owner, held: Held, amount: usize) -> bool {
        let limit = self.limit(owner, held.by_other_tenants(), held.by_colleagues());
        held.by_caller.saturating_add(amount) <= limit
    }

    /// Who is in the way of an amount that does not fit.
    pub fn shortage(&self, owner: Owner, held: Held, amount: usize) -> Shortage {
        let is_full = owner == Owner::SOLE
            || held.by_all >= self.capacity
            || amount > self.limit(owner, held.by_other_tenants(), 0);
        if is_full {
            Shortage::Full
        } else if held.by_caller >= held.by_colleagues() {
            Shortage::CallersShare
        } else {
            Shortage::TenantsShare
        }
    }

    /// What the owner may hold of a pool that nobody else uses.
    pub fn largest_share(&self, owner: Owner) -> usize {
        self.limit(owner, 0, 0)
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

    fn limit(&self, owner: Owner, of_other_tenants: usize, of_colleagues: usize) -> usize {
        let room = self.capacity.saturating_sub(of_other_tenants);
        match owner {
            Owner::SOLE => room,
            _ if owner.has_tenant() => share_of(share_of(room).saturating_sub(of_colleagues)),
            _ => share_of(room),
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
