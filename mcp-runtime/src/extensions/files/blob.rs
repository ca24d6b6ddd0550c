//! The bytes of one file, which are written and read a chunk at a time, and charged to their owner.

use std::{fmt, sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::{runtime::Handle, time::Instant};

use super::chunks::Chunks;
use crate::{
    handler::context::Caller,
    share::Shortage,
    store::{Charge, ENTRY_BYTES, NoRoom, Quota, Unavailable, random_id},
};

pub(super) const CHUNK_BYTES: usize = 256 << 10;
/// Chunks outlive their link by this much, so that a download which has begun can end.
const READING_TIME: Duration = Duration::from_secs(10 * 60);
/// Each file is charged this much more, for its record and for the block that it takes on a disk.
const FILE_BYTES: usize = 8 << 10;

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Blob {
    id: String,
    chunks: usize,
    pub bytes: usize,
}

impl Blob {
    pub fn read(
        self,
        chunks: &Arc<Chunks>,
    ) -> impl Stream<Item = Result<Vec<u8>, Unavailable>> + Send + use<> {
        let chunks = Arc::clone(chunks);
        let reading = chunks.readers.token();
        stream::iter(0..self.chunks).then(move |index| {
            let _held = &reading;
            let chunks = Arc::clone(&chunks);
            let id = self.id.clone();
            async move { chunks.get(&id, index).await }
        })
    }
}

pub(super) enum NotKept {
    NoRoom(Shortage),
    Unavailable,
    Expired,
}

impl From<Unavailable> for NotKept {
    fn from(_: Unavailable) -> Self {
        Self::Unavailable
    }
}

impl From<NoRoom> for NotKept {
    fn from(no_room: NoRoom) -> Self {
        Self::NoRoom(no_room.shortage)
    }
}

impl fmt::Display for NotKept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("The file could not be kept, because ")?;
        match self {
            Self::NoRoom(shortage) => write!(
                f,
                "{}. Try a smaller file, or again when earlier files have expired.",
                shortage.explain("files and tasks (MCP_MAX_STORE_BYTES)")
            ),
            Self::Unavailable => f.write_str("the server's storage failed. Try again later."),
            Self::Expired => f.write_str("it took too long. Try a smaller file."),
        }
    }
}

/// Unless it is [kept](Self::keep), what it wrote is removed and its charge is given back.
pub(super) struct Writer {
    chunks: Arc<Chunks>,
    blob: Blob,
    unwritten: Vec<u8>,
    expires: Instant,
    charge: Arc<Charge>,
    is_kept: bool,
}

impl Writer {
    pub fn new(
        chunks: &Arc<Chunks>,
        owner: Option<&Caller>,
        lifetime: Duration,
    ) -> Result<Self, NotKept> {
        let quota = Quota::records(&chunks.store);
        Ok(Self {
            chunks: Arc::clone(chunks),
            blob: Blob {
                id: random_id()?,
                chunks: 0,
                bytes: 0,
            },
            unwritten: Vec::new(),
            expires: Instant::now() + lifetime,
            charge: Arc::new(quota.open(owner, lifetime + READING_TIME)),
            is_kept: false,
        })
    }

    pub fn bytes(&self) -> usize {
        self.blob.bytes + self.unwritten.len()
    }

    /// How long a link to the file may last.
    pub fn time_left(&self) -> Result<Duration, NotKept> {
        let left = self.expires.saturating_duration_since(Instant::now());
        (left.as_secs() > 0).then_some(left).ok_or(NotKept::Expired)
    }

    pub async fn write(&mut self, mut bytes: &[u8]) -> Result<(), NotKept> {
        while !bytes.is_empty() {
            let room = CHUNK_BYTES - self.unwritten.len();
            let (now, later) = bytes.split_at(room.min(bytes.len()));
            self.unwritten.extend_from_slice(now);
            bytes = later;
            if self.unwritten.len() == CHUNK_BYTES {
                self.flush().await?;
            }
        }
        Ok(())
    }

    pub async fn finish(&mut self) -> Result<Blob, NotKept> {
        self.flush().await?;
        Ok(self.blob.clone())
    }

    /// This is for when a record names the blob.
    pub fn keep(mut self) {
        self.is_kept = true;
    }

    async fn flush(&mut self) -> Result<(), NotKept> {
        let lifetime = self.time_left()? + READING_TIME;
        let index = self.blob.chunks;
        let charged = self.bytes() + (index + 1) * ENTRY_BYTES + FILE_BYTES;
        self.charge.grow_with_wide_margin_to(charged).await?;
        if !self.unwritten.is_empty() {
            // It counts from before it is written, since the write may be dropped and still happen.
            self.blob.chunks += 1;
            let chunk = &self.unwritten;
            self.chunks
                .put(&self.blob.id, index, chunk, lifetime)
                .await?;
            self.blob.bytes += chunk.len();
            self.unwritten.clear();
        }
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let expires_by_itself = self.is_kept && !self.chunks.are_on_disk();
        let Some(runtime) = Handle::try_current().ok().filter(|_| !expires_by_itself) else {
            return;
        };
        let chunks = Arc::downgrade(&self.chunks);
        let blob = self.blob.clone();
        let charge = (!self.is_kept).then(|| Arc::clone(&self.charge));
        let kept_until = self.is_kept.then(|| self.expires + READING_TIME);
        runtime.spawn(async move {
            if let Some(end) = kept_until {
                tokio::time::sleep_until(end).await;
            }
            let Some(chunks) = chunks.upgrade() else {
                return;
            };
            chunks.remove(&blob.id, blob.chunks).await;
            // What a store that is down still holds must go on counting.
            if let Some(charge) = charge.filter(|_| !chunks.store.is_down()) {
                charge.shrink_to(0);
            }
        });
    }
}
