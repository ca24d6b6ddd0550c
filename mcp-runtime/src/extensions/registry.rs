//! The extensions of one server.

use std::{any::Any, sync::Arc};

use super::interface::{Extension, Installer, Setup};
use crate::{
    call::shared::{Delegates, Shared},
    catalog::{
        module::{Hooks, Module},
        registry::ToolRule,
    },
    config::Reader,
    handler::tool::ModuleData,
    seal::keys::Keys,
    store::ServerStore,
};

pub(crate) struct Extensions(Vec<Arc<dyn Extension>>);

impl Extensions {
    /// Also gives what they add to the catalog, and to each call.
    pub(super) fn new(
        installers: &[Installer],
        reader: &mut Reader,
        keys: &Keys,
        store: &Arc<ServerStore>,
    ) -> (Self, Vec<Arc<dyn ToolRule>>, Delegates) {
        let mut setup = Setup {
            reader,
            keys,
            store,
            extensions: Vec::new(),
            tool_rules: Vec::new(),
            delegates: Delegates::default(),
        };
        for install in installers {
            install(&mut setup);
        }
        (Self(setup.extensions), setup.tool_rules, setup.delegates)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Extension>> {
        self.0.iter()
    }

    /// The extension of this type, for a subcommand that uses it without the protocol.
    pub fn get<T: Extension>(&self) -> Option<Arc<T>> {
        self.iter().find_map(|extension| {
            let any: Arc<dyn Any + Send + Sync> = Arc::<dyn Extension>::clone(extension);
            any.downcast().ok()
        })
    }

    /// Adds their tools to the catalog. These have no hooks: each asks the policy of the tool that
    /// it stands for.
    pub fn add_tools(&self, shared: &Arc<Shared>, server: &str, reader: &mut Reader) {
        let tools = self
            .iter()
            .flat_map(|extension| Arc::clone(extension).tools(shared));
        let tools: Vec<_> = tools.collect();
        if tools.is_empty() {
            return;
        }
        let module = Arc::new(Module {
            data: Arc::new(ModuleData::new(server.to_owned(), (), None)),
            prefix: String::new(),
            tags: Vec::new(),
            keys: Vec::new(),
            hooks: Hooks::default(),
        });
        for tool in tools {
            if let Err(problem) = shared.catalog.add_tool(tool, &module) {
                reader.problem(problem);
            }
        }
    }
}
