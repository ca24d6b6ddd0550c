//! Setting a variable in code.

use std::{collections::HashSet, fmt, mem};

use super::{Server, ServerSpec, module::ModuleSpec};
use crate::{
    config::{Config, ConfigKey, Secret, variables},
    schema::nearest,
};

impl<C: Config, S> Server<C, S> {
    /// Sets one of the runtime's variables, or a key of the configuration, for this server alone. The
    /// process's environment is not changed.
    ///
    /// ```
    /// let server = mcp_runtime::Server::new("notes", "1.0.0")
    ///     .variable("MCP_AUDIT_PATH", "/var/log/notes/audit.jsonl")
    ///     .variable("MCP_READ_ONLY", true)
    ///     .variable("MCP_METRICS_PORT", 9464);
    /// ```
    ///
    /// - The code wins over the environment and the env file. An option such as
    ///   [`timeout`](Self::timeout) or [`with_config`](Self::with_config) wins over both.
    /// - The value is read as if the operator had typed it, and a secret is masked. A blank one stands
    ///   for the default. Of two values for one name, the later counts.
    /// - Give a [`Secret`](crate::Secret) as `secret.expose()`. One that is given as it prints stops
    ///   start-up.
    /// - A name that the server does not know stops start-up, with the name that was probably meant. So
    ///   do the `_FILE` form of a secret, and an `OTEL_*` variable that only OpenTelemetry's SDK reads.
    /// - A variable does only what it would do in the environment. So `LOG_LEVEL` needs
    ///   [`run`](Self::run), which installs the log.
    /// - A server that is [merged](Self::merge) into another keeps its keys and its `OPENAPI_*`
    ///   variables to itself. The outer one can set them after `merge`, which overrides. Before
    ///   `merge` it can set only a name that it knows itself, which reaches a merged server that left
    ///   it unset. The runtime's other variables are for the whole process, so start-up stops if a
    ///   merged server sets one.
    /// - `manifest`, `host-config` and a package's form do not ask for a key that the code sets.
    pub fn variable(mut self, name: &str, value: impl fmt::Display) -> Self {
        set(&mut self.spec, C::KEYS, name, value.to_string());
        self
    }
}

fn set(spec: &mut ServerSpec, own_keys: &'static [ConfigKey], name: &str, value: String) {
    // Whatever follows `=` may be a secret.
    let shown = name.split('=').next().unwrap_or_default();
    // As a key or a password, that text would let anybody in.
    if value.contains(&Secret::new("").to_string()) {
        return spec.own.problems.push(format!(
            "the program sets {shown} from a `Secret`, which does not print its value; give \
             `secret.expose()`"
        ));
    }
    let merged_keys = spec.merged.iter().flat_map(|module| module.keys);
    let keys = own_keys.iter().chain(merged_keys).map(|key| key.name);
    let known: Vec<_> = keys.chain(variables::known_names()).collect();
    if known.contains(&name) || variables::has_known_prefix(name) {
        for module in &mut spec.merged {
            module.variables.remove(name);
        }
        spec.variables.insert(name.to_owned(), value);
        return;
    }
    let guess = nearest(shown, known).map(|known| format!("; did you mean {known}?"));
    spec.own.problems.push(format!(
        "the program sets the variable {shown:?}, which is neither the runtime's nor a key of its \
         configuration{}",
        guess.unwrap_or_default()
    ));
}

/// The modules of a server that is merged into another, each with the variables that it set for them.
pub(super) fn take_modules_with_variables(merged: &mut ServerSpec) -> Vec<ModuleSpec> {
    let mut modules = merged.take_modules();
    for (name, value) in mem::take(&mut merged.variables) {
        let is_declared = modules.iter().any(|module| module.declares(&name));
        if !is_declared && !variables::is_for_imports(&name) {
            modules[0].problems.push(format!(
                "a merged server sets {name}, which is for the whole process; set it on the outer server"
            ));
            continue;
        }
        for module in &mut modules {
            let entry = module.variables.entry(name.clone());
            entry.or_insert_with(|| value.clone());
        }
    }
    modules
}

/// The names whose value in the environment no module would read.
pub(super) fn fixed_by_code(spec: &ServerSpec) -> HashSet<String> {
    let modules = || spec.merged.iter().chain([&spec.own]);
    let is_fixed_for_all = |name: &&String| {
        let is_read_by = |module: &&ModuleSpec| {
            module.declares(name) || (module.configure.is_some() && variables::is_for_imports(name))
        };
        let mut readers = modules().filter(is_read_by);
        readers.all(|module| module.variables.contains_key(*name))
    };
    let of_merged = modules().flat_map(|module| module.variables.keys());
    let names = of_merged
        .filter(is_fixed_for_all)
        .chain(spec.variables.keys());
    names.cloned().collect()
}
