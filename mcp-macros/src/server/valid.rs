//! The rules for a server that need no types.

use super::ast::Server;
use crate::errors::Errors;
use crate::handler::HandlerKind;
use crate::names;
use crate::tokens::leaves;

impl Server {
    pub(super) fn check(&self, errors: &mut Errors) {
        let is_empty = self.members.found.is_empty() && self.listed.is_empty();
        let has_skills = self.keys.skills.value().is_some();
        // Such a module is there to give its types to tools that are added at run time.
        let has_types = self.keys.config.value().is_some() || self.keys.state.value().is_some();
        if is_empty && !has_skills && !has_types && errors.is_empty() && !self.mentions_handler() {
            errors.add(
                &self.item.name,
                "this server has no tools, resources or prompts",
                "add an `#[mcp_tool]` function, or name those that a macro makes or another module holds in `tools(..)`",
            );
        }
        names::check_tags(self.keys.tags.value(), errors);
    }

    /// A handler in the wrong place has an error of its own.
    fn mentions_handler(&self) -> bool {
        leaves(self.item.items.clone())
            .any(|word| HandlerKind::ALL.iter().any(|kind| word == kind.attribute()))
    }
}
