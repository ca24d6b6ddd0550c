//! The state of one call of a tool, a resource, a prompt or a completion.

use std::{
    borrow::Cow,
    pin::Pin,
    sync::{Arc, OnceLock},
};

use super::{
    outcome::{EarlyEnd, Failure, FailureKind},
    shared::Shared,
};
use crate::{
    catalog::entry::Entry,
    handler::{
        context::{CallContext, Permit, Request},
        hooks::{Kind, PendingRecord},
        request_ref,
        tool::{Invocation, Position},
    },
    panic,
    schema::{Leniency, Problem, Problems},
};

pub(crate) struct Call<'a> {
    pub shared: &'a Arc<Shared>,
    pub entry: &'a Entry,
    pub context: CallContext,
    /// Kept out of the context, which a handler may hold for ever.
    pub permit: Option<Permit>,
    pub pending_record: PendingRecord,
    /// Of a resource.
    pub uri: Option<&'a str>,
    /// The ticket in the request state that this call gives out, which must be stored first.
    pub issued_ticket: OnceLock<String>,
}

impl<'a> Call<'a> {
    pub fn new(shared: &'a Arc<Shared>, entry: &'a Entry, mut request: Request) -> Self {
        request.record = request.origin.pending_record.downgrade();
        let call = Self {
            shared,
            entry,
            permit: request.origin.permit.take(),
            pending_record: std::mem::take(&mut request.origin.pending_record),
            uri: None,
            issued_ticket: OnceLock::new(),
            context: CallContext::new(
                Arc::clone(&entry.name),
                request,
                Arc::clone(&shared.services),
                entry.caps.items,
            ),
        };
        call.context.set_module(&entry.module.data);
        call
    }

    /// Valid arguments: the ones given, or their repair.
    pub fn validate<'b>(&self, arguments: &'b str) -> Result<Cow<'b, str>, Failure> {
        let accepted = self.entry.input.accepts(arguments);
        if accepted
            .map_err(Problems::from)
            .map_err(Failure::invalid_input)?
        {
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

    /// Catches a panic anywhere in `work`: users' code also runs while decoding and serializing.
    /// What that code logs names the request.
    pub async fn contain<T>(
        &self,
        work: Pin<&mut impl Future<Output = Result<T, EarlyEnd>>>,
    ) -> Result<T, EarlyEnd> {
        let work = panic::catch_async(work);
        let outcome = request_ref::scope(self.pending_record.request_ref(), work).await;
        outcome.unwrap_or_else(|panic| Err(Failure::panicked(&self.entry.name, panic).into()))
    }

    /// Where work on a result stops. The `on_oversize` hook is promised the whole of it.
    pub fn ceiling(&self) -> usize {
        const LOWEST: usize = 1 << 20;
        if self.entry.pages_text || self.has_oversize_hook() {
            return usize::MAX;
        }
        let keeper = self.shared.delegates.keeper.as_ref();
        let keeper = keeper.filter(|_| self.entry.kind == Kind::Tool);
        let lowest = keeper.map_or(0, |keeper| keeper.max_bytes()).max(LOWEST);
        self.entry.caps.bytes.saturating_mul(4).max(lowest)
    }

    pub fn has_oversize_hook(&self) -> bool {
        self.entry.kind == Kind::Tool && self.entry.module.hooks.on_oversize.is_some()
    }

    /// A handler's result of a form that belongs to another kind of handler.
    pub fn wrong_form(&self) -> Failure {
        let kind = self.entry.kind.as_str().to_lowercase();
        let message = format!("{}: no {kind} can return this type.", self.entry.name);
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
        let settings = &self.shared.settings;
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
}
