//! The [`Server`] builder, with its types and without.

use std::{fmt, marker::PhantomData, mem::take, sync::Arc};

use super::{
    Ready,
    module::{Choices, ModuleSpec},
};
use crate::{
    call::settings::Rates,
    catalog::identity::Identity,
    config::{Config, Reader, variables::Variables},
    extensions::interface::ExtensionSpec,
    handler::{
        context::Credentials,
        events::EventBus,
        tool::{PromptSpec, ResourceSpec, ToolSpec},
    },
    mask::Masker,
    store::StoreChoice,
    transport::{self, Transport, TransportOptions},
};

/// A server that has not started. `#[mcp_server]` gives its module a `server()` that returns one.
///
/// `C` is its configuration. `S` is [`NeedsState`](super::NeedsState) until a server with state has been given one.
/// Builder options and [`variable`](Self::variable) win over the environment, and the environment over defaults.
///
/// ```no_run
/// use mcp_runtime::prelude::*;
///
/// #[mcp_server]
/// mod clock {
///     /// Name the time zone.
///     #[mcp_tool(annotations(read_only))]
///     async fn zone() -> &'static str {
///         "UTC"
///     }
/// }
///
/// fn main() -> std::process::ExitCode {
///     let timeout = std::time::Duration::from_secs(5);
///     clock::server().prefix("clock_").timeout(timeout).run()
/// }
/// ```
#[must_use = "a server does nothing until `.run()`, `.serve()` or `.into_router()`"]
pub struct Server<C = (), S = Ready> {
    pub(super) config: Option<C>,
    pub(super) spec: ServerSpec,
    pub(super) state: PhantomData<fn() -> S>,
}

/// A server without its types.
///
/// All the work is done by its methods, which are not generic and return boxed futures. So the
/// runtime is compiled once, in this crate, and not again after each edit of the user's.
pub(crate) struct ServerSpec {
    pub(super) identity: Identity,
    pub(super) home: Option<Crate>,
    pub(super) own: ModuleSpec,
    pub(super) choices: Choices,
    pub(super) merged: Vec<ModuleSpec>,
    pub(super) masker: Masker,
    pub(super) credentials: Credentials,
    pub(super) bus: Option<Arc<dyn EventBus>>,
    pub(super) store: StoreChoice,
    pub(super) rates: Rates,
    pub(super) hides_without_scopes: Option<bool>,
    pub(super) transport: TransportOptions,
    pub(super) variables: Variables,
}

/// What `#[mcp_server]` found in its module.
#[doc(hidden)]
#[derive(Default)]
#[allow(missing_debug_implementations)]
pub struct Definition {
    pub name: String,
    pub version: String,
    pub home: Option<Crate>,
    pub instructions: Option<String>,
    pub tools: Vec<ToolSpec>,
    pub resources: Vec<ResourceSpec>,
    pub prompts: Vec<PromptSpec>,
    pub for_extensions: Vec<ExtensionSpec>,
}

/// The crate that defines a server, which is the package that a registry knows.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Crate {
    pub name: &'static str,
    pub version: &'static str,
}

impl Server {
    /// A server with no tools yet, for those who add them all at run time.
    ///
    /// It has no configuration and no state. For those, or for skills, start from an empty module, as
    /// [`mcp_server`](macro@crate::mcp_server) shows.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self::from_definition(Definition {
            name: name.into(),
            version: version.into(),
            ..Definition::default()
        })
    }

    /// Runs `configure` at start-up, before its own tools are checked.
    #[cfg(feature = "openapi")]
    pub(crate) fn with_configure(mut self, configure: super::module::Configure) -> Self {
        self.spec.own.configure = Some(configure);
        self
    }

    /// These are logged at start-up, and shown by `check`.
    #[cfg(feature = "openapi")]
    pub(crate) fn with_warnings(mut self, warnings: Vec<String>) -> Self {
        self.spec.own.warnings = warnings;
        self
    }
}

impl<C, S> Server<C, S> {
    #[doc(hidden)]
    pub fn from_definition(definition: Definition) -> Self {
        let mut own = ModuleSpec::default();
        own.name.clone_from(&definition.name);
        own.tools = definition.tools;
        own.resources = definition.resources;
        own.prompts = definition.prompts;
        own.for_extensions = definition.for_extensions;
        own.instructions = definition.instructions;
        let identity = Identity {
            name: definition.name,
            version: definition.version,
            ..Identity::default()
        };
        Self {
            config: None,
            spec: ServerSpec {
                identity,
                home: definition.home,
                own,
                choices: Choices::default(),
                merged: Vec::new(),
                masker: Masker::default(),
                credentials: Credentials::new(),
                bus: None,
                store: StoreChoice::Configured,
                rates: Rates::default(),
                hides_without_scopes: None,
                transport: TransportOptions::default(),
                variables: Variables::new(),
            },
            state: PhantomData,
        }
    }
}

impl<C: Config, S> Server<C, S> {
    pub(crate) fn into_spec(mut self) -> ServerSpec {
        self.spec.own.erase(self.config);
        self.spec
    }
}

impl ServerSpec {
    /// The masker that the [`Reader`] for this server must be given.
    pub fn masker(&self) -> &Masker {
        &self.masker
    }

    /// Decides the transport, and opens the settings that apply to it.
    pub(super) fn open_settings(&self, options: &TransportOptions) -> (Reader, Transport) {
        let (mut reader, kind) =
            transport::open_settings(options, &self.variables, self.masker.clone());
        self.declare_keys(&mut reader);
        (reader, kind)
    }

    /// Whether it is a key of the program's own configuration.
    #[cfg(feature = "testing")]
    pub fn declares(&self, name: &str) -> bool {
        let mut modules = self.merged.iter().chain([&self.own]);
        modules.any(|module| module.declares(name))
    }

    pub(super) fn declare_keys(&self, reader: &mut Reader) {
        for module in self.merged.iter().chain([&self.own]) {
            reader.declare(module.keys);
        }
    }

    /// Its own module and the merged ones, with its choices applied to them all.
    pub(super) fn take_modules(&mut self) -> Vec<ModuleSpec> {
        take(&mut self.choices).apply(take(&mut self.own), take(&mut self.merged))
    }
}

impl<C, S> fmt::Debug for Server<C, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("name", &self.spec.identity.name)
            .finish_non_exhaustive()
    }
}
