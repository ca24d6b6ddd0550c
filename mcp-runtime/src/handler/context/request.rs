//! Everything about a request except its target and arguments.

use std::{
    any::Any,
    sync::{Arc, OnceLock},
};

use serde_json::{Map, Value};
use tokio_util::{sync::CancellationToken, task::task_tracker::TaskTrackerToken};

use super::{
    Caller, ClientInfo, Era, Outbox, RequestMeta, TASKS_EXTENSION, TaskRun, VIEWS_EXTENSION,
};
use crate::handler::hooks::{PendingRecord, WeakRecord};

/// What a transport knows about a request.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub caller: Option<Arc<Caller>>,
    /// Without `Authorization`.
    #[cfg(feature = "http")]
    pub headers: Option<Arc<axum::http::HeaderMap>>,
    #[cfg(feature = "http")]
    pub is_http_1_0: bool,
    pub permit: Option<Permit>,
    pub pending_record: PendingRecord,
    /// Where a policy leaves the scopes that HTTP must ask for.
    pub challenge: Option<Arc<OnceLock<Vec<String>>>>,
    /// The HTTP request's own span. It is noted on arrival, because a call may run on another task.
    #[cfg(feature = "otel")]
    pub ambient_span: Option<opentelemetry::trace::SpanContext>,
}

impl Origin {
    /// In lower case.
    pub fn header_names(&self) -> impl Iterator<Item = &str> {
        #[cfg(feature = "http")]
        return (self.headers.iter().flat_map(|headers| headers.keys())).map(|name| name.as_str());
        #[cfg(not(feature = "http"))]
        std::iter::empty()
    }
}

/// A request's place under the caps. It is free when the last clone is dropped.
pub(crate) type Place = Arc<dyn Any + Send + Sync>;

/// A transport's leave for a request to run.
#[derive(Clone, Debug)]
pub(crate) struct Permit {
    /// A thread that outlives its call keeps this.
    pub place: Place,
    pub stops: Arc<Stops>,
    /// A stopping server waits for this.
    pub _running: TaskTrackerToken,
}

/// How a transport ends the calls that it can no longer wait for.
#[derive(Debug, Default)]
pub(crate) struct Stops {
    pub all: CancellationToken,
    /// Read-only calls without a timeout.
    pub endless_reads: CancellationToken,
}

/// The answers that a client sends with a repeated request.
#[derive(Clone, Debug, Default)]
pub(crate) struct Resume {
    pub state: Option<String>,
    pub responses: Map<String, Value>,
}

impl Resume {
    /// `None` for a first request.
    pub fn of(state: Option<String>, responses: Option<Map<String, Value>>) -> Option<Self> {
        (state.is_some() || responses.is_some()).then(|| Self {
            state,
            responses: responses.unwrap_or_default(),
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// The JSON-RPC id. There is none where no protocol is spoken.
    pub id: Option<String>,
    pub era: Era,
    pub client: Arc<ClientInfo>,
    pub meta: RequestMeta,
    pub origin: Origin,
    /// What a call's context keeps of the record in `origin`, which the call takes.
    pub record: WeakRecord,
    pub cancel: CancellationToken,
    /// Where progress and log messages go, if the client wants either.
    pub outbox: Option<Arc<Outbox>>,
    pub resume: Option<Resume>,
    /// A legacy client on HTTP without a session, which no question can reach.
    pub unreachable: bool,
    /// Set when this is a run of a task, and no client is waiting for it.
    pub task: Option<Arc<TaskRun>>,
    /// The HTTP request named another tool, or none, so its headers mirror other arguments.
    pub is_indirect: bool,
    /// The former name by which the client called the tool.
    pub alias: Option<Box<str>>,
    /// rmcp's own context, which only its adapter gives.
    #[cfg(feature = "unstable-rmcp")]
    pub raw: Option<Arc<dyn std::any::Any + Send + Sync>>,
}

impl Default for Request {
    fn default() -> Self {
        Self::from_client(Arc::default())
    }
}

impl Request {
    pub fn from_client(client: Arc<ClientInfo>) -> Self {
        Self {
            id: None,
            era: Era::default(),
            client,
            meta: RequestMeta::default(),
            origin: Origin::default(),
            record: WeakRecord::default(),
            cancel: CancellationToken::new(),
            outbox: None,
            resume: None,
            unreachable: false,
            task: None,
            is_indirect: false,
            alias: None,
            #[cfg(feature = "unstable-rmcp")]
            raw: None,
        }
    }

    pub fn caller(&self) -> Option<&Caller> {
        self.origin.caller.as_deref()
    }

    /// Whether this is a run of a task of which an earlier run may have changed something.
    pub fn follows_write(&self) -> bool {
        self.task.as_ref().is_some_and(|run| run.follows_write)
    }

    /// Whether the client is known to show no views. A legacy one may show them without saying so.
    pub fn lacks_views(&self) -> bool {
        let declared = &self.client.capabilities["extensions"][VIEWS_EXTENSION];
        // Gemini CLI is legacy, shows none, and gives its model the tools that are only for views.
        let is_gemini_cli = self.client.name() == Some(ClientInfo::GEMINI_CLI);
        (self.era == Era::Modern || is_gemini_cli) && !declared.is_object()
    }

    pub fn takes_tasks(&self) -> bool {
        let declared = &self.client.capabilities["extensions"][TASKS_EXTENSION];
        self.era == Era::Modern && declared.is_object()
    }
}
