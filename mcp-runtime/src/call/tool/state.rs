//! The state of one tool call.

use std::{ops::Deref, sync::Arc};

use crate::{
    call::{shared::Shared, state::Call},
    catalog::tool::ToolEntry,
    handler::context::Request,
};

/// A [`Call`], with what only a tool has.
pub(super) struct ToolCall<'a> {
    call: Call<'a>,
    pub tool: &'a ToolEntry,
}

impl<'a> ToolCall<'a> {
    pub fn new(shared: &'a Arc<Shared>, tool: &'a ToolEntry, request: Request) -> Self {
        Self {
            call: Call::new(shared, &tool.entry, request),
            tool,
        }
    }

    /// The size that pages are cut to for this client.
    pub fn page_bytes(&self) -> usize {
        self.entry.caps.page_bytes(self.context.client())
    }

    pub fn cursor_name(&self) -> &str {
        let paging = self.tool.spec().paging.as_ref();
        paging.map_or("cursor", |paging| &paging.cursor_name)
    }
}

impl<'a> Deref for ToolCall<'a> {
    type Target = Call<'a>;

    fn deref(&self) -> &Call<'a> {
        &self.call
    }
}
