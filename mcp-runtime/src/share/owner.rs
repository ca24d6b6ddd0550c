//! Whose share something counts against.

use serde::{Deserialize, Serialize};

/// A caller and its tenant, as hashes whose key no caller knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Owner {
    pub(super) tenant: u64,
    pub(super) caller: u64,
}

impl Owner {
    /// The one who has a server to itself, as on stdio or with a static key. It may use all of a pool.
    pub const SOLE: Self = Self {
        tenant: 0,
        caller: 0,
    };

    /// `hash` is given a tenant and an id, or the tenant alone. A caller without a tenant counts as
    /// a tenant of its own.
    pub fn new(
        tenant: Option<&str>,
        id: &str,
        hash: impl Fn((Option<&str>, Option<&str>)) -> u64,
    ) -> Self {
        let caller = hash((tenant, Some(id)));
        Self {
            tenant: tenant.map_or(caller, |_| hash((tenant, None))),
            caller,
        }
    }

    pub fn is_of_same_tenant(self, other: Self) -> bool {
        self.tenant == other.tenant
    }

    /// Stands for those callers of this tenant who are not counted one by one.
    pub fn rest_of_tenant(self) -> Self {
        match self.has_tenant() {
            true => Self {
                caller: !self.tenant,
                ..self
            },
            false => self,
        }
    }

    pub(super) fn has_tenant(self) -> bool {
        self.tenant != self.caller
    }
}
