//! Running a handler apart from its call, so that the call can end even if the handler never does.

use std::{
    future::{self, poll_fn},
    pin::pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::{sync::oneshot, time::Instant};
use tracing::Instrument;

use super::{
    outcome::{EarlyEnd, Failure, FailureKind},
    questions,
    state::Call,
};
use crate::{
    handler::{
        blocking,
        context::{CallContext, Interruption, Outbox, current},
        first_poll,
        result::{Form, Output, ToolError, ToolErrorKind, ToolResult, ceiling},
        tool::HandlerFuture,
        watchdog::Watched,
    },
    observe::{logging, telemetry},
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

/// However a run is cut short, its handler is dropped, and work that it left on other threads is
/// told to stop.
struct CutShortOnDrop<'a>(Option<&'a CallContext>);

impl Drop for CutShortOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(context) = self.0 {
            let _ = context.cut_short().set(());
        }
    }
}

/// Runs the handler until it ends or asks, or until the call is cut short.
pub(super) async fn run(
    call: &Call<'_>,
    handler: HandlerFuture,
    arguments: &str,
) -> Result<Form, EarlyEnd> {
    let round = questions::resume(call, arguments)?;
    let mut cut_short = CutShortOnDrop(Some(&call.context));
    let started = Instant::now();
    let (sender, mut receiver) = oneshot::channel();
    let handler = supervised(call, handler, sender);
    let outbox = call.context.request().outbox.as_deref();
    if outbox.is_some_and(Outbox::wants_log) {
        // Log messages are not throttled, so they must be sent while the handler is still running.
        tokio::spawn(handler);
    } else {
        first_poll::start(handler).await;
    }
    let ended = match receiver.try_recv() {
        Ok(ended) => ended,
        Err(oneshot::error::TryRecvError::Closed) => return Err(Refusal::cancelled().into()),
        // Most handlers end at once, and never pay for a timer.
        Err(oneshot::error::TryRecvError::Empty) => Box::pin(wait(call, receiver, started)).await?,
    };
    let returned = match ended {
        Ended::Returned(returned) => returned,
        Ended::Interrupted(asked) => return questions::interrupt(call, asked, round, arguments),
        Ended::Panicked(panic) => return Err(Failure::panicked(&call.entry.name, panic).into()),
    };
    cut_short.0 = None;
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

async fn wait(
    call: &Call<'_>,
    mut receiver: oneshot::Receiver<Ended>,
    started: Instant,
) -> Result<Ended, EarlyEnd> {
    tokio::select! {
        biased;
        ended = &mut receiver => ended.map_err(|_| Refusal::cancelled().into()),
        reason = reason_to_stop(call, started) => {
            let _ = call.context.cut_short().set(());
            let _ = tokio::time::timeout(DROP_WAIT, receiver).await;
            Err(reason)
        }
    }
}

/// The handler, with all that it may look up about its call. `sender` is used or dropped only
/// after the handler has been dropped.
fn supervised(
    call: &Call<'_>,
    handler: HandlerFuture,
    sender: oneshot::Sender<Ended>,
) -> BoxFuture<'static, ()> {
    let run = watched(call.context.clone(), Arc::clone(&call.entry.name), handler);
    let place = call.permit.as_ref().map(|permit| Arc::clone(&permit.place));
    let run = current::as_part_of(Some(call.context.running()), run);
    let run = blocking::holding(place, ceiling::scope(call.ceiling(), run));
    let span = logging::handler_span(call.pending_record.request_ref());
    let run = telemetry::in_this_call(run).instrument(span);
    Box::pin(run.map(|ended| {
        if let Some(ended) = ended {
            let _ = sender.send(ended);
        }
    }))
}

/// Gives `None` if the call was cut short.
async fn watched(context: CallContext, name: Arc<str>, handler: HandlerFuture) -> Option<Ended> {
    let mut watched = Watched::new(name);
    let mut handler = Some(handler);
    let mut cut_short = pin!(context.cut_short().wait());
    poll_fn(|task| {
        if context.cut_short().initialized() {
            return Poll::Ready(None);
        }
        // A process that wakes from a pause may get here before the task's holder does.
        let task_run = context.request().task.as_ref();
        if !task_run.is_some_and(|run| run.must_halt()) {
            let poll = || poll_once(&context, &mut handler, task);
            match watched.poll(|| panic::catch(poll)) {
                Ok(None) => {}
                Ok(ended) => return Poll::Ready(ended),
                Err(panic) => return Poll::Ready(Some(Ended::Panicked(panic))),
            }
        }
        cut_short.as_mut().poll(task).map(|_| None)
    })
    .await
}

/// Drops the handler when it ends, since that too runs its author's code.
fn poll_once(
    context: &CallContext,
    handler: &mut Option<HandlerFuture>,
    task: &mut Context<'_>,
) -> Option<Ended> {
    let ended = match handler.as_mut()?.as_mut().poll(task) {
        Poll::Ready(returned) => Ended::Returned(returned),
        // This is asked after the poll, so that questions which are asked together go out together.
        Poll::Pending => Ended::Interrupted(context.interruption(task.waker())?),
    };
    *handler = None;
    Some(ended)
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
