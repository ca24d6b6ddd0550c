//! The steps that tools, resources, prompts and completions share.

use std::{
    borrow::Cow,
    pin::{Pin, pin},
    sync::{Arc, OnceLock},
};

use serde_json::Value;

use super::{
    Finished, Outcome, Pipeline, Refusal, Shelf,
    entry::{Entry, Kind},
    log::CallLog,
    masking,
    outcome::{EarlyEnd, Failure, FailureKind},
};
use crate::{
    handler::context::{CallContext, Permit, Request},
    handler::hooks::{Action, Trail},
    handler::result::{Form, ToolError, ToolErrorKind},
    handler::tool::{Invocation, Position},
    observe::telemetry::{CallSpan, Ending, Operation},
    panic,
    schema::{Leniency, Problem},
};

impl Pipeline {
    /// Gives a span to a request for something that does not exist, and so never becomes a call.
    pub(super) fn unknown_target(
        &self,
        operation: Operation,
        request: &Request,
        refusal: Refusal,
    ) -> Refusal {
        let span = CallSpan::without_target(operation, request, self.masker());
        span.end(Ending::Refused(refusal.code));
        refusal
    }
}

/// How large a result is that is over the byte cap.
#[derive(Clone, Copy)]
pub(super) enum Size {
    Exact(usize),
    OverCeiling,
}

pub(super) struct Call<'a> {
    pub pipeline: &'a Pipeline,
    pub entry: &'a Entry,
    pub context: CallContext,
    /// Kept out of the context, which a handler may hold for ever.
    pub permit: Option<Permit>,
    pub trail: Trail,
    /// Of a resource.
    pub uri: Option<&'a str>,
    /// The ticket in the request state that this call gives out, which must be stored first.
    pub issued_ticket: OnceLock<String>,
}

impl<'a> Call<'a> {
    pub fn new(pipeline: &'a Pipeline, entry: &'a Entry, mut request: Request) -> Self {
        let call = Self {
            pipeline,
            entry,
            permit: request.origin.permit.take(),
            trail: std::mem::take(&mut request.origin.trail),
            uri: None,
            issued_ticket: OnceLock::new(),
            context: CallContext::new(
                Arc::clone(&entry.name),
                request,
                Arc::clone(&pipeline.services),
                entry.caps.items,
            ),
        };
        call.context.set_module(&entry.module.data);
        call
    }

    /// What can be decided without the arguments: visibility, scopes, rates and configuration.
    pub async fn admit(&self) -> Result<(), EarlyEnd> {
        let (entry, request) = (self.entry, self.context.request());
        self.authorize(Action::See, "").await?;
        entry.check_scopes(&request.origin)?;
        // A task was counted when it started.
        if request.task.is_none() {
            self.count().await?;
        }
        for key in &entry.requires {
            self.context.touch_credential(key);
        }
        if !entry.missing.is_empty() {
            let (server, keys) = (entry.module.data.name(), entry.missing.join(", "));
            let message = format!("{server} is not configured: set {keys}");
            return Err(Failure::new(FailureKind::NotConfigured, message).into());
        }
        let audit = self.pipeline.settings.audit.as_ref();
        if !entry.read_only && audit.is_some_and(|it| !it.is_writable()) {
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

    /// Valid arguments: the ones given, or their repair.
    pub fn validate<'b>(&self, arguments: &'b str) -> Result<Cow<'b, str>, Failure> {
        if self.entry.input.accepts(arguments) {
            Ok(Cow::Borrowed(arguments))
        } else {
            self.repair(arguments).map(Cow::Owned)
        }
    }

    pub fn invocation(&self, position: Option<Arc<Position>>) -> Invocation {
        Invocation {
            context: self.context.clone(),
            data: Arc::clone(&self.entry.module.data),
            position,
        }
    }

    /// Admits, validates, decodes and runs, for what has no cursor or limit.
    pub async fn run_with(&self, arguments: &str) -> Result<Form, EarlyEnd> {
        self.admit().await?;
        let arguments = self.validate(arguments)?;
        match self.perform(&arguments, None).await? {
            Form::OverCeiling { .. } => Err(self.too_large(Size::OverCeiling).into()),
            Form::OverMediaCap { bytes } => {
                let message = self.over_media_cap(bytes, self.advice());
                Err(Failure::new(FailureKind::TooLarge, message).into())
            }
            form => Ok(form),
        }
    }

    /// Catches a panic anywhere in `work`: users' code also runs while decoding and serializing.
    pub async fn contain<T>(
        &self,
        work: Pin<&mut impl Future<Output = Result<T, EarlyEnd>>>,
    ) -> Result<T, EarlyEnd> {
        let outcome = panic::catch_async(work).await;
        outcome.unwrap_or_else(|panic| Err(Failure::panicked(&self.entry.name, panic).into()))
    }

    /// Caps and logs a request that has no `isError` form, so that a failure is a JSON-RPC error.
    /// `work` gives the result, and how many of its bytes are encoded media.
    pub async fn respond(
        &self,
        operation: Operation,
        argument_bytes: usize,
        work: impl Future<Output = Result<(Value, usize), EarlyEnd>>,
    ) -> Result<Finished, Refusal> {
        let span = CallSpan::start(operation, &self.context);
        let log = CallLog::start(self, argument_bytes);
        let outcome = span
            .around(self.contain(pin!(work)))
            .await
            .and_then(|(result, media)| {
                let json = self.pipeline.stamp(self.context.era(), result).to_string();
                let charged = json.len().saturating_sub(media);
                if charged > self.entry.caps.bytes {
                    return Err(self.too_large(Size::Exact(charged)).into());
                }
                Ok(Finished {
                    json,
                    outcome: Outcome::Success,
                })
            });
        log.finish(self, &outcome);
        EarlyEnd::settle(outcome, span, |failure| Err(self.refusal_for(failure)))
    }

    /// Where work on a result stops. The `on_oversize` hook is promised the whole of it.
    pub fn ceiling(&self) -> usize {
        const LOWEST: usize = 1 << 20;
        if self.entry.pages_text || self.has_oversize_hook() {
            return usize::MAX;
        }
        let shelf = self.pipeline.shelf.as_ref();
        let keepable = shelf.filter(|_| self.entry.kind == Kind::Tool);
        let lowest = keepable.map_or(0, Shelf::max_bytes).max(LOWEST);
        self.entry.caps.bytes.saturating_mul(4).max(lowest)
    }

    pub fn has_oversize_hook(&self) -> bool {
        self.entry.kind == Kind::Tool && self.entry.module.hooks.on_oversize.is_some()
    }

    /// What the model can do about a result that is too large.
    pub fn advice(&self) -> &'static str {
        let arguments = self.entry.input.published()["properties"].as_object();
        match (arguments.is_some_and(|it| !it.is_empty()), self.entry.kind) {
            (true, Kind::Tool) => "narrow the request, or ask for less at a time.",
            (true, _) => "ask for a smaller part of it.",
            (false, _) => {
                "it takes no arguments, so asking again will not help. \
                 Tell the user that the server's limit is too low for it."
            }
        }
    }

    /// Logs that a result is over the media cap, and says so for the model.
    pub fn over_media_cap(&self, bytes: usize, advice: &str) -> String {
        let (name, cap) = (&self.entry.name, self.entry.caps.media());
        CallLog::over_media_cap(self, bytes);
        format!(
            "{name}: the result has {bytes} bytes of media, over the {cap} byte limit per response; {advice}"
        )
    }

    /// Logs that a result is over the byte cap, and says so for the model.
    pub fn over_byte_cap(&self, size: Size, advice: &str) -> String {
        let (name, cap) = (&self.entry.name, self.entry.caps.bytes);
        let (more_than, bytes) = match size {
            Size::Exact(bytes) => ("", bytes),
            Size::OverCeiling => ("more than ", self.ceiling()),
        };
        CallLog::over_byte_cap(self, bytes);
        format!(
            "{name}: the result is {more_than}{bytes} bytes, over the {cap} byte limit per response; {advice}"
        )
    }

    /// A handler's result of a form that belongs to another kind of handler.
    pub fn wrong_form(&self) -> Failure {
        let kind = self.entry.kind.as_str().to_lowercase();
        let message = format!("{}: a {kind} cannot return this type.", self.entry.name);
        Failure::new(FailureKind::InvalidResult, message)
    }

    pub fn repair(&self, arguments: &str) -> Result<String, Failure> {
        let repaired = self.leniently(|leniency| self.entry.input.repair(arguments, leniency));
        repaired.map_err(Failure::invalid_input)
    }

    /// The arguments under their declared names. They need not be valid.
    pub fn tidy(&self, arguments: &str) -> Option<String> {
        self.leniently(|leniency| self.entry.input.tidy(arguments, leniency))
    }

    fn leniently<T>(&self, repair: impl FnOnce(Leniency<'_>) -> T) -> T {
        let settings = &self.pipeline.settings;
        repair(Leniency {
            ignored: &settings.ignored_arguments,
            literal: &self.entry.literal_arguments,
            read_only: self.entry.read_only,
            numbers_as_text: settings.numbers_as_text,
            decode: Some(&|json| self.try_decoding(json)),
        })
    }

    /// Decodes arguments as the handler would, and does not run it.
    pub fn try_decoding(&self, arguments: &str) -> Result<(), Problem> {
        (self.entry.handler)(arguments, &self.invocation(None)).map(drop)
    }

    fn too_large(&self, size: Size) -> Failure {
        let message = self.over_byte_cap(size, self.advice());
        Failure::new(FailureKind::TooLarge, message)
    }

    pub fn handler_failed(&self, error: ToolError, round: u32, arguments: &str) -> EarlyEnd {
        match (error.kind(), &self.entry.module.hooks.map_error) {
            (ToolErrorKind::UrlRequired(url), _) => {
                self.require_url(&error.own_message(), url, round, arguments)
            }
            (ToolErrorKind::Unserializable, _) => {
                let message = format!("{}: {error}.", self.entry.name);
                Failure::new(FailureKind::InvalidResult, message).into()
            }
            (_, Some(map_error)) => Failure::from(map_error(error)).into(),
            (_, None) => Failure::from(error).into(),
        }
    }

    fn refusal_for(&self, failure: Failure) -> Refusal {
        let failure = failure.for_caller(&self.context);
        let code = match (failure.kind, self.entry.kind) {
            (FailureKind::NotFound, Kind::Resource) => Refusal::RESOURCE_NOT_FOUND,
            (FailureKind::Denied, _) => Refusal::INVALID_REQUEST,
            (FailureKind::NotFound | FailureKind::InvalidArguments, _) => Refusal::INVALID_PARAMS,
            _ => Refusal::INTERNAL,
        };
        let room = masking::room_for_errors(self.entry.caps.bytes) / 2;
        let message = self.context.masker().mask(&failure.message);
        Refusal {
            code,
            outcome: failure.kind.outcome(),
            message: masking::shorten(&message, room),
            data: failure
                .details
                .map(|details| *details)
                .filter(|details| details.to_string().len() <= room),
        }
    }
}
