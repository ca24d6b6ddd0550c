//! Running a handler in a task of its own, so that its call can end even if it never does.

use std::{
    future::{self, poll_fn},
    pin::pin,
    sync::Arc,
    task::Poll,
    time::Duration,
};

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{
    outcome::{EarlyEnd, Failure, FailureKind},
    questions,
    state::Call,
};
use crate::{
    handler::{
        blocking,
        context::{Interruption, current},
        result::{Form, Output, ToolError, ToolErrorKind, ToolResult, ceiling},
        tool::HandlerFuture,
        watchdog::Watched,
    },
    observe::telemetry,
    panic::{self, Panic},
    wire::Refusal,
};

/// How long a call waits for its handler to be dropped. One that blocks its thread cannot be.
const DROP_WAIT: Duration = Duration::from_millis(100);

enum Ended {
    Returned(ToolResult<Output>),
    Interrupted(Interruption),
    Panicked(Panic),
}

/// Runs the handler until it ends or asks, or until the call is cut short.
pub(super) async fn run(
    call: &Call<'_>,
    handler: HandlerFuture,
    arguments: &str,
) -> Result<Form, EarlyEnd> {
    let round = questions::resume(call, arguments)?;
    // However the run is cut short, work that it left on other threads should stop too.
    let cut_short = call.context.stop().drop_guard_ref();
    let started = Instant::now();
    let watched = Watched::new(Arc::clone(&call.entry.name));
    let mut task = spawn(call, handler, Arc::clone(&watched));
    let reason_to_stop = async {
        // Most handlers end at once, and never pay for a timer.
        watched.is_slow.notified().await;
        Box::pin(reason_to_stop(call, started)).await
    };
    let ended = tokio::select! {
        biased;
        ended = &mut task => ended.map_err(|_| Refusal::cancelled())?,
        reason = reason_to_stop => {
            task.abort();
            drop(cut_short);
            let _ = Box::pin(tokio::time::timeout(DROP_WAIT, task)).await;
            return Err(reason);
        }
    };
    let returned = match ended {
        Ended::Returned(returned) => returned,
        Ended::Interrupted(asked) => return questions::interrupt(call, asked, round, arguments),
        Ended::Panicked(panic) => return Err(Failure::panicked(&call.entry.name, panic).into()),
    };
    cut_short.disarm();
    match returned {
        Ok(Output(form)) => Ok(hold(call, form)),
        Err(error) => match error.kind() {
            &ToolErrorKind::OverCeiling { items } => Ok(Form::OverCeiling { items }),
            _ => Err(handler_failed(call, error, round, arguments)),
        },
    }
}

fn hold(call: &Call<'_>, form: Form) -> Form {
    // The `on_oversize` hook may replace a result with too much media, as any other.
    let media_cap = match call.has_oversize_hook() {
        true => usize::MAX,
        false => call.entry.caps.media(),
    };
    ceiling::hold(form, call.ceiling(), media_cap)
}

fn spawn(
    call: &Call<'_>,
    handler: HandlerFuture,
    watched: Arc<Watched>,
) -> AbortOnDropHandle<Ended> {
    let context = call.context.clone();
    let run = async move {
        // In one task, so that questions which the handler asks together go out together.
        let mut run = pin!(async {
            tokio::select! {
                biased;
                returned = handler => Ended::Returned(returned),
                interruption = context.interrupted() => Ended::Interrupted(interruption),
            }
        });
        let mut has_waited = false;
        poll_fn(|task| {
            // A process that wakes from a pause may get here before the task's holder does.
            if context
                .request()
                .task
                .as_ref()
                .is_some_and(|run| run.must_halt())
            {
                return Poll::Pending;
            }
            let polled = watched.poll(|| panic::catch(|| run.as_mut().poll(task)));
            let polled = polled.unwrap_or_else(|panic| Poll::Ready(Ended::Panicked(panic)));
            if polled.is_pending() && !std::mem::replace(&mut has_waited, true) {
                watched.is_slow.notify_one();
            }
            polled
        })
        .await
    };
    let place = call.permit.as_ref().map(|permit| Arc::clone(&permit.place));
    let run = current::as_part_of(Some(call.context.running()), run);
    let run = blocking::holding(place, ceiling::scope(call.ceiling(), run));
    AbortOnDropHandle::new(tokio::spawn(telemetry::in_this_call(run).in_current_span()))
}

async fn reason_to_stop(call: &Call<'_>, started: Instant) -> EarlyEnd {
    let entry = call.entry;
    let name = &call.entry.name;
    let deadline = entry
        .timeout
        .and_then(|timeout| started.checked_add(timeout));
    let cut_off = async {
        let Some(permit) = &call.permit else {
            return future::pending().await;
        };
        tokio::select! {
            () = permit.stops.all.cancelled() => {}
            () = permit.stops.endless_reads.cancelled(),
                if entry.read_only && deadline.is_none() => {}
        }
    };
    tokio::select! {
        biased;
        () = call.context.request().cancel.cancelled(), if entry.read_only => {
            Refusal::cancelled().into()
        }
        () = tokio::time::sleep_until(deadline.unwrap_or(started)), if deadline.is_some() => {
            let ms = entry.timeout.unwrap_or_default().as_millis();
            Failure::new(FailureKind::Timeout, format!("{name}: timed out after {ms} ms.")).into()
        }
        () = cut_off => {
            let advice = if entry.read_only { " Send it again." } else { "" };
            let message = format!("{name}: the server stopped before the call was done.{advice}");
            Failure::new(FailureKind::CutOff, message).into()
        }
    }
}

fn handler_failed(call: &Call<'_>, error: ToolError, round: u32, arguments: &str) -> EarlyEnd {
    match (error.kind(), &call.entry.module.hooks.map_error) {
        (ToolErrorKind::UrlRequired(url), _) => {
            questions::require_url(call, &error.own_message(), url, round, arguments)
        }
        (ToolErrorKind::Unserializable, _) => {
            let message = format!("{}: {error}.", call.entry.name);
            Failure::new(FailureKind::InvalidResult, message).into()
        }
        (_, Some(map_error)) => Failure::from(map_error(error)).into(),
        (_, None) => Failure::from(error).into(),
    }
}
