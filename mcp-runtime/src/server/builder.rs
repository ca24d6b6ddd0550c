//! The builder's options for tools, configuration and errors.

use std::{sync::Arc, time::Duration};

use serde::Serialize;

use super::{
    Server, ServerHandle, Startable, module::Override, variables::take_modules_with_variables,
};
use crate::{
    catalog::module::Oversize,
    config::Config,
    handler::{
        context::{Caller, Credentials},
        events::EventBus,
        result::{Output, Reply, ToolError},
        tool::{Limits, Prompt, Rate, Resource, Tool},
    },
    mask::Masker,
    store::{Store, StoreChoice},
};

impl<C, S> Server<C, S> {
    /// Uses this configuration in place of the environment's. Its secrets are masked all the same.
    pub fn with_config(mut self, config: C) -> Self {
        self.config = Some(config);
        self
    }

    /// Adds another server's tools, resources, prompts, events, routes and instructions. They keep
    /// their own configuration, state, prefix and hooks, so that backends fail separately. Options for
    /// the whole process, such as the transport and the rate limit, come from this server.
    pub fn merge<D: Config, T: Startable>(mut self, other: Server<D, T>) -> Self {
        let mut other = other.into_spec();
        (self.spec.merged).extend(take_modules_with_variables(&mut other));
        #[cfg(feature = "http")]
        if other.transport.http.auth.api_keys.is_some() {
            let problem = "a merged server has `api_keys`, which is for the whole process; call it \
                           on the outer server";
            self.spec.own.problems.push(problem.to_owned());
        }
        #[cfg(feature = "http")]
        (self.spec.transport.routes).append(&mut other.transport.routes);
        self
    }

    /// Adds a tool that is defined at run time.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.spec.own.tools.push(tool.0);
        self
    }

    /// Adds a resource that is defined at run time.
    pub fn resource(mut self, resource: Resource) -> Self {
        self.spec.own.resources.push(resource.0);
        self
    }

    /// Adds a prompt that is defined at run time.
    pub fn prompt(mut self, prompt: Prompt) -> Self {
        self.spec.own.prompts.push(prompt.0);
        self
    }

    /// Puts `prefix`, such as `"notes_"`, before the names of this server's own tools, prompts and
    /// events, and before the tools' aliases.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.spec.own.prefix = prefix.into();
        self
    }

    /// Starts with only the tools that pass the filter. A [`ServerHandle`] can enable the others.
    pub fn filter_tools(mut self, keep: impl Fn(&Tool) -> bool + Send + Sync + 'static) -> Self {
        self.spec.choices.filters.push(Box::new(keep));
        self
    }

    /// Decides which tools each authenticated caller can list and call. To that caller, the others
    /// do not exist.
    pub fn filter_tools_by_caller(
        mut self,
        allow: impl Fn(&Caller, &Tool) -> bool + Send + Sync + 'static,
    ) -> Self {
        let hooks = &mut self.spec.own.hooks;
        hooks.caller_filters.push(Arc::new(allow));
        self
    }

    /// The caps on each result, in place of `MCP_MAX_RESULT_ITEMS` and `MCP_MAX_RESULT_BYTES`.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.spec.own.hooks.limits = limits;
        self
    }

    /// How long a call may run, in place of `MCP_TOOL_TIMEOUT_MS`. `None` is for ever.
    pub fn timeout(mut self, timeout: impl Into<Option<Duration>>) -> Self {
        self.spec.own.hooks.timeout = Some(timeout.into());
        self
    }

    /// Overrides one tool's caps. The server refuses to start if it has no such tool.
    pub fn tool_limits(mut self, name: impl Into<String>, limits: Limits) -> Self {
        let overrides = &mut self.spec.choices.overrides;
        overrides.push((name.into(), Override::Limits(limits)));
        self
    }

    /// Overrides one tool's timeout. The server refuses to start if it has no such tool.
    pub fn tool_timeout(
        mut self,
        name: impl Into<String>,
        timeout: impl Into<Option<Duration>>,
    ) -> Self {
        let overrides = &mut self.spec.choices.overrides;
        overrides.push((name.into(), Override::Timeout(timeout.into())));
        self
    }

    /// How often each caller may call, in place of `MCP_RATE_LIMIT`. `None` lifts the limit.
    pub fn rate_limit(mut self, rate: impl Into<Option<Rate>>) -> Self {
        self.spec.rates.caller = Some(rate.into());
        self
    }

    /// How often all the callers of one tenant may call, in place of `MCP_TENANT_RATE_LIMIT`.
    pub fn tenant_rate_limit(mut self, rate: impl Into<Option<Rate>>) -> Self {
        self.spec.rates.tenant = Some(rate.into());
        self
    }

    /// Shares this store with the server's replicas, in place of `MCP_STORE_URL`. It needs
    /// `MCP_STATE_KEY`. [`MemoryStore`](crate::store::MemoryStore) has an example.
    pub fn with_store(mut self, store: impl Store) -> Self {
        self.spec.store = StoreChoice::given(store);
        self
    }

    /// Rewords handlers' errors before the model sees them. What it returns is masked too.
    pub fn map_error(
        mut self,
        map: impl Fn(ToolError) -> ToolError + Send + Sync + 'static,
    ) -> Self {
        self.spec.own.hooks.map_error = Some(Arc::new(map));
        self
    }

    /// Offers a replacement, such as a link, for a result that is over a cap and cannot be paged.
    /// One that does not fit the tool's output schema is sent as an `isError` result.
    pub fn on_oversize<T: Serialize>(
        mut self,
        replace: impl Fn(&Oversize<'_>) -> Option<Reply<T>> + Send + Sync + 'static,
    ) -> Self {
        let hooks = &mut self.spec.own.hooks;
        hooks.on_oversize = Some(Arc::new(move |oversize| {
            replace(oversize).map(Output::reply)
        }));
        self
    }

    /// Registers the server's secrets with this masker, which the program's own logs can share.
    pub fn with_masker(mut self, masker: Masker) -> Self {
        self.spec.masker = masker;
        self
    }

    /// Keeps the status of the server's credentials in this registry, where the program can see it.
    pub fn with_credentials(mut self, credentials: Credentials) -> Self {
        self.spec.credentials = credentials;
        self
    }

    /// Sends and receives change events on this bus, which other servers may share.
    pub fn with_event_bus(mut self, bus: impl EventBus) -> Self {
        self.spec.bus = Some(Arc::new(bus));
        self
    }

    /// A handle that changes the server while it runs. Only a server that has one, or an event
    /// bus, tells clients that its lists may change.
    pub fn handle(&self) -> ServerHandle {
        self.spec.own.handle.hand_out()
    }
}
