//! Giving a server its state.

use std::{marker::PhantomData, sync::Arc};

use super::{NeedsState, Server};
use crate::{
    config::{Config, Env},
    handler::{
        result::ToolError,
        tool::{Shared, StateConstructor},
    },
};

impl<C: Config, T: Send + Sync + 'static> Server<C, NeedsState<T>> {
    /// Makes the state when a handler first needs it, and again after a failure. So a database
    /// that is down degrades its tools, and never stops the server.
    pub fn state<F, E>(self, constructor: impl Fn(Env<C>) -> F + Send + Sync + 'static) -> Server<C>
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
        E: Into<ToolError>,
    {
        self.ready(Box::new(move |config: Shared| {
            let making = config.downcast().map(Env::from_shared).map(&constructor);
            Box::pin(async move {
                let making = making.map_err(|_| "its configuration did not load")?;
                Ok(Arc::new(making.await.map_err(Into::into)?) as Shared)
            })
        }))
    }

    /// Uses state that is ready.
    pub fn with_state(self, state: T) -> Server<C> {
        let state: Shared = Arc::new(state);
        self.ready(Box::new(move |_| {
            Box::pin(std::future::ready(Ok(Arc::clone(&state))))
        }))
    }

    fn ready(mut self, constructor: StateConstructor) -> Server<C> {
        self.spec.own.state = Some(constructor);
        Server {
            config: self.config,
            spec: self.spec,
            state: PhantomData,
        }
    }
}
