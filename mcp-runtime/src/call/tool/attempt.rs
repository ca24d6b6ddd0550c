//! One request's use of a request state, as the store records it.
//!
//! `ticket:ID` and `used:NAME` each hold a [`Usage`], as JSON at version 1. An entry changes only by
//! a swap, and no two sealed values are equal. So a swap that got no answer can no longer take effect
//! once any other has.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout};

use crate::{
    call::questions::STATE_LIFETIME,
    handler::context::Caller,
    store::{Backoff, ENTRY_BYTES, NoRoom, Quota, ServerStore, Unavailable, random_id},
};

const VERSION: u32 = 1;
/// Twice as long as the state is valid, because the replicas' clocks may differ.
const LIFETIME: Duration = STATE_LIFETIME.saturating_mul(2);
/// How long a request waits to learn what became of its own swap, or of another request's attempt.
const SETTLE_WAIT: Duration = Duration::from_secs(5);
/// How long a reply waits for the end of its attempt to be stored. That then goes on without it.
const END_WAIT: Duration = Duration::from_millis(500);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Usage {
    Unused,
    /// With the id of the attempt, which may be running or may have died.
    Begun(String),
    Ran,
    /// With the id of the task that the call became.
    Task(String),
    /// The write may have run.
    Unknown,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u32,
    usage: Usage,
}

/// A name in the store that says whether a request state was used.
pub(super) struct Entry {
    name: String,
    /// What it means that the store has no value under the name.
    if_absent: Usage,
    /// Whether the attempt has sent a swap, which may take effect at any time.
    is_touched: bool,
}

impl Entry {
    pub fn ticket(id: &str) -> Self {
        Self::new(format!("ticket:{id}"), Usage::Unknown)
    }

    pub fn mark(name: &str) -> Self {
        Self::new(format!("used:{name}"), Usage::Unused)
    }

    fn new(name: String, if_absent: Usage) -> Self {
        Self {
            name,
            if_absent,
            is_touched: false,
        }
    }

    /// This must not be tried twice: a late second try could bring back a ticket that was used.
    pub async fn issue(&self, store: &ServerStore) -> Result<(), Unavailable> {
        self.swap(store, None, Usage::Unused).await.map(drop)
    }

    /// Gives `None` once the entry names the attempt, or else the usage that stands in its way.
    async fn claim(
        &mut self,
        store: &ServerStore,
        begun: &Usage,
    ) -> Result<Option<Usage>, Unavailable> {
        loop {
            match self.read(store).await? {
                (usage, _) if usage == *begun => return Ok(None),
                (Usage::Unused, sealed) => {
                    self.is_touched = true;
                    if self.swap(store, sealed, begun.clone()).await? {
                        return Ok(None);
                    }
                }
                (usage, _) => return Ok(Some(usage)),
            }
        }
    }

    /// An entry that is still unused is written too, which voids a swap that is on its way.
    async fn end(
        &self,
        store: &ServerStore,
        begun: &Usage,
        end: &Usage,
    ) -> Result<(), Unavailable> {
        loop {
            let (usage, sealed) = self.read(store).await?;
            let is_ours = usage == *begun || usage == Usage::Unused;
            if !is_ours || self.swap(store, sealed, end.clone()).await? {
                return Ok(());
            }
        }
    }

    /// The usage, and what a swap must expect.
    async fn read(&self, store: &ServerStore) -> Result<(Usage, Option<Vec<u8>>), Unavailable> {
        let Some(stored) = store.read(&self.name).await? else {
            return Ok((self.if_absent.clone(), None));
        };
        // Release 83c26b5 left an empty mark, before its write and whether or not that then ran.
        let contents = serde_json::from_slice::<Contents>(&stored.contents);
        let usage = contents.map_or(Usage::Unknown, |contents| contents.usage);
        Ok((usage, Some(stored.sealed)))
    }

    async fn swap(
        &self,
        store: &ServerStore,
        expected: Option<Vec<u8>>,
        usage: Usage,
    ) -> Result<bool, Unavailable> {
        let contents = serde_json::json!(Contents {
            version: VERSION,
            usage,
        });
        let sealed = store.seal(&self.name, contents.to_string().as_bytes())?;
        let new = Some((&*sealed, LIFETIME));
        store.swap(&self.name, expected.as_deref(), new).await
    }
}

/// The sole right to run a write with one request state.
pub(super) struct Attempt {
    store: Arc<ServerStore>,
    entries: Vec<Entry>,
    begun: Usage,
}

impl Attempt {
    /// Pays for a state's two entries as its question is asked, so that its answer always finds room.
    pub async fn reserve(store: &Arc<ServerStore>, caller: Option<&Caller>) -> Result<(), NoRoom> {
        let quota = Quota::confirmations(store);
        let charged = quota.charge(caller, 2 * ENTRY_BYTES, STATE_LIFETIME + LIFETIME);
        charged.await.map(drop)
    }

    /// Claims each entry in turn. The inner error is what an earlier request made of the state.
    /// After either error, the write must not run.
    pub async fn begin(
        store: Arc<ServerStore>,
        entries: Vec<Entry>,
    ) -> Result<Result<Self, Usage>, Unavailable> {
        let mut attempt = Self {
            store,
            entries,
            begun: Usage::Begun(random_id()?),
        };
        let deadline = Instant::now() + SETTLE_WAIT;
        let mut backoff = Backoff::default();
        let obstacle = loop {
            let obstacle = attempt.claim().await;
            let may_settle = match &obstacle {
                Ok(None) => return Ok(Ok(attempt)),
                Ok(Some(usage)) => matches!(usage, Usage::Begun(_)),
                Err(Unavailable) => attempt.store.is_durable && attempt.has_touched(),
            };
            if !may_settle || Instant::now() >= deadline {
                break obstacle;
            }
            backoff.wait().await;
        };
        // What one entry says for good is copied to those before it, in case that one is evicted.
        let usage = match &obstacle {
            Ok(None | Some(Usage::Begun(_))) | Err(Unavailable) => Usage::Unused,
            Ok(Some(usage)) => usage.clone(),
        };
        attempt.end(usage).await;
        Ok(Err(obstacle?.unwrap_or(Usage::Unknown)))
    }

    /// Records what became of the write. Until the store has that, a retry hears "may have run".
    pub async fn end(self, usage: Usage) {
        if !self.has_touched() {
            return;
        }
        let ending = tokio::spawn(timeout(STATE_LIFETIME, async move {
            // The last entry is freed first, so that a request which gets the first finds all free.
            for entry in self.entries.iter().rev().filter(|entry| entry.is_touched) {
                let mut backoff = Backoff::default();
                while entry.end(&self.store, &self.begun, &usage).await.is_err() {
                    backoff.wait().await;
                }
            }
        }));
        let _ = timeout(END_WAIT, ending).await;
    }

    async fn claim(&mut self) -> Result<Option<Usage>, Unavailable> {
        for entry in &mut self.entries {
            if let Some(usage) = entry.claim(&self.store, &self.begun).await? {
                return Ok(Some(usage));
            }
        }
        Ok(None)
    }

    fn has_touched(&self) -> bool {
        self.entries.iter().any(|entry| entry.is_touched)
    }
}
