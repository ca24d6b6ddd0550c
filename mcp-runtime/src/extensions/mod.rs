//! What a server has beyond the core of the protocol. Each extension is a folder that owns its state.

mod added;
pub(crate) mod files;
pub(crate) mod interface;
pub(crate) mod kept;
pub(crate) mod registry;
mod search;
pub(crate) mod skills;
pub(crate) mod tasks;
pub(crate) mod views;

use std::sync::Arc;

use registry::{Extensions, Installer};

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

/// The extensions of one server, and what they add to its catalog and to each call.
pub(crate) fn install(
    reader: &mut Reader,
    keys: &Keys,
    store: &Arc<ServerStore>,
) -> (Extensions, Vec<Arc<dyn ToolRule>>, Delegates) {
    Extensions::new(INSTALLERS, reader, keys, store)
}
