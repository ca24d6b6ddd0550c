//! Checks what the author's function returned, and cuts it into what can be sent.

use std::{borrow::Cow, collections::HashSet, time::SystemTime};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{mark::MARK_CHARS, returned::AnyEvents};
use crate::{
    call::{
        outcome::{Failure, FailureKind},
        state::Call,
    },
    handler::result::{ToolErrorKind, ceiling},
    schema::{OutputSchema, Wrapping},
    seal::cursor::{Cursor, MAX_CURSOR_CHARS, Walk},
};

/// Receivers of webhooks refuse a larger body. Every way of delivery has this limit, so that all
/// give the same events.
const MAX_EVENT_BYTES: usize = 256 << 10;
/// Enough for all of a poll's result but its events, its cursor and the server's own name.
const FRAME_BYTES: usize = 128;

/// A position as JSON, with the cursor that stands for it.
#[derive(Clone)]
pub(super) struct Bookmark {
    pub position: String,
    pub cursor: String,
}

pub(super) struct Occurrence {
    pub bookmark: Bookmark,
    /// In the protocol's shape, without the cursor.
    pub json: String,
    /// The length of the payload, which is its last member.
    #[cfg_attr(not(feature = "webhooks"), expect(dead_code))]
    data_bytes: usize,
}

/// What one read gives a subscriber. It has no gap but before its first event.
pub(super) struct Batch {
    /// Whether events before `start` were skipped.
    pub has_gap: bool,
    pub start: Bookmark,
    pub occurrences: Vec<Occurrence>,
    pub end: Bookmark,
    pub has_more: bool,
    /// Whether it skipped all the events that it had room for, so that the gap may go on in the next.
    /// Streams and webhooks wait for the end of such a run, and send one gap for it.
    pub is_mid_gap: bool,
}

pub(super) struct Cutter<'a> {
    pub call: &'a Call<'a>,
    pub payload_schema: &'a OutputSchema,
    pub walk: Walk<'a>,
    /// Older events are skipped.
    pub oldest_wanted: Option<SystemTime>,
    pub max_events: usize,
}

impl Occurrence {
    pub fn with_cursor(&self, cursor: &str) -> String {
        let members = &self.json[..self.json.len() - 1];
        format!(r#"{members},"cursor":"{cursor}"}}"#)
    }

    #[cfg(feature = "webhooks")]
    pub fn data(&self) -> &str {
        let end = self.json.len() - 1;
        &self.json[end - self.data_bytes..end]
    }

    /// The length of [`with_cursor`](Self::with_cursor), with its own cursor.
    fn bytes(&self) -> usize {
        self.json.len() + r#","cursor":"""#.len() + self.bookmark.cursor.len()
    }
}

impl Batch {
    fn empty_at(bookmark: Bookmark) -> Self {
        Self {
            has_gap: false,
            start: bookmark.clone(),
            occurrences: Vec::new(),
            end: bookmark,
            has_more: false,
            is_mid_gap: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.occurrences.is_empty() && !self.has_gap
    }

    /// The size of its events.
    pub fn bytes(&self) -> usize {
        self.occurrences.iter().map(Occurrence::bytes).sum()
    }
}

impl Cutter<'_> {
    /// `after` is the position that the function was given.
    pub fn cut(&self, after: Option<&str>, events: &dyn AnyEvents) -> Result<Batch, Failure> {
        let mut batch = match (after, events.start()?) {
            (_, Some(start)) => self.start_at(after, start)?,
            (Some(after), None) => self.cut_after(after, events)?,
            (None, None) => {
                return Err(self.mistake(
                    "without a cursor it must return `Events::starting_at` the newest position",
                ));
            }
        };
        let is_cut = batch.has_more && events.count() > 0;
        batch.is_mid_gap = is_cut && batch.has_gap && batch.occurrences.is_empty();
        if let Some(end) = events.end()?.filter(|_| !is_cut) {
            let is_elsewhere = end != batch.end.position;
            // An event that came after the function's look at the end is no mistake.
            if is_elsewhere && may_follow(&batch.end.position, &end) {
                batch.end = self.bookmark(end)?;
            } else if is_elsewhere && events.count() == 0 {
                return Err(self.mistake(
                    "`read_up_to` has a position before its cursor. If positions have started again, \
                     return `Events::starting_at`, and otherwise the cursor's own position",
                ));
            }
            // A read that got nowhere would only be repeated.
            batch.has_more |= events.has_more() && after != Some(batch.end.position.as_str());
        }
        Ok(batch)
    }

    fn start_at(&self, after: Option<&str>, start: String) -> Result<Batch, Failure> {
        let left = after.filter(|after| *after != start);
        if left.is_some_and(|after| !may_follow(after, &start)) {
            tracing::warn!(
                "The positions of {} have started again. Unless it gives `Events::ids`, clients \
                 will drop its next events as repeats",
                self.call.entry.name
            );
        }
        Ok(Batch {
            has_gap: left.is_some(),
            has_more: left.is_some(),
            ..Batch::empty_at(self.bookmark(start)?)
        })
    }

    fn cut_after(&self, after: &str, events: &dyn AnyEvents) -> Result<Batch, Failure> {
        let caps = self.call.entry.caps;
        let positions = self.positions(after, events)?;
        let frame = FRAME_BYTES + self.call.shared.server_info.meta_json.len();
        let mut room = caps.bytes.saturating_sub(frame);
        let largest = room.min(MAX_EVENT_BYTES - MARK_CHARS);
        let mut batch = Batch::empty_at(self.bookmark(after.to_owned())?);
        let mut passed = 0;
        for (index, position) in positions.into_iter().enumerate().take(caps.items) {
            if batch.occurrences.len() == self.max_events {
                break;
            }
            let bookmark = self.bookmark(position)?;
            match self.occurrence(events, index, &bookmark, largest) {
                Ok(occurrence) if occurrence.bytes() > room => break,
                Ok(occurrence) => {
                    room -= occurrence.bytes();
                    batch.occurrences.push(occurrence);
                }
                // The next batch starts with this gap.
                Err(_) if !batch.occurrences.is_empty() => break,
                Err(problem) => {
                    self.log_skipped(problem);
                    batch.has_gap = true;
                    batch.start = bookmark.clone();
                }
            }
            batch.end = bookmark;
            passed += 1;
        }
        batch.has_more = passed < events.count();
        Ok(batch)
    }

    /// This looks one event past the cap, which would be lost if it shared the last one's position.
    fn positions(&self, after: &str, events: &dyn AnyEvents) -> Result<Vec<String>, Failure> {
        let count = events
            .count()
            .min(self.call.entry.caps.items.saturating_add(1));
        let positions = (0..count).map(|index| events.position(index));
        let positions: Vec<String> = positions.collect::<Result<_, _>>()?;
        let mut seen = HashSet::new();
        let mut previous = after;
        for position in &positions {
            if position == after {
                return Err(self.mistake(
                    "it returned the event at its cursor again, and must return only later ones",
                ));
            }
            if !seen.insert(position) {
                return Err(self.mistake("two events have one position, and each needs its own"));
            }
            if !may_follow(previous, position) {
                return Err(self.mistake(
                    "its positions do not grow. It must return the events after its cursor, oldest first",
                ));
            }
            previous = position;
        }
        Ok(positions)
    }

    /// The error says why the event is skipped, unless its subscriber asked for that.
    fn occurrence(
        &self,
        events: &dyn AnyEvents,
        index: usize,
        bookmark: &Bookmark,
        max_bytes: usize,
    ) -> Result<Occurrence, Option<String>> {
        let time = events.time(index);
        if time
            .zip(self.oldest_wanted)
            .is_some_and(|(time, oldest)| time < oldest)
        {
            return Err(None);
        }
        let time = timestamp(time.unwrap_or_else(SystemTime::now));
        let time = time.ok_or_else(|| "its time is out of range".to_owned())?;
        let too_large = || format!("it is over {max_bytes} bytes, so put less into its payload");
        let payload = ceiling::sync_scope(self.call.ceiling(), || events.payload(index));
        let payload = payload.map_err(|error| match error.kind() {
            ToolErrorKind::OverCeiling { .. } => too_large(),
            _ => error.to_string(),
        })?;
        let data = match self.payload_schema.wrapping() {
            Wrapping::AsIs => payload,
            Wrapping::Under(key) | Wrapping::UnderUnlessPresent(key) => {
                format!("{{{}:{payload}}}", json!(key))
            }
        };
        let data = self.masked(&data);
        let checked = self.payload_schema.check(&data);
        checked.map_err(|problems| format!("it does not match its schema: {problems}"))?;
        let id = match events.id(index) {
            Some(id) => json!(id),
            None => position_as_id(&bookmark.position),
        };
        let json = format!(
            r#"{{"eventId":{},"name":{},"timestamp":"{time}","data":{data}}}"#,
            self.masked(&id.to_string()),
            json!(self.call.entry.name),
        );
        let occurrence = Occurrence {
            bookmark: bookmark.clone(),
            json,
            data_bytes: data.len(),
        };
        if occurrence.bytes() > max_bytes {
            return Err(Some(too_large()));
        }
        Ok(occurrence)
    }

    fn bookmark(&self, position: String) -> Result<Bookmark, Failure> {
        // A cursor is not encrypted, and masking would corrupt it.
        if matches!(self.masked(&position), Cow::Owned(_)) {
            return Err(self.mistake("a position holds a secret, so it cannot go into a cursor"));
        }
        let cursor = self.walk.seal(&Cursor::at(position.clone()));
        if cursor.len() + MARK_CHARS > MAX_CURSOR_CHARS {
            return Err(self.mistake("a position is too long for a cursor"));
        }
        Ok(Bookmark { position, cursor })
    }

    fn masked<'j>(&self, json: &'j str) -> Cow<'j, str> {
        match self.call.entry.mask {
            true => self.call.context.masker().mask_result_json(json),
            false => Cow::Borrowed(json),
        }
    }

    fn log_skipped(&self, problem: Option<String>) {
        if let Some(problem) = problem {
            let name = &self.call.entry.name;
            let problem = self.call.context.masker().mask(&problem);
            tracing::error!("An event of {name} became a gap, because {problem}");
        }
    }

    /// A webhook has nobody to show the message to, so it is logged too.
    fn mistake(&self, problem: &str) -> Failure {
        let name = &self.call.entry.name;
        let message = format!("The function of the event {name} is at fault: {problem}.");
        tracing::error!("{message}");
        Failure::new(FailureKind::InvalidResult, message)
    }
}

/// In the protocol's form.
pub(super) fn timestamp(time: SystemTime) -> Option<String> {
    let time = Timestamp::try_from(time).ok()?;
    Some(format!("{time:.3}"))
}

/// Only integers are known to have an order. Other positions may be an API's opaque tokens.
fn may_follow(earlier: &str, later: &str) -> bool {
    match (earlier.parse::<i128>(), later.parse::<i128>()) {
        (Ok(earlier), Ok(later)) => earlier < later,
        _ => true,
    }
}

fn position_as_id(position: &str) -> Value {
    let text = serde_json::from_str::<String>(position);
    text.unwrap_or_else(|_| position.to_owned()).into()
}
