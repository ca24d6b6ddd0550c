//! Everything that a server offers, in a stable order: that of its definition.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
};

use futures_util::future::join_all;

use super::{
    entry::{Defaults, Entry},
    extension::ExtensionEntry,
    module::Module,
    not_found, policy,
    prompt::PromptEntry,
    resource::ResourceEntry,
    selection::{Selection, check_tags},
    tool::ToolEntry,
    visibility::{Hidden, Visibility},
};
use crate::{
    config::ConfigKey,
    handler::{
        context::Caller,
        hooks::Kind,
        tool::{PromptSpec, ResourceSpec, ToolSpec},
    },
    mask::Masker,
    schema::nearest,
    wire::{Outcome, Refusal, excerpt},
};

/// What a higher layer decides about each tool, also about one that is added while the server runs.
pub(crate) trait ToolRule: Send + Sync {
    /// Completes a definition before it is checked.
    fn adjust(&self, _tool: &mut ToolSpec) {}

    /// Whether the tool is in `tools/list`.
    fn is_listed(&self, _tool: &ToolSpec) -> bool {
        true
    }
}

pub(crate) struct Catalog {
    pub defaults: Defaults,
    /// Whether its lists can change while the server runs.
    pub can_change: bool,
    rules: Vec<Arc<dyn ToolRule>>,
    /// Masks what a failed rule of the policy says in the log.
    masker: Masker,
    pub modules: Vec<Arc<Module>>,
    /// Why definitions were left out. A server with any does not start.
    pub refused: Vec<String>,
    tools: RwLock<Tools>,
    pub resources: Vec<ResourceEntry>,
    pub prompts: Vec<PromptEntry>,
    pub for_extensions: Vec<Arc<ExtensionEntry>>,
    pub selection: Selection,
    /// Those of the resources and prompts, also of the ones that the selection left out.
    other_tags: BTreeSet<String>,
}

#[derive(Default)]
struct Tools {
    in_order: Vec<Arc<ToolEntry>>,
    /// Under its aliases too.
    by_name: HashMap<Arc<str>, Arc<ToolEntry>, foldhash::fast::RandomState>,
    /// Grows with each change.
    revision: u64,
}

impl Tools {
    /// Fails if a name or an alias of `new` is another tool's, and that is not the one it replaces.
    fn check_names(&self, new: &ToolEntry, replaced: Option<&str>) -> Result<(), String> {
        let own = &*new.entry.name;
        for name in new.spec().names() {
            let holder = self.by_name.get(name.as_str());
            let holder = holder.map(|holder| &*holder.entry.name);
            let problem = match holder.filter(|&holder| Some(holder) != replaced) {
                None => continue,
                Some(holder) if holder == own => format!("duplicate tool: {NAME_TAKEN}"),
                Some(holder) => format!(
                    "`{name}` names the tool `{holder}` too; remove the alias, or give one server a prefix"
                ),
            };
            return Err(format!("tool `{own}`: {problem}"));
        }
        Ok(())
    }

    fn enter_names(&mut self, tool: &Arc<ToolEntry>) {
        for name in tool.spec().names() {
            self.by_name.insert(name.as_str().into(), Arc::clone(tool));
        }
    }

    fn forget_names(&mut self, tool: &ToolEntry) {
        for name in tool.spec().names() {
            self.by_name.remove(name.as_str());
        }
    }
}

const NAME_TAKEN: &str = "another has the same name; rename it, or give its server a prefix";

impl Catalog {
    pub fn new(
        selection: Selection,
        defaults: Defaults,
        rules: Vec<Arc<dyn ToolRule>>,
        masker: Masker,
    ) -> Self {
        Self {
            defaults,
            can_change: false,
            rules,
            masker,
            modules: Vec::new(),
            refused: Vec::new(),
            tools: RwLock::default(),
            resources: Vec::new(),
            prompts: Vec::new(),
            for_extensions: Vec::new(),
            selection,
            other_tags: BTreeSet::new(),
        }
    }

    /// Returns whether the list of tools changed.
    pub fn add_tool(&self, spec: ToolSpec, module: &Arc<Module>) -> Result<bool, String> {
        let tool = self.tool_entry(spec, module)?;
        let mut tools = self.write_tools();
        tools.check_names(&tool, None)?;
        tools.in_order.push(Arc::clone(&tool));
        tools.enter_names(&tool);
        Ok(tool.is_open_to(None))
    }

    /// Returns whether the list of tools changed.
    pub fn replace_tool(&self, spec: ToolSpec, module: &Arc<Module>) -> Result<bool, String> {
        let new = self.tool_entry(spec, module)?;
        let name = &new.entry.name;
        let mut tools = self.write_tools();
        tools.check_names(&new, Some(name))?;
        let slot = tools
            .in_order
            .iter_mut()
            .find(|tool| tool.entry.name == *name);
        let slot = slot.ok_or_else(|| no_such_tool(name))?;
        // The new one would escape that server's filters and tags.
        if !Arc::ptr_eq(&slot.entry.module, module) {
            return Err(format!(
                "tool `{name}`: it belongs to a merged server; use that server's handle"
            ));
        }
        new.visibility.set_enabled(slot.visibility.is_enabled());
        let old = std::mem::replace(slot, Arc::clone(&new));
        tools.forget_names(&old);
        tools.enter_names(&new);
        // The old handler is dropped outside the lock, since that runs the author's code.
        drop(tools);
        Ok(old.is_open_to(None) || new.is_open_to(None))
    }

    /// Returns whether the list of tools changed.
    pub fn remove_tool(&self, tool: &ToolEntry) -> bool {
        let name = &tool.entry.name;
        let mut tools = self.write_tools();
        // The tool may have been replaced since it was found, by one with other aliases.
        let mut known = tools.in_order.iter();
        let place = known.position(|known| known.entry.name == *name);
        let removed = place.map(|place| tools.in_order.remove(place));
        if let Some(removed) = &removed {
            tools.forget_names(removed);
        }
        drop(tools);
        removed.is_some_and(|tool| tool.is_open_to(None))
    }

    pub fn add_resource(&mut self, spec: ResourceSpec, module: &Arc<Module>) -> Result<(), String> {
        let uri = spec.uri.clone();
        if self
            .resources
            .iter()
            .any(|known| known.uri == uri || known.is_at(&uri))
        {
            return Err(format!("resource `{uri}`: another has the same URI"));
        }
        let refuse = |problem| format!("resource `{uri}`: {problem}");
        let is_kept = self.note_tags(&spec.common.tags).map_err(refuse)?;
        let resource = ResourceEntry::new(spec, module, self.defaults).map_err(refuse)?;
        self.resources.extend(is_kept.then_some(resource));
        Ok(())
    }

    /// Adds a resource that exists only for a caller who has the tool of the same name.
    pub fn add_tool_resource(
        &mut self,
        spec: ResourceSpec,
        module: &Arc<Module>,
    ) -> Result<(), String> {
        let mut resource = ResourceEntry::new(spec, module, self.defaults)?;
        resource.follows_tool = true;
        self.resources.push(resource);
        Ok(())
    }

    pub fn add_prompt(&mut self, spec: PromptSpec, module: &Arc<Module>) -> Result<(), String> {
        let name = spec.common.name.clone();
        if self.prompt(&name).is_ok() {
            return Err(format!("prompt `{name}`: duplicate prompt: {NAME_TAKEN}"));
        }
        let refuse = |problem| format!("prompt `{name}`: {problem}");
        let is_kept = self.note_tags(&spec.common.tags).map_err(refuse)?;
        let prompt = PromptEntry::new(spec, module, self.defaults).map_err(refuse)?;
        self.prompts.extend(is_kept.then_some(prompt));
        Ok(())
    }

    pub fn add_extension_entry(&mut self, added: ExtensionEntry) -> Result<(), String> {
        let Entry {
            kind, name, tags, ..
        } = &added.entry;
        if self
            .extension_entries(*kind, None)
            .any(|known| known.entry.name == *name)
        {
            return Err(NAME_TAKEN.to_owned());
        }
        if self.note_tags(tags)? {
            self.for_extensions.push(Arc::new(added));
        }
        Ok(())
    }

    /// Those of one kind that exist for this caller. The policy then judges them.
    pub fn extension_entries(
        &self,
        kind: Kind,
        caller: Option<&Caller>,
    ) -> impl Iterator<Item = &Arc<ExtensionEntry>> {
        let caller = caller.filter(|_| self.selection.hides_without_scopes);
        self.for_extensions.iter().filter(move |known| {
            known.entry.kind == kind && caller.is_none_or(|caller| known.entry.admits(caller))
        })
    }

    pub fn extension_entry(
        &self,
        kind: Kind,
        name: &str,
        caller: Option<&Caller>,
    ) -> Result<&Arc<ExtensionEntry>, Refusal> {
        let all = || self.extension_entries(kind, caller);
        let found = all().find(|known| *known.entry.name == *name);
        found.ok_or_else(|| self.unknown(kind, name, all().map(|known| &known.entry)))
    }

    /// A message for each toolset and tool that the operator named, and that is not here.
    pub fn unknown_names(&self) -> Vec<String> {
        if !self.selection.has_names() {
            return Vec::new();
        }
        let tools = self.read_tools();
        let tags = (tools.in_order.iter().flat_map(|tool| tool.tags()))
            .chain(self.modules.iter().flat_map(|module| &module.tags))
            .chain(&self.other_tags);
        let names = tools.by_name.keys().map(|name| &**name).collect();
        (self.selection).unknown_names(&tags.map(String::as_str).collect(), &names)
    }

    /// The tool of this name or alias, even if it is disabled.
    pub fn any_tool(&self, name: &str) -> Option<Arc<ToolEntry>> {
        self.read_tools().by_name.get(name).cloned()
    }

    /// The enabled tools that this caller may use.
    pub fn tools(&self, caller: Option<&Caller>) -> Vec<Arc<ToolEntry>> {
        let mut tools = self.read_tools().in_order.clone();
        tools.retain(|tool| tool.is_open_to(caller));
        tools
    }

    /// A tool that is disabled, or hidden from this caller, looks like one that does not exist.
    /// Only read-only mode says what it hides.
    pub fn tool(&self, name: &str, caller: Option<&Caller>) -> Result<Arc<ToolEntry>, Refusal> {
        match self.any_tool(name).map(|tool| (tool.hidden(caller), tool)) {
            Some((None, tool)) => Ok(tool),
            Some((Some(Hidden::Writes), _)) => Err(not_in_read_only_mode(name)),
            _ => {
                let tools = self.tools(caller);
                Err(self.unknown(Kind::Tool, name, tools.iter().map(|tool| &tool.entry)))
            }
        }
    }

    pub fn prompt(&self, name: &str) -> Result<&PromptEntry, Refusal> {
        let mut prompts = self.prompts.iter();
        let prompt = prompts.find(|prompt| *prompt.entry.name == *name);
        prompt.ok_or_else(|| {
            self.unknown(
                Kind::Prompt,
                name,
                self.prompts.iter().map(|prompt| &prompt.entry),
            )
        })
    }

    /// Looks at all tools, hidden ones too, and at a number that grows whenever they change.
    pub fn with_all_tools<T>(&self, look: impl FnOnce(&[Arc<ToolEntry>], u64) -> T) -> T {
        let tools = self.read_tools();
        look(&tools.in_order, tools.revision)
    }

    /// Those of a list that the caller may see. `entry` also gives a resource's URI.
    pub async fn visible<T>(
        &self,
        all: Vec<T>,
        caller: Option<&Arc<Caller>>,
        entry: fn(&T) -> (&Entry, Option<&str>),
    ) -> Vec<T> {
        if !self.has_policy() {
            return all;
        }
        let verdicts = all.into_iter().map(|item| async move {
            let (entry, uri) = entry(&item);
            let verdict = policy::ask(entry, entry.access(caller, uri), &self.masker).await;
            verdict.is_ok().then_some(item)
        });
        join_all(verdicts).await.into_iter().flatten().collect()
    }

    pub fn has_tools(&self) -> bool {
        !self.read_tools().in_order.is_empty()
    }

    pub fn has_resources(&self) -> bool {
        !self.resources.is_empty()
    }

    pub fn has_prompts(&self) -> bool {
        !self.prompts.is_empty()
    }

    /// Whether some list depends on who asks.
    pub fn filters_by_caller(&self) -> bool {
        let mut modules = self.modules.iter();
        self.selection.hides_without_scopes
            || modules.any(|module| !module.hooks.caller_filters.is_empty())
    }

    /// Each configuration key of each module, and whether it has a value.
    pub fn configuration(&self) -> Vec<(&'static ConfigKey, bool)> {
        let mut keys: Vec<(&ConfigKey, bool)> = Vec::new();
        for &(key, is_set) in self.modules.iter().flat_map(|module| &module.keys) {
            if keys.iter().all(|(known, _)| known.name != key.name) {
                keys.push((key, is_set));
            }
        }
        keys
    }

    /// Visits each enabled tool, then each of the other kinds.
    pub fn each_entry(&self, mut visit: impl FnMut(&Entry)) {
        self.tools(None).iter().for_each(|tool| visit(&tool.entry));
        self.resources
            .iter()
            .for_each(|resource| visit(&resource.entry));
        self.prompts.iter().for_each(|prompt| visit(&prompt.entry));
        self.for_extensions
            .iter()
            .for_each(|other| visit(&other.entry));
    }

    /// The scopes of all that it offers, in order. A server that hides tools without their scopes
    /// does not name those either.
    #[cfg(feature = "http")]
    pub fn declared_scopes(&self) -> Vec<String> {
        let mut scopes = BTreeSet::new();
        if !self.selection.hides_without_scopes {
            self.each_entry(|entry| scopes.extend(entry.scopes.iter().cloned()));
        }
        scopes.into_iter().collect()
    }

    pub fn has_policy(&self) -> bool {
        self.modules
            .iter()
            .any(|module| !module.hooks.rules.is_empty())
    }

    /// Under a policy there is no guess, which could name something that is hidden.
    fn unknown<'a>(
        &self,
        kind: Kind,
        name: &str,
        known: impl Iterator<Item = &'a Entry>,
    ) -> Refusal {
        let name = excerpt(name);
        let guess = nearest(name, known.map(|entry| &*entry.name));
        not_found::named(kind, name, guess.filter(|_| !self.has_policy()))
    }

    fn tool_entry(
        &self,
        mut spec: ToolSpec,
        module: &Arc<Module>,
    ) -> Result<Arc<ToolEntry>, String> {
        for rule in &self.rules {
            rule.adjust(&mut spec);
        }
        let is_listed = self.rules.iter().all(|rule| rule.is_listed(&spec));
        let visibility = Visibility::new(&self.selection, &spec, is_listed);
        let name = spec.common.name.clone();
        check_tags(&spec.common.tags)
            .and_then(|()| ToolEntry::new(spec, module, self.defaults, visibility))
            .map(Arc::new)
            .map_err(|problem| format!("tool `{name}`: {problem}"))
    }

    /// Returns whether the selection keeps the resource or prompt that has them.
    fn note_tags(&mut self, tags: &[String]) -> Result<bool, String> {
        check_tags(tags)?;
        self.other_tags.extend(tags.iter().cloned());
        Ok(self.selection.keeps(tags))
    }

    fn write_tools(&self) -> RwLockWriteGuard<'_, Tools> {
        let mut tools = self.tools.write().unwrap_or_else(PoisonError::into_inner);
        tools.revision += 1;
        tools
    }

    fn read_tools(&self) -> RwLockReadGuard<'_, Tools> {
        self.tools.read().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn no_such_tool(name: &str) -> String {
    format!("tool `{name}`: there is no such tool")
}

fn not_in_read_only_mode(name: &str) -> Refusal {
    let message = format!(
        "Tool {name} is not available, because it writes and this server is in read-only mode \
         (MCP_READ_ONLY). Use a tool that only reads, or ask the user to make the change."
    );
    Refusal::new(Refusal::INVALID_PARAMS, message).ending_as(Outcome::Denied)
}
