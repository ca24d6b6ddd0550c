//! `events/subscribe` and `events/unsubscribe`.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{
    holder,
    record::{Notice, Progress, Subscription, VERSION},
    sender,
    state::Webhooks,
    store::{Found, LONGEST_LIFETIME, Listed},
};
use crate::{
    call::{
        extension,
        outcome::{EarlyEnd, Failure},
        shared::Shared,
        state::Call,
    },
    extensions::{
        events::{
            batch::timestamp,
            errors,
            feed::{self, Feed, Start},
            mark::GapMark,
        },
        interface::Verifier,
        stored_caller::StoredCaller,
    },
    handler::context::{Caller, Request},
    store::{Charge, ENTRY_BYTES, Unavailable, random_id},
    wire::{Method, Outcome, Params, Refusal},
};

const SHORTEST_LIFETIME: Duration = Duration::from_secs(1);
/// A restart forgets what is in memory, and only the next renewal brings it back.
const LONGEST_LIFETIME_IN_MEMORY: Duration = Duration::from_secs(10 * 60);
/// How long the secret before a rotation still signs.
const ROTATION_TIME: Duration = Duration::from_secs(5 * 60);
/// The record, its progress, its lease, its verification and its member of the set.
const ENTRIES: usize = 5;
/// Its holder fetches the record before each post.
const MAX_RECORD_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
struct Delivery {
    mode: Option<String>,
    url: String,
    secret: Option<String>,
}

/// One request about one subscription.
struct Requester<'a> {
    webhooks: &'a Arc<Webhooks>,
    verifier: &'a dyn Verifier,
    call: &'a Call<'a>,
    caller: &'a Caller,
    url: Url,
}

/// A subscription that is live, under one of its names.
struct Live<'a> {
    listed: &'a Listed,
    found: Found,
    progress: Progress,
}

pub(in crate::extensions::events) async fn answer(
    webhooks: &Arc<Webhooks>,
    shared: &Arc<Shared>,
    method: Method,
    params: &Params,
    request: &Request,
) -> Result<String, Refusal> {
    let caller = request.caller().ok_or_else(errors::needs_caller)?;
    let verifier = webhooks.verifier.get();
    let verifier = verifier
        .ok_or_else(|| errors::no_webhooks("it does not authenticate its callers itself"))?;
    let delivery: Delivery =
        params.decode("delivery", "`delivery` must be an object with a `url`")?;
    let url = webhooks.private_origins.check(&delivery.url)?;
    let (event, arguments) = feed::find(shared, params, request)?;
    let call = &Call::new(shared, &event.entry, request.clone());
    let requester = Requester {
        webhooks,
        verifier: &**verifier,
        call,
        caller,
        url,
    };
    let work = async {
        let result = match method {
            Method::AddWebhook => {
                let feed = Feed::open(call, event, arguments, params).await?;
                let lifetime = requester.lifetime(params)?;
                requester
                    .subscribe(feed, delivery.secret()?, lifetime)
                    .await?
            }
            // Whoever has lost access may still unsubscribe, so only a failure asks the policy.
            _ => match requester.unsubscribe(arguments).await {
                Ok(result) => result,
                Err(end) => return extension::check_visible(call).await.and(Err(end)),
            },
        };
        Ok(shared.stamp(request.era, result).to_string())
    };
    let result = extension::logged(call, arguments, work).await;
    result.map_err(|end| errors::refusal_for(call, end))
}

impl Delivery {
    fn secret(&self) -> Result<&str, Refusal> {
        if self.mode.as_deref().is_some_and(|mode| mode != "webhook") {
            return Err(Refusal::invalid_params(
                "`delivery.mode` must be \"webhook\"",
            ));
        }
        let secret = self
            .secret
            .as_deref()
            .filter(|secret| sender::key_of(secret).is_some());
        let expected =
            "`delivery.secret` must be whsec_ and then the base64 of 24 to 64 random bytes";
        secret.ok_or_else(|| Refusal::invalid_params(expected))
    }
}

impl Requester<'_> {
    /// A subscription never outlives the token that it was made with.
    fn lifetime(&self, params: &Params) -> Result<Duration, Refusal> {
        let longest = match self.webhooks.store.0.is_durable {
            true => LONGEST_LIFETIME,
            false => LONGEST_LIFETIME_IN_MEMORY,
        };
        let asked = feed::milliseconds(params, "ttlMs")?.unwrap_or(longest);
        let of_token = self.caller.expires_at().map_or(longest, |expiry| {
            let left = expiry.duration_since(SystemTime::now());
            left.unwrap_or_default().max(Duration::from_millis(1))
        });
        Ok(asked.clamp(SHORTEST_LIFETIME, longest).min(of_token))
    }

    async fn subscribe(
        &self,
        mut feed: Feed,
        secret: &str,
        lifetime: Duration,
    ) -> Result<Value, EarlyEnd> {
        let store = &self.webhooks.store;
        // It is counted from before the store is asked, so it is never later than the store's own.
        let expiry = SystemTime::now() + lifetime;
        // The clock has moved on since the lifetime was cut to the token's.
        let expiry = expiry.min(self.caller.expires_at().unwrap_or(expiry));
        let id = self.id(&feed.arguments);
        let names = store.names(&id, self.caller);
        extension::authorize(self.call, &feed.arguments).await?;
        self.note_in_record(&id);
        // These are kept through a lost race, after which the feed has moved on.
        let mark = feed.mark;
        let has_cursor = !matches!(feed.from, Start::Now);
        let mut first_progress = None;
        loop {
            let live = self.find(&names).await?;
            let progress = match (&live, &first_progress) {
                (Some(Live { progress, .. }), _) | (None, Some(progress)) => progress.clone(),
                (None, None) => first_progress
                    .insert(self.first_progress(&mut feed).await?)
                    .clone(),
            };
            let earlier = live.as_ref().map(|live| &live.found.subscription);
            let mut subscription = self.subscription(&id, &feed, secret, earlier, progress);
            // A response can be lost, so only its cursor, coming back, shows that the client knows.
            if mark == Some(GapMark::Told(subscription.progress.last_gap)) {
                subscription.heard_gap = Some(subscription.progress.last_gap);
            }
            let result = granted(&subscription, earlier.is_some(), mark, &feed, expiry);
            // A client that keeps no cursor could never show it, and is told once.
            if !has_cursor {
                subscription.heard_gap = Some(subscription.progress.last_gap);
            }
            if self
                .store(&names[0], &subscription, live.as_ref(), lifetime)
                .await?
            {
                holder::spawn(self.webhooks, self.call.shared, names[0].clone());
                return Ok(result);
            }
        }
    }

    async fn unsubscribe(&self, arguments: &str) -> Result<Value, EarlyEnd> {
        let store = &self.webhooks.store;
        let mut has_removed = false;
        let id = self.id(&self.call.validate(arguments)?);
        self.note_in_record(&id);
        for listed in &store.names(&id, self.caller) {
            while let Some(found) = or_refuse(store.read(listed).await)? {
                if or_refuse(store.remove(listed, &found).await)? {
                    self.webhooks.charges.end(&listed.name);
                    has_removed = true;
                    break;
                }
            }
        }
        let message = "You have no subscription to this event with these arguments and this URL.";
        match has_removed {
            true => Ok(json!({})),
            false => Err(errors::not_found("subscription", message).into()),
        }
    }

    /// The rest of the URL may hold a secret.
    fn note_in_record(&self, id: &str) {
        let context = &self.call.context;
        context.audit("subscription", id);
        context.audit("host", self.url.host_str().unwrap_or_default());
    }

    /// It needs no key, so that it stays the same through restarts and changes of key.
    fn id(&self, arguments: &str) -> String {
        let entry = self.call.entry;
        let caller = json!(self.caller.key()).to_string();
        let arguments = entry.input.canonical(arguments);
        let digest = sender::digest(&[&caller, self.url.as_str(), &entry.name, &arguments]);
        format!("sub_{digest}")
    }

    async fn find<'n>(&self, names: &'n [Listed]) -> Result<Option<Live<'n>>, EarlyEnd> {
        let store = &self.webhooks.store;
        for listed in names {
            if let Some(found) = or_refuse(store.read(listed).await)? {
                let progress = or_refuse(store.progress(listed, &found).await)?;
                return Ok(Some(Live {
                    listed,
                    found,
                    progress,
                }));
            }
        }
        Ok(None)
    }

    /// The receiver hears of a first gap too, in case the response is lost.
    async fn first_progress(&self, feed: &mut Feed) -> Result<Progress, EarlyEnd> {
        let batch = feed.read(self.call, 1).await?;
        let mut progress = Progress {
            version: VERSION,
            generation: or_refuse(random_id())?,
            position: batch.start.position.clone(),
            last_gap: 0,
            notice: Notice::Settled,
            last_delivery: None,
            failing: None,
        };
        if batch.has_gap {
            progress.skip_to(&batch.start.position);
        }
        Ok(progress)
    }

    fn subscription(
        &self,
        id: &str,
        feed: &Feed,
        secret: &str,
        earlier: Option<&Subscription>,
        progress: Progress,
    ) -> Subscription {
        let previous_secret = earlier.and_then(|earlier| match earlier.secret == secret {
            true => earlier.previous_secret.clone(),
            false => Some((earlier.secret.clone(), SystemTime::now() + ROTATION_TIME)),
        });
        let proof = self.verifier.proof(self.caller);
        Subscription {
            version: VERSION,
            id: id.to_owned(),
            event: self.call.entry.name.to_string(),
            arguments: feed.arguments.clone(),
            url: self.url.to_string(),
            secret: secret.to_owned(),
            previous_secret,
            caller: StoredCaller::of(self.caller),
            proof: proof.map(|proof| proof.expose().to_owned()),
            token_expires_at: self.caller.expires_at(),
            oldest_wanted: earlier.map_or(feed.oldest_wanted, |earlier| earlier.oldest_wanted),
            heard_gap: earlier.and_then(|earlier| earlier.heard_gap),
            progress,
        }
    }

    /// Returns `false` if another request changed the subscription meanwhile.
    async fn store(
        &self,
        listed: &Listed,
        subscription: &Subscription,
        live: Option<&Live<'_>>,
        lifetime: Duration,
    ) -> Result<bool, EarlyEnd> {
        let store = &self.webhooks.store;
        let json = json!(subscription).to_string();
        if json.len() > MAX_RECORD_BYTES {
            let expected = format!(
                "the `arguments` of a webhook, with its caller's token, may take {MAX_RECORD_BYTES} bytes"
            );
            return Err(Refusal::invalid_params(&expected).into());
        }
        let charge = self.charge(subscription, json.len(), lifetime).await?;
        if live.is_none()
            && let Err(refusal) = self.admit_new(listed, subscription, lifetime).await
        {
            charge.release();
            return Err(refusal);
        }
        let renewed = live.filter(|live| live.listed == listed);
        let expected = renewed.map(|live| &live.found);
        if !or_refuse(
            store
                .write(listed, expected, json.as_bytes(), lifetime)
                .await,
        )? {
            charge.release();
            return Ok(false);
        }
        self.webhooks
            .charges
            .replace(&listed.name, charge, lifetime);
        // A new one is listed again, since the end of an earlier one may have unlisted it meanwhile.
        or_refuse(store.list(listed, lifetime).await)?;
        if let Some(moved) = live.filter(|_| renewed.is_none()) {
            or_refuse(store.remove(moved.listed, &moved.found).await)?;
        }
        Ok(true)
    }

    async fn charge(
        &self,
        subscription: &Subscription,
        record_bytes: usize,
        lifetime: Duration,
    ) -> Result<Charge, Failure> {
        let bytes = record_bytes + subscription.progress.position.len() + ENTRIES * ENTRY_BYTES;
        let charged = self
            .webhooks
            .quota
            .charge(Some(self.caller), bytes, lifetime)
            .await;
        let what = "stored records (MCP_MAX_STORE_BYTES)";
        charged.map_err(|no_room| Failure::no_room(Method::AddWebhook.name(), &no_room, what))
    }

    /// Verifies the address of a new subscription, and takes its place in its owner's share.
    async fn admit_new(
        &self,
        listed: &Listed,
        subscription: &Subscription,
        lifetime: Duration,
    ) -> Result<(), EarlyEnd> {
        let Webhooks {
            store, capacity, ..
        } = &**self.webhooks;
        self.verify(subscription, lifetime).await?;
        or_refuse(store.list(listed, lifetime).await)?;
        let Some(shortage) = or_refuse(store.shortage(listed, *capacity).await)? else {
            return Ok(());
        };
        store.unlist(listed).await;
        let reason = shortage.explain("webhooks (MCP_MAX_WEBHOOKS)");
        let message =
            format!("The subscription was not made, because {reason}. End another first.");
        Err(exhausted(message, json!({"limit": "subscriptions"})))
    }

    async fn verify(
        &self,
        subscription: &Subscription,
        lifetime: Duration,
    ) -> Result<(), EarlyEnd> {
        let Webhooks {
            store, challenges, ..
        } = &**self.webhooks;
        if or_refuse(store.is_verified(self.caller, &subscription.url).await)? {
            return Ok(());
        }
        if let Err(wait) = challenges.count((self.caller.key(), self.url.host_str())) {
            let message =
                "You have had too many addresses of this host verified. Try again shortly.";
            let data = json!({"limit": "verification", "retryAfterMs": wait.as_millis() + 1});
            return Err(exhausted(message.to_owned(), data));
        }
        let challenge = or_refuse(random_id())?;
        if let Err(fault) = sender::verify(self.webhooks.network(), subscription, &challenge).await
        {
            let message = "The callback URL could not be verified. It must be at a public address, and \
                answer a post of the type \"verification\" with status 200 and its {\"challenge\": ..}.";
            let refusal = Refusal::new(errors::CALLBACK_FAILED, message);
            return Err(refusal.with_data(json!({"reason": fault})).into());
        }
        store
            .mark_verified(self.caller, &subscription.url, lifetime)
            .await;
        Ok(())
    }
}

fn or_refuse<T>(outcome: Result<T, Unavailable>) -> Result<T, EarlyEnd> {
    outcome.map_err(|Unavailable| {
        let message =
            "The server's store is down or full, so this may not have taken effect. Send it again.";
        let refusal = Refusal::new(Refusal::INTERNAL, message);
        refusal.ending_as(Outcome::Unavailable).into()
    })
}

fn exhausted(message: String, data: Value) -> EarlyEnd {
    let refusal = Refusal::new(errors::RESOURCE_EXHAUSTED, message).with_data(data);
    refusal.ending_as(Outcome::RateLimited).into()
}

/// The result of `events/subscribe`. `mark` is that of the request's cursor.
fn granted(
    subscription: &Subscription,
    is_renewal: bool,
    mark: Option<GapMark>,
    feed: &Feed,
    expiry: SystemTime,
) -> Value {
    let progress = &subscription.progress;
    let untold_gap = subscription.untold_gap(progress);
    let cursor = GapMark::cursor_at(&progress.position, untold_gap.map(GapMark::Told));
    let mut result = json!({
        "id": subscription.id,
        "refreshBefore": timestamp(expiry),
        "cursor": feed.walk().seal(&cursor),
        "truncated": untold_gap.is_some() || mark == Some(GapMark::Untold),
    });
    if is_renewal {
        result["deliveryStatus"] = json!({
            "active": true,
            "lastDeliveryAt": progress.last_delivery.and_then(timestamp),
            "lastError": progress.failing.map(|(fault, _)| fault),
        });
    }
    if let Some((_, since)) = progress.failing {
        result["deliveryStatus"]["failedSince"] = json!(timestamp(since));
    }
    result
}
