//! Bounds the replies that are being made or wait for a client that does not read.
//!
//! A request counts from its admission, since its reply cannot be refused once it is there.

use std::sync::Arc;

use super::error::HttpError;
use crate::share::{Hold, Owner, Pool, Shortage};
use crate::transport::admission::FEWEST_OTHER_PLACES;
use crate::transport::settings::Capacity;
use crate::wire::Class;

pub(super) struct UnsentReplies {
    /// As many may wait to be read as may run.
    of_calls: Arc<Pool>,
    of_lists: Arc<Pool>,
    calls_per_caller: Option<u32>,
}

impl UnsentReplies {
    pub(super) fn new(capacity: Capacity) -> Self {
        Self {
            of_calls: Pool::new((capacity.calls as usize).saturating_mul(2)),
            of_lists: Pool::new(capacity.calls.max(FEWEST_OTHER_PLACES) as usize),
            calls_per_caller: capacity.calls_per_caller,
        }
    }

    /// The replies to other requests are small, or no larger than what they have reserved.
    pub(super) fn admit(
        &self,
        class: Class,
        owner: Owner,
        has_caller: bool,
    ) -> Result<Option<Hold>, HttpError> {
        let cap = self.calls_per_caller.filter(|_| has_caller);
        let taken = match (class, cap) {
            (Class::Call, Some(cap)) => self.of_calls.take_within(owner, 1, cap as usize),
            (Class::Call, None) => self.of_calls.take(owner, 1),
            (Class::List, _) => self.of_lists.take(owner, 1),
            (Class::Subscription | Class::Query, _) => return Ok(None),
        };
        taken.map(Some).map_err(|shortage| {
            let is_capped = class == Class::Call && cap.is_some();
            let variable = match shortage {
                Shortage::CallersShare if is_capped => "MCP_MAX_CALLS_PER_CALLER",
                _ => "MCP_MAX_CONCURRENT_CALLS",
            };
            HttpError::no_room(
                shortage,
                "requests in progress and unread replies",
                variable,
            )
        })
    }
}
