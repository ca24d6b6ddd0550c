//! Asking the rules of `Server::authorize`.

use std::{future::poll_fn, pin::pin, sync::Arc, task::Poll, time::Duration};

use futures_util::future::join_all;

use super::{
    Pipeline, Refusal,
    call::Call,
    catalog,
    entry::Entry,
    outcome::{EarlyEnd, Failure, FailureKind},
    resources,
    watchdog::Watched,
};
use crate::{
    handler::context::{Caller, Origin, Request},
    handler::hooks::{Access, Action, Denial, Denied},
    panic,
    wire::Outcome,
};

const RULE_TIMEOUT: Duration = Duration::from_secs(5);

impl Entry {
    pub(super) fn has_policy(&self) -> bool {
        !self.module.hooks.rules.is_empty()
    }

    fn access(&self, caller: Option<&Arc<Caller>>, uri: Option<&str>) -> Access {
        Access::to_see(caller.cloned(), Arc::clone(self.target()), uri)
    }
}

impl Pipeline {
    /// Whether any module has a rule.
    pub fn has_policy(&self) -> bool {
        self.catalog.has_policy()
    }

    /// Whether a request may need scopes that cannot be told from the name that it asks for.
    #[cfg(feature = "http")]
    pub fn finds_scopes_late(&self) -> bool {
        self.has_policy() || self.settings.searches_tools || self.shelf.is_some()
    }

    /// Those of a list that the caller may see. `entry` also gives a resource's URI.
    pub(super) async fn visible<T>(
        &self,
        all: Vec<T>,
        caller: Option<&Arc<Caller>>,
        entry: fn(&T) -> (&Entry, Option<&str>),
    ) -> Vec<T> {
        if !self.has_policy() {
            return all;
        }
        let verdicts = all.into_iter().map(|item| async move {
            let (entry, uri) = entry(&item);
            let verdict = self.ask_rules(entry, entry.access(caller, uri)).await;
            verdict.is_ok().then_some(item)
        });
        join_all(verdicts).await.into_iter().flatten().collect()
    }

    /// To hear that a resource changed, a caller must also be allowed to read it.
    pub async fn authorize_subscription(&self, uri: &str, origin: &Origin) -> Result<(), Refusal> {
        let (resource, variables) = self.find_resource(uri)?;
        let entry = &resource.entry;
        if !entry.has_policy() {
            return entry.check_scopes(origin);
        }
        let ask = async |access| {
            let denial = self.ask_rules(entry, access).await;
            denial.map_err(|denial| {
                explain(denial, entry, Some(uri), origin).unwrap_or_else(|failure| {
                    Refusal::new(Refusal::INVALID_REQUEST, failure.message)
                        .ending_as(Outcome::Denied)
                })
            })
        };
        let to_see = entry.access(origin.caller.as_ref(), Some(uri));
        ask(to_see.clone()).await?;
        entry.check_scopes(origin)?;
        // A URI whose variables do not fit can never be read.
        let variables = Call::new(self, entry, Request::default())
            .repair(&variables)
            .map_err(|_| resources::not_found(uri))?;
        ask(to_see.clone().then(Action::Use, &variables)).await?;
        ask(to_see.then(Action::Subscribe, &variables)).await
    }

    /// Whether this caller could still make a call that they once made. An error is for the model.
    pub(super) async fn authorize_again(
        &self,
        entry: &Entry,
        arguments: &str,
        origin: &Origin,
    ) -> Result<(), String> {
        let ask = async |access| {
            let denial = self.ask_rules(entry, access).await;
            denial.map_err(|denial| match explain(denial, entry, None, origin) {
                Ok(refusal) => refusal.message,
                Err(failure) => failure.message,
            })
        };
        let to_see = entry.access(origin.caller.as_ref(), None);
        ask(to_see.clone()).await?;
        entry.check_scopes(origin).map_err(|it| it.message)?;
        ask(to_see.then(Action::Use, arguments)).await
    }

    /// Every rule must agree. One that fails, panics or is late denies.
    async fn ask_rules(&self, entry: &Entry, access: Access) -> Result<(), Denial> {
        let mut asking = pin!(async {
            for rule in &entry.module.hooks.rules {
                rule(access.clone()).await?;
            }
            Ok(())
        });
        let watched = Watched::new("The rule given to `authorize`".into());
        let contained = poll_fn(|task| {
            let polled = watched.poll(|| panic::catch(|| asking.as_mut().poll(task)));
            polled.unwrap_or_else(|panic| {
                let place = panic.location.unwrap_or_default();
                Poll::Ready(Err(Denied::from(format!("it panicked at {place}"))))
            })
        });
        let verdict = tokio::time::timeout(RULE_TIMEOUT, contained).await;
        let verdict = verdict.unwrap_or_else(|_| Err("it did not answer in time".into()));
        if let Err(Denied(Denial::Failed(why))) = &verdict {
            let why = self.masker().mask(why);
            tracing::error!(
                "The rule given to `authorize` failed for {}: {why}",
                entry.name
            );
        }
        verdict.map_err(|denied| denied.0)
    }
}

impl Call<'_> {
    /// `arguments` are left out for [`Action::See`].
    pub(super) async fn authorize(&self, action: Action, arguments: &str) -> Result<(), EarlyEnd> {
        if !self.entry.has_policy() {
            return Ok(());
        }
        let origin = &self.context.request().origin;
        let access = match (action, self.entry.access(origin.caller.as_ref(), self.uri)) {
            (Action::See, to_see) => to_see,
            (_, to_see) => to_see.then(action, arguments),
        };
        let verdict = Box::pin(self.pipeline.ask_rules(self.entry, access)).await;
        verdict.map_err(
            |denial| match explain(denial, self.entry, self.uri, origin) {
                Ok(refusal) => refusal.into(),
                Err(failure) => failure.into(),
            },
        )
    }
}

/// A reason is a failure, which the model reads. Any other denial is a refusal.
fn explain(
    denial: Denial,
    entry: &Entry,
    uri: Option<&str>,
    origin: &Origin,
) -> Result<Refusal, Failure> {
    let denied = |why| {
        Failure::new(
            FailureKind::Denied,
            format!("{}: access denied. {why}", entry.name),
        )
    };
    match (denial, uri) {
        (Denial::Hidden, Some(uri)) => Ok(resources::not_found(uri)),
        (Denial::Hidden, None) => Ok(catalog::not_found(entry.kind, &entry.name, None)),
        (Denial::Because(reason), _) => Err(denied(reason.as_str())),
        (Denial::Failed(_), _) => Err(denied("The server could not check it; try again later.")),
        (Denial::Scopes(scopes), _) => Ok(entry.ask_for_scopes(scopes, origin)),
    }
}
