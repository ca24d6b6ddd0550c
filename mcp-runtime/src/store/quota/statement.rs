//! What one replica tells the others about one of its accounts. It is JSON at version 1.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::share::Owner;

pub(super) const VERSION: u8 = 1;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Statement {
    pub version: u8,
    /// This is random for each run of a server.
    pub replica: u64,
    /// A sum of small accounts has the rest of their tenant here, or else [`Owner::SOLE`].
    pub owner: Owner,
    /// With the replica and the owner, this names the account.
    pub period: u64,
    /// Only an account's highest revision counts, so one that was written late or never removed
    /// does no harm.
    pub revision: u64,
    pub bytes: usize,
    /// Seconds since 1970 by that replica's clock. It is told to callers, and decides nothing.
    pub expires: u64,
}

impl Statement {
    pub fn to_member(self) -> String {
        serde_json::json!(self).to_string()
    }

    /// The latest statement of each account that the set has.
    pub fn latest(members: &[String]) -> impl Iterator<Item = Self> {
        let mut latest = HashMap::new();
        let parsed = members
            .iter()
            .map(|member| serde_json::from_str::<Self>(member));
        for statement in parsed.flatten().filter(|parsed| parsed.version == VERSION) {
            let account = (statement.replica, statement.owner, statement.period);
            let known = latest.entry(account).or_insert(statement);
            if known.revision < statement.revision {
                *known = statement;
            }
        }
        latest.into_values()
    }
}
