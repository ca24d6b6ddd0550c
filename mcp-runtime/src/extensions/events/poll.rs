//! `events/poll`: one read, for which the server remembers nothing.

use std::{num::NonZeroUsize, sync::Arc, time::Duration};

use serde_json::json;

use super::{
    errors,
    feed::{self, Feed},
};
use crate::{
    call::{extension, shared::Shared, state::Call},
    handler::context::Request,
    wire::{Params, Refusal},
};

pub(super) async fn poll(
    shared: &Arc<Shared>,
    params: &Params,
    request: &Request,
    interval: Duration,
) -> Result<String, Refusal> {
    let expected = "`maxEvents` must be a whole number above zero";
    let max_events = params.decode::<Option<NonZeroUsize>>("maxEvents", expected)?;
    let max_events = max_events.map_or(usize::MAX, NonZeroUsize::get);
    let (event, arguments) = feed::find(shared, params, request)?;
    let call = &Call::new(shared, &event.entry, request.clone());
    let read = async {
        let mut feed = Feed::open(call, event, arguments, params).await?;
        let batch = feed.read(call, max_events).await?;
        let rest = json!({
            "cursor": batch.end.cursor,
            "truncated": batch.has_gap,
            "hasMore": batch.has_more,
            "nextPollMs": interval.as_millis(),
        });
        let rest = shared.stamp(request.era, rest).to_string();
        let events: Vec<_> = batch.occurrences.iter().map(|event| &*event.json).collect();
        Ok(format!(
            r#"{{"events":[{}],{}"#,
            events.join(","),
            &rest[1..]
        ))
    };
    let result = extension::logged(call, arguments, read).await;
    result.map_err(|end| errors::refusal_for(call, end))
}
