//! The configuration and state that the handlers of one module share.

use std::{
    any::{Any, type_name},
    sync::Arc,
};

use futures_util::future::BoxFuture;
use tokio::sync::OnceCell;

use super::State;
use crate::{
    config::{Config, Env},
    handler::context::current,
    handler::result::{ToolError, ToolResult},
};

pub(crate) type Shared = Arc<dyn Any + Send + Sync>;

/// Makes the state from the configuration.
pub(crate) type StateConstructor =
    Box<dyn Fn(Shared) -> BoxFuture<'static, ToolResult<Shared>> + Send + Sync>;

type ConfigLookup = for<'a> fn(&'a Shared, &str) -> Option<&'a dyn Any>;

/// One `#[mcp_server]` module's configuration and state. Merged servers each have their own.
pub(crate) struct ModuleData {
    name: String,
    config: Shared,
    lookup: ConfigLookup,
    constructor: Option<StateConstructor>,
    state: OnceCell<Shared>,
}

impl ModuleData {
    pub fn new<C: Config>(name: String, config: C, constructor: Option<StateConstructor>) -> Self {
        Self {
            name,
            config: Arc::new(config),
            lookup: |config, key| config.downcast_ref::<C>()?.value(key),
            constructor,
            state: OnceCell::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn value(&self, key: &str) -> Option<&dyn Any> {
        (self.lookup)(&self.config, key)
    }

    pub fn config<C: Config>(&self) -> ToolResult<Env<C>> {
        let config = Arc::clone(&self.config).downcast();
        config.map(Env::from_shared).map_err(|_| self.lacks::<C>())
    }

    /// Makes the state on first need, and again after a failure.
    pub async fn make_state(&self) -> ToolResult<()> {
        if let Some(constructor) = &self.constructor {
            // The state is the server's, whichever call happens to make it.
            let make = async { constructor(Arc::clone(&self.config)).await };
            self.state
                .get_or_try_init(|| current::as_part_of(None, make))
                .await
                .map_err(|error| error.while_doing(format_args!("{} is unavailable", self.name)))?;
        }
        Ok(())
    }

    /// The state, once [`make_state`](Self::make_state) has succeeded.
    pub fn state<T: Send + Sync + 'static>(&self) -> ToolResult<State<T>> {
        let state = self.state.get().cloned();
        let state = state.and_then(|state| state.downcast().ok());
        state.map(State).ok_or_else(|| self.lacks::<T>())
    }

    pub(super) fn lacks<T>(&self) -> ToolError {
        ToolError::new(format!("{} has no {}", self.name, type_name::<T>()))
    }
}
