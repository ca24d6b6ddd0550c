//! Delivers one subscription, for as long as this replica has its lease.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, SystemTime},
};

use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{
    record::{Notice, Progress, Subscription},
    sender::{Message, Rejected},
    state::Webhooks,
    store::{Found, Listed},
};
use crate::{
    call::{shared::Shared, state::Call},
    config::Secret,
    extensions::{
        events::{
            batch::{Batch, Occurrence},
            errors,
            feed::{Feed, Start},
            mark::GapMark,
            subscriber::{Setback, Subscriber},
        },
        lease::Lease,
    },
    handler::{context::Request, hooks::Kind},
    store::{Backoff, Unavailable},
    wire::Refusal,
};

pub(super) const LEASE_KIND: &str = "webhook";
const FIRST_RETRY_WAIT: Duration = Duration::from_millis(100);
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(60);
/// How often a notice of a gap or of the end is sent to a receiver that will not have it.
const TRIES_OF_A_NOTICE: u32 = 4;
/// What is left of a batch after this long is read again, so that the checks of access and the
/// author's function have their say.
const BATCH_LIFETIME: Duration = Duration::from_secs(1);
/// After a failure, a holder looks this often whether its subscription was renewed or ended.
const LOOK_INTERVAL: Duration = Duration::from_secs(2);
/// The same for one that has caught up. It looks before each read anyway, so by default never.
const IDLE_LOOK_INTERVAL: Duration = Duration::from_secs(6);

struct Holder<'a> {
    webhooks: &'a Webhooks,
    listed: &'a Listed,
    found: Found,
    feed: Feed,
    subscriber: Subscriber,
    /// The reads and posts that have failed in a row.
    failures: u32,
    /// How often the notice of the last gap has failed.
    failed_notices: u32,
    progress: Progress,
    /// What the store is known to have.
    saved: Progress,
}

/// The subscription has ended or expired. Another with the same id may have taken its place.
struct Ended;

/// How the posting of a batch ended. What is left of it is dropped.
enum Sent {
    All,
    /// The batch grew too old.
    Part,
    Failed(Rejected),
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
        // A later release may accept more, and its subscriptions must outlast a rolling deploy.
        let call = Call::new(shared, &event.entry, Request::default());
        if call.validate(&subscription.arguments).is_err() {
            return Ok(None);
        }
        drop(call);
        let progress = webhooks.store.progress(listed, &found).await?;
        Ok(Some(Self {
            feed: Feed {
                shared: Arc::clone(shared),
                event: Arc::clone(event),
                arguments: subscription.arguments.clone(),
                from: Start::After(progress.position.clone()),
                mark: None,
                oldest_wanted: subscription.oldest_wanted,
            },
            subscriber: subscriber_of(webhooks, subscription),
            failures: 0,
            failed_notices: 0,
            saved: progress.clone(),
            progress,
            webhooks,
            listed,
            found,
        }))
    }

    async fn deliver(&mut self) -> Result<Infallible, Ended> {
        let mut alarm = self.webhooks.news.alarm(&self.feed.event.entry.name);
        loop {
            self.refresh().await?;
            let batch = match self.subscriber.read(&mut self.feed).await {
                Ok(batch) => batch,
                Err(setback) => {
                    self.suffer(setback).await?;
                    continue;
                }
            };
            if batch.is_mid_gap {
                self.feed.mark = Some(GapMark::Untold);
                alarm.wait_after(&batch).await;
                continue;
            }
            let sent = self.send_batch(&batch).await?;
            self.feed.from = Start::After(self.progress.position.clone());
            self.save().await;
            match sent {
                Sent::All => {
                    self.failures = 0;
                    self.wait(alarm.wait_after(&batch), IDLE_LOOK_INTERVAL)
                        .await;
                }
                Sent::Part => {}
                Sent::Failed(rejected) => {
                    drop(batch);
                    self.back_off(rejected.retry_after).await;
                }
            }
        }
    }

    /// It always tries the first message, so that a slow store cannot stop delivery.
    async fn send_batch(&mut self, batch: &Batch) -> Result<Sent, Ended> {
        let read_at = Instant::now();
        if batch.has_gap {
            self.skip_to(&batch.start.position);
        }
        let mut occurrences = batch.occurrences.iter();
        loop {
            let sent = if self.owes_notice() {
                self.send_notice().await
            } else if let Some(occurrence) = occurrences.next() {
                self.send_event(occurrence).await
            } else {
                self.progress.position.clone_from(&batch.end.position);
                return Ok(Sent::All);
            };
            if let Err(rejected) = sent {
                return Ok(Sent::Failed(rejected));
            }
            if self.owes_notice() || occurrences.len() > 0 {
                self.refresh().await?;
                if read_at.elapsed() > BATCH_LIFETIME {
                    return Ok(Sent::Part);
                }
            }
        }
    }

    /// After an error the event must be tried again.
    async fn send_event(&mut self, occurrence: &Occurrence) -> Result<(), Rejected> {
        let position = &occurrence.bookmark.position;
        let mark = self.has_untold_gap().then_some(GapMark::Untold);
        let cursor = self.feed.walk().seal(&GapMark::cursor_at(position, mark));
        let message = Message::event(&self.progress.series(), occurrence, &cursor);
        match self.post(&message).await {
            Ok(()) => self.progress.position.clone_from(position),
            Err(rejected) if rejected.is_final() => self.skip_to(position),
            Err(rejected) => {
                // The receiver takes no events either, so it may take the notice once it is back.
                if self.has_untold_gap() {
                    self.progress.notice = Notice::Owed;
                }
                return Err(rejected);
            }
        }
        Ok(())
    }

    /// Tells of the last gap. After an error it must be tried again.
    async fn send_notice(&mut self) -> Result<(), Rejected> {
        let cursor = GapMark::cursor_at(&self.progress.position, None);
        let body = json!({"type": "gap", "cursor": self.feed.walk().seal(&cursor)});
        let message = Message::control(&body, &[&self.progress.series()]);
        let Err(rejected) = self.post(&message).await else {
            self.progress.notice = Notice::Settled;
            return Ok(());
        };
        self.failed_notices = self.failed_notices.saturating_add(1);
        if self.failed_notices < TRIES_OF_A_NOTICE && !rejected.is_final() {
            return Err(rejected);
        }
        // Some receivers know only events, and must still get those.
        self.progress.notice = Notice::GivenUp;
        self.save().await;
        Ok(())
    }

    async fn post(&mut self, message: &Message) -> Result<(), Rejected> {
        let sent = message.send(self.webhooks.network(), &self.found.subscription);
        if let Err(rejected) = sent.await {
            self.note_failure(&rejected);
            return Err(rejected);
        }
        self.progress.last_delivery = Some(SystemTime::now());
        self.progress.failing = None;
        self.failures = 0;
        Ok(())
    }

    fn skip_to(&mut self, position: &str) {
        self.progress.skip_to(position);
        self.failed_notices = 0;
    }

    fn has_untold_gap(&self) -> bool {
        self.found.subscription.untold_gap(&self.progress).is_some()
    }

    fn owes_notice(&self) -> bool {
        self.progress.notice == Notice::Owed
    }

    /// Ends the subscription, or waits before the next try.
    async fn suffer(&mut self, setback: Setback) -> Result<(), Ended> {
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
        self.back_off(None).await;
        Ok(())
    }

    /// `asked` is the wait that the receiver has asked for.
    async fn back_off(&mut self, asked: Option<Duration>) {
        let asked = asked.unwrap_or_default().min(LONGEST_RETRY_WAIT);
        let pause = retry_wait(self.id(), self.failures).max(asked);
        self.failures = self.failures.saturating_add(1);
        self.wait(sleep(pause), LOOK_INTERVAL).await;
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
    async fn wait(&self, pause: impl Future<Output = ()>, look_interval: Duration) {
        let changed = async {
            loop {
                sleep(look_interval).await;
                let is_current = self.webhooks.store.is_current(self.listed, &self.found);
                if matches!(is_current.await, Ok(false)) {
                    return;
                }
            }
        };
        tokio::select! {
            biased;
            () = pause => {}
            () = changed => {}
        }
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

    fn note_failure(&mut self, rejected: &Rejected) {
        let since = self.progress.failing.map(|(_, since)| since);
        if since.is_none() {
            tracing::warn!(
                subscription = self.id(),
                fault = ?rejected.fault,
                status = rejected.status.map(|status| status.as_u16()),
                "A post to a webhook of {} failed",
                self.found.subscription.event
            );
        }
        self.progress.failing = Some((rejected.fault, since.unwrap_or_else(SystemTime::now)));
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
    Subscriber::new(
        &webhooks.news,
        request,
        webhooks.verifier.get().cloned().zip(proof),
    )
}

/// Doubles with each failure. The id takes up to half of it off, so that the subscriptions of one
/// receiver do not all come back together.
fn retry_wait(id: &str, failures: u32) -> Duration {
    let doubled = FIRST_RETRY_WAIT.saturating_mul(2_u32.saturating_pow(failures));
    let spread = id.bytes().fold(0_u8, u8::wrapping_add);
    doubled.min(LONGEST_RETRY_WAIT) * (256 + u32::from(spread)) / 512
}
