//! What an extension gives to a server.

use std::{any::Any, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::{
    call::shared::{Delegates, Shared},
    catalog::{
        module::Module,
        registry::{Catalog, ToolRule},
    },
    config::Reader,
    handler::{context::Request, tool::ToolSpec},
    seal::keys::Keys,
    startup::Startup,
    store::ServerStore,
    wire::{Method, Params, Refusal},
};

/// The text of a result, as it is sent.
pub(crate) type Answering<'a> = BoxFuture<'a, Result<String, Refusal>>;

/// What an extension is given, and adds itself to, before the catalog is built.
pub(crate) struct Setup<'a> {
    pub reader: &'a mut Reader,
    pub keys: &'a Keys,
    pub store: &'a Arc<ServerStore>,
    pub extensions: Vec<Arc<dyn Extension>>,
    pub tool_rules: Vec<Arc<dyn ToolRule>>,
    pub delegates: Delegates,
}

/// An extension owns its state and its settings. It is given the server's [`Shared`] when it is
/// used. To hold that would make a cycle, and keep a dropped server alive.
pub(crate) trait Extension: Any + Send + Sync {
    /// Adds to the catalog what belongs to one of the author's tools, before that tool is added.
    fn prepare_tool(
        &self,
        _: &mut ToolSpec,
        _: &Arc<Module>,
        _: &mut Catalog,
    ) -> Result<(), String> {
        Ok(())
    }

    /// The tools that it adds to the author's.
    fn tools(self: Arc<Self>, _: &Arc<Shared>) -> Vec<ToolSpec> {
        Vec::new()
    }

    /// Its key and value under `capabilities.extensions`. With `None` it has none of its methods.
    fn capability(&self, _: &Catalog) -> Option<(&'static str, Value)> {
        None
    }

    fn methods(&self) -> &'static [Method] {
        &[]
    }

    /// Answers one of its [`methods`](Self::methods). The era has been checked.
    fn answer<'a>(
        self: Arc<Self>,
        _: &'a Arc<Shared>,
        method: Method,
        _: &'a Params,
        _: &'a Request,
    ) -> Answering<'a> {
        Box::pin(std::future::ready(Err(Refusal::method_not_found(method))))
    }

    /// Checks its own keys in the `notifications` of a `subscriptions/listen`.
    fn check_subscription(&self, _filter: &Value, _: &Request) -> Result<(), Refusal> {
        Ok(())
    }

    /// Starts its background work. This is called inside the runtime, and only by a server that
    /// serves.
    fn spawn_background(self: Arc<Self>, _: &Arc<Shared>, _: &Arc<Startup>) {}

    /// Ends its background work, which may take the grace period.
    fn stop(&self, _grace: Duration) -> BoxFuture<'_, ()> {
        Box::pin(std::future::ready(()))
    }
}
