//! What an extension gives to a server.

use std::{any::Any, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::{
    call::shared::{Delegates, Shared},
    catalog::{
        extension::ExtensionEntry,
        module::Module,
        registry::{Catalog, ToolRule},
    },
    config::{Reader, Secret},
    handler::{
        context::{Caller, Request},
        events::ChangeEvent,
        hooks::Kind,
        tool::{HandlerSpec, ToolSpec},
    },
    schema::SchemaFn,
    seal::keys::Keys,
    startup::Startup,
    store::ServerStore,
    wire::{Method, Params, Refusal},
};

/// The text of a result, as it is sent.
pub(crate) type Answering<'a> = BoxFuture<'a, Result<String, Refusal>>;

/// Reads an extension's settings, and adds it if the server has a use for it.
pub(crate) type Installer = fn(&mut Setup<'_>);

/// One of the author's handlers, of a kind that an extension serves.
#[allow(missing_debug_implementations)]
pub struct ExtensionSpec {
    pub(crate) kind: Kind,
    pub(crate) common: HandlerSpec,
    pub(crate) output: SchemaFn,
    /// It runs once for each kind. A server without such a handler has none of that code.
    pub(crate) install: Installer,
}

impl ExtensionSpec {
    pub(crate) fn add_to(self, catalog: &mut Catalog, module: &Arc<Module>) -> Result<(), String> {
        let entry = ExtensionEntry::new(
            self.kind,
            &self.common,
            self.output,
            module,
            catalog.defaults,
        );
        let added = entry.and_then(|entry| catalog.add_extension_entry(entry));
        let kind = self.kind.as_str().to_ascii_lowercase();
        added.map_err(|problem| format!("{kind} `{}`: {problem}", self.common.name))
    }
}

/// Where the notifications of one stream go.
pub(crate) trait Notifier: Sync {
    /// `params` is a JSON object with at least one member. The stream's id is added to it.
    fn notify(&self, method: &str, params: &str) -> BoxFuture<'_, ()>;
}

/// Checks a caller again, for work that goes on long after it was asked for.
pub(crate) trait Verifier: Send + Sync {
    /// What is needed for that. `None` if only a request can show who the caller is.
    fn proof(&self, caller: &Caller) -> Option<Secret>;

    /// Who the proof stands for now, with the scopes that they now have.
    fn verify_again<'a>(
        &'a self,
        proof: &'a Secret,
    ) -> BoxFuture<'a, Result<Arc<Caller>, Unverified>>;
}

#[cfg_attr(not(feature = "http"), allow(dead_code))]
pub(crate) enum Unverified {
    Refused,
    /// There is no verdict just now.
    Unavailable,
}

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

    /// Adds to the `capabilities` of `server/discover` what has no place under `extensions`.
    fn amend_discovery(&self, _capabilities: &mut Value) {}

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

    /// Serves its method of the class `Subscription`. The future is dropped when the client cancels
    /// or the server stops.
    fn stream<'a>(
        &'a self,
        _: &'a Arc<Shared>,
        _: &'a Params,
        _: &'a Request,
        _: &'a dyn Notifier,
    ) -> BoxFuture<'a, Result<(), Refusal>> {
        Box::pin(std::future::ready(Ok(())))
    }

    /// Is told of each change event of every replica. It returns at once.
    fn hear(&self, _: &ChangeEvent) {}

    /// This is called once the server serves HTTP to authenticated callers.
    fn use_verifier(&self, _: Arc<dyn Verifier>) {}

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
