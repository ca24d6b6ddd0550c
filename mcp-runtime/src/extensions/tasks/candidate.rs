//! Whether this replica can run a task, and with what.

use std::sync::Arc;

use super::{
    claim::{Ability, Verdict, judge},
    record::Effect,
    store::Task,
};
use crate::{
    call::{shared::Shared, tool::takes},
    catalog::tool::ToolEntry,
    handler::context::{Caller, Origin, Request},
};

/// A task, and what this replica would run it with.
pub(super) struct Candidate {
    pub task: Task,
    pub request: Request,
    pub tool: Option<Arc<ToolEntry>>,
    pub ability: Ability,
    /// Whether a request to this replica set the run going, and lent it its token and headers.
    pub has_lender: bool,
}

impl Candidate {
    pub fn new(shared: &Arc<Shared>, task: Task, lender: Option<&Origin>) -> Self {
        let request = task.call.as_ref().map(|call| call.request(lender));
        let mut candidate = Self {
            task,
            request: request.unwrap_or_default(),
            tool: None,
            ability: Ability::CallIsLost,
            has_lender: lender.is_some(),
        };
        candidate.find_tool(shared);
        candidate
    }

    pub fn verdict(&self) -> Verdict {
        judge(&self.task.record, self.ability)
    }

    /// A handle can change the catalog, so this is asked again after a wait.
    pub fn find_tool(&mut self, shared: &Arc<Shared>) {
        let Some(call) = &self.task.call else {
            return;
        };
        let name = &self.task.record.tool;
        let tool = shared.catalog.tool(name, self.request.caller()).ok();
        if let (Some(tool), Some(known)) = (&tool, &self.tool)
            && Arc::ptr_eq(tool, known)
        {
            return;
        }
        self.tool = tool.filter(|tool| takes(shared, tool, &call.arguments, &self.request));
        let effect = self.tool.as_deref().map(Effect::of);
        self.ability = effect.map_or(Ability::LacksTool, Ability::Runs);
    }

    /// A token and the values of headers are never stored, so another replica would lack them.
    pub fn cannot_move(&self) -> bool {
        let origin = &self.request.origin;
        origin.header_names().next().is_some()
            || self.request.caller().and_then(Caller::token).is_some()
    }
}
