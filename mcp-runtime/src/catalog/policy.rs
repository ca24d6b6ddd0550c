//! Asking the rules of `Server::authorize`.

use std::{future::poll_fn, pin::pin, task::Poll, time::Duration};

use super::{entry::Entry, not_found};
use crate::{
    handler::{
        context::Origin,
        hooks::{Access, Action, Denial, Denied},
        watchdog::Watched,
    },
    mask::Masker,
    panic,
    wire::Refusal,
};

const RULE_TIMEOUT: Duration = Duration::from_secs(5);

/// Whether this caller could still make a call that they once made. An error is for the model.
pub(crate) async fn authorize_again(
    entry: &Entry,
    arguments: &str,
    origin: &Origin,
    masker: &Masker,
) -> Result<(), String> {
    let check = async |access| {
        let denial = ask(entry, access, masker).await;
        denial.map_err(|denial| match explain(denial, entry, None, origin) {
            Ok(refusal) => refusal.message,
            Err(reason) => reason,
        })
    };
    let to_see = entry.access(origin.caller.as_ref(), None);
    check(to_see.clone()).await?;
    entry
        .check_scopes(origin)
        .map_err(|refusal| refusal.message)?;
    check(to_see.then(Action::Use, &entry.input.with_defaults(arguments))).await
}

/// Every rule must agree. One that fails, panics or is late denies.
pub(crate) async fn ask(entry: &Entry, access: Access, masker: &Masker) -> Result<(), Denial> {
    let mut asking = pin!(async {
        for rule in &entry.module.hooks.rules {
            rule(access.clone()).await?;
        }
        Ok(())
    });
    let mut watched = Watched::new("The rule given to `authorize`".into());
    let contained = poll_fn(|task| {
        let polled = watched.poll(|| panic::catch(|| asking.as_mut().poll(task)));
        polled.unwrap_or_else(|panic| {
            let location = panic.location.unwrap_or_default();
            Poll::Ready(Err(Denied::from(format!("it panicked at {location}"))))
        })
    });
    let verdict = tokio::time::timeout(RULE_TIMEOUT, contained).await;
    let verdict = verdict.unwrap_or_else(|_| Err("it did not answer in time".into()));
    if let Err(Denied(Denial::Failed(why))) = &verdict {
        let why = masker.mask(why);
        tracing::error!(
            "The rule given to `authorize` failed for {}: {why}",
            entry.name
        );
    }
    verdict.map_err(|denied| denied.0)
}

/// The error is a reason, which the model reads. Any other denial is a refusal.
pub(crate) fn explain(
    denial: Denial,
    entry: &Entry,
    uri: Option<&str>,
    origin: &Origin,
) -> Result<Refusal, String> {
    let denied = |why| format!("{}: access denied. {why}", entry.name);
    match (denial, uri) {
        (Denial::Hidden, Some(uri)) => Ok(not_found::resource(uri)),
        (Denial::Hidden, None) => Ok(not_found::named(entry.kind, &entry.name, None)),
        (Denial::Because(reason), _) => Err(denied(reason.as_str())),
        (Denial::Failed(_), _) => Err(denied("The server could not check it; try again later.")),
        (Denial::Scopes(scopes), _) => Ok(entry.ask_for_scopes(scopes, origin)),
    }
}
