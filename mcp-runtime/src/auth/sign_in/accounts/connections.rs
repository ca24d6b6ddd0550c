//! The accounts that one user has connected, as one record in the store.
//!
//! It is changed only under the user's lock, because a change may spend a refresh token.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::user::User;
use crate::auth::sign_in::identity::ProviderTokens;
use crate::auth::sign_in::secret::{Digest, now};
use crate::auth::sign_in::server::SignIn;
use crate::store::{Unavailable, exclusively, swap_with_retries};
use crate::upstream::Account;

const VERSION: u8 = 1;
const KIND: &str = "accounts";
const DAY_SECONDS: u64 = 24 * 60 * 60;
const IDLE_SECONDS: u64 = 90 * DAY_SECONDS;
/// Past this, the connection that was used longest ago gives way.
const MAX_CONNECTIONS: usize = 32;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u8,
    connections: Vec<Connection>,
}

/// Times are in seconds since 1970.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Connection {
    /// From [`id_of`].
    pub account: String,
    pub name: String,
    pub host: String,
    pub connected_at: u64,
    /// It may be a day behind, so that most calls write nothing.
    used_at: u64,
    pub tokens: ProviderTokens,
}

/// Tokens serve only the provider, client and parameters that the user agreed to. The name and the
/// client's secret may change.
pub(super) fn id_of(account: &Account) -> String {
    let mut parameters: Vec<_> = account.parameters.iter().collect();
    parameters.sort();
    let urls = [&account.authorization_url, &account.token_url];
    Digest::of(&json!([urls, account.login.id, parameters]).to_string()).0
}

impl Connection {
    pub fn new(account: &Account, tokens: ProviderTokens) -> Self {
        Self {
            account: id_of(account),
            name: account.name.clone(),
            host: account.host.clone(),
            connected_at: now(),
            used_at: now(),
            tokens,
        }
    }

    pub fn was_used_today(&self) -> bool {
        now() < self.used_at + DAY_SECONDS
    }

    pub fn note_use(&mut self) {
        self.used_at = now();
    }
}

/// A user's record as it was read.
pub(super) struct Connections {
    pub list: Vec<Connection>,
    /// Its name under the current state key.
    name: String,
    /// Where it was found, which may be its name under the previous key, and what a swap must expect.
    found: Option<(String, Vec<u8>)>,
}

impl Connections {
    pub async fn read(sign_in: &SignIn, user: &User) -> Result<Self, Unavailable> {
        let store = sign_in.store()?;
        let mut names = store.names_for(&(KIND, user));
        // Another call may move the record to its first name while this one looks under the second.
        if names.len() > 1 {
            names.push(names[0].clone());
        }
        let mut connections = Self {
            list: Vec::new(),
            name: sign_in.name(KIND, &names[0]),
            found: None,
        };
        for name in names.iter().map(|name| sign_in.name(KIND, name)) {
            let Some(stored) = store.read(&name).await? else {
                continue;
            };
            let Some(list) = decode(&stored.contents, now()) else {
                sign_in.log_refusal("A user's accounts were written by a later release");
                return Err(Unavailable);
            };
            connections.list = list;
            connections.found = Some((name, stored.sealed));
            break;
        }
        Ok(connections)
    }

    /// Whether it has yet to be saved under the current state key.
    pub fn is_misplaced(&self) -> bool {
        let mut found = self.found.iter();
        found.any(|(name, _)| *name != self.name)
    }

    pub fn take(&mut self, account: &str) -> Option<Connection> {
        let is_wanted = |connection: &Connection| connection.account == account;
        let index = self.list.iter().position(is_wanted)?;
        Some(self.list.remove(index))
    }

    /// The list is kept in the order of use.
    pub fn put(&mut self, connection: Connection) {
        self.take(&connection.account);
        self.list.insert(0, connection);
        self.list.truncate(MAX_CONNECTIONS);
    }

    /// A swap is lost only if the lock ran out, and then the other writer's record stands.
    pub async fn save(self, sign_in: &SignIn) -> Result<(), Unavailable> {
        let store = sign_in.store()?;
        let is_empty = self.list.is_empty();
        let record = Record {
            version: VERSION,
            connections: self.list,
        };
        let json = serde_json::to_vec(&record).map_err(|_| Unavailable)?;
        let sealed = store.seal(&self.name, &json)?;
        let new = (!is_empty).then_some((&*sealed, Duration::from_secs(IDLE_SECONDS)));
        let (expected, left_behind) = match &self.found {
            Some((name, old)) if *name == self.name => (Some(&**old), None),
            elsewhere => (None, elsewhere.as_ref()),
        };
        if !swap_with_retries(store, &self.name, expected, new).await? {
            return Err(Unavailable);
        }
        if let Some((name, old)) = left_behind {
            store.swap(name, Some(old), None).await?;
        }
        Ok(())
    }
}

/// Gives `work` the user's record, while no other call or replica can change it.
pub(super) async fn locked<T: Send + 'static, F: Future<Output = T> + Send>(
    sign_in: &Arc<SignIn>,
    user: &User,
    work: impl FnOnce(Arc<SignIn>, Connections) -> F + Send + 'static,
) -> Result<T, Unavailable> {
    // Replicas differ in their state key while it is changed, so the lock's name uses none.
    let lock = sign_in.name(KIND, &Digest::of(&json!(user).to_string()).0);
    let shared = Arc::clone(sign_in);
    let user = user.clone();
    let work = async move {
        let connections = Connections::read(&shared, &user).await?;
        Ok(work(shared, connections).await)
    };
    exclusively(sign_in.store()?, &lock, work).await?
}

/// The connections that are still in use at `now`. `None` if the record is of another version.
fn decode(json: &[u8], now: u64) -> Option<Vec<Connection>> {
    let mut record: Record = serde_json::from_slice(json).ok()?;
    (record.connections).retain(|connection| now < connection.used_at + IDLE_SECONDS);
    (record.version == VERSION).then_some(record.connections)
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = r#"{"version":1,"connections":[{"account":"a","name":"Calendar",
        "host":"calendar.test","connected_at":5,"used_at":7,
        "tokens":{"access_token":"access","refresh_token":"refresh","expires_at":9}}]}"#;

    #[test]
    fn a_record_of_version_1_opens_whole_until_it_has_been_idle_for_90_days() {
        let stored: serde_json::Value = serde_json::from_str(VERSION_1).unwrap();
        let at = |now| json!(decode(VERSION_1.as_bytes(), now));
        assert_eq!(at(6 + 90 * DAY_SECONDS), stored["connections"]);
        assert_eq!(at(7 + 90 * DAY_SECONDS), json!([]));
        assert!(decode(VERSION_1.replace(":1,", ":2,").as_bytes(), 0).is_none());
    }

    #[test]
    fn the_connection_that_was_used_longest_ago_gives_way() {
        let model = decode(VERSION_1.as_bytes(), 0).unwrap().remove(0);
        let mut connections = Connections {
            list: Vec::new(),
            name: String::new(),
            found: None,
        };
        for number in (0..MAX_CONNECTIONS).chain([0, MAX_CONNECTIONS]) {
            connections.put(Connection {
                account: number.to_string(),
                ..model.clone()
            });
        }
        assert_eq!(connections.list.len(), MAX_CONNECTIONS);
        assert!(connections.take("0").is_some() && connections.take("1").is_none());
    }
}
