//! Delivers one subscription, for as long as this replica has its lease.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, SystemTime},
};

use http::StatusCode;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{
    record::{Progress, Subscription},
    sender::{Message, Rejected},
    state::Webhooks,
    store::{Found, Listed},
};
use crate::{
    call::shared::Shared,
    config::Secret,
    extensions::{
        events::{
            batch::Batch,
            errors,
            feed::{Feed, Start},
            subscriber::{Setback, Subscriber},
        },
        lease::Lease,
    },
    handler::{context::Request, hooks::Kind},
    seal::cursor::Cursor,
    store::{Backoff, Unavailable},
    wire::Refusal,
};

pub(super) const LEASE_KIND: &str = "webhook";
const FIRST_RETRY_WAIT: Duration = Duration::from_millis(100);
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(60);
/// How often a notice of a gap or of the end is sent to a receiver that will not have it.
const TRIES_OF_A_NOTICE: u32 = 4;
/// No event is posted on the strength of an older check of its subscriber's access.
const CHECK_LIFETIME: Duration = Duration::from_secs(1);
/// While a holder waits, it looks this often whether its subscription was renewed or ended.
const LOOK_INTERVAL: Duration = Duration::from_secs(2);

struct Holder<'a> {
    webhooks: &'a Webhooks,
    listed: &'a Listed,
    found: Found,
    feed: Feed,
    subscriber: Subscriber,
    checked: Instant,
    progress: Progress,
    /// What the store is known to have.
    saved: Progress,
}

/// The subscription has ended or expired. Another with the same id may have taken its place.
struct Ended;

/// What came of a message, after all its tries.
enum Fate {
    Taken,
    /// The receiver has said that it does not want it.
    Unwanted,
    /// The receiver cannot take it, and may not know what it has missed.
    Refused,
}

/// Delivers the subscription in a task of its own, unless it has a holder.
pub(super) fn spawn(webhooks: &Arc<Webhooks>, shared: &Arc<Shared>, listed: Listed) {
    if webhooks.stopping.is_cancelled() || !webhooks.held().insert(listed.name.clone()) {
        return;
    }
    let own = Arc::clone(webhooks);
    let shared = Arc::clone(shared);
    webhooks.holders.spawn(async move {
        // After a failure, the next sweep comes back to the subscription.
        while let Ok(Some(Ended)) = hold(&own, &shared, &listed).await {}
        own.held().remove(&listed.name);
    });
}

/// Gives `None` if the subscription is not, or no longer, for this replica to deliver.
async fn hold(
    webhooks: &Webhooks,
    shared: &Arc<Shared>,
    listed: &Listed,
) -> Result<Option<Ended>, Unavailable> {
    let Some(mut holder) = Holder::load(webhooks, shared, listed).await? else {
        return Ok(None);
    };
    let lease = Lease::new(
        &webhooks.store.0,
        LEASE_KIND,
        &listed.name,
        webhooks.lease_term,
    )?;
    if !lease.acquire().await? {
        return Ok(None);
    }
    let ended = tokio::select! {
        biased;
        // Its next holder may be further already, so nothing is saved.
        () = lease.keep() => return Ok(None),
        () = webhooks.stopping.cancelled() => {
            holder.save().await;
            None
        }
        Err(ended) = holder.deliver() => {
            webhooks.store.forget_progress(listed).await;
            Some(ended)
        }
    };
    lease.release().await;
    Ok(ended)
}

impl<'a> Holder<'a> {
    /// `None` if the subscription is gone, or is for another release or configuration to deliver.
    async fn load(
        webhooks: &'a Webhooks,
        shared: &Arc<Shared>,
        listed: &'a Listed,
    ) -> Result<Option<Self>, Unavailable> {
        let Some(found) = webhooks.store.read(listed).await? else {
            return Ok(None);
        };
        let subscription = &found.subscription;
        let event = shared
            .catalog
            .extension_entry(Kind::Event, &subscription.event, None);
        let Some(event) = event.ok().filter(|event| event.entry.missing.is_empty()) else {
            return Ok(None);
        };
        let progress = webhooks.store.progress(listed, &found).await?;
        Ok(Some(Self {
            feed: Feed {
                shared: Arc::clone(shared),
                event: Arc::clone(event),
                arguments: subscription.arguments.clone(),
                from: Start::After(progress.position.clone()),
                oldest_wanted: subscription.oldest_wanted,
            },
            subscriber: subscriber_of(webhooks, subscription),
            checked: Instant::now(),
            saved: progress.clone(),
            progress,
            webhooks,
            listed,
            found,
        }))
    }

    async fn deliver(&mut self) -> Result<Infallible, Ended> {
        let mut alarm = self.webhooks.news.alarm(&self.feed.event.entry.name);
        let mut failures = 0;
        loop {
            self.refresh().await?;
            self.checked = Instant::now();
            match self.subscriber.read(&mut self.feed).await {
                Ok(batch) => {
                    failures = 0;
                    self.send_batch(&batch).await?;
                    self.save().await;
                    self.wait(alarm.wait_after(&batch)).await?;
                }
                Err(setback) => {
                    self.suffer(setback, failures).await?;
                    failures += 1;
                }
            }
        }
    }

    async fn send_batch(&mut self, batch: &Batch) -> Result<(), Ended> {
        if batch.has_gap || self.progress.owes_gap {
            self.send_gap(&batch.start.position).await?;
        }
        for occurrence in &batch.occurrences {
            let position = &occurrence.bookmark.position;
            let message = Message::event(
                &self.progress.generation,
                position,
                occurrence.with_cursor(),
            );
            match self.send(&message, false).await? {
                Fate::Taken | Fate::Unwanted => self.progress.position.clone_from(position),
                Fate::Refused => self.send_gap(position).await?,
            }
        }
        self.progress.position.clone_from(&batch.end.position);
        Ok(())
    }

    /// Says that the events up to `position` are skipped.
    async fn send_gap(&mut self, position: &str) -> Result<(), Ended> {
        position.clone_into(&mut self.progress.position);
        self.progress.owes_gap = true;
        let cursor = self.feed.walk().seal(&Cursor::at(position.to_owned()));
        let body = json!({"type": "gap", "cursor": cursor});
        let message = Message::control(&body, &[&self.progress.generation, position]);
        if !matches!(self.send(&message, true).await?, Fate::Taken) {
            self.progress.refused_gaps += 1;
        }
        self.progress.owes_gap = false;
        self.save().await;
        Ok(())
    }

    /// Sends a message until the receiver has taken it, or never will.
    async fn send(&mut self, message: &Message, is_notice: bool) -> Result<Fate, Ended> {
        let mut failures = 0;
        loop {
            self.make_sure().await?;
            let sent = message.send(self.webhooks.network(), &self.found.subscription);
            let Err(rejected) = sent.await else {
                self.progress.last_delivery = Some(SystemTime::now());
                self.progress.failing = None;
                return Ok(Fate::Taken);
            };
            match rejected.status {
                Some(StatusCode::GONE) => return Ok(Fate::Unwanted),
                Some(StatusCode::PAYLOAD_TOO_LARGE) => return Ok(Fate::Refused),
                // Some receivers know only events, and must still get those.
                Some(status)
                    if is_notice && is_lasting(status) && failures + 1 >= TRIES_OF_A_NOTICE =>
                {
                    return Ok(Fate::Refused);
                }
                _ => {}
            }
            self.note_failure(&rejected).await;
            let asked = rejected
                .retry_after
                .unwrap_or_default()
                .min(LONGEST_RETRY_WAIT);
            self.wait(sleep(retry_wait(self.id(), failures).max(asked)))
                .await?;
            failures += 1;
        }
    }

    /// Waits until the subscription is known to stand, and its subscriber to have access.
    async fn make_sure(&mut self) -> Result<(), Ended> {
        let mut failures = 0;
        loop {
            self.refresh().await?;
            let now = Instant::now();
            if now < self.checked + CHECK_LIFETIME && failures == 0 {
                return Ok(());
            }
            let Err(setback) = self.subscriber.check(&self.feed).await else {
                self.checked = now;
                return Ok(());
            };
            self.suffer(setback, failures).await?;
            failures += 1;
        }
    }

    /// Ends the subscription, or waits before the next try.
    async fn suffer(&mut self, setback: Setback, failures: u32) -> Result<(), Ended> {
        // A renewal that came meanwhile may have brought a better token, so it prevents the removal.
        if let Setback::Final(refusal) = setback
            && matches!(
                self.webhooks.store.remove(self.listed, &self.found).await,
                Ok(true)
            )
        {
            self.say_terminated(&refusal).await;
            return Err(Ended);
        }
        self.wait(sleep(retry_wait(self.id(), failures))).await
    }

    /// If this does not arrive, the client learns of the end when it renews.
    async fn say_terminated(&self, refusal: &Refusal) {
        let body = json!({"type": "terminated", "error": errors::to_json(refusal)});
        let message = Message::control(&body, &[&self.progress.generation]);
        for failures in 0..TRIES_OF_A_NOTICE {
            let sent = message.send(self.webhooks.network(), &self.found.subscription);
            if sent.await.is_ok() {
                return;
            }
            sleep(retry_wait(self.id(), failures)).await;
        }
    }

    /// A renewal cuts the wait short, since it may have brought what was missing.
    async fn wait(&mut self, pause: impl Future<Output = ()>) -> Result<(), Ended> {
        let changed = async {
            loop {
                sleep(LOOK_INTERVAL).await;
                let is_current = self.webhooks.store.is_current(self.listed, &self.found);
                if matches!(is_current.await, Ok(false)) {
                    return;
                }
            }
        };
        tokio::select! {
            biased;
            () = pause => return Ok(()),
            () = changed => {}
        }
        self.refresh().await
    }

    /// Takes on what a renewal has changed. While the store is down, nobody can know whether the
    /// subscription still stands, so this waits.
    async fn refresh(&mut self) -> Result<(), Ended> {
        let store = &self.webhooks.store;
        let mut backoff = Backoff::default();
        let found = loop {
            let read = match store.is_current(self.listed, &self.found).await {
                Ok(true) => return Ok(()),
                Ok(false) => store.read(self.listed).await,
                Err(Unavailable) => Err(Unavailable),
            };
            match read {
                Ok(found) => break found,
                Err(Unavailable) => backoff.wait().await,
            }
        };
        let is_ours =
            |found: &Found| found.subscription.progress.generation == self.progress.generation;
        self.found = found.filter(is_ours).ok_or(Ended)?;
        self.subscriber = subscriber_of(self.webhooks, &self.found.subscription);
        Ok(())
    }

    async fn note_failure(&mut self, rejected: &Rejected) {
        let since = self.progress.failing.map(|(_, since)| since);
        if since.is_none() {
            tracing::warn!(
                subscription = self.id(),
                fault = ?rejected.fault,
                "A webhook of {} failed, and is tried again",
                self.found.subscription.event
            );
        }
        self.progress.failing = Some((rejected.fault, since.unwrap_or_else(SystemTime::now)));
        self.save().await;
    }

    /// After a failure, the next holder only repeats more.
    async fn save(&mut self) {
        if self.progress == self.saved {
            return;
        }
        let saved = self
            .webhooks
            .store
            .save_progress(self.listed, &self.progress);
        if matches!(saved.await, Ok(true)) {
            self.saved = self.progress.clone();
        }
    }

    fn id(&self) -> &str {
        &self.found.subscription.id
    }
}

fn subscriber_of(webhooks: &Webhooks, subscription: &Subscription) -> Subscriber {
    let caller = subscription.caller.caller();
    let mut request = Request::default();
    request.origin.caller = Some(Arc::new(
        caller.with_token(None, subscription.token_expires_at),
    ));
    let proof = subscription.proof.as_deref().map(Secret::new);
    Subscriber::new(request, webhooks.verifier.get().cloned().zip(proof))
}

/// Whether the receiver would answer the same later.
fn is_lasting(status: StatusCode) -> bool {
    let passing = [
        StatusCode::REQUEST_TIMEOUT,
        StatusCode::TOO_EARLY,
        StatusCode::TOO_MANY_REQUESTS,
    ];
    status.is_client_error() && !passing.contains(&status)
}

/// Doubles with each failure. The id takes up to half of it off, so that the subscriptions of one
/// receiver do not all come back together.
fn retry_wait(id: &str, failures: u32) -> Duration {
    let doubled = FIRST_RETRY_WAIT.saturating_mul(2_u32.saturating_pow(failures));
    let spread = id.bytes().fold(0_u8, u8::wrapping_add);
    doubled.min(LONGEST_RETRY_WAIT) * (256 + u32::from(spread)) / 512
}
