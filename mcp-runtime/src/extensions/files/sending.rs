//! The body of a download, which holds its place and its audit line open until it has been sent.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{
    Stream, StreamExt, future,
    stream::{self, BoxStream},
};

use crate::{handler::hooks::PendingRecord, share::Hold, store::Unavailable, wire::Outcome};

/// Dropping it ends the record, since a connection does not ask for more once it has every byte.
struct Sending {
    pending_record: PendingRecord,
    place: Arc<Hold>,
    size: usize,
    sent: usize,
    has_failed: bool,
}

/// It keeps the place while it waits in the buffer of a connection that is not read.
struct Chunk {
    bytes: Vec<u8>,
    _place: Arc<Hold>,
}

/// Reads the first chunk now, so that a file which is lost gets no 200.
pub(super) async fn begin(
    chunks: impl Stream<Item = Result<Vec<u8>, Unavailable>> + Send + 'static,
    size: usize,
    place: Hold,
    pending_record: PendingRecord,
) -> Result<BoxStream<'static, Bytes>, Unavailable> {
    let mut chunks = chunks.fuse().boxed();
    let first = chunks.next().await.transpose()?;
    let sending = Sending {
        pending_record,
        place: Arc::new(place),
        size,
        sent: 0,
        has_failed: false,
    };
    let chunks = stream::iter(first.map(Ok)).chain(chunks);
    let body = chunks.scan(sending, |sending, chunk| future::ready(sending.pass(chunk)));
    Ok(body.boxed())
}

impl Sending {
    /// `None` ends the response short of its length, which tells the browser that it failed.
    fn pass(&mut self, chunk: Result<Vec<u8>, Unavailable>) -> Option<Bytes> {
        let Ok(bytes) = chunk else {
            tracing::warn!("A download broke off, because a part of its file could not be read");
            self.has_failed = true;
            return None;
        };
        self.sent += bytes.len();
        Some(Bytes::from_owner(Chunk {
            bytes,
            _place: Arc::clone(&self.place),
        }))
    }
}

impl Drop for Sending {
    fn drop(&mut self) {
        let outcome = match self.has_failed {
            true => Outcome::Unavailable,
            false if self.sent < self.size => Outcome::Cancelled,
            false => Outcome::Success,
        };
        self.pending_record.end_with(outcome, self.sent);
    }
}

impl AsRef<[u8]> for Chunk {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;
    use crate::{
        handler::hooks::{Record, Recorder},
        share::{Owner, Pool},
    };

    #[tokio::test]
    async fn the_record_says_how_much_was_sent_and_the_last_chunk_keeps_the_place() {
        for (second, taken, expected) in [
            (Ok(vec![0; 2]), 2, ("ok", 5)),
            (Ok(vec![0; 2]), 1, ("cancelled", 3)),
            (Err(Unavailable), 2, ("unavailable", 3)),
        ] {
            let ended = Arc::new(Mutex::new(Vec::new()));
            let seen = Arc::clone(&ended);
            let recorder: Recorder = Arc::new(move |record: &Record| {
                let end = (record.outcome(), record.result_bytes());
                seen.lock().unwrap().push(end);
            });
            let places = Pool::new(1);
            let place = places.take(Owner::SOLE, 1).unwrap();
            let chunks = stream::iter([Ok(vec![0; 3]), second]);
            let body = begin(chunks, 5, place, PendingRecord::new(Some(&recorder))).await;
            assert!(ended.lock().unwrap().is_empty());
            let unread: Vec<_> = body.ok().unwrap().take(taken).collect().await;
            assert_eq!(*ended.lock().unwrap(), [expected]);
            assert!(places.take(Owner::SOLE, 1).is_err());
            drop(unread);
            assert!(places.take(Owner::SOLE, 1).is_ok());
        }
    }
}
