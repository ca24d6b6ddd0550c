//! The one decision whether a tool exists for a caller.
//!
//! Toolsets, exclusion, read-only mode, disabling, caller filters and hiding without scopes are
//! all reasons that [`Visibility::hidden`] gives. Lists, calls and searches ask only that. The
//! policy, which must be awaited, then judges what is left.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{entry::Entry, selection::Selection};
use crate::{
    handler::{
        context::Caller,
        tool::{Tool, ToolSpec},
    },
    panic,
};

/// Why a tool does not exist for a caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hidden {
    /// It is in no chosen toolset, or it is excluded.
    LeftOut,
    Disabled,
    /// The caller lacks its scopes, and the server hides such tools.
    LacksScopes,
    /// A caller filter said no, or panicked.
    Filtered,
    /// Read-only mode alone hides it. This is the only reason that a caller is told.
    Writes,
}

impl Hidden {
    /// The reason that holds for every caller, for as long as the server runs.
    pub fn by_operator(selection: &Selection, tool: &ToolSpec) -> Option<Self> {
        if selection.leaves_out(tool) {
            return Some(Self::LeftOut);
        }
        (selection.read_only && !tool.annotations.is_read_only()).then_some(Self::Writes)
    }
}

pub(crate) struct Visibility {
    /// A tool that is left out of the list can still be called.
    pub is_listed: bool,
    by_operator: Option<Hidden>,
    needs_scopes: bool,
    is_enabled: AtomicBool,
}

impl Visibility {
    pub fn new(selection: &Selection, tool: &ToolSpec, is_listed: bool) -> Self {
        Self {
            is_listed,
            by_operator: Hidden::by_operator(selection, tool),
            needs_scopes: selection.hides_without_scopes,
            is_enabled: AtomicBool::new(true),
        }
    }

    /// Why the tool does not exist for this caller. Without a caller, only the reasons that hold
    /// for everyone count.
    pub fn hidden(&self, entry: &Entry, tool: &Tool, caller: Option<&Caller>) -> Option<Hidden> {
        if self.by_operator == Some(Hidden::LeftOut) {
            return self.by_operator;
        }
        if !self.is_enabled() {
            return Some(Hidden::Disabled);
        }
        if let Some(caller) = caller {
            if self.needs_scopes && !entry.admits(caller) {
                return Some(Hidden::LacksScopes);
            }
            let mut filters = entry.module.hooks.caller_filters.iter();
            if !filters.all(|filter| panic::catch(|| filter(caller, tool)).unwrap_or(false)) {
                return Some(Hidden::Filtered);
            }
        }
        self.by_operator
    }

    /// Returns whether that changed the list of tools.
    pub fn set_enabled(&self, enabled: bool) -> bool {
        let was_enabled = self.is_enabled.swap(enabled, Ordering::Relaxed);
        was_enabled != enabled && self.by_operator.is_none()
    }

    pub fn is_enabled(&self) -> bool {
        self.is_enabled.load(Ordering::Relaxed)
    }
}
