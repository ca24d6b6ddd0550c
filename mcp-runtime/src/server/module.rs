//! One `#[mcp_server]` module on its way into a server.

use std::{collections::HashSet, mem, time::Duration};

use super::{handle::HandleSlot, life_cycle::LifeCycle};
use crate::{
    catalog::module::Hooks,
    config::{Config, ConfigKey, Reader, variables::Variables},
    extensions::interface::ExtensionSpec,
    handler::tool::{
        Limits, ModuleData, PromptSpec, ResourceSpec, StateConstructor, Tool, ToolSpec,
    },
};

/// Configuration keys, and whether each has a value.
type Keys = Vec<(&'static ConfigKey, bool)>;
pub(super) type Loaded = (ModuleData, Keys);
/// Reads keys whose names are known only at run time, and fits a module's tools to their values.
pub(crate) type Configure = Box<dyn FnOnce(&mut Reader, &mut Vec<ToolSpec>) -> Keys + Send + Sync>;
type Load = Box<dyn FnOnce(&mut Reader) -> Loaded + Send + Sync>;
type Filter = Box<dyn Fn(&Tool) -> bool + Send + Sync>;

pub(super) enum Override {
    Limits(Limits),
    Timeout(Option<Duration>),
}

/// A module as its macro and the builder describe it.
#[derive(Default)]
pub(super) struct ModuleSpec {
    pub name: String,
    pub prefix: String,
    pub tags: Vec<String>,
    pub instructions: Option<String>,
    pub keys: &'static [ConfigKey],
    /// What its server had set in code when that was merged into another.
    pub variables: Variables,
    pub tools: Vec<ToolSpec>,
    pub resources: Vec<ResourceSpec>,
    pub prompts: Vec<PromptSpec>,
    pub for_extensions: Vec<ExtensionSpec>,
    /// Each HTTP route's name, and the keys that it requires.
    pub route_keys: Vec<(String, Vec<String>)>,
    pub hooks: Hooks,
    pub handle: HandleSlot,
    pub life_cycle: LifeCycle,
    pub state: Option<StateConstructor>,
    /// `None` until the type of its configuration is erased.
    load: Option<Load>,
    pub configure: Option<Configure>,
    pub disabled: HashSet<String>,
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
}

/// The builder's choices that reach the tools of merged servers too.
#[derive(Default)]
pub(super) struct Choices {
    pub filters: Vec<Filter>,
    pub overrides: Vec<(String, Override)>,
}

impl ModuleSpec {
    /// Keeps how to load the configuration, so that no later step depends on its type.
    pub fn erase<C: Config>(&mut self, config: Option<C>) {
        let name = self.name.clone();
        let state = self.state.take();
        self.keys = C::KEYS;
        self.load = Some(Box::new(move |reader| load(name, config, state, reader)));
    }

    pub fn declares(&self, name: &str) -> bool {
        self.keys.iter().any(|key| key.name == name)
    }

    pub fn load(&mut self, reader: &mut Reader) -> Loaded {
        let variables = mem::take(&mut self.variables);
        reader.with_variables(variables, |reader| self.read_keys(reader))
    }

    fn read_keys(&mut self, reader: &mut Reader) -> Loaded {
        let (data, mut keys) = match self.load.take() {
            Some(load) => load(reader),
            None => load(self.name.clone(), Some(()), None, reader),
        };
        if let Some(configure) = self.configure.take() {
            keys.extend(configure(reader, &mut self.tools));
        }
        (data, keys)
    }
}

impl Choices {
    /// A server's own module and then the merged ones, with their final names, tags and limits.
    pub fn apply(self, mut own: ModuleSpec, mut merged: Vec<ModuleSpec>) -> Vec<ModuleSpec> {
        let prefix = own.prefix.clone();
        for tool in &mut own.tools {
            tool.join(&prefix, &own.tags);
        }
        let prompts = own.prompts.iter_mut().map(|prompt| &mut prompt.common);
        let others = own.for_extensions.iter_mut().map(|other| &mut other.common);
        for common in prompts.chain(others) {
            common.name.insert_str(0, &prefix);
            common.tags.extend_from_slice(&own.tags);
        }
        for resource in &mut own.resources {
            resource.common.tags.extend_from_slice(&own.tags);
        }
        for module in &mut merged {
            module.hooks.inherit(&own.hooks);
        }
        let mut modules = vec![own];
        modules.append(&mut merged);
        for (name, change) in self.overrides {
            let prefixed = format!("{prefix}{name}");
            let mut tools = modules.iter_mut().flat_map(|module| &mut module.tools);
            match (
                tools.find(|tool| [&prefixed, &name].contains(&&tool.common.name)),
                change,
            ) {
                (Some(tool), Override::Limits(limits)) => tool.limits = limits.or(tool.limits),
                (Some(tool), Override::Timeout(timeout)) => tool.common.timeout = Some(timeout),
                (None, _) => modules[0].problems.push(format!(
                    "the builder overrides the tool `{name}`, which does not exist"
                )),
            }
        }
        for module in modules.iter_mut().filter(|_| !self.filters.is_empty()) {
            let tools = module.tools.iter().cloned().map(Tool);
            let left_out = tools.filter(|tool| !self.filters.iter().all(|keep| keep(tool)));
            module
                .disabled
                .extend(left_out.map(|tool| tool.0.common.name));
        }
        modules
    }
}

fn load<C: Config>(
    name: String,
    given: Option<C>,
    state: Option<StateConstructor>,
    reader: &mut Reader,
) -> Loaded {
    let keys = C::KEYS.iter();
    let Some(config) = given.or_else(|| C::read(reader)) else {
        // The server will not start, but `check` still describes it.
        let keys = keys.map(|key| (key, reader.is_set(key.name) || key.default.is_some()));
        return (ModuleData::new(name, (), None), keys.collect());
    };
    config.secrets(&mut |key, secret| reader.masker().register(key, secret.expose()));
    let keys = keys
        .map(|key| (key, config.value(key.name).is_some()))
        .collect();
    (ModuleData::new(name, config, state), keys)
}
