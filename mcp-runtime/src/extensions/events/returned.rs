//! What the function of an event returns.

use std::{fmt, time::SystemTime};

use serde::Serialize;

use crate::handler::result::{Form, Output, ToolResult, compact_json};

/// What has happened after a position, oldest first. An [`mcp_event`](crate::mcp_event) returns it.
///
/// `T` is the payload of one event. `K` is your own position, which comes back as `cursor`.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// #[mcp_type]
/// struct Tick {
///     number: u64,
/// }
///
/// /// The counter went up.
/// #[mcp_event]
/// async fn ticked(counter: State<u64>, cursor: Option<u64>, limit: usize) -> Events<Tick, u64> {
///     let Some(last) = cursor else {
///         return Events::starting_at(*counter);
///     };
///     let numbers = (last.saturating_add(1)..=*counter).take(limit);
///     Events::new(numbers, |number| *number).map(|number| Tick { number })
/// }
/// ```
///
/// # Positions
///
/// - Each event has a position of its own, and the function gives exactly the events after the
///   position that it gets. So a time alone is no position, since two events can share one.
/// - No event may appear later behind a position that was already returned. An id that a database
///   hands out before the commit breaks this if writers overlap, as with PostgreSQL's sequences. Let
///   the writers of that table take turns, or return only rows that are older than any transaction.
/// - A position is never used for a second event. SQLite gives the id of the newest row out again once
///   that row is deleted, unless the column has `AUTOINCREMENT`. If positions can start again, as after
///   a restore, answer a `cursor` past the end with [`starting_at`](Self::starting_at), and give
///   [`ids`](Self::ids).
/// - A position travels in a cursor, which is not encrypted, and holds about 3,000 bytes of JSON.
///   Without `MCP_STATE_KEY` a caller can forge one, so treat it as input.
///
/// A read fails, and moves no subscriber on, if it repeats a position, returns the event at `cursor`
/// again, has integer positions that do not grow, or returns events although it got no `cursor`. It also
/// fails if it has no events, and says that it has [read up to](Self::read_up_to) an integer before `cursor`.
///
/// # Gaps
///
/// A subscriber is told of a gap, and then goes on, in each of these cases:
///
/// - The function answers a `cursor` with [`starting_at`](Self::starting_at) another position.
/// - An event cannot be serialized, does not match its schema, or is over the byte cap or 256 KiB.
///   The log says which.
/// - An event is older than the client's `maxAgeMs`, by the time that [`times`](Self::times) gives it.
///   Without `times`, no event is too old.
/// - The receiver of a webhook answers an event with 410 or 413.
/// - A cursor cannot be read, because `K` or `MCP_STATE_KEY` has changed. The subscriber then goes
///   on from now. `MCP_STATE_KEY_PREVIOUS` keeps the cursors of the old key working.
#[must_use]
pub struct Events<T, K = String> {
    payloads: Vec<T>,
    positions: Vec<K>,
    ids: Vec<String>,
    times: Vec<SystemTime>,
    start: Option<K>,
    end: Option<K>,
    has_more: bool,
}

impl<T, K> Events<T, K> {
    /// These events, each at the position that `position` gives. There may be none.
    pub fn new(events: impl IntoIterator<Item = T>, position: impl FnMut(&T) -> K) -> Self {
        let payloads: Vec<T> = events.into_iter().collect();
        Self {
            positions: payloads.iter().map(position).collect(),
            payloads,
            ids: Vec::new(),
            times: Vec::new(),
            start: None,
            end: None,
            has_more: false,
        }
    }

    /// No events, and the subscriber goes on after this position.
    ///
    /// Without a `cursor`, return the position of the newest event, or one before the first if there
    /// is none yet. For a `cursor` whose events you no longer have, return the position before the
    /// oldest that you do have, and the subscriber is told of the gap.
    ///
    /// With a `cursor`, any other position is a gap. To say only that nothing has happened, return
    /// [`new`](Self::new) with no events, and [`read_up_to`](Self::read_up_to) if you like.
    pub fn starting_at(position: K) -> Self {
        Self {
            payloads: Vec::new(),
            positions: Vec::new(),
            ids: Vec::new(),
            times: Vec::new(),
            start: Some(position),
            end: None,
            has_more: false,
        }
    }

    /// Says that these are all the events up to `position`, or up to the last of them if that is later.
    ///
    /// A function that filters needs this to get past what it leaves out. It also keeps the cursor
    /// of a quiet subscriber from growing too old.
    ///
    /// `has_more` says that the function stopped before the end of its source, as when it fetched
    /// `limit` rows before it filtered them. It then runs again without waiting for its interval.
    pub fn read_up_to(mut self, position: K, has_more: bool) -> Self {
        self.end = Some(position);
        self.has_more = has_more;
        self
    }

    /// Says when each event happened. Without this, its `timestamp` is when it was read, and a
    /// client's `maxAgeMs` skips nothing.
    pub fn times<Time: Into<SystemTime>>(mut self, time: impl FnMut(&T) -> Time) -> Self {
        self.times = self.payloads.iter().map(time).map(Into::into).collect();
        self
    }

    /// Gives each event its `eventId`, by which a client drops repeats. Without this, the id is the
    /// position as text, so give ids if a position can come to stand for another event.
    pub fn ids<Id: fmt::Display>(mut self, id: impl FnMut(&T) -> Id) -> Self {
        let ids = self.payloads.iter().map(id);
        self.ids = ids.map(|id| id.to_string()).collect();
        self
    }

    /// Makes each event's payload from its row, which keeps its position, time and id.
    pub fn map<U>(self, payload: impl FnMut(T) -> U) -> Events<U, K> {
        Events {
            payloads: self.payloads.into_iter().map(payload).collect(),
            positions: self.positions,
            ids: self.ids,
            times: self.times,
            start: self.start,
            end: self.end,
            has_more: self.has_more,
        }
    }

    /// The payloads, before the runtime cuts them.
    pub fn items(&self) -> &[T] {
        &self.payloads
    }

    /// The position from which a subscriber goes on, unless that is still its `cursor`.
    pub fn next_position(&self) -> Option<&K> {
        let last = self.end.as_ref().or(self.positions.last());
        last.or(self.start.as_ref())
    }
}

impl<T: Serialize + Send + 'static, K: Serialize + Send + 'static> Events<T, K> {
    pub(crate) fn into_output(self) -> Output {
        let erased: Box<dyn AnyEvents> = Box::new(self);
        Output(Form::Extension(Box::new(erased)))
    }
}

impl<T: fmt::Debug, K: fmt::Debug> fmt::Debug for Events<T, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events")
            .field("items", &self.payloads)
            .field("next", &self.next_position())
            .finish_non_exhaustive()
    }
}

/// [`Events`] of any type, which serializes only what is asked of it. Positions are JSON.
pub(super) trait AnyEvents: Send {
    fn count(&self) -> usize;
    fn start(&self) -> ToolResult<Option<String>>;
    fn end(&self) -> ToolResult<Option<String>>;
    fn has_more(&self) -> bool;
    fn position(&self, index: usize) -> ToolResult<String>;
    fn payload(&self, index: usize) -> ToolResult<String>;
    fn id(&self, index: usize) -> Option<&str>;
    fn time(&self, index: usize) -> Option<SystemTime>;
}

impl<T: Serialize + Send, K: Serialize + Send> AnyEvents for Events<T, K> {
    fn count(&self) -> usize {
        self.payloads.len()
    }

    fn start(&self) -> ToolResult<Option<String>> {
        self.start.as_ref().map(compact_json).transpose()
    }

    fn end(&self) -> ToolResult<Option<String>> {
        self.end.as_ref().map(compact_json).transpose()
    }

    fn has_more(&self) -> bool {
        self.has_more
    }

    fn position(&self, index: usize) -> ToolResult<String> {
        compact_json(&self.positions[index])
    }

    fn payload(&self, index: usize) -> ToolResult<String> {
        compact_json(&self.payloads[index])
    }

    fn id(&self, index: usize) -> Option<&str> {
        self.ids.get(index).map(String::as_str)
    }

    fn time(&self, index: usize) -> Option<SystemTime> {
        self.times.get(index).copied()
    }
}
