//! Where subscriptions are in the store.
//!
//! | Name | Holds |
//! |---|---|
//! | `webhook:NAME` | the [`Subscription`] |
//! | `webhook-progress:NAME` | its [`Progress`] |
//! | `webhook-lease:NAME` | its lease |
//! | `webhook-verified:HASH` | nothing. It says that an address has agreed to one caller's events. |
//! | `webhooks` | the set of [`Listed`] subscriptions, which each replica sweeps, and by which shares are counted |
//!
//! A name is the keyed hash of a subscription's id. A renewal after a change of key moves the
//! subscription to its new name.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::record::{Progress, Subscription, VERSION};
use crate::{
    handler::context::Caller,
    share::{Owner, Shortage, Usage},
    store::{ServerStore, Unavailable},
};

const SET: &str = "webhooks";
/// No subscription lasts longer without a renewal, which copies its progress.
pub(super) const LONGEST_LIFETIME: Duration = Duration::from_secs(60 * 60);

pub(super) struct WebhookStore(pub Arc<ServerStore>);

/// A member of the set.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Listed {
    pub name: String,
    owner: Owner,
}

/// A subscription that was read.
pub(super) struct Found {
    pub subscription: Subscription,
    /// What a swap must expect. It differs after each renewal.
    pub sealed: Vec<u8>,
}

impl WebhookStore {
    /// The names of a subscription under the current key, and then under the previous one.
    pub fn names(&self, id: &str, caller: &Caller) -> Vec<Listed> {
        let owners = [
            Caller::owner_by(Some(caller), |name| self.0.number_for(&name)),
            Caller::owner_by(Some(caller), |name| self.0.previous_number_for(&name)),
        ];
        let names = self.0.names_for(&id).into_iter().zip(owners);
        names.map(|(name, owner)| Listed { name, owner }).collect()
    }

    pub async fn read(&self, listed: &Listed) -> Result<Option<Found>, Unavailable> {
        let Some(stored) = self.0.read(&listed.record_name()).await? else {
            return Ok(None);
        };
        Ok(Some(Found {
            subscription: from_json(&stored.contents)?,
            sealed: stored.sealed,
        }))
    }

    /// Whether the subscription is still as it was read.
    pub async fn is_current(&self, listed: &Listed, found: &Found) -> Result<bool, Unavailable> {
        let sealed = self.0.read_sealed(&listed.record_name()).await?;
        Ok(sealed.as_ref() == Some(&found.sealed))
    }

    /// Returns `false` if another request came between.
    pub async fn write(
        &self,
        listed: &Listed,
        expected: Option<&Found>,
        json: &[u8],
        lifetime: Duration,
    ) -> Result<bool, Unavailable> {
        let name = listed.record_name();
        let sealed = self.0.seal(&name, json)?;
        let expected = expected.map(|found| &*found.sealed);
        self.0
            .swap(&name, expected, Some((&sealed, lifetime)))
            .await
    }

    /// Returns `false` if a request came between.
    pub async fn remove(&self, listed: &Listed, found: &Found) -> Result<bool, Unavailable> {
        let name = listed.record_name();
        if !self.0.swap(&name, Some(&found.sealed), None).await? {
            return Ok(false);
        }
        self.unlist(listed).await;
        Ok(true)
    }

    pub async fn progress(&self, listed: &Listed, found: &Found) -> Result<Progress, Unavailable> {
        let renewed = &found.subscription.progress;
        let stored = self.0.read(&listed.progress_name()).await?;
        let saved = stored.map(|stored| from_json::<Progress>(&stored.contents));
        let saved = saved.transpose()?;
        let saved = saved.filter(|saved| saved.generation == renewed.generation);
        Ok(saved.unwrap_or_else(|| renewed.clone()))
    }

    pub async fn save_progress(
        &self,
        listed: &Listed,
        progress: &Progress,
    ) -> Result<bool, Unavailable> {
        let name = listed.progress_name();
        let json = serde_json::to_vec(progress).map_err(|_| Unavailable)?;
        let sealed = self.0.seal(&name, &json)?;
        let before = self.0.read_sealed(&name).await?;
        let new = Some((&*sealed, LONGEST_LIFETIME));
        self.0.swap(&name, before.as_deref(), new).await
    }

    pub async fn forget_progress(&self, listed: &Listed) {
        self.0.discard(&listed.progress_name()).await;
    }

    pub async fn list(&self, listed: &Listed, lifetime: Duration) -> Result<(), Unavailable> {
        let member = serde_json::to_string(listed).map_err(|_| Unavailable)?;
        self.0.enter(SET, &member, lifetime).await.map(drop)
    }

    /// What a failure leaves behind will expire.
    pub async fn unlist(&self, listed: &Listed) {
        let _ = self.list(listed, Duration::ZERO).await;
    }

    pub async fn listed(&self) -> Result<Vec<Listed>, Unavailable> {
        let members = self.0.members(SET).await?;
        let listed = members.iter().map(|member| serde_json::from_str(member));
        Ok(listed.flatten().collect())
    }

    /// Why a subscription that is already listed does not fit beside the others. It is listed
    /// first, so that requests which race each other cannot all get the last place.
    pub async fn shortage(
        &self,
        new: &Listed,
        capacity: usize,
    ) -> Result<Option<Shortage>, Unavailable> {
        let mut usage = Usage::new(capacity);
        for other in self.listed().await?.iter().filter(|other| *other != new) {
            usage.add(other.owner, 1);
        }
        Ok(usage.check(new.owner, 1).err())
    }

    pub async fn is_verified(&self, caller: &Caller, url: &str) -> Result<bool, Unavailable> {
        let stored = self.0.read(&self.verified_name(caller, url)).await?;
        Ok(stored.is_some())
    }

    /// After a failure the address is only asked once more.
    pub async fn mark_verified(&self, caller: &Caller, url: &str, lifetime: Duration) {
        let name = self.verified_name(caller, url);
        let _ = self.0.create(&name, &[], lifetime).await;
    }

    fn verified_name(&self, caller: &Caller, url: &str) -> String {
        format!("webhook-verified:{}", self.0.name_for(&(caller.key(), url)))
    }
}

impl Listed {
    fn record_name(&self) -> String {
        format!("webhook:{}", self.name)
    }

    fn progress_name(&self) -> String {
        format!("webhook-progress:{}", self.name)
    }
}

fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, Unavailable> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let is_known =
        serde_json::from_slice(json).is_ok_and(|head: Versioned| head.version == VERSION);
    let record = serde_json::from_slice(json).ok().filter(|_| is_known);
    record.ok_or_else(|| {
        tracing::error!("A webhook's record has a form that this release cannot read");
        Unavailable
    })
}
