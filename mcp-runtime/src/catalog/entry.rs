//! A tool, resource or prompt, checked and ready to be called.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use serde_json::{Value, json};

use super::{caps::Caps, module::Module};
use crate::{
    handler::{
        context::{Caller, Origin},
        hooks::{Access, Kind, Target},
        scope,
        tool::{Completer, Handler, HandlerSpec, Limits, SchemaSource},
    },
    schema::{InputSchema, nearest},
    store::RateLimiter,
    wire::{Outcome, Refusal},
};

/// The server's limits, for an entry that neither it nor its module has given others.
#[derive(Clone, Copy)]
pub(crate) struct Defaults {
    pub caps: Caps,
    pub timeout: Duration,
}

pub(crate) struct Entry {
    pub name: Arc<str>,
    pub requires: Vec<String>,
    /// The keys of `requires` that have no value.
    pub missing: Vec<String>,
    pub scopes: Vec<String>,
    pub tags: Vec<String>,
    pub takes_context: bool,
    pub kind: Kind,
    pub module: Arc<Module>,
    pub input: InputSchema,
    pub literal_arguments: Vec<String>,
    pub handler: Handler,
    pub read_only: bool,
    pub destructive: bool,
    pub mask: bool,
    pub pages_text: bool,
    pub caps: Caps,
    pub timeout: Option<Duration>,
    pub rate: Option<RateLimiter>,
    target: OnceLock<Arc<Target>>,
}

impl Entry {
    /// A read-only entry. An error says what is wrong with the definition.
    pub fn new(
        kind: Kind,
        spec: &HandlerSpec,
        limits: Limits,
        module: &Arc<Module>,
        defaults: Defaults,
    ) -> Result<Self, String> {
        if kind != Kind::Tool && spec.files.is_some() {
            return Err("only a tool can take an `Upload`; make this one a tool".to_owned());
        }
        if spec.icons.iter().any(|icon| !icon["src"].is_string()) {
            return Err("each icon needs a `src`".to_owned());
        }
        if spec.name.is_empty() {
            return Err("it needs a name".to_owned());
        }
        if spec.timeout == Some(Some(Duration::ZERO)) {
            return Err("its timeout must be above zero; `None` is for no timeout".to_owned());
        }
        scope::check(&spec.scopes)?;
        let input = match &spec.input {
            SchemaSource::Derived(build) => {
                let build = Arc::clone(build);
                InputSchema::derived(move |generator| build(generator))
            }
            SchemaSource::Supplied(schema) => match spec.full_input.clone() {
                Some(full) => Ok(InputSchema::outlined(schema.clone(), full)),
                None => InputSchema::supplied(schema.clone()),
            },
        };
        let caps = defaults.caps.under(limits.or(module.hooks.limits));
        if caps.items == 0 || caps.bytes == 0 || caps.media() == 0 {
            return Err("its limits must be above zero".to_owned());
        }
        let timeout = spec.timeout.or(module.hooks.timeout);
        let rate = spec.rate.map(RateLimiter::new).transpose();
        Ok(Self {
            name: spec.name.as_str().into(),
            requires: spec.requires.clone(),
            missing: missing_keys(&spec.requires, module)?,
            scopes: spec.scopes.clone(),
            tags: spec.tags.clone(),
            takes_context: spec.takes_context,
            kind,
            module: Arc::clone(module),
            input: input.map_err(|problems| format!("its arguments: {problems}"))?,
            literal_arguments: spec.literal_arguments.clone(),
            handler: Arc::clone(&spec.handler),
            read_only: true,
            destructive: false,
            target: OnceLock::new(),
            mask: spec.mask,
            pages_text: false,
            caps,
            timeout: timeout.unwrap_or(Some(defaults.timeout)),
            rate: rate.map_err(|problem| format!("its rate {problem}"))?,
        })
    }

    /// One whose name is misspelt would never be called.
    pub fn check_completers(&self, completers: &[(String, Completer)]) -> Result<(), String> {
        let mut names = completers.iter().map(|(name, _)| name);
        match names.find(|name| !self.input.declares(name)) {
            Some(name) => Err(format!("it completes `{name}`, which it does not take")),
            None => Ok(()),
        }
    }

    pub fn has_policy(&self) -> bool {
        !self.module.hooks.rules.is_empty()
    }

    pub fn access(&self, caller: Option<&Arc<Caller>>, uri: Option<&str>) -> Access {
        Access::to_see(caller.cloned(), Arc::clone(self.target()), uri)
    }

    /// As hooks see it.
    pub fn target(&self) -> &Arc<Target> {
        self.target.get_or_init(|| {
            Arc::new(Target {
                kind: self.kind,
                name: self.name.to_string(),
                tags: self.tags.clone(),
                scopes: self.scopes.clone(),
                read_only: self.read_only,
                destructive: self.destructive,
            })
        })
    }

    /// Whether the caller has all its scopes.
    pub fn admits(&self, caller: &Caller) -> bool {
        self.scopes.iter().all(|scope| caller.has_scope(scope))
    }

    /// The HTTP gate mostly answers 403 first. This check is the one that no route can get round.
    pub fn check_scopes(&self, origin: &Origin) -> Result<(), Refusal> {
        if origin
            .caller
            .as_deref()
            .is_some_and(|caller| !self.admits(caller))
        {
            return Err(self.ask_for_scopes(Vec::new(), origin));
        }
        Ok(())
    }

    /// Names its own scopes and `more`, so that one new token will do.
    pub fn ask_for_scopes(&self, mut more: Vec<String>, origin: &Origin) -> Refusal {
        more.retain(|scope| !self.scopes.contains(scope));
        let scopes = [&*self.scopes, &more].concat();
        let message = format!(
            "insufficient_scope: {} needs {}",
            self.name,
            scopes.join(" ")
        );
        if let Some(challenge) = &origin.challenge {
            challenge.get_or_init(|| scopes);
        }
        Refusal::new(Refusal::INVALID_REQUEST, message).ending_as(Outcome::Forbidden)
    }
}

/// The fields that tools, resources and prompts all have in their lists.
pub(crate) fn describe(spec: &HandlerSpec) -> Value {
    let mut listed = json!({"name": spec.name});
    if let Some(title) = &spec.title {
        listed["title"] = json!(title);
    }
    if !spec.description.is_empty() {
        listed["description"] = json!(spec.description);
    }
    if !spec.icons.is_empty() {
        listed["icons"] = json!(spec.icons);
    }
    if !spec.meta.is_empty() {
        listed["_meta"] = json!(spec.meta);
    }
    listed
}

pub(crate) fn missing_keys(requires: &[String], module: &Module) -> Result<Vec<String>, String> {
    let mut missing = Vec::new();
    for name in requires {
        match module.keys.iter().find(|(key, _)| key.name == name) {
            Some((_, false)) if !missing.contains(name) => missing.push(name.clone()),
            Some(_) => {}
            None => {
                let guess = nearest(name, module.keys.iter().map(|(key, _)| key.name));
                let guess = guess.map(|key| format!(" (did you mean {key}?)"));
                return Err(format!(
                    "it requires {name}, which the configuration lacks{}",
                    guess.unwrap_or_default()
                ));
            }
        }
    }
    Ok(missing)
}
