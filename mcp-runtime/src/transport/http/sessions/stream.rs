//! A session's stream of events, which outlives a connection so that its client can resume it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use futures_util::future::{self, BoxFuture};
use futures_util::stream::{self, Stream};
use tokio::sync::Notify;

use crate::service::Sink;
use crate::transport::http::media;

/// A client that falls further behind misses the oldest events.
const MAX_EVENTS: usize = 256;
/// Events that were sent are kept up to this size, in case they never arrived.
const MAX_SENT_BYTES: usize = 256 * 1024;

/// An event's id is `STREAM/INDEX`. The first message has the index 1.
pub(in crate::transport::http) struct EventStream {
    pub number: u64,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    events: VecDeque<Bytes>,
    bytes: usize,
    /// How many events came before those that are kept.
    dropped: u64,
    /// The index of the last event that a reader has taken.
    taken: u64,
    /// Only the newest reader gets events, because an older connection may be dead.
    readers: Vec<u64>,
    last_reader: u64,
    is_finished: bool,
}

struct Reader {
    stream: Arc<EventStream>,
    id: u64,
    /// The index of the last event that it may take without asking.
    allowed: u64,
}

impl EventStream {
    pub fn new(number: u64) -> Arc<Self> {
        Arc::new(Self {
            number,
            state: Mutex::default(),
            changed: Notify::new(),
        })
    }

    /// The stream's number and the event's index in a `Last-Event-ID`.
    pub fn parse_id(id: &str) -> Option<(u64, u64)> {
        let (number, index) = id.split_once('/')?;
        Some((number.parse().ok()?, index.parse().ok()?))
    }

    /// An event without a message, which gives a client an id to resume from.
    pub fn opening_event(&self) -> Bytes {
        format!("id: {}/0\ndata:\n\n", self.number).into()
    }

    pub fn push(&self, json: &[u8]) {
        let mut state = self.state();
        let index = state.dropped + state.events.len() as u64 + 1;
        let id = format!("id: {}/{index}\n", self.number);
        let event = [id.as_bytes(), &media::as_event(json)].concat();
        while state.events.len() >= MAX_EVENTS
            || (state.bytes > MAX_SENT_BYTES && state.dropped < state.taken)
        {
            let Some(oldest) = state.events.pop_front() else {
                break;
            };
            state.bytes -= oldest.len();
            state.dropped += 1;
        }
        state.bytes += event.len();
        state.events.push_back(event.into());
        self.changed.notify_waiters();
    }

    /// Returns how many bytes the stream holds.
    pub fn finish(&self) -> usize {
        let mut state = self.state();
        state.is_finished = true;
        self.changed.notify_waiters();
        state.bytes
    }

    /// Waits until the stream has an event, or has ended without one.
    pub async fn begun(&self) {
        let has_begun =
            |state: &mut State| (state.is_finished || !state.events.is_empty()).then_some(());
        self.wait_for(has_begun).await;
    }

    /// The events after the one with the index `after`, or else those that no reader has taken.
    pub fn read(self: &Arc<Self>, after: Option<u64>) -> impl Stream<Item = Bytes> + use<> {
        self.read_while(after, || future::ready(true))
    }

    /// The same, until `is_allowed` says no. It is asked once for the events that are waiting, and
    /// before any is taken, so that a later reader still gets them.
    pub fn read_while<A: Fn() -> F, F: Future<Output = bool>>(
        self: &Arc<Self>,
        after: Option<u64>,
        is_allowed: A,
    ) -> impl Stream<Item = Bytes> + use<A, F> {
        let mut state = self.state();
        state.taken = after.map_or(state.taken, |after| after.min(state.taken));
        state.last_reader += 1;
        let id = state.last_reader;
        state.readers.push(id);
        let reader = Reader {
            stream: Arc::clone(self),
            id,
            allowed: 0,
        };
        stream::unfold((reader, is_allowed), |(mut reader, is_allowed)| async {
            let waiting = reader.stream.wait_for(|state| state.waiting_for(reader.id));
            let waiting = waiting.await?;
            if waiting.start >= reader.allowed {
                let verdict = is_allowed();
                reader.allowed = verdict.await.then_some(waiting.end)?;
            }
            let event = reader.stream.wait_for(|state| state.take(reader.id));
            let event = event.await?;
            Some((event, (reader, is_allowed)))
        })
    }

    async fn wait_for<T>(&self, look: impl Fn(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = look(&mut self.state()) {
                return found;
            }
            changed.await;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// `None` if the reader must wait, and `Some(None)` if the stream has ended for it.
    fn waiting_for(&self, reader: u64) -> Option<Option<Range<u64>>> {
        let untaken = self.taken.max(self.dropped)..self.dropped + self.events.len() as u64;
        match !untaken.is_empty() && self.readers.last() == Some(&reader) {
            true => Some(Some(untaken)),
            false => self.is_finished.then_some(None),
        }
    }

    /// The first of those events.
    fn take(&mut self, reader: u64) -> Option<Option<Bytes>> {
        Some(self.waiting_for(reader)?.and_then(|untaken| {
            self.taken = untaken.start + 1;
            let position = (untaken.start - self.dropped) as usize;
            self.events.get(position).cloned()
        }))
    }
}

impl Sink for EventStream {
    fn send(&self, message: Vec<u8>) -> BoxFuture<'_, ()> {
        self.push(&message);
        Box::pin(future::ready(()))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.stream.state().readers.retain(|id| *id != self.id);
        self.stream.changed.notify_waiters();
    }
}
