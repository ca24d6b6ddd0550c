//! The variables that whoever installs a server is asked for.

use std::{any::TypeId, collections::HashSet, path::PathBuf};

use crate::{config::ConfigKey, service::Instance};

/// A host may share no folder, and a package's user can set only what its form has.
static UPLOAD_FOLDERS: ConfigKey = ConfigKey {
    name: "MCP_UPLOAD_FOLDERS",
    description: "The folder whose files the assistant may give to this server. Leave it blank \
                  for the folders that your host shares, if it shares any.",
    secret: false,
    required: false,
    default: None,
    parsed_as: Some(TypeId::of::<PathBuf>()),
};

/// `fixed` are the names that the program sets itself.
pub(super) fn of(server: &Instance, fixed: &HashSet<String>) -> Vec<&'static ConfigKey> {
    let catalog = &server.shared.catalog;
    let mut keys: Vec<_> = (catalog.configuration().into_iter())
        .map(|(key, _)| key)
        .collect();
    let tools = catalog.tools(None);
    let takes_files = tools
        .iter()
        .any(|tool| tool.spec().file_arguments.is_some());
    if takes_files && keys.iter().all(|key| key.name != UPLOAD_FOLDERS.name) {
        keys.push(&UPLOAD_FOLDERS);
    }
    keys.retain(|key| !fixed.contains(key.name));
    keys
}
