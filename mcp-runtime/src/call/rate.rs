//! Holding calls to the rates of their caller, their tool and their tenant.

use std::{iter, time::Duration};

use super::{
    outcome::{Failure, FailureKind},
    shared::Shared,
    state::Call,
};
use crate::{
    catalog::entry::Entry,
    clock::seconds_to_wait,
    handler::{context::Caller, hooks::Kind},
    store::{Allowance, RateLimiter, ServerStore},
};

/// One limit that a call is under.
struct Limit<'a> {
    limiter: &'a RateLimiter,
    /// What the model is told allows no more.
    subject: &'a str,
    /// Tells a prompt or a resource from a tool of the same name.
    kind: Option<Kind>,
    /// A tenant and an id. Callers without an identity share one allowance.
    whose: (Option<&'a str>, Option<&'a str>),
}

/// A request is over a rate.
pub(super) struct Exceeded {
    pub message: String,
    /// How long until it would not be.
    #[cfg_attr(not(feature = "http"), expect(dead_code))]
    pub seconds: u64,
}

impl Limit<'_> {
    fn count_locally(&self) -> Result<(), Exceeded> {
        let counted = self.limiter.count(self.whose);
        counted.map_err(|wait| self.exceeded(wait))
    }

    /// There is one for each state key, so that replicas count together while the key is changed.
    fn allowances(&self, store: &ServerStore) -> impl Iterator<Item = Allowance> {
        let names = match self.kind {
            None => store.names_for(&(self.subject, self.whose)),
            Some(kind) => store.names_for(&(kind.as_str(), self.subject, self.whose)),
        };
        names
            .into_iter()
            .map(|name| store.allowance_named(&format!("rate:{name}"), self.limiter.pace))
    }

    fn exceeded(&self, wait: Duration) -> Exceeded {
        let seconds = seconds_to_wait(wait);
        let message = format!(
            "Rate limit exceeded: {} allows {}. The call did not run; retry after {seconds} s.",
            self.subject, self.limiter.rate
        );
        Exceeded { message, seconds }
    }
}

pub(super) async fn count(call: &Call<'_>) -> Result<(), Failure> {
    let counted = count_request(call.shared, call.context.caller(), Some(call.entry)).await;
    counted.map_err(|exceeded| Failure::new(FailureKind::RateLimited, exceeded.message))
}

/// A request to a route has no entry.
pub(super) async fn count_request(
    shared: &Shared,
    caller: Option<&Caller>,
    entry: Option<&Entry>,
) -> Result<(), Exceeded> {
    let store = &shared.store;
    if store.is_shared && !store.is_down() {
        let limits = limits(shared, caller, entry).collect();
        return Box::pin(count_in_store(store, limits)).await;
    }
    limits(shared, caller, entry).try_for_each(|limit| limit.count_locally())
}

async fn count_in_store(store: &ServerStore, limits: Vec<Limit<'_>>) -> Result<(), Exceeded> {
    let (shared, local): (Vec<_>, Vec<_>) = limits
        .into_iter()
        .partition(|limit| limit.limiter.is_shared);
    local.iter().try_for_each(Limit::count_locally)?;
    if shared.is_empty() {
        return Ok(());
    }
    let (limits, allowances): (Vec<_>, Vec<_>) = shared
        .iter()
        .flat_map(|limit| iter::repeat(limit).zip(limit.allowances(store)))
        .unzip();
    match store.spend(&allowances).await {
        Ok(refusal) => refusal
            .and_then(|(index, wait)| Some(limits.get(index)?.exceeded(wait)))
            .map_or(Ok(()), Err),
        Err(_) => shared.iter().try_for_each(Limit::count_locally),
    }
}

/// The tenant's comes last, so that one caller's refused calls cost their colleagues nothing.
fn limits<'a>(
    shared: &'a Shared,
    caller: Option<&'a Caller>,
    entry: Option<&'a Entry>,
) -> impl Iterator<Item = Limit<'a>> {
    let settings = &shared.settings;
    let tenant = caller.and_then(Caller::tenant);
    let id = caller.map(Caller::id);
    let of_tenant = tenant.and(settings.tenant_rate.as_ref());
    let of_entry = entry.and_then(|entry| entry.rate.as_ref());
    let name = entry.map_or("", |entry| &*entry.name);
    let kind = entry
        .map(|entry| entry.kind)
        .filter(|kind| *kind != Kind::Tool);
    let organization = "this server, for your whole organization,";
    [
        (settings.rate.as_ref(), "this server", None, id),
        (of_entry, name, kind, id),
        (of_tenant, organization, None, None),
    ]
    .into_iter()
    .filter_map(move |(limiter, subject, kind, id)| {
        Some(Limit {
            limiter: limiter?,
            subject,
            kind,
            whose: (tenant, id),
        })
    })
}
