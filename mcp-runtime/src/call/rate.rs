//! Holding calls to the rates of their caller, their tool and their tenant.

use std::{iter, time::Duration};

use super::{
    outcome::{Failure, FailureKind},
    state::Call,
};
use crate::{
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

impl Limit<'_> {
    fn count_locally(&self) -> Result<(), Failure> {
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

    fn exceeded(&self, wait: Duration) -> Failure {
        let seconds = seconds_to_wait(wait);
        let message = format!(
            "Rate limit exceeded: {} allows {}. The call did not run; retry after {seconds} s.",
            self.subject, self.limiter.rate
        );
        Failure::new(FailureKind::RateLimited, message)
    }
}

pub(super) async fn count(call: &Call<'_>) -> Result<(), Failure> {
    let store = &call.shared.store;
    if store.is_shared && !store.is_down() {
        return Box::pin(count_in_store(call)).await;
    }
    limits(call).try_for_each(|limit| limit.count_locally())
}

async fn count_in_store(call: &Call<'_>) -> Result<(), Failure> {
    let (shared, local): (Vec<_>, Vec<_>) = limits(call).partition(|limit| limit.limiter.is_shared);
    local.iter().try_for_each(Limit::count_locally)?;
    if shared.is_empty() {
        return Ok(());
    }
    let store = &call.shared.store;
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
fn limits<'a>(call: &'a Call<'_>) -> impl Iterator<Item = Limit<'a>> {
    let settings = &call.shared.settings;
    let caller = call.context.caller();
    let tenant = caller.and_then(Caller::tenant);
    let id = caller.map(Caller::id);
    let of_tenant = tenant.and(settings.tenant_rate.as_ref());
    let kind = Some(call.entry.kind).filter(|kind| *kind != Kind::Tool);
    let organization = "this server, for your whole organization,";
    [
        (settings.rate.as_ref(), "this server", None, id),
        (call.entry.rate.as_ref(), &*call.entry.name, kind, id),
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
