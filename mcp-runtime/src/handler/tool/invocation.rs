//! Where a handler's parameters come from, other than its arguments.

use std::{
    any::Any,
    collections::HashMap,
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use serde::de::DeserializeOwned;

use super::{ModuleData, State};
use crate::{
    config::{Config, Env},
    handler::context::CallContext,
    handler::result::ToolResult,
    schema::Problem,
};

/// One run of a handler.
#[doc(hidden)]
#[derive(Clone)]
pub struct Invocation {
    pub(crate) context: CallContext,
    pub(crate) data: Arc<ModuleData>,
    pub(crate) position: Option<Arc<Position>>,
}

/// The handler's own position, from the cursor.
pub(crate) struct Position {
    json: String,
    is_unfit: AtomicBool,
}

impl Position {
    pub fn new(json: &str) -> Arc<Self> {
        Arc::new(Self {
            json: json.to_owned(),
            is_unfit: AtomicBool::new(false),
        })
    }

    /// Whether decoding failed on this, and not on an argument.
    pub fn is_unfit(&self) -> bool {
        self.is_unfit.load(Ordering::Relaxed)
    }
}

impl Invocation {
    pub fn context(&self) -> CallContext {
        self.context.clone()
    }

    pub fn env<C: Config>(&self) -> ToolResult<Env<C>> {
        self.data.config()
    }

    pub fn config_value<T: Clone + 'static>(&self, key: &str) -> ToolResult<T> {
        let value = self.data.value(key).and_then(<dyn Any>::downcast_ref);
        value.cloned().ok_or_else(|| self.data.lacks::<T>())
    }

    pub async fn make_state(&self) -> ToolResult<()> {
        self.data.make_state().await
    }

    pub fn state<T: Send + Sync + 'static>(&self) -> ToolResult<State<T>> {
        self.data.state()
    }

    /// The position to resume from. Call it while decoding, so that a position of another type
    /// is refused before the handler runs.
    pub fn position<K: DeserializeOwned>(&self) -> Result<Option<K>, Problem> {
        let Some(position) = &self.position else {
            return Ok(None);
        };
        serde_json::from_str(&position.json).map(Some).map_err(|_| {
            position.is_unfit.store(true, Ordering::Relaxed);
            Problem::new("cursor", "holds a position of another type")
        })
    }
}

impl fmt::Debug for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.context.fmt(f)
    }
}

/// An argument of a prompt or resource that the user is still typing.
#[derive(Clone, Debug, Default)]
pub struct Completion {
    pub(crate) typed: String,
    pub(crate) others: HashMap<String, String>,
}

impl Completion {
    /// What the user has typed so far.
    pub fn typed(&self) -> &str {
        &self.typed
    }

    /// Another argument, if the user has already filled it in.
    pub fn argument(&self, name: &str) -> Option<&str> {
        self.others.get(name).map(String::as_str)
    }
}
