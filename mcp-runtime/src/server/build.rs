//! Turning a [`Server`](super::Server) into the parts that serve it.

use std::{mem::take, sync::Arc};

use super::{ServerSpec, identity::joined_instructions, module::ModuleSpec, toolsets};
use crate::{
    call::{
        records,
        settings::{Exposure, Settings},
        shared::Shared,
    },
    catalog::{
        entry::{Defaults, missing_keys},
        identity::ServerInfo,
        module::Module,
        registry::Catalog,
        selection::Selection,
    },
    config::Reader,
    extensions::{self, registry::Extensions},
    handler::context::Services,
    observe::metrics::Metrics,
    panic,
    service::{Changes, Instance, Readiness},
    startup::Startup,
};

pub(super) const DEGRADED: &str = "Running degraded";
/// An imported API can have hundreds of degraded tools.
const MOST_NAMED: usize = 20;

impl ServerSpec {
    /// Records every problem and warning in `reader`. The server may serve only if
    /// [`Reader::finish`] then succeeds, but can always be described.
    pub fn build(mut self, reader: &mut Reader, exposure: Exposure) -> Arc<Instance> {
        self.declare_keys(reader);
        let settings = Settings::read(reader, exposure, self.own.hooks.limits, self.rates);
        let selection = Selection::read(reader, self.hides_without_scopes);
        let modules = self.take_modules();
        let store = match exposure {
            Exposure::Network => self.store.on_http(reader),
            Exposure::Local => self.store,
        };
        let store = Arc::new(store.into_store(reader, &self.identity.name, &settings.keys));
        let handlers = modules.iter().flat_map(|module| &module.for_extensions);
        let (extensions, rules, delegates) =
            extensions::install(handlers, reader, &settings.keys, &store);
        let defaults = Defaults {
            caps: settings.caps,
            timeout: settings.timeout,
        };
        let mut catalog = Catalog::new(selection, defaults, rules, reader.masker().clone());
        let mut handles = Vec::new();
        self.identity.instructions = joined_instructions(&modules);
        let has_start_hooks = modules
            .iter()
            .any(|module| module.life_cycle.has_start_hooks());
        for mut spec in modules {
            let handle = spec.handle.clone();
            let life_cycle = take(&mut spec.life_cycle);
            let route_keys = take(&mut spec.route_keys);
            let module = add_module(spec, &mut catalog, &extensions, reader);
            check_route_keys(&route_keys, &module, exposure, reader);
            for (key, is_set) in module.keys.iter().filter(|(key, _)| key.secret) {
                self.credentials.declare(key.name, *is_set);
            }
            catalog.modules.push(Arc::clone(&module));
            handles.push((handle, life_cycle, module));
        }
        warn_of_degraded(&catalog, reader);
        #[cfg(feature = "sign-in")]
        warn_of_scopes_that_nobody_gets(&catalog, reader);
        #[cfg(feature = "sign-in")]
        crate::upstream::warn_of_missing_sign_in(reader, exposure == Exposure::Network);
        let services = Services {
            masker: reader.masker().clone(),
            credentials: self.credentials,
            has_remote_callers: reader.flag("MCP_REMOTE_CALLERS").unwrap_or(false)
                || exposure == Exposure::Network,
            #[cfg(feature = "sign-in")]
            user_tokens: std::sync::OnceLock::new(),
            reply_budget: Default::default(),
        };
        let has_handle =
            has_start_hooks || handles.iter().any(|(handle, ..)| handle.is_handed_out());
        catalog.can_change = has_handle || self.bus.is_some();
        panic::install_hook();
        let startup = Arc::new(Startup::new(services.masker.clone()));
        let starting = Arc::clone(&store).start();
        startup.add(async { Ok(starting.await?) });
        let metrics = Metrics::read(reader).map(Arc::new);
        let instance = Arc::new(Instance {
            changes: catalog
                .can_change
                .then(|| Changes::new(self.bus, &store, &startup, &extensions)),
            readiness: readiness(&settings),
            shared: Arc::new(Shared {
                recorder: records::recorder(&catalog, settings.audit.clone(), metrics.clone()),
                server_info: ServerInfo::new(self.identity.server_info()),
                services: Arc::new(services),
                catalog,
                settings,
                store,
                metrics,
                delegates,
            }),
            identity: self.identity,
            verifier: Default::default(),
            extensions,
            startup,
        });
        for (handle, life_cycle, module) in handles {
            for error in handle.attach(&instance, &module) {
                reader.problem(error.to_string());
            }
            life_cycle.attach(&instance, &module.data, &handle);
        }
        instance
            .extensions
            .add_tools(&instance.shared, &instance.identity.name, reader);
        toolsets::check_names(&instance, has_start_hooks, reader);
        instance
    }
}

/// It may be meant, to keep a tool from everybody. More often the list has a scope misspelt.
#[cfg(feature = "sign-in")]
fn warn_of_scopes_that_nobody_gets(catalog: &Catalog, reader: &mut Reader) {
    let Some(granted) = reader.granted_scopes.take() else {
        return;
    };
    let mut lacking = std::collections::BTreeSet::new();
    catalog.each_entry(|entry| lacking.extend(entry.scopes.iter().cloned()));
    lacking.retain(|scope| !granted.contains(scope));
    for scope in lacking {
        reader.warn(format!(
            "MCP_SIGN_IN_ALLOW gives nobody the scope {scope}, so nobody can use what needs it"
        ));
    }
}

fn readiness(settings: &Settings) -> Readiness {
    let readiness = Readiness::default();
    if let Some(audit) = settings.audit.clone() {
        let cause = "the audit file cannot be written";
        readiness.add_obstacle(move || (!audit.is_writable()).then(|| cause.to_owned()));
    }
    readiness
}

fn add_module(
    mut spec: ModuleSpec,
    catalog: &mut Catalog,
    extensions: &Extensions,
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
    spec.warnings
        .into_iter()
        .for_each(|warning| reader.warn(warning));
    let mut problems = spec.problems;
    for mut tool in spec.tools {
        for extension in extensions.iter() {
            problems.extend(extension.prepare_tool(&mut tool, &module, catalog).err());
        }
        problems.extend(catalog.add_tool(tool, &module).err());
    }
    for resource in spec.resources {
        problems.extend(catalog.add_resource(resource, &module).err());
    }
    for prompt in spec.prompts {
        problems.extend(catalog.add_prompt(prompt, &module).err());
    }
    for handler in spec.for_extensions {
        problems.extend(handler.add_to(catalog, &module).err());
    }
    for tool in spec
        .disabled
        .iter()
        .filter_map(|name| catalog.any_tool(name))
    {
        tool.visibility.set_enabled(false);
    }
    for problem in &problems {
        reader.problem(problem);
    }
    catalog.refused.extend(problems);
    module
}

fn check_route_keys(
    route_keys: &[(String, Vec<String>)],
    module: &Module,
    exposure: Exposure,
    reader: &mut Reader,
) {
    for (route, keys) in route_keys {
        match missing_keys(keys, module) {
            Err(problem) => reader.problem(format!("the route {route:?}: {problem}")),
            Ok(missing) if missing.is_empty() || exposure == Exposure::Local => {}
            Ok(missing) => {
                let keys = missing.join(", ");
                reader.warn(format!("{DEGRADED}: set {keys} to enable {route}"));
            }
        }
    }
}

fn warn_of_degraded(catalog: &Catalog, reader: &mut Reader) {
    let mut by_keys: Vec<(String, Vec<Arc<str>>)> = Vec::new();
    catalog.each_entry(|entry| {
        let keys = entry.missing.join(", ");
        let name = Arc::clone(&entry.name);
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        Annotations, Reply, Server, Tool,
        call::tool::call_tool,
        config::Source,
        handler::{context::Request, tool::TaskSpec},
        service::ServerService,
    };

    #[cfg(feature = "sign-in")]
    #[test]
    fn a_users_credential_without_sign_in_is_named_at_start_up() {
        for (is_made, exposure, provider, warns) in [
            (true, Exposure::Network, None, true),
            (false, Exposure::Network, None, false),
            (true, Exposure::Local, Some("github"), true),
            (true, Exposure::Network, Some("github"), false),
        ] {
            let api = crate::upstream::Upstream::new("http://127.0.0.1:9").unwrap();
            let _api = is_made.then(|| api.signed_in_user().unwrap());
            let spec = Server::new("orders", "1.0.0").into_spec();
            let values = provider.map(|name| ("MCP_SIGN_IN".to_owned(), name.to_owned()));
            let mut reader = Reader::new(Source::from_values(values), spec.masker().clone());
            spec.build(&mut reader, exposure);
            // Sign-in has no store here, which is a problem of its own.
            let warnings = reader.finish();
            let warnings = warnings.unwrap_or_else(|error| error.warnings().to_vec());
            let warnings = warnings.join("\n");
            assert_eq!(warnings.contains("signed_in_user"), warns, "{warnings}");
        }
    }

    #[tokio::test]
    async fn no_extension_keeps_a_dropped_server_alive() {
        let handler = |_, _| async { Ok(Reply::new("Done.")) };
        let schema = json!({"type": "object"});
        let mut tool = Tool::new(
            "export",
            "Export orders.",
            Annotations::read_only(),
            schema,
            handler,
        );
        tool.0.task = Some(TaskSpec::default());
        let spec = Server::new("orders", "1.0.0").tool(tool).into_spec();
        let variables = ["MCP_TOOL_SEARCH", "MCP_KEEP_OVERSIZE"];
        let source =
            Source::from_values(variables.map(|name| (name.to_owned(), "true".to_owned())));
        let mut reader = Reader::new(source, spec.masker().clone());
        let instance = spec.build(&mut reader, Exposure::Local);
        instance.startup.start().await.unwrap();
        ServerService::shared(Arc::clone(&instance)).spawn_background();
        let query = r#"{"query":"export"}"#;
        let found = call_tool(&instance.shared, "search_tools", query, Request::default()).await;
        assert!(found.unwrap().json.contains("Export orders."));

        let shared = Arc::downgrade(&instance.shared);
        let tool = Arc::downgrade(&instance.shared.catalog.any_tool("export").unwrap());
        let extensions: Vec<_> = instance.extensions.iter().map(Arc::downgrade).collect();
        drop(instance);
        assert_eq!(shared.strong_count(), 0);
        assert_eq!(tool.strong_count(), 0);
        assert!(
            extensions
                .iter()
                .all(|extension| extension.strong_count() == 0)
        );
    }
}
