//! A tool call, from its arguments to its finished result.

mod arguments;
mod definition;
mod draft;
#[cfg(feature = "http")]
mod headers;
mod large_integer;
mod limit;
mod once;
mod oversize;
mod paging;
mod result;
mod text;

use std::{borrow::Cow, pin::pin, sync::Arc};

use tracing::Instrument;

use arguments::Arguments;
#[cfg(feature = "testing")]
pub(crate) use definition::SCOPES_KEY;
pub(crate) use definition::ToolEntry;
#[cfg(all(feature = "http", feature = "testing"))]
pub(crate) use headers::check_header_arguments;
#[cfg(feature = "http")]
pub(crate) use headers::header_text;
use paging::Place;
use result::Held;
pub(super) use result::{EARLIER_RUN, MAY_HAVE_RUN};

use super::{
    Finished, Pipeline, Refusal,
    call::Call,
    log::CallLog,
    outcome::{EarlyEnd, Failure, FailureKind},
    perform::Resumed,
    tasks,
};
use crate::{
    handler::context::Request,
    handler::result::Form,
    observe::telemetry::{CallSpan, Operation},
    panic,
};

struct ToolCall<'a> {
    call: Call<'a>,
    tool: &'a ToolEntry,
    pipeline: &'a Arc<Pipeline>,
}

impl Pipeline {
    /// `arguments` is the text of a JSON object. Dropping the future cancels the call.
    pub async fn call_tool(
        self: &Arc<Self>,
        name: &str,
        arguments: &str,
        mut request: Request,
    ) -> Result<Finished, Refusal> {
        let mut tool = self.find_tool(name, &request)?;
        let mut arguments = Cow::Borrowed(arguments);
        if tool.is_forwarder()
            && let Some(named) = Box::pin(self.forwarded(&tool, &arguments, &mut request)).await?
        {
            (tool, arguments) = (named.0, named.1.into());
        }
        if tool.entry.read_only {
            return self.call_found(&tool, &arguments, request).await;
        }
        // A task of its own, so that a write is never cut in half by whoever was waiting for it.
        let abandoned = request.cancel.clone().drop_guard();
        let (pipeline, arguments) = (Arc::clone(self), arguments.into_owned());
        let write = async move { pipeline.call_found(&tool, &arguments, request).await };
        let outcome = tokio::spawn(write.in_current_span()).await;
        abandoned.disarm();
        outcome.unwrap_or_else(|_| Err(Refusal::cancelled()))
    }

    pub(super) fn find_tool(
        &self,
        name: &str,
        request: &Request,
    ) -> Result<Arc<ToolEntry>, Refusal> {
        let tool = self.catalog.tool(name, request.caller());
        tool.map_err(|it| self.unknown_target(Operation::CallTool, request, it))
    }

    pub(super) async fn call_found(
        self: &Arc<Self>,
        tool: &ToolEntry,
        arguments: &str,
        request: Request,
    ) -> Result<Finished, Refusal> {
        let call = Call::new(self, &tool.entry, request);
        let this = ToolCall {
            call,
            tool,
            pipeline: self,
        };
        let span = CallSpan::start(Operation::CallTool, &this.call.context);
        let log = CallLog::start(&this.call, arguments.len());
        let outcome = span
            .around(this.call.contain(pin!(this.steps(arguments))))
            .await;
        log.finish(&this.call, &outcome);
        EarlyEnd::settle(outcome, span, |failure| Ok(this.failure_result(failure)))
    }
}

/// Whether the tool is configured, and takes arguments that another release may have accepted.
pub(super) fn takes(
    pipeline: &Arc<Pipeline>,
    tool: &ToolEntry,
    arguments: &str,
    request: &Request,
) -> bool {
    let this = ToolCall {
        call: Call::new(pipeline, &tool.entry, request.clone()),
        tool,
        pipeline,
    };
    // A panic in the author's code is reported by the run that meets it.
    let is_valid = || this.clamp(arguments).validate(&this.call).is_ok();
    tool.entry.missing.is_empty() && panic::catch(is_valid).unwrap_or(true)
}

impl ToolCall<'_> {
    async fn steps(&self, sent: &str) -> Result<Finished, EarlyEnd> {
        let call = &self.call;
        call.admit().await?;
        #[cfg(feature = "http")]
        self.check_headers(sent)?;
        let mut arguments = self.clamp(sent);
        arguments.validate(call)?;
        self.refuse_rounded(sent)?;
        #[cfg(feature = "http")]
        self.check_headers_after_repair(&arguments.json)?;
        self.refuse_markers(&arguments.json)?;
        let place = self.find_place(&mut arguments)?;
        if self.can_be_replayed() {
            Box::pin(self.once(&arguments.json, self.answer(sent, &arguments, place))).await
        } else {
            self.answer(sent, &arguments, place).await
        }
    }

    async fn answer(
        &self,
        sent: &str,
        arguments: &Arguments<'_>,
        place: Option<Place<'_>>,
    ) -> Result<Finished, EarlyEnd> {
        let (call, mut task) = (&self.call, None);
        let pages_text = self.tool.spec().pages_text;
        let position = (place.as_ref().filter(|_| !pages_text)).and_then(Place::position);
        let cursor_name = self.cursor_name();
        let resumed = position.map(|position| Resumed {
            position,
            cursor_name,
        });
        if let Some(spec) = self.tool.spec().task
            && tasks::may_start(call, spec)?
        {
            call.context.allow_task();
            task = Some(spec);
        }
        let form = if task.is_some_and(|it| !it.manual) {
            // A call that could never run is told so now, and not through a task.
            drop(Box::pin(call.prepare(&arguments.json, resumed)).await?);
            Form::Deferred
        } else {
            call.perform(&arguments.json, resumed).await?
        };
        let held = match (form, place, task) {
            (Form::Page(page), Some(place), _) => self.page_result(&*page, &place),
            (Form::Parts(parts), Some(place), _) if pages_text && text::is_text(&parts) => {
                self.text_result(parts, &place)
            }
            (Form::Parts(parts), ..) => self.plain_result(parts, arguments.clamped),
            (Form::OverCeiling { items }, ..) => Err(self.over_ceiling(items)),
            (Form::OverMediaCap { bytes }, ..) => Err(Failure::new(
                FailureKind::TooLarge,
                self.over_media_cap(bytes),
            )),
            (Form::Deferred, _, Some(task)) => {
                let started = Box::pin(tasks::start(self.pipeline, call, task, sent));
                started.await.map(Held::Fits)
            }
            _ => Err(call.wrong_form()),
        };
        match held? {
            Held::Fits(finished) => Ok(finished),
            Held::Over(draft, message) => {
                Ok(Box::pin(self.oversize_result(*draft, message, &arguments.json)).await?)
            }
        }
    }

    /// A model that reads a masked file and saves it would otherwise destroy the real secret.
    fn refuse_markers(&self, arguments: &str) -> Result<(), Failure> {
        let entry = self.call.entry;
        if entry.read_only || !entry.mask {
            return Ok(());
        }
        match self.call.context.masker().marker_in(arguments) {
            None => Ok(()),
            Some(marker) => Err(Failure::new(
                FailureKind::InvalidArguments,
                format!(
                    "Invalid arguments: they hold {marker}, the marker of a masked secret. Writing it would \
                     replace the real value, so the call did not run. Leave that part out, or ask the user to edit it."
                ),
            )),
        }
    }
}
