//! What a server has beyond the core of the protocol. Each extension is a folder that owns its state.

mod added;
pub(crate) mod events;
pub(crate) mod files;
pub(crate) mod interface;
pub(crate) mod kept;
mod lease;
pub(crate) mod registry;
mod search;
pub(crate) mod skills;
mod stored_caller;
pub(crate) mod tasks;
pub(crate) mod views;

use std::sync::Arc;

use interface::{ExtensionSpec, Installer};
use registry::Extensions;

use crate::{
    call::shared::Delegates, catalog::registry::ToolRule, config::Reader, seal::keys::Keys,
    store::ServerStore,
};

const INSTALLERS: &[Installer] = &[
    files::install,
    views::install,
    skills::install,
    tasks::install,
    search::install,
    kept::install,
];

/// The extensions of one server, and what they add to its catalog and to each call. `handlers`
/// bring the extensions that serve them.
pub(crate) fn install<'a>(
    handlers: impl Iterator<Item = &'a ExtensionSpec>,
    reader: &mut Reader,
    keys: &Keys,
    store: &Arc<ServerStore>,
) -> (Extensions, Vec<Arc<dyn ToolRule>>, Delegates) {
    let mut installers = INSTALLERS.to_vec();
    let mut kinds = Vec::new();
    for handler in handlers {
        if !kinds.contains(&handler.kind) {
            kinds.push(handler.kind);
            installers.push(handler.install);
        }
    }
    Extensions::new(&installers, reader, keys, store)
}
