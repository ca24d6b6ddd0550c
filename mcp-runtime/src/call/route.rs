//! Running the handler of an HTTP route, under the rates, timeout and masking of any call.

use std::{
    future::{self, poll_fn},
    sync::Arc,
    task::{Context, Poll},
    time::Instant,
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderValue, StatusCode, header};
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{masking, rate, shared::Shared};
use crate::{
    catalog::{entry::missing_keys, module::Module},
    handler::{
        blocking,
        context::{CallContext, Origin, Permit, Request, current},
        result::{ToolError, ToolErrorKind, ToolResult},
        route::{Response, Route, StateUnavailable},
        watchdog::Watched,
    },
    observe::{logging, metrics::Metrics},
    panic::{self, Panic},
    wire::Outcome,
};

/// An error may quote the request.
const MAX_MESSAGE_BYTES: usize = 2048;
/// Read-only mode ends only with a restart.
const READ_ONLY_RETRY_SECONDS: u64 = 60;

pub(crate) type RouteFuture = BoxFuture<'static, ToolResult<Response>>;
type Answer = http::Response<Bytes>;

/// One request to a route.
pub(crate) struct RouteCall {
    pub shared: Arc<Shared>,
    pub module: Arc<Module>,
    pub route: Arc<Route>,
}

/// Any end of a request but its handler's response.
struct Failed {
    outcome: Outcome,
    /// For the sender, who may be a stranger.
    message: String,
    retry_after_seconds: Option<u64>,
    panic: Option<Box<Panic>>,
    /// Whether an earlier line of the log has the cause.
    is_logged: bool,
}

impl RouteCall {
    /// Answers the request, and ends its record. `start` gives the handler, and runs none of it.
    pub async fn run(
        self,
        mut origin: Origin,
        start: impl FnOnce(CallContext) -> RouteFuture,
    ) -> Answer {
        let started = Instant::now();
        let _in_flight = self.shared.metrics.as_deref().map(Metrics::begin_call);
        // These stay out of the context, which a handler may hold for ever.
        let permit = origin.permit.take();
        let pending_record = std::mem::take(&mut origin.pending_record);
        let request = Request {
            origin,
            record: pending_record.downgrade(),
            ..Request::default()
        };
        let context = CallContext::new(
            Arc::clone(&self.route.name),
            request,
            Arc::clone(&self.shared.services),
            self.shared.settings.caps.items,
        );
        context.set_module(&self.module.data);
        let answered = match self.admit(&context).await {
            Ok(()) => {
                let handler = start(context.clone());
                self.supervise(&context, handler, permit.as_ref()).await
            }
            Err(failed) => Err(failed),
        };
        let outcome = match &answered {
            Ok(answer) => outcome_of(answer.status()),
            Err(failed) => failed.outcome,
        };
        self.log(&context, outcome, answered.as_ref().err(), started);
        let answer = answered.unwrap_or_else(|failed| failed.answer(&context));
        let is_success = outcome == Outcome::Success;
        pending_record.end_with(outcome, if is_success { answer.body().len() } else { 0 });
        answer
    }

    async fn admit(&self, context: &CallContext) -> Result<(), Failed> {
        if self.route.may_write() && self.shared.catalog.selection.read_only {
            let message = "This request did not run, because it writes and this server is in \
                           read-only mode (MCP_READ_ONLY)";
            return Err(Failed {
                retry_after_seconds: Some(READ_ONLY_RETRY_SECONDS),
                ..Failed::new(Outcome::Unavailable, message)
            });
        }
        if self.route.needs_caller {
            let counted = rate::count_request(&self.shared, context.caller(), None).await;
            counted.map_err(|exceeded| Failed {
                retry_after_seconds: Some(exceeded.seconds),
                ..Failed::new(Outcome::RateLimited, exceeded.message)
            })?;
        }
        // Start-up has refused a key that the configuration lacks, and has named these to the operator.
        let missing = missing_keys(&self.route.requires, &self.module).unwrap_or_default();
        if !missing.is_empty() {
            let message = "This route is not configured; the server's log says what to set";
            return Err(Failed::new(Outcome::NotConfigured, message));
        }
        let audit = self.shared.settings.audit.as_ref();
        if self.route.may_write() && audit.is_some_and(|audit| !audit.is_writable()) {
            return Err(Failed::unavailable(
                "This request did not run, because the server cannot write its audit file",
            ));
        }
        Ok(())
    }

    /// The handler has a task of its own, so that the request ends even if it blocks its thread.
    async fn supervise(
        &self,
        context: &CallContext,
        handler: RouteFuture,
        permit: Option<&Permit>,
    ) -> Result<Answer, Failed> {
        let place = permit.map(|permit| Arc::clone(&permit.place));
        let run = watched(context.clone(), handler, self.route.is_masked);
        let run = blocking::holding(place, current::as_part_of(Some(context.running()), run));
        let span = logging::handler_span(context.request().record.request_ref);
        let task = AbortOnDropHandle::new(tokio::spawn(run.instrument(span)));
        let timeout = self.module.hooks.timeout;
        let timeout = timeout.unwrap_or(Some(self.shared.settings.timeout));
        let stopped = async {
            match permit {
                Some(permit) => permit.stops.all.cancelled().await,
                None => future::pending().await,
            }
        };
        let cut_off = || {
            let message = "The server stopped before this request was done, so it may have run";
            Failed::new(Outcome::CutOff, message)
        };
        let failed = tokio::select! {
            biased;
            ended = task => return ended.unwrap_or_else(|_| Err(cut_off())),
            () = tokio::time::sleep(timeout.unwrap_or_default()), if timeout.is_some() => {
                let ms = timeout.unwrap_or_default().as_millis();
                let message = format!("This request timed out after {ms} ms, and may have run");
                Failed::new(Outcome::Timeout, message)
            }
            () = stopped => cut_off(),
        };
        let _ = context.cut_short().set(());
        Err(failed)
    }

    fn log(
        &self,
        context: &CallContext,
        outcome: Outcome,
        failed: Option<&Failed>,
        started: Instant,
    ) {
        let masker = context.masker();
        let panic = failed.and_then(|failed| failed.panic.as_ref());
        let has_detail = self.shared.settings.log_error_detail;
        let cause = panic.map(|panic| &panic.message);
        let cause = cause.or(failed.map(|failed| &failed.message));
        let detail = cause.filter(|_| has_detail).map(|text| masker.mask(text));
        let backtrace = panic.and_then(|panic| panic.backtrace.as_ref());
        let hint = failed
            .filter(|failed| !failed.is_logged)
            .and_then(|_| logging::hint(has_detail, panic.is_some() && backtrace.is_none()));
        let backtrace = backtrace.map(|frames| masker.mask(&frames.to_string()).into_owned());
        macro_rules! event {
            ($level:ident) => {
                tracing::$level!(
                    requestRef =
                        (context.request().record.request_ref).map(tracing::field::display),
                    durationMs = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX),
                    outcome = outcome.as_str(),
                    location = panic.and_then(|panic| panic.location.as_deref()),
                    detail = detail.as_deref(),
                    hint,
                    backtrace,
                    "Route result: {}",
                    self.route.name
                )
            };
        }
        match outcome {
            Outcome::Success => event!(info),
            _ if status_of(outcome).is_client_error() => event!(warn),
            _ => event!(error),
        }
    }
}

async fn watched(
    context: CallContext,
    handler: RouteFuture,
    is_masked: bool,
) -> Result<Answer, Failed> {
    let mut watched = Watched::new(context.name().into());
    let mut handler = Some(handler);
    poll_fn(|task| {
        let poll = || poll_once(&context, &mut handler, is_masked, task);
        watched.poll(|| panic::catch(poll)).unwrap_or_else(|panic| {
            Poll::Ready(Err(Failed {
                panic: Some(Box::new(panic)),
                ..Failed::new(Outcome::Panic, "The route's handler panicked")
            }))
        })
    })
    .await
}

/// Dropping the handler and showing its error also run its author's code, so both are done here.
fn poll_once(
    context: &CallContext,
    handler: &mut Option<RouteFuture>,
    is_masked: bool,
    task: &mut Context<'_>,
) -> Poll<Result<Answer, Failed>> {
    let returned = match handler.as_mut().map(|handler| handler.as_mut().poll(task)) {
        Some(Poll::Ready(returned)) => returned,
        _ if context.interruption(task.waker()).is_some() => Err(ToolError::new(
            "the route's handler asked a question or began a task, which only an MCP call can",
        )),
        _ => return Poll::Pending,
    };
    *handler = None;
    let answer = returned.and_then(|response| {
        let finished = response.finish(is_masked.then(|| context.masker()));
        finished.map_err(|problem| format!("the route's response cannot be sent: {problem}").into())
    });
    Poll::Ready(answer.map_err(Failed::of_handler))
}

impl Failed {
    fn new(outcome: Outcome, message: impl Into<String>) -> Self {
        Self {
            outcome,
            message: message.into(),
            retry_after_seconds: None,
            panic: None,
            is_logged: false,
        }
    }

    fn unavailable(message: impl Into<String>) -> Self {
        Self {
            retry_after_seconds: Some(5),
            ..Self::new(Outcome::Unavailable, message)
        }
    }

    /// Only an error that is about the request is shown to its sender. Any other goes to the log.
    fn of_handler(error: ToolError) -> Self {
        match error.kind() {
            ToolErrorKind::InvalidArgument => {
                Self::new(Outcome::InvalidArguments, error.own_message())
            }
            ToolErrorKind::NotFound => Self::new(Outcome::NotFound, error.own_message()),
            _ if error.downcast_ref::<StateUnavailable>().is_some() => Self {
                is_logged: true,
                ..Self::unavailable(ToolError::internal(error).own_message())
            },
            _ => Self {
                is_logged: true,
                ..Self::new(Outcome::Error, ToolError::internal(error).own_message())
            },
        }
    }

    fn answer(&self, context: &CallContext) -> Answer {
        let message = context.masker().mask(&self.message);
        let message = masking::shorten(&message, MAX_MESSAGE_BYTES);
        let body = json!({"error": self.outcome.as_str(), "error_description": message});
        let mut answer = Answer::new(body.to_string().into());
        *answer.status_mut() = status_of(self.outcome);
        let headers = answer.headers_mut();
        let json = HeaderValue::from_static("application/json");
        headers.insert(header::CONTENT_TYPE, json);
        if let Some(seconds) = self.retry_after_seconds {
            headers.insert(header::RETRY_AFTER, seconds.into());
        }
        answer
    }
}

fn status_of(outcome: Outcome) -> StatusCode {
    match outcome {
        Outcome::InvalidArguments | Outcome::InvalidRequest => StatusCode::BAD_REQUEST,
        Outcome::Unauthenticated => StatusCode::UNAUTHORIZED,
        Outcome::Forbidden => StatusCode::FORBIDDEN,
        Outcome::NotFound => StatusCode::NOT_FOUND,
        Outcome::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        Outcome::Unavailable | Outcome::NotConfigured | Outcome::CutOff => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        Outcome::Timeout => StatusCode::GATEWAY_TIMEOUT,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// For the record of a response that the handler chose.
fn outcome_of(status: StatusCode) -> Outcome {
    match status {
        StatusCode::UNAUTHORIZED => Outcome::Unauthenticated,
        StatusCode::FORBIDDEN => Outcome::Forbidden,
        StatusCode::NOT_FOUND => Outcome::NotFound,
        StatusCode::TOO_MANY_REQUESTS => Outcome::RateLimited,
        StatusCode::SERVICE_UNAVAILABLE => Outcome::Unavailable,
        _ if status.is_client_error() => Outcome::InvalidRequest,
        _ if status.is_server_error() => Outcome::Error,
        _ => Outcome::Success,
    }
}
