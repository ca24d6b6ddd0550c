//! What the tools, resources and prompts of one `#[mcp_server]` module share.

use std::{fmt, sync::Arc, time::Duration};

use crate::{
    config::ConfigKey,
    handler::{
        context::Caller,
        hooks::{Recorder, Rule, Wrapper},
        result::{Output, ToolError, ToolResult},
        tool::{Limits, ModuleData, Tool},
    },
};

type MapError = Arc<dyn Fn(ToolError) -> ToolError + Send + Sync>;
type OnOversize = Arc<dyn Fn(&Oversize<'_>) -> Option<ToolResult<Output>> + Send + Sync>;
type CallerFilter = Arc<dyn Fn(&Caller, &Tool) -> bool + Send + Sync>;

pub(crate) struct Module {
    pub data: Arc<ModuleData>,
    pub prefix: String,
    pub tags: Vec<String>,
    /// Each configuration key, and whether it has a value.
    pub keys: Vec<(&'static ConfigKey, bool)>,
    pub hooks: Hooks,
}

/// The builder's choices for a module.
#[derive(Clone, Default)]
pub(crate) struct Hooks {
    pub limits: Limits,
    pub timeout: Option<Option<Duration>>,
    pub map_error: Option<MapError>,
    pub on_oversize: Option<OnOversize>,
    pub caller_filters: Vec<CallerFilter>,
    pub rules: Vec<Rule>,
    /// From the outermost.
    pub wrappers: Vec<Wrapper>,
    /// They hear of the whole server's requests, so they are not inherited.
    pub recorders: Vec<Recorder>,
}

impl Hooks {
    /// Takes what it leaves open from the server that it is merged into. The filters, rules
    /// and wrappers of both apply.
    pub fn inherit(&mut self, outer: &Self) {
        let outer = outer.clone();
        self.limits = self.limits.or(outer.limits);
        self.timeout = self.timeout.or(outer.timeout);
        self.map_error = self.map_error.take().or(outer.map_error);
        self.on_oversize = self.on_oversize.take().or(outer.on_oversize);
        self.caller_filters.extend(outer.caller_filters);
        self.rules.splice(..0, outer.rules);
        self.wrappers.splice(..0, outer.wrappers);
    }
}

/// A result that is over a cap and cannot be paged.
pub struct Oversize<'a> {
    pub(crate) tool: &'a str,
    pub(crate) message: &'a str,
    pub(crate) payload: &'a str,
}

impl Oversize<'_> {
    /// The tool that made it.
    pub fn tool(&self) -> &str {
        self.tool
    }

    /// The error that the model gets if there is no replacement. It gives the size and the cap.
    pub fn message(&self) -> &str {
        self.message
    }

    /// The masked result: its structured content as JSON, or else its first text block.
    pub fn payload(&self) -> &str {
        self.payload
    }
}

impl fmt::Debug for Oversize<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Oversize")
            .field("message", &self.message)
            .finish_non_exhaustive()
    }
}
