//! The part of the inbox that lies in the shared store.
//!
//! | Name in the store | Holds |
//! |---|---|
//! | `question:HASH` | A [`Slot`], from when a question is asked until its call has the answer |
//! | `client-signals` | The channel of [`Broadcast`]s |
//!
//! An answer is stored only in a slot that a question has made, so a client cannot fill the store,
//! and is told the truth about whether anything waited for its answer.

use std::{sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use rmcp::model::RequestId;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::sync::mpsc;

use super::address::{Address, Answer};
use crate::{
    call::questions::STATE_LIFETIME,
    store::{ServerStore, Unavailable},
};

const VERSION: u8 = 1;
const CHANNEL: &str = "client-signals";
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// Every replica hears a signal, so one with a longer id is not sent.
const MAX_ID_BYTES: usize = 1024;

#[derive(Clone)]
pub(super) struct Remote(pub Arc<ServerStore>);

#[derive(Serialize, Deserialize)]
struct Slot {
    version: u8,
    answer: Option<Answer>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Signal {
    Answered,
    Cancelled,
}

#[derive(Serialize, Deserialize)]
struct Broadcast {
    version: u8,
    signal: Signal,
    address: Address,
}

impl Remote {
    pub async fn store_question(&self, address: &Address) -> Result<(), Unavailable> {
        let slot = Slot::encode(None);
        self.0
            .create(&slot_name(address), &slot, STATE_LIFETIME)
            .await?;
        Ok(())
    }

    /// Returns whether the question was open. Of two answers, the first counts.
    pub async fn store_answer(
        &self,
        address: &Address,
        answer: Answer,
    ) -> Result<bool, Unavailable> {
        let name = slot_name(address);
        let Some(stored) = self.0.read(&name).await? else {
            return Ok(false);
        };
        if Slot::decode(&stored.contents).is_none_or(|slot| slot.answer.is_some()) {
            return Ok(false);
        }
        let filled = self.0.seal(&name, &Slot::encode(Some(answer)))?;
        let is_stored = self
            .0
            .swap(&name, Some(&stored.sealed), Some((&filled, STATE_LIFETIME)))
            .await?;
        if is_stored {
            self.publish(Signal::Answered, address).await;
        }
        Ok(is_stored)
    }

    pub async fn read_answer(&self, address: &Address) -> Result<Option<Answer>, Unavailable> {
        let stored = self.0.read(&slot_name(address)).await?;
        Ok(
            match stored.and_then(|stored| Slot::decode(&stored.contents)) {
                Some(slot) => slot.answer,
                None => Some(Err("the server's store has lost it".to_owned())),
            },
        )
    }

    pub async fn discard_question(self, address: Address) {
        self.0.discard(&slot_name(&address)).await;
    }

    pub async fn publish(&self, signal: Signal, address: &Address) {
        if matches!(&address.1, RequestId::String(id) if id.len() > MAX_ID_BYTES) {
            return;
        }
        let broadcast = Broadcast {
            version: VERSION,
            signal,
            address: address.clone(),
        };
        let _ = self
            .0
            .publish(CHANNEL, json!(broadcast).to_string().as_bytes())
            .await;
    }

    /// Hears every replica's signals for ever, and listens again after a failure.
    pub async fn listen(self, hear: impl Fn(Signal, Address)) {
        loop {
            let (sender, mut messages) = mpsc::unbounded_channel();
            let listener = Box::new(move |sealed| drop(sender.send(sealed)));
            // The store drops a listener that has failed, which ends the messages.
            let _ = self.0.listen(CHANNEL, listener).await;
            while let Some(sealed) = messages.recv().await {
                let json = self.0.open(CHANNEL, &sealed).unwrap_or_default();
                if let Ok(Broadcast {
                    version: VERSION,
                    signal,
                    address,
                }) = serde_json::from_slice(&json)
                {
                    hear(signal, address);
                }
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    }
}

impl Slot {
    fn encode(answer: Option<Answer>) -> Vec<u8> {
        json!(Self {
            version: VERSION,
            answer
        })
        .to_string()
        .into_bytes()
    }

    fn decode(json: &[u8]) -> Option<Self> {
        serde_json::from_slice(json)
            .ok()
            .filter(|slot: &Self| slot.version == VERSION)
    }
}

fn slot_name(address: &Address) -> String {
    let hash = Sha256::digest(json!(address).to_string());
    format!("question:{}", URL_SAFE_NO_PAD.encode(hash))
}
