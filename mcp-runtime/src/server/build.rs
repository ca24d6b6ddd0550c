//! Turning a [`Server`](super::Server) into a pipeline.

use std::{mem::take, sync::Arc};

use super::{ServerSpec, identity::joined_instructions, module::ModuleSpec, toolsets};
use crate::{
    config::Reader,
    handler::context::Services,
    pipeline::{Catalog, Changes, Exposure, Module, Pipeline, Selection, Settings},
};

pub(super) const DEGRADED: &str = "Running degraded";
/// An imported API can have hundreds of degraded tools.
const MOST_NAMED: usize = 20;

impl ServerSpec {
    /// Records every problem and warning in `reader`. The pipeline may serve only if
    /// [`Reader::finish`] then succeeds, but can always be described.
    pub fn build(mut self, reader: &mut Reader, exposure: Exposure) -> Arc<Pipeline> {
        self.declare_keys(reader);
        let settings = Settings::read(reader, exposure, self.own.hooks.limits, self.rates);
        let mut catalog = Catalog::new(Selection::read(reader, self.hides_without_scopes));
        let mut handles = Vec::new();
        let modules = self.take_modules();
        self.identity.instructions = joined_instructions(&modules);
        let has_start_hooks = modules.iter().any(|it| it.life_cycle.has_start_hooks());
        for mut spec in modules {
            let (handle, life_cycle) = (spec.handle.clone(), take(&mut spec.life_cycle));
            let module = add_module(spec, &mut catalog, &settings, reader);
            for (key, is_set) in module.keys.iter().filter(|(key, _)| key.secret) {
                self.credentials.declare(key.name, *is_set);
            }
            catalog.modules.push(Arc::clone(&module));
            handles.push((handle, life_cycle, module));
        }
        warn_of_degraded(&catalog, reader);
        let services = Services {
            masker: reader.masker().clone(),
            credentials: self.credentials,
            has_remote_callers: exposure == Exposure::Network,
        };
        let has_handle =
            has_start_hooks || handles.iter().any(|(handle, ..)| handle.is_handed_out());
        let changes = match self.bus {
            Some(bus) => Changes::On(bus),
            None if has_handle => Changes::OnOwnBus,
            None => Changes::Never,
        };
        let vault = self
            .store
            .into_vault(reader, &self.identity.name, &settings.keys);
        let pipeline = Arc::new(Pipeline::new(
            self.identity,
            catalog,
            settings,
            services,
            vault,
            changes,
            reader,
        ));
        for (handle, life_cycle, module) in handles {
            for error in handle.attach(&pipeline, &module) {
                reader.problem(error.to_string());
            }
            life_cycle.attach(&pipeline, &module.data, &handle);
        }
        pipeline.add_own_tools(reader);
        toolsets::check_names(&pipeline, has_start_hooks, reader);
        pipeline
    }
}

fn add_module(
    mut spec: ModuleSpec,
    catalog: &mut Catalog,
    settings: &Settings,
    reader: &mut Reader,
) -> Arc<Module> {
    let (data, keys) = spec.load(reader);
    let module = Arc::new(Module {
        data: Arc::new(data),
        prefix: spec.prefix,
        tags: spec.tags,
        keys,
        hooks: spec.hooks,
    });
    spec.warnings.into_iter().for_each(|it| reader.warn(it));
    let mut problems = spec.problems;
    for mut tool in spec.tools {
        problems.extend(catalog.add_view(&mut tool, &module, settings).err());
        problems.extend(catalog.add_tool(tool, &module, settings).err());
    }
    for resource in spec.resources {
        problems.extend(catalog.add_resource(resource, &module, settings).err());
    }
    for prompt in spec.prompts {
        problems.extend(catalog.add_prompt(prompt, &module, settings).err());
    }
    for tool in spec
        .disabled
        .iter()
        .filter_map(|name| catalog.any_tool(name))
    {
        tool.set_enabled(false);
    }
    for problem in &problems {
        reader.problem(problem);
    }
    catalog.refused.extend(problems);
    module
}

fn warn_of_degraded(catalog: &Catalog, reader: &mut Reader) {
    let mut by_keys: Vec<(String, Vec<Arc<str>>)> = Vec::new();
    catalog.each_entry(|entry| {
        let (keys, name) = (entry.missing.join(", "), Arc::clone(&entry.name));
        match by_keys.iter_mut().find(|(known, _)| *known == keys) {
            Some((_, names)) => names.push(name),
            None if keys.is_empty() => {}
            None => by_keys.push((keys, vec![name])),
        }
    });
    for (keys, mut names) in by_keys {
        if names.len() > MOST_NAMED {
            let more = names.drain(MOST_NAMED..).count();
            names.push(format!("and {more} more").into());
        }
        let names = names.join(", ");
        reader.warn(format!("{DEGRADED}: set {keys} to enable {names}"));
    }
}
