//! `events/stream`: reads for as long as its request lasts.

use std::{pin::pin, sync::Arc, time::Duration};

use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};

use super::{
    batch::Batch,
    errors,
    feed::{self, Feed},
    mark::GapMark,
    news::{Alarm, News},
    subscriber::{EVENT_METHOD, Setback, Subscriber},
};
use crate::{
    call::{extension, shared::Shared, state::Call},
    extensions::interface::{Notifier, Verifier},
    handler::context::Request,
    wire::{Params, Refusal},
};

const DEFAULT_HEARTBEAT: Duration = Duration::from_secs(30);
const SHORTEST_HEARTBEAT: Duration = Duration::from_millis(100);
const LONGEST_HEARTBEAT: Duration = Duration::from_secs(60);
/// After a failure, news does not hasten the next read.
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(5);

struct Stream<'a> {
    notifier: &'a dyn Notifier,
    heartbeat: Duration,
    last_sent: Instant,
    /// Everything up to here has been sent.
    cursor: String,
}

/// Ends when the subscription does.
pub(super) async fn stream(
    shared: &Arc<Shared>,
    params: &Params,
    request: &Request,
    notifier: &dyn Notifier,
    news: &News,
    verifier: Option<&Arc<dyn Verifier>>,
) -> Result<(), Refusal> {
    let heartbeat = feed::milliseconds(params, "heartbeatMs")?.unwrap_or(DEFAULT_HEARTBEAT);
    let (event, arguments) = feed::find(shared, params, request)?;
    let alarm = news.alarm(&event.entry.name);

    let call = &Call::new(shared, &event.entry, request.clone());
    let open = async {
        let mut feed = Feed::open(call, event, arguments, params).await?;
        let first = feed.read(call, usize::MAX).await?;
        Ok((feed, first))
    };
    let opened = extension::logged_as(call, arguments, open, |(_, first)| first.bytes()).await;
    let (feed, first) = opened.map_err(|end| errors::refusal_for(call, end))?;

    let credential = verifier.zip(request.caller());
    let credential = credential
        .and_then(|(verifier, caller)| Some((Arc::clone(verifier), verifier.proof(caller)?)));
    let stream = Stream {
        notifier,
        heartbeat: heartbeat.clamp(SHORTEST_HEARTBEAT, LONGEST_HEARTBEAT),
        last_sent: Instant::now(),
        cursor: String::new(),
    };
    let subscriber = Subscriber::new(news, request.clone(), credential);
    stream.run(first, feed, subscriber, alarm).await;
    Ok(())
}

impl Stream<'_> {
    async fn run(
        mut self,
        mut first: Batch,
        mut feed: Feed,
        mut subscriber: Subscriber,
        mut alarm: Alarm,
    ) {
        if !first.has_gap {
            self.say_active(&first).await;
        }
        // The client waits for the confirmation, so a gap at the start is not put off.
        first.is_mid_gap = false;
        let mut outcome = Ok(first);
        loop {
            match outcome {
                Ok(batch) if batch.is_mid_gap => {
                    feed.mark = Some(GapMark::Untold);
                    self.with_heartbeats(alarm.wait_after(&batch)).await;
                }
                Ok(batch) => {
                    self.send_batch(&batch).await;
                    self.with_heartbeats(alarm.wait_after(&batch)).await;
                }
                Err(Setback::Passing(refusal)) => {
                    self.send_error("notifications/events/error", &refusal)
                        .await;
                    let pause = sleep(alarm.interval.min(LONGEST_RETRY_WAIT));
                    self.with_heartbeats(pause).await;
                }
                Err(Setback::Final(refusal)) => {
                    return self
                        .send_error("notifications/events/terminated", &refusal)
                        .await;
                }
                // A client opens a stream again that has simply ended, with its token and its cursor.
                Err(Setback::TokenExpired) => return,
            }
            outcome = self.with_heartbeats(subscriber.read(&mut feed)).await;
        }
    }

    async fn send_batch(&mut self, batch: &Batch) {
        if batch.has_gap {
            self.say_active(batch).await;
        }
        for occurrence in &batch.occurrences {
            let params = occurrence.with_cursor(&occurrence.bookmark.cursor);
            self.send(EVENT_METHOD, &params).await;
        }
        self.cursor.clone_from(&batch.end.cursor);
    }

    async fn say_active(&mut self, batch: &Batch) {
        let params = json!({
            "cursor": batch.start.cursor,
            "truncated": batch.has_gap,
            "heartbeatMs": self.heartbeat.as_millis(),
        });
        self.send("notifications/events/active", &params.to_string())
            .await;
    }

    async fn send_error(&mut self, method: &str, refusal: &Refusal) {
        let params = json!({"error": errors::to_json(refusal)});
        self.send(method, &params.to_string()).await;
    }

    async fn with_heartbeats<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                outcome = &mut work => return outcome,
                () = sleep_until(self.last_sent + self.heartbeat) => {}
            }
            let params = json!({"cursor": self.cursor});
            self.send("notifications/events/heartbeat", &params.to_string())
                .await;
        }
    }

    async fn send(&mut self, method: &str, params: &str) {
        self.notifier.notify(method, params).await;
        self.last_sent = Instant::now();
    }
}
