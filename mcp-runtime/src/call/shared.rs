//! What all the calls of one server share, and the steps that they leave to a higher layer.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{outcome::Failure, settings::Settings};
use crate::{
    catalog::{
        entry::Entry, identity::ServerInfo, lists::Lists, registry::Catalog, tool::ToolEntry,
    },
    handler::{
        context::{CallContext, Caller, Era, Request, Services},
        hooks::{PendingRecord, Recorder},
        tool::TaskSpec,
    },
    mask::Masker,
    observe::metrics::Metrics,
    store::ServerStore,
    wire::{Finished, Refusal},
};

pub(crate) struct Shared {
    pub catalog: Catalog,
    pub settings: Settings,
    pub server_info: ServerInfo,
    pub services: Arc<Services>,
    pub store: Arc<ServerStore>,
    pub metrics: Option<Arc<Metrics>>,
    /// `None` if nobody wants records.
    pub recorder: Option<Recorder>,
    pub delegates: Delegates,
}

impl Shared {
    pub fn masker(&self) -> &Masker {
        &self.services.masker
    }

    /// The store, if other replicas may use it too.
    pub fn shared_store(&self) -> Option<&Arc<ServerStore>> {
        Some(&self.store).filter(|store| store.is_shared)
    }

    /// Adds what every result has in this era.
    pub fn stamp(&self, era: Era, result: Value) -> Value {
        self.server_info.stamp(era, result)
    }

    pub fn lists(&self) -> Lists<'_> {
        Lists {
            catalog: &self.catalog,
            cursor_key: &self.settings.keys.cursor,
            server_info: &self.server_info,
        }
    }

    /// Opens the record of a request.
    pub fn pending_record(&self) -> PendingRecord {
        PendingRecord::new(self.recorder.as_ref())
    }

    /// Whether a request may need scopes that cannot be told from the name that it asks for.
    #[cfg(feature = "http")]
    pub fn finds_scopes_late(&self) -> bool {
        self.catalog.has_policy()
            || self.delegates.forwarder.is_some()
            || self.delegates.keeper.is_some()
    }
}

/// The steps of a tool call that a higher layer provides.
///
/// [`Shared`] owns these, so each is given it when it is used and must not hold on to it.
#[derive(Default)]
pub(crate) struct Delegates {
    pub forwarder: Option<Arc<dyn Forwarder>>,
    pub task_starter: Option<Arc<dyn TaskStarter>>,
    pub keeper: Option<Arc<dyn ResultKeeper>>,
}

/// Turns the call of a tool whose arguments name another into a call of that one.
pub(crate) trait Forwarder: Send + Sync {
    /// With `None` the call is wrong, and the handler of `tool` says why.
    fn resolve<'a>(
        &'a self,
        shared: &'a Arc<Shared>,
        tool: &'a ToolEntry,
        arguments: &'a str,
        request: &'a mut Request,
    ) -> BoxFuture<'a, Result<Option<Forwarded>, Refusal>>;
}

pub(crate) struct Forwarded {
    pub tool: Arc<ToolEntry>,
    pub arguments: String,
}

/// Lets a call go on after its request has ended.
pub(crate) trait TaskStarter: Send + Sync {
    /// Whether this call may become a task.
    fn may_start(&self, entry: &Entry, request: &Request, spec: TaskSpec) -> Result<bool, Refusal>;

    /// Gives the reply that stands for the result. After a failure the task never runs.
    fn start(self: Arc<Self>, call: TaskCall<'_>) -> BoxFuture<'_, Result<Finished, Failure>>;
}

/// A call that becomes a task.
pub(crate) struct TaskCall<'a> {
    pub shared: &'a Arc<Shared>,
    pub entry: &'a Entry,
    pub context: &'a CallContext,
    pub pending_record: &'a PendingRecord,
    pub spec: TaskSpec,
    /// As the client sent them, but for their aliases.
    pub arguments: &'a str,
}

/// Keeps a result that is too large to send.
pub(crate) trait ResultKeeper: Send + Sync {
    /// The largest result that can be kept.
    fn max_bytes(&self) -> usize;

    /// Keeps a masked result, and gives the text to send in its place under a cap of `cap` bytes.
    fn keep<'a>(
        &'a self,
        source: Source<'a>,
        structured: Option<String>,
        blocks: Vec<Value>,
        cap: usize,
    ) -> BoxFuture<'a, Result<String, NotKept>>;
}

#[derive(Default)]
pub(crate) struct NotKept {
    /// A sentence for the caller, if the result lacked only room.
    pub explanation: Option<String>,
}

/// The call that made a result.
pub(crate) struct Source<'a> {
    pub caller: Option<&'a Caller>,
    pub tool: &'a str,
    /// For the policy to judge again.
    pub arguments: Option<&'a str>,
    /// If the call is a task, its result is kept for this much longer than any other.
    pub task_time_left: Option<Duration>,
}
