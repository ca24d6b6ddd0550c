//! The steps of a call, for a handler of a kind that an extension serves. The extension puts them
//! together, and makes the result.

use std::{any::Any, pin::pin};

pub(crate) use super::respond::refusal_for;
use super::{
    admission,
    log::CallLog,
    outcome::{EarlyEnd, Failure},
    perform::{self, Resumed},
    state::Call,
};
use crate::handler::{hooks::Action, result::Form};

/// Admits a request, and gives its arguments once they are valid.
pub(crate) async fn admit(call: &Call<'_>, sent: &str) -> Result<String, EarlyEnd> {
    admission::admit(call).await?;
    let arguments = call.validate(sent)?.into_owned();
    let checked = call.entry.input.refuse_rounded(sent, &|_| false);
    checked.map_err(Failure::invalid_input)?;
    Ok(arguments)
}

/// Admits a call that the server makes for an earlier request. It counts against no rate.
pub(crate) async fn admit_again(call: &Call<'_>) -> Result<(), EarlyEnd> {
    check_visible(call).await?;
    Ok(call.entry.check_scopes(&call.context.request().origin)?)
}

/// Refuses a handler that the policy hides, as if it did not exist.
pub(crate) async fn check_visible(call: &Call<'_>) -> Result<(), EarlyEnd> {
    admission::authorize(call, Action::See, "").await
}

/// Asks the policy as [`run`] would, and does not run the handler.
#[cfg(feature = "webhooks")]
pub(crate) async fn authorize(call: &Call<'_>, arguments: &str) -> Result<(), EarlyEnd> {
    perform::prepare(call, arguments, None).await.map(drop)
}

/// `position` is the handler's own, as JSON.
pub(crate) async fn run(
    call: &Call<'_>,
    arguments: &str,
    position: Option<&str>,
) -> Result<Box<dyn Any + Send>, EarlyEnd> {
    let resumed = position.map(|position| Resumed {
        position,
        cursor_name: "cursor",
    });
    match perform::perform(call, arguments, resumed).await? {
        Form::Extension(returned) => Ok(returned),
        _ => Err(call.wrong_form().into()),
    }
}

/// Runs the work for a request, with its log lines and its record. It gives the text of the result.
pub(crate) async fn logged(
    call: &Call<'_>,
    sent: &str,
    work: impl Future<Output = Result<String, EarlyEnd>>,
) -> Result<String, EarlyEnd> {
    logged_as(call, sent, work, String::len).await
}

/// [`logged`], for work that gives something else, whose size `bytes` tells.
pub(crate) async fn logged_as<T>(
    call: &Call<'_>,
    sent: &str,
    work: impl Future<Output = Result<T, EarlyEnd>>,
    bytes: fn(&T) -> usize,
) -> Result<T, EarlyEnd> {
    let log = CallLog::start(call, sent.len());
    let outcome = call.contain(pin!(work)).await;
    match &outcome {
        Ok(result) => log.succeeded(call, bytes(result)),
        Err(end) => log.ended_early(call, end),
    }
    outcome
}

/// Logs and records a call that no request asked for, once it has turned out to be of interest.
pub(crate) fn log_unasked(call: &Call<'_>, method: &str, bytes: usize) {
    start_unasked(call, method).succeeded(call, bytes);
}

/// The same for one that failed.
pub(crate) fn log_unasked_failure(call: &Call<'_>, method: &str, end: &EarlyEnd) {
    start_unasked(call, method).ended_early(call, end);
}

fn start_unasked(call: &Call<'_>, method: &str) -> CallLog {
    call.pending_record.note(|record| {
        record
            .caller
            .clone_from(&call.context.request().origin.caller);
        record.method = Some(method.to_owned());
        record.name = Some(call.entry.name.to_string());
        record.is_name_known = true;
    });
    CallLog::start(call, 0)
}
