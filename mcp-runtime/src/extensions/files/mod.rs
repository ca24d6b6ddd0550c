//! [`Upload`](crate::Upload) and [`Download`](crate::Download), whose documentation has the rules.
//!
//! Every server reads the settings. All else is reached only through the functions that mark a tool
//! as using files, so the linker leaves it out of a server that has no such tool.

mod address;
mod argument;
mod blob;
mod chunks;
pub(crate) mod data_url;
mod delivery;
#[cfg(feature = "upstream")]
mod fetch;
mod folder;
pub(crate) mod path;
mod records;
mod sending;
mod state;
mod tool;
mod transfer;
mod upload_page;
mod web;

use std::sync::Arc;

pub(crate) use self::{
    address::is_link,
    delivery::Delivered,
    state::Files,
    tool::{note_download, note_upload},
    transfer::take_received,
};
#[cfg(feature = "openapi")]
pub(crate) use self::{argument::PAGE_PREFIX, tool::for_imported_tool, transfer::receive};
use super::interface::Setup;
use crate::{catalog::registry::ToolRule, handler::tool::ToolSpec};

pub(super) fn install(setup: &mut Setup<'_>) {
    let files = Arc::new(Files::read(setup.reader, setup.store));
    setup.tool_rules.push(Arc::new(Rule(Arc::clone(&files))));
    setup.extensions.push(files);
}

struct Rule(Arc<Files>);

impl ToolRule for Rule {
    fn adjust(&self, tool: &mut ToolSpec) {
        if let Some(file_use) = tool.common.files.take() {
            (file_use.attach)(file_use, self.0.clone(), tool);
        }
    }
}
