//! Changing a server while it runs.

use std::{
    error::Error,
    fmt,
    sync::{Arc, Mutex, Weak},
};

use crate::{
    catalog::{module::Module, registry::no_such_tool},
    handler::{
        events::ChangeEvent,
        hooks::Kind,
        tool::{Tool, ToolSpec},
    },
    mutex::lock,
    service::Instance,
};

/// Changes a server's tools and announces changes to its clients. It is cheap to clone.
///
/// A change that is made before the server starts is applied then, and stops start-up if it is
/// wrong. A tool's name may be given with or without its server's prefix. An alias stands for its
/// tool, so to end only the alias, [`replace`](Self::replace) the tool.
///
/// ```
/// use mcp_runtime::{ChangeEvent, Server};
///
/// let server = Server::new("notes", "1.0.0");
/// let handle = server.handle();
/// // Later, when a note has been edited:
/// handle.announce(ChangeEvent::Resource("notes://7".into()));
/// ```
#[derive(Clone)]
pub struct ServerHandle(Arc<Mutex<Inner>>);

/// A server's own end of its handles.
#[derive(Clone, Default)]
pub(super) struct HandleSlot(Arc<Mutex<Inner>>);

#[derive(Default)]
struct Inner {
    is_handed_out: bool,
    waiting: Vec<Change>,
    /// Weak, because a server's state often holds its handle.
    running: Option<(Weak<Instance>, Weak<Module>)>,
}

enum Change {
    Enabled(String, bool),
    Add(Box<ToolSpec>),
    Replace(Box<ToolSpec>),
    Remove(String),
}

/// A change that a server refused: an unknown tool, a duplicate name or a bad definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangeError(String);

impl ServerHandle {
    /// Lists the tool again, and lets it be called, unless the operator has hidden it.
    ///
    /// # Errors
    ///
    /// If there is no such tool.
    pub fn enable(&self, tool: &str) -> Result<(), ChangeError> {
        self.change(Change::Enabled(tool.to_owned(), true))
    }

    /// Hides the tool. Calls that are running go on.
    ///
    /// # Errors
    ///
    /// If there is no such tool.
    pub fn disable(&self, tool: &str) -> Result<(), ChangeError> {
        self.change(Change::Enabled(tool.to_owned(), false))
    }

    /// Adds a tool, with the server's prefix and tags.
    ///
    /// It goes to the end of the list, and on this replica only.
    ///
    /// # Errors
    ///
    /// If its name is taken, or its definition is wrong.
    pub fn add(&self, tool: Tool) -> Result<(), ChangeError> {
        self.change(Change::Add(Box::new(tool.0)))
    }

    /// Puts a tool in the place of the one of its name, with no moment at which neither exists.
    /// Calls that are running go on, and a disabled tool stays disabled.
    ///
    /// # Errors
    ///
    /// If the server has no such tool of its own, or the new definition is wrong.
    pub fn replace(&self, tool: Tool) -> Result<(), ChangeError> {
        self.change(Change::Replace(Box::new(tool.0)))
    }

    /// Removes the tool, and frees its name. Calls that are running go on.
    ///
    /// # Errors
    ///
    /// If there is no such tool.
    pub fn remove(&self, tool: &str) -> Result<(), ChangeError> {
        self.change(Change::Remove(tool.to_owned()))
    }

    /// Tells subscribers of a change, such as that of one resource.
    pub fn announce(&self, event: ChangeEvent) {
        let running = lock(&self.0).running.clone();
        if let Some(instance) = running.and_then(|(instance, _)| instance.upgrade())
            && let Some(changes) = &instance.changes
        {
            changes.announce(event);
        }
    }

    /// Says that an [event](crate::mcp_event) has news, so that its streams and webhooks read at once,
    /// on every replica. Call it after the commit. Without it they read at their next interval.
    ///
    /// It runs the event's function once for each of them, whatever their arguments. Each replica has
    /// at most 32 such runs at a time, and calls that come close together cause one run.
    ///
    /// A name that the server lacks is logged.
    pub fn notify(&self, event: &str) {
        let Some((instance, module)) = self.running() else {
            return;
        };
        let catalog = &instance.shared.catalog;
        let names = [format!("{}{event}", module.prefix), event.to_owned()];
        let exists = |name: &String| catalog.extension_entry(Kind::Event, name, None).is_ok();
        match names.into_iter().find(exists) {
            Some(name) => self.announce(ChangeEvent::Occurred(name)),
            // The operator may have left it out.
            None if catalog.selection.has_names() => {}
            None => tracing::warn!("`notify` names the event {event:?}, which this server lacks"),
        }
    }

    /// The server and the module that this handle belongs to, while they run.
    pub(super) fn running(&self) -> Option<(Arc<Instance>, Arc<Module>)> {
        let (instance, module) = lock(&self.0).running.clone()?;
        instance.upgrade().zip(module.upgrade())
    }

    fn change(&self, change: Change) -> Result<(), ChangeError> {
        let mut inner = lock(&self.0);
        let Some((instance, module)) = &inner.running else {
            inner.waiting.push(change);
            return Ok(());
        };
        let running = instance.upgrade().zip(module.upgrade());
        drop(inner);
        let (instance, module) = running.ok_or(ChangeError("the server has stopped".to_owned()))?;
        if change.apply(&instance, &module)?
            && let Some(changes) = &instance.changes
        {
            changes.announce(ChangeEvent::Tools);
        }
        Ok(())
    }
}

impl HandleSlot {
    pub fn hand_out(&self) -> ServerHandle {
        lock(&self.0).is_handed_out = true;
        ServerHandle(Arc::clone(&self.0))
    }

    /// The configuration and state of the module, while it is running.
    #[cfg(feature = "http")]
    pub fn data(&self) -> Option<Arc<crate::handler::tool::ModuleData>> {
        let module = lock(&self.0).running.as_ref()?.1.upgrade()?;
        Some(Arc::clone(&module.data))
    }

    pub fn is_handed_out(&self) -> bool {
        lock(&self.0).is_handed_out
    }

    /// Applies the changes that were waiting, and returns those that failed.
    pub fn attach(&self, instance: &Arc<Instance>, module: &Arc<Module>) -> Vec<ChangeError> {
        let mut inner = lock(&self.0);
        inner.running = Some((Arc::downgrade(instance), Arc::downgrade(module)));
        let waiting = inner.waiting.drain(..);
        waiting
            .filter_map(|change| change.apply(instance, module).err())
            .collect()
    }
}

impl Change {
    /// Returns whether the list of tools changed.
    fn apply(self, instance: &Instance, module: &Arc<Module>) -> Result<bool, ChangeError> {
        let catalog = &instance.shared.catalog;
        let find = |name: &str| {
            let prefixed = catalog.any_tool(&format!("{}{name}", module.prefix));
            let tool = prefixed.or_else(|| catalog.any_tool(name));
            tool.ok_or_else(|| no_such_tool(name))
        };
        let adopt = |mut spec: ToolSpec| {
            spec.join(&module.prefix, &module.tags);
            spec
        };
        let changed = match self {
            Self::Add(spec) | Self::Replace(spec) if spec.view.is_some() => Err(format!(
                "tool `{}`: a handle cannot add a view; give the tool to `Server::tool`, and enable it when it is wanted",
                spec.common.name
            )),
            Self::Enabled(name, enabled) => {
                find(&name).map(|tool| tool.visibility.set_enabled(enabled))
            }
            Self::Add(spec) => catalog.add_tool(adopt(*spec), module),
            Self::Replace(spec) => catalog.replace_tool(adopt(*spec), module),
            Self::Remove(name) => find(&name).map(|tool| catalog.remove_tool(&tool)),
        };
        changed.map_err(ChangeError)
    }
}

impl fmt::Debug for ServerHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerHandle").finish_non_exhaustive()
    }
}

impl fmt::Display for ChangeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for ChangeError {}
