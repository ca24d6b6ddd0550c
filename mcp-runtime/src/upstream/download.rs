//! Reads the body of a reply, within its limit and the server's budget of memory.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use tokio::time::Instant;

use crate::{
    handler::context::{Charge, current::RunningCall},
    share::Shortage,
};

/// A reply counts this many times its size, which leaves room for what is made of it.
const WEIGHT: usize = 3;
/// A reply up to this size is not counted, so that it gets through while large ones fill the budget.
const SMALL_REPLY_BYTES: usize = 16 * 1024;

pub(super) struct Download {
    /// The call that is charged. What the server fetches for itself is not counted.
    pub call: Option<Arc<dyn RunningCall>>,
    pub started: Instant,
    /// Of the whole attempt, with any wait for room.
    pub timeout: Duration,
}

/// Why a body was not read to its end.
pub(super) enum Unread {
    Broken(reqwest::Error),
    TooLong,
    NoRoom(Shortage),
}

/// It counts against the budget for as long as any part of it is held.
struct ChargedBody {
    bytes: Vec<u8>,
    _charge: Charge,
}

impl Download {
    /// This stops as soon as the body is known to be longer than `limit`.
    pub async fn body(&self, reply: &mut reqwest::Response, limit: usize) -> Result<Bytes, Unread> {
        // A compressed body states none.
        let stated = usize::try_from(reply.content_length().unwrap_or(0)).ok();
        let stated = stated.filter(|length| *length <= limit);
        let stated = stated.ok_or(Unread::TooLong)?;
        let mut charge = Charge::default();
        self.cover(&mut charge, stated).await?;
        let mut bytes = Vec::new();
        // The limit may be far above what the machine has, and the stated length may be false.
        let _ = bytes.try_reserve_exact(stated);
        while let Some(chunk) = reply.chunk().await.map_err(Unread::Broken)? {
            if chunk.len() > limit - bytes.len() {
                return Err(Unread::TooLong);
            }
            self.cover(&mut charge, bytes.len() + chunk.len()).await?;
            bytes.extend_from_slice(&chunk);
        }
        if bytes.len() <= SMALL_REPLY_BYTES {
            return Ok(bytes.into());
        }
        bytes.shrink_to_fit();
        Ok(Bytes::from_owner(ChargedBody {
            bytes,
            _charge: charge,
        }))
    }

    async fn cover(&self, charge: &mut Charge, length: usize) -> Result<(), Unread> {
        let Some(call) = self.call.as_ref().filter(|_| length > SMALL_REPLY_BYTES) else {
            return Ok(());
        };
        let time_left = self.timeout.saturating_sub(self.started.elapsed());
        let weight = length.saturating_mul(WEIGHT);
        let covered = call.replies().cover(charge, weight, time_left).await;
        covered.map_err(Unread::NoRoom)
    }
}

impl AsRef<[u8]> for ChargedBody {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
