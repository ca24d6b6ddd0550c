//! One event with one set of arguments, and where its subscriber is.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use super::{
    batch::{Batch, Cutter},
    errors,
    mark::GapMark,
    returned::AnyEvents,
};
use crate::{
    call::{
        extension,
        outcome::{EarlyEnd, Failure, FailureKind},
        shared::Shared,
        state::Call,
    },
    catalog::extension::ExtensionEntry,
    handler::{context::Request, hooks::Kind},
    seal::cursor::{Invalid, Walk},
    wire::{Params, Refusal},
};

pub(super) struct Feed {
    pub shared: Arc<Shared>,
    pub event: Arc<ExtensionEntry>,
    pub arguments: String,
    pub from: Start,
    /// What the client's cursor says, or an earlier read. An untold gap is put into the next batch.
    pub mark: Option<GapMark>,
    /// Older events are skipped.
    pub oldest_wanted: Option<SystemTime>,
}

/// Where the next read starts.
pub(super) enum Start {
    Now,
    /// The subscriber had a position that can no longer be read. It starts now, after a gap.
    Lost,
    /// With the position as JSON.
    After(String),
}

/// The event that a request names, and its arguments as they were sent.
///
/// Only [`Feed::open`] asks the policy. A request must not be refused for anything between the two,
/// since that would show that a hidden event exists.
pub(super) fn find<'a>(
    shared: &'a Shared,
    params: &'a Params,
    request: &Request,
) -> Result<(&'a Arc<ExtensionEntry>, &'a str), Refusal> {
    let expected = "`name` must be a string, and `arguments` an object";
    let named = params.name_and_arguments();
    let (name, arguments) = named.ok_or_else(|| Refusal::invalid_params(expected))?;
    let event = shared
        .catalog
        .extension_entry(Kind::Event, name, request.caller());
    let event = event.map_err(|refusal| errors::not_found("event", refusal.message))?;
    Ok((event, arguments))
}

/// A parameter that is a length of time. Any number is taken, as the nearest whole one from zero up.
pub(super) fn milliseconds(params: &Params, key: &str) -> Result<Option<Duration>, Refusal> {
    let expected = format!("`{key}` must be a number of milliseconds");
    let number = params.decode::<Option<f64>>(key, &expected)?;
    Ok(number.map(|number| Duration::from_millis(number.round() as u64)))
}

impl Feed {
    /// Admits a request, and finds where it starts.
    pub async fn open(
        call: &Call<'_>,
        event: &Arc<ExtensionEntry>,
        sent_arguments: &str,
        params: &Params,
    ) -> Result<Self, EarlyEnd> {
        let mut feed = Self {
            shared: Arc::clone(call.shared),
            event: Arc::clone(event),
            arguments: extension::admit(call, sent_arguments).await?,
            from: Start::Now,
            mark: None,
            oldest_wanted: None,
        };
        let max_age = milliseconds(params, "maxAgeMs")?;
        let Some(cursor) = params.cursor()? else {
            return Ok(feed);
        };
        feed.from = match feed.walk().open(cursor) {
            Ok(cursor) => {
                feed.mark = GapMark::of(&cursor);
                cursor.position.map_or(Start::Lost, Start::After)
            }
            // It may be from before a change of key. An error would end a subscription that nobody
            // is watching.
            Err(Invalid::NotOurs | Invalid::OutOfRange) => Start::Lost,
            Err(Invalid::OtherCall) => {
                let message = "Invalid cursor: it was issued for another event or other arguments. \
                    Omit `cursor` to start from now.";
                return Err(Failure::new(FailureKind::InvalidCursor, message).into());
            }
        };
        feed.oldest_wanted = max_age.and_then(|age| SystemTime::now().checked_sub(age));
        Ok(feed)
    }

    /// Runs the author's function once, and moves to the end of what that gives.
    pub async fn read(&mut self, call: &Call<'_>, max_events: usize) -> Result<Batch, EarlyEnd> {
        let mut returned = extension::run(call, &self.arguments, self.position()).await;
        if matches!(&returned, Err(EarlyEnd::Failed(failure)) if failure.kind == FailureKind::InvalidCursor)
        {
            self.from = Start::Lost;
            returned = extension::run(call, &self.arguments, None).await;
        }
        let events = returned?.downcast::<Box<dyn AnyEvents>>();
        let events = events.map_err(|_| call.wrong_form())?;
        let cutter = Cutter {
            call,
            payload_schema: &self.event.output,
            walk: self.walk(),
            oldest_wanted: self.oldest_wanted,
            max_events,
        };
        let mut batch = cutter.cut(self.position(), &**events)?;
        batch.has_gap |= matches!(self.from, Start::Lost);
        batch.has_gap |= self.mark.take() == Some(GapMark::Untold);
        self.from = Start::After(batch.end.position.clone());
        Ok(batch)
    }

    pub fn walk(&self) -> Walk<'_> {
        let entry = &self.event.entry;
        // No tool has a colon in its name, so these cursors fit no tool.
        let name = format!("event:{}", entry.name);
        let key = &self.shared.settings.keys.cursor;
        Walk::new(key, &name, &entry.input.canonical(&self.arguments))
    }

    fn position(&self) -> Option<&str> {
        match &self.from {
            Start::After(position) => Some(position),
            Start::Now | Start::Lost => None,
        }
    }
}
