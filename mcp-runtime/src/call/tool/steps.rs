//! The steps of a tool call, in their order.

use std::{borrow::Cow, pin::pin, sync::Arc};

use tokio::sync::oneshot;
use tracing::Instrument;

use super::{
    arguments::{self, Arguments},
    large_integer, once, oversize,
    paging::{self, PageRequest},
    result::{self, Capped},
    state::ToolCall,
    text,
};
#[cfg(feature = "http")]
use crate::catalog::headers;
use crate::{
    call::{
        admission,
        log::CallLog,
        outcome::{EarlyEnd, Failure, FailureKind},
        perform::{self, Resumed},
        respond,
        shared::{Shared, TaskCall},
    },
    catalog::{aliases, tool::ToolEntry},
    handler::{context::Request, first_poll, result::Form},
    observe::telemetry::{CallSpan, Operation},
    panic,
    wire::{Finished, Refusal},
};

/// `arguments` is the text of a JSON object. Dropping the future cancels the call.
pub(crate) async fn call_tool(
    shared: &Arc<Shared>,
    name: &str,
    arguments: &str,
    mut request: Request,
) -> Result<Finished, Refusal> {
    let mut tool = find_tool(shared, name, &mut request)?;
    let mut arguments = Cow::Borrowed(arguments);
    if tool.is_forwarder()
        && let Some(forwarder) = &shared.delegates.forwarder
        && let Some(named) = forwarder
            .resolve(shared, &tool, &arguments, &mut request)
            .await?
    {
        tool = named.tool;
        arguments = named.arguments.into();
    }
    if tool.entry.read_only {
        return call_found(shared, &tool, &arguments, request).await;
    }
    call_to_its_end(Arc::clone(shared), tool, arguments.into_owned(), request).await
}

/// A write has a task of its own, so that it is never cut in half by whoever was waiting for it.
fn call_to_its_end(
    shared: Arc<Shared>,
    tool: Arc<ToolEntry>,
    arguments: String,
    mut request: Request,
) -> impl Future<Output = Result<Finished, Refusal>> {
    // The transport's own token must say only that the client has cancelled.
    request.cancel = request.cancel.child_token();
    let abandoned = request.cancel.clone().drop_guard();
    let (sender, outcome) = oneshot::channel();
    let write = async move {
        let _ = sender.send(call_found(&shared, &tool, &arguments, request).await);
    };
    first_poll::spawn(Box::pin(write.in_current_span()));
    async move {
        let outcome = outcome.await;
        abandoned.disarm();
        outcome.unwrap_or_else(|_| Err(Refusal::cancelled()))
    }
}

pub(crate) fn find_tool(
    shared: &Arc<Shared>,
    name: &str,
    request: &mut Request,
) -> Result<Arc<ToolEntry>, Refusal> {
    let tool = (shared.catalog.tool(name, request.caller())).map_err(|refusal| {
        respond::unknown_target(shared, Operation::CallTool, request, refusal)
    })?;
    request.alias = (name != &*tool.entry.name).then(|| name.into());
    Ok(tool)
}

pub(crate) async fn call_found(
    shared: &Arc<Shared>,
    tool: &ToolEntry,
    arguments: &str,
    request: Request,
) -> Result<Finished, Refusal> {
    let call = &ToolCall::new(shared, tool, request);
    let span = CallSpan::start(Operation::CallTool, &call.context);
    let log = CallLog::start(call, arguments.len());
    let outcome = span
        .around(call.contain(pin!(steps(call, arguments))))
        .await;
    log.finish(call, &outcome);
    EarlyEnd::settle(outcome, span, |failure| {
        Ok(result::failure_result(call, failure))
    })
}

/// Whether the tool is configured, and takes arguments that another release may have accepted.
pub(crate) fn takes(
    shared: &Arc<Shared>,
    tool: &ToolEntry,
    arguments: &str,
    request: &Request,
) -> bool {
    let call = &ToolCall::new(shared, tool, request.clone());
    // A panic in the author's code is reported by the run that meets it.
    let is_valid = || {
        let renamed = aliases::rename_arguments(tool.spec(), arguments);
        renamed.is_ok_and(|renamed| arguments::clamp(call, &renamed).validate(call).is_ok())
    };
    tool.entry.missing.is_empty() && panic::catch(is_valid).unwrap_or(true)
}

async fn steps(call: &ToolCall<'_>, sent: &str) -> Result<Finished, EarlyEnd> {
    admission::admit(call).await?;
    let sent = aliases::rename_arguments(call.tool.spec(), sent);
    let sent = &*sent.map_err(Failure::invalid_input)?;
    #[cfg(feature = "http")]
    headers::check_sent(call.tool.header_arguments(), sent, call.context.request())?;
    let mut arguments = arguments::clamp(call, sent);
    arguments.validate(call)?;
    large_integer::refuse_rounded(call, sent)?;
    #[cfg(feature = "http")]
    headers::check_repaired(
        call.tool.header_arguments(),
        &arguments.json,
        call.context.request(),
    )?;
    refuse_markers(call, &arguments.json)?;
    let page_request = paging::open_cursor(call, &mut arguments)?;
    if once::can_be_replayed(call) {
        Box::pin(once::run(
            call,
            &arguments.json,
            answer(call, sent, &arguments, page_request),
        ))
        .await
    } else {
        answer(call, sent, &arguments, page_request).await
    }
}

async fn answer(
    call: &ToolCall<'_>,
    sent: &str,
    arguments: &Arguments<'_>,
    page_request: Option<PageRequest<'_>>,
) -> Result<Finished, EarlyEnd> {
    let mut task = None;
    let pages_text = call.tool.spec().pages_text;
    let position = (page_request.as_ref().filter(|_| !pages_text)).and_then(PageRequest::position);
    let cursor_name = call.cursor_name();
    let resumed = position.map(|position| Resumed {
        position,
        cursor_name,
    });
    if let Some(spec) = call.tool.spec().task
        && let Some(starter) = &call.shared.delegates.task_starter
        && starter.may_start(call.entry, call.context.request(), spec)?
    {
        call.context.allow_task();
        task = Some((starter, spec));
    }
    let form = if task.is_some_and(|(_, spec)| !spec.manual) {
        // A call that could never run is told so now, and not through a task.
        drop(Box::pin(perform::prepare(call, &arguments.json, resumed)).await?);
        Form::Deferred
    } else {
        perform::perform(call, &arguments.json, resumed).await?
    };
    let capped = match (form, page_request, task) {
        (Form::Page(page), Some(page_request), _) => {
            paging::page_result(call, &*page, &page_request)
        }
        (Form::Parts(parts), Some(page_request), _) if pages_text && text::is_text(&parts) => {
            text::text_result(call, parts, &page_request)
        }
        (Form::Parts(parts), ..) => result::plain_result(call, parts, arguments.notes(call)),
        (Form::OverCeiling { items }, ..) => Err(result::over_ceiling(call, items)),
        (Form::OverMediaCap { bytes }, ..) => Err(Failure::new(
            FailureKind::TooLarge,
            result::over_media_cap(call, bytes),
        )),
        (Form::Deferred, _, Some((starter, spec))) => {
            let started = Arc::clone(starter).start(TaskCall {
                shared: call.shared,
                entry: call.entry,
                context: &call.context,
                pending_record: &call.pending_record,
                spec,
                arguments: sent,
            });
            started.await.map(Capped::Fits)
        }
        _ => Err(call.wrong_form()),
    };
    match capped? {
        Capped::Fits(finished) => Ok(finished),
        Capped::Over(draft, message) => Ok(Box::pin(oversize::oversize_result(
            call,
            *draft,
            message,
            &arguments.json,
        ))
        .await?),
    }
}

/// A model that reads a masked file and saves it would otherwise destroy the real secret.
fn refuse_markers(call: &ToolCall<'_>, arguments: &str) -> Result<(), Failure> {
    let entry = call.entry;
    if entry.read_only || !entry.mask {
        return Ok(());
    }
    match call.context.masker().marker_in(arguments) {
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
