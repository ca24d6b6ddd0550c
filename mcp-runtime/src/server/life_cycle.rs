//! The author's code that runs outside any call: at start-up, and for readiness probes.

use std::{fmt, sync::Arc};

use futures_util::future::BoxFuture;

use super::{ServerHandle, handle::HandleSlot};
use crate::{
    config::{Config, Env},
    handler::{
        result::ToolResult,
        tool::{ModuleData, State},
    },
    service::Instance,
};

type Running = BoxFuture<'static, ToolResult<()>>;
type OnStart = Box<dyn FnOnce(Arc<ModuleData>, ServerHandle) -> Running + Send + Sync>;
type Check = Box<dyn Fn(Arc<ModuleData>) -> Running + Send + Sync>;

/// A server's configuration and state, for [`on_start`](super::Server::on_start) and
/// [`readiness`](super::Server::readiness). It is cheap to clone.
pub struct ServerContext<C = ()> {
    config: Env<C>,
    data: Arc<ModuleData>,
}

/// What the builder was given for one module.
#[derive(Default)]
pub(super) struct LifeCycle {
    pub on_start: Vec<OnStart>,
    pub checks: Vec<Check>,
}

impl LifeCycle {
    /// Whether it gets a handle at start-up, with which it may add tools.
    pub fn has_start_hooks(&self) -> bool {
        !self.on_start.is_empty()
    }

    pub fn attach(self, instance: &Instance, data: &Arc<ModuleData>, handle: &HandleSlot) {
        for hook in self.on_start {
            let running = hook(Arc::clone(data), handle.hand_out());
            instance.startup.add(async {
                let outcome = running.await;
                outcome.map_err(|error| error.while_doing("on_start failed"))
            });
        }
        let build_state: Check = Box::new(|data| Box::pin(async move { data.make_state().await }));
        for check in [build_state].into_iter().chain(self.checks) {
            let data = Arc::clone(data);
            instance
                .readiness
                .add_check(move || check(Arc::clone(&data)));
        }
    }
}

impl<C: Config> ServerContext<C> {
    pub(super) fn of(data: Arc<ModuleData>) -> ToolResult<Self> {
        let config = data.config()?;
        Ok(Self { config, data })
    }

    /// The configuration.
    pub fn config(&self) -> Env<C> {
        self.config.clone()
    }

    /// The state, which is built now if nothing has needed it yet.
    ///
    /// # Errors
    ///
    /// If it cannot be built, or `T` is not its type.
    pub async fn state<T: Send + Sync + 'static>(&self) -> ToolResult<State<T>> {
        self.data.make_state().await?;
        self.data.state()
    }
}

impl<C> Clone for ServerContext<C> {
    fn clone(&self) -> Self {
        Self {
            config: self.config.clone(),
            data: Arc::clone(&self.data),
        }
    }
}

impl<C> fmt::Debug for ServerContext<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerContext")
            .field("name", &self.data.name())
            .finish_non_exhaustive()
    }
}
