//! The one record of each request.

use std::{
    fmt,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::{Duration, Instant, SystemTime},
};

use serde_json::Value;

use crate::{
    handler::{context::Caller, request_ref::RequestRef},
    wire::Outcome,
};

const MAX_FIELDS: usize = 32;

pub(crate) type Recorder = Arc<dyn Fn(&Record) + Send + Sync>;

/// How a request ended. It holds no argument, result or token, unless the handler adds one.
#[derive(Clone, Debug)]
pub struct Record {
    time: SystemTime,
    request_ref: RequestRef,
    pub(crate) request_id: Value,
    pub(crate) caller: Option<Arc<Caller>>,
    pub(crate) method: Option<String>,
    pub(crate) name: Option<String>,
    /// Whether `name` is the server's own, and not one that a client made up.
    pub(crate) is_name_known: bool,
    pub(crate) task_id: Option<String>,
    outcome: Outcome,
    duration: Duration,
    result_bytes: usize,
    fields: Vec<(String, String)>,
    /// How many fields came after there was no more room.
    pub(crate) dropped_fields: usize,
}

impl Record {
    /// When the request arrived.
    pub fn time(&self) -> SystemTime {
        self.time
    }

    /// The server's own id for it, which no other request has, on any replica. Its log lines have it
    /// as `requestRef`, and it is the reference of a [`ToolError::internal`](crate::ToolError::internal).
    pub fn request_ref(&self) -> String {
        self.request_ref.to_string()
    }

    /// Its JSON-RPC id, or `null` if it was refused before that was read.
    pub fn request_id(&self) -> &Value {
        &self.request_id
    }

    /// Who sent it, with their tenant, if they were authenticated.
    pub fn caller(&self) -> Option<&Caller> {
        self.caller.as_deref()
    }

    /// Such as `tools/call`. There is none if the request was refused before that was read.
    pub fn method(&self) -> Option<&str> {
        self.method.as_deref()
    }

    /// The name of the tool, prompt or resource. A resource's URI is left out, since it holds arguments.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The task that the request started or named. Each run of a task has a record of its own.
    pub fn task_id(&self) -> Option<&str> {
        self.task_id.as_deref()
    }

    /// A word for how it ended. Later releases may add more.
    ///
    /// | The request | Words |
    /// |---|---|
    /// | Succeeded | `ok`, or `kept` if its result was too large to send |
    /// | Goes on | `input_required`, `task_started`, `handed_over` |
    /// | Was given up | `cancelled`, `task_lost` |
    /// | Was not allowed | `unauthenticated`, `forbidden`, `denied`, `rate_limited`, `repeated` |
    /// | Was wrong | `not_found`, `invalid_request`, `invalid_arguments`, `invalid_cursor` |
    /// | Could not run | `unavailable`, `not_configured` |
    /// | Ran and failed | `error`, `panic`, `timeout`, `cut_off`, `too_large`, `invalid_result` |
    pub fn outcome(&self) -> &'static str {
        self.outcome.as_str()
    }

    /// From its arrival to its outcome.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// The size of a handler's successful result, and 0 for anything else.
    pub fn result_bytes(&self) -> usize {
        self.result_bytes
    }

    /// Each key and value that the handler gave to [`CallContext::audit`](crate::CallContext::audit).
    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields.iter().map(|(key, value)| (&**key, &**value))
    }

    pub(crate) fn set_field(&mut self, key: String, value: String) {
        if let Some((_, earlier)) = self.fields.iter_mut().find(|(known, _)| *known == key) {
            *earlier = value;
        } else if self.fields.len() < MAX_FIELDS {
            self.fields.push((key, value));
        } else {
            self.dropped_fields += 1;
        }
    }
}

/// A record in the making, which each layer that handles the request holds a clone of.
///
/// The first layer to know the outcome ends it. A request that all of them drop was cancelled. The
/// default belongs to no request, and does nothing.
#[derive(Clone, Default)]
pub(crate) struct PendingRecord {
    request_ref: Option<RequestRef>,
    /// `None` on a server with nobody to tell.
    open: Option<Arc<Open>>,
}

/// A [`PendingRecord`] that does not keep its record from ending, so a handler may hold it for ever.
#[derive(Clone, Debug, Default)]
pub(crate) struct WeakRecord {
    pub request_ref: Option<RequestRef>,
    open: Weak<Open>,
}

impl WeakRecord {
    /// `None` if there is no record to add to.
    pub fn upgrade(&self) -> Option<PendingRecord> {
        Some(PendingRecord {
            request_ref: self.request_ref,
            open: Some(self.open.upgrade()?),
        })
    }
}

struct Open {
    recorder: Recorder,
    started: Instant,
    record: Mutex<Option<Record>>,
}

impl PendingRecord {
    pub fn new(recorder: Option<&Recorder>) -> Self {
        let request_ref = RequestRef::new();
        let open = |recorder: &Recorder| Open {
            recorder: Arc::clone(recorder),
            started: Instant::now(),
            record: Mutex::new(Some(Record {
                time: SystemTime::now(),
                request_ref,
                request_id: Value::Null,
                caller: None,
                method: None,
                name: None,
                is_name_known: false,
                task_id: None,
                outcome: Outcome::Cancelled,
                duration: Duration::ZERO,
                result_bytes: 0,
                fields: Vec::new(),
                dropped_fields: 0,
            })),
        };
        Self {
            request_ref: Some(request_ref),
            open: recorder.map(open).map(Arc::new),
        }
    }

    pub fn request_ref(&self) -> Option<RequestRef> {
        self.request_ref
    }

    pub fn downgrade(&self) -> WeakRecord {
        WeakRecord {
            request_ref: self.request_ref,
            open: self.open.as_ref().map(Arc::downgrade).unwrap_or_default(),
        }
    }

    /// Adds what has become known, unless the record has ended.
    pub fn note(&self, add: impl FnOnce(&mut Record)) {
        if let Some(open) = &self.open {
            let mut record = open.record.lock().unwrap_or_else(PoisonError::into_inner);
            record.as_mut().map(add);
        }
    }

    pub fn end(&self, outcome: Outcome) {
        self.end_with(outcome, 0);
    }

    pub fn end_with(&self, outcome: Outcome, result_bytes: usize) {
        if let Some(open) = &self.open {
            open.end(outcome, result_bytes);
        }
    }
}

impl Open {
    fn end(&self, outcome: Outcome, result_bytes: usize) {
        let record = self
            .record
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        if let Some(record) = record {
            (self.recorder)(&Record {
                outcome,
                duration: self.started.elapsed(),
                result_bytes,
                ..record
            });
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        let record = self
            .record
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        // A notification has no method here, and is no request.
        if record.as_ref().is_some_and(|it| it.method.is_some()) {
            self.end(Outcome::Cancelled, 0);
        }
    }
}

impl fmt::Debug for PendingRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PendingRecord").finish_non_exhaustive()
    }
}
