//! The builder's options for toolsets, and the check of the operator's names.

use std::sync::Arc;

use super::Server;
use crate::{config::Reader, handler::result::ToolError, service::Instance};

impl<C, S> Server<C, S> {
    /// Adds tags to this server's own tools, resources, prompts and events, also to tools that are
    /// added later. The operator chooses among tags with `MCP_TOOLSETS`.
    pub fn tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.spec.own.tags.extend(tags.into_iter().map(Into::into));
        self
    }

    /// Whether a tool does not exist for a caller who lacks its scopes, in place of
    /// `MCP_HIDE_TOOLS_WITHOUT_SCOPES`. By default it is listed, and a call gets a 403 challenge.
    pub fn hide_tools_without_scopes(mut self, hide: bool) -> Self {
        self.spec.hides_without_scopes = Some(hide);
        self
    }
}

/// A mistyped name would leave a tool open that the operator meant to hide, so it stops start-up.
/// If `on_start` may still add that name, the decision waits for it.
pub(super) fn check_names(instance: &Arc<Instance>, has_start_hooks: bool, reader: &mut Reader) {
    let unknown = instance.shared.catalog.unknown_names();
    if !has_start_hooks {
        unknown
            .into_iter()
            .for_each(|message| reader.problem(message));
    } else if !unknown.is_empty() {
        let server = Arc::downgrade(instance);
        instance.startup.add(async move {
            match server
                .upgrade()
                .map(|instance| instance.shared.catalog.unknown_names())
            {
                Some(unknown) if !unknown.is_empty() => Err(ToolError::new(unknown.join("\n"))),
                _ => Ok(()),
            }
        });
    }
}
