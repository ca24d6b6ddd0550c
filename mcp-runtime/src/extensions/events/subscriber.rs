//! Reads for a caller whose request is over, or has been open for long. Each read checks again who
//! the caller is, and what they may do.

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, SystemTime},
};

use super::{batch::Batch, errors, feed::Feed, news::News};
use crate::{
    call::{extension, outcome::EarlyEnd, state::Call},
    config::Secret,
    extensions::interface::{Unverified, Verifier},
    handler::context::{Caller, Request},
    share::Pool,
    wire::{Outcome, Refusal},
};

/// The method in the record of a read. It is also that of a stream's events.
pub(super) const EVENT_METHOD: &str = "notifications/events/event";
/// A token that is refused this near to its expiry has expired by its issuer's clock.
const CLOCK_SKEW: Duration = Duration::from_secs(60);

pub(super) struct Subscriber {
    /// What each call is made as.
    request: Request,
    /// The verifier, and what the caller showed it. Without them, the caller stays who they were.
    credential: Option<(Arc<dyn Verifier>, Secret)>,
    reads: Arc<Pool>,
    /// How the last read failed, if it did. A failure that only repeats it is not logged.
    last_failure: Option<Outcome>,
}

/// Why a subscriber gets no events just now.
pub(super) enum Setback {
    /// It is tried again.
    Passing(Refusal),
    /// The client can go on with a new token.
    TokenExpired,
    /// The subscription ends with this error.
    Final(Refusal),
}

impl Subscriber {
    pub fn new(
        news: &News,
        mut request: Request,
        credential: Option<(Arc<dyn Verifier>, Secret)>,
    ) -> Self {
        request.origin.challenge = None;
        Self {
            request,
            credential,
            reads: Arc::clone(&news.reads),
            last_failure: None,
        }
    }

    pub async fn read(&mut self, feed: &mut Feed) -> Result<Batch, Setback> {
        let owner = Caller::owner(self.request.caller());
        let _place = self.reads.queue(owner, 1, 0).await;
        let shared = Arc::clone(&feed.shared);
        let event = Arc::clone(&feed.event);
        let call = &Call::new(&shared, &event.entry, self.next_request(feed).await?);
        let read = pin!(async {
            extension::admit_again(call).await?;
            feed.read(call, usize::MAX).await
        });
        let batch = call.contain(read).await;
        let batch = batch.map_err(|end| self.setback(call, end))?;
        self.last_failure = None;
        // Most reads find nothing, and leave no trace.
        if !batch.is_empty() {
            extension::log_unasked(call, EVENT_METHOD, batch.bytes());
        }
        Ok(batch)
    }

    async fn next_request(&mut self, feed: &Feed) -> Result<Request, Setback> {
        if self.expires_within(Duration::ZERO) {
            return Err(Setback::TokenExpired);
        }
        let mut request = self.request.clone();
        request.origin.pending_record = feed.shared.pending_record();
        let Some((verifier, proof)) = &self.credential else {
            return Ok(request);
        };
        let known = request.caller().map(Caller::key);
        let refusal = match verifier.verify_again(proof).await {
            Ok(caller) if Some(caller.key()) == known => {
                request.origin.caller = Some(caller);
                return Ok(request);
            }
            Err(Unverified::Unavailable) => {
                let message = "The server cannot check your token just now.";
                Refusal::new(Refusal::INTERNAL, message).ending_as(Outcome::Unavailable)
            }
            _ if self.expires_within(CLOCK_SKEW) => return Err(Setback::TokenExpired),
            _ => errors::forbidden("The token or key of this subscription is no longer accepted."),
        };
        let call = &Call::new(&feed.shared, &feed.event.entry, request);
        Err(self.setback(call, refusal.into()))
    }

    fn expires_within(&self, time: Duration) -> bool {
        let expiry = self.request.caller().and_then(Caller::expires_at);
        expiry.is_some_and(|expiry| expiry <= SystemTime::now() + time)
    }

    fn setback(&mut self, call: &Call<'_>, end: EarlyEnd) -> Setback {
        let outcome = Some(end.outcome());
        if std::mem::replace(&mut self.last_failure, outcome) != outcome {
            extension::log_unasked_failure(call, EVENT_METHOD, &end);
        }
        let refusal = errors::refusal_for(call, end);
        errors::ending(refusal).map_or_else(Setback::Passing, Setback::Final)
    }
}
