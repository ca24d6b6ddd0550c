//! Whether a call may run.

use std::sync::Arc;

use super::{
    outcome::{EarlyEnd, Failure, FailureKind},
    rate,
    shared::Shared,
    state::Call,
};
use crate::{
    catalog::{not_found, policy},
    handler::{
        context::{Origin, Request},
        hooks::{Action, Denial, Kind},
    },
    wire::{Outcome, Refusal},
};

/// What can be decided without the arguments: visibility, scopes, rates and configuration.
pub(super) async fn admit(call: &Call<'_>) -> Result<(), EarlyEnd> {
    let entry = call.entry;
    let request = call.context.request();
    authorize(call, Action::See, "").await?;
    entry.check_scopes(&request.origin)?;
    // A task was counted when it started.
    if request.task.is_none() {
        rate::count(call).await?;
    }
    for key in &entry.requires {
        call.context.touch_credential(key);
    }
    if !entry.missing.is_empty() {
        let server = entry.module.data.name();
        let keys = entry.missing.join(", ");
        let message = format!("{server} is not configured: set {keys}");
        return Err(Failure::new(FailureKind::NotConfigured, message).into());
    }
    let audit = call.shared.settings.audit.as_ref();
    if !entry.read_only && audit.is_some_and(|audit| !audit.is_writable()) {
        let what = match request.follows_write() {
            true => "could not go on",
            false => "did not run",
        };
        let message = format!(
            "{} {what}, because the server cannot write its audit file. Try again later.",
            entry.name
        );
        return Err(Failure::new(FailureKind::Unavailable, message).into());
    }
    Ok(())
}

/// `arguments` are left out for [`Action::See`].
pub(super) async fn authorize(
    call: &Call<'_>,
    action: Action,
    arguments: &str,
) -> Result<(), EarlyEnd> {
    if !call.entry.has_policy() {
        return Ok(());
    }
    let origin = &call.context.request().origin;
    let access = match (action, call.entry.access(origin.caller.as_ref(), call.uri)) {
        (Action::See, to_see) => to_see,
        (Action::Use, to_see) => to_see.then(action, &call.entry.input.with_defaults(arguments)),
        (_, to_see) => to_see.then(action, arguments),
    };
    let verdict = Box::pin(policy::ask(call.entry, access, call.shared.masker())).await;
    let kind = match verdict {
        Err(Denial::Failed(_)) => FailureKind::Undecided,
        _ => FailureKind::Denied,
    };
    match (verdict, &call.context.request().alias) {
        (Ok(()), _) => Ok(()),
        // The real name would show that the tool exists.
        (Err(Denial::Hidden), Some(alias)) => Err(not_found::named(Kind::Tool, alias, None).into()),
        (Err(denial), _) => Err(
            match policy::explain(denial, call.entry, call.uri, origin) {
                Ok(refusal) => refusal.into(),
                Err(reason) => Failure::new(kind, reason).into(),
            },
        ),
    }
}

/// To hear that a resource changed, a caller must also be allowed to read it.
pub(crate) async fn authorize_subscription(
    shared: &Arc<Shared>,
    uri: &str,
    origin: &Origin,
) -> Result<(), Refusal> {
    let (resource, variables) = shared.catalog.find_resource(uri)?;
    let entry = &resource.entry;
    if !entry.has_policy() {
        return entry.check_scopes(origin);
    }
    let ask = async |access| {
        let denial = policy::ask(entry, access, shared.masker()).await;
        denial.map_err(|denial| {
            policy::explain(denial, entry, Some(uri), origin).unwrap_or_else(|reason| {
                Refusal::new(Refusal::INVALID_REQUEST, reason).ending_as(Outcome::Denied)
            })
        })
    };
    let to_see = entry.access(origin.caller.as_ref(), Some(uri));
    ask(to_see.clone()).await?;
    entry.check_scopes(origin)?;
    // A URI whose variables do not fit can never be read.
    let variables = Call::new(shared, entry, Request::default())
        .repair(&variables)
        .map_err(|_| not_found::resource(uri))?;
    let variables = entry.input.with_defaults(&variables);
    ask(to_see.clone().then(Action::Use, &variables)).await?;
    ask(to_see.then(Action::Subscribe, &variables)).await
}
