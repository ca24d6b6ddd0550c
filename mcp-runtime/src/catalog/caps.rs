//! How large a result may be.

use std::num::NonZeroUsize;

use crate::{
    config::Reader,
    handler::{context::ClientInfo, tool::Limits},
};

pub(crate) const DEFAULT_ITEMS: usize = 100;
const DEFAULT_BYTES: usize = 262_144;
const DEFAULT_MEDIA_BYTES: usize = 5 << 20;

/// The largest result that a host passes to its model whole, at three bytes a token.
#[derive(Clone, Copy)]
pub(crate) struct HostLimit {
    /// What the host calls itself as a client.
    client: &'static str,
    pub bytes: usize,
}

impl HostLimit {
    pub const CLAUDE_CODE: Self = Self::new("claude-code", 75_000);
    pub const CLAUDE_DESKTOP: Self = Self::new("claude-ai", 150_000);
    pub const CODEX: Self = Self::new("codex-mcp-client", 30_000);

    const fn new(client: &'static str, bytes: usize) -> Self {
        Self { client, bytes }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Caps {
    pub items: usize,
    pub bytes: usize,
    /// What someone has set.
    chosen: Limits,
}

impl Caps {
    pub fn read(reader: &mut Reader) -> Self {
        let mut read = |name| reader.optional(name).map(NonZeroUsize::get);
        Self::of(Limits {
            items: read("MCP_MAX_RESULT_ITEMS"),
            bytes: read("MCP_MAX_RESULT_BYTES"),
            media: read("MCP_MAX_MEDIA_BYTES"),
        })
    }

    pub fn under(self, limits: Limits) -> Self {
        Self::of(limits.or(self.chosen))
    }

    fn of(chosen: Limits) -> Self {
        Self {
            items: chosen.items.unwrap_or(DEFAULT_ITEMS),
            bytes: chosen.bytes.unwrap_or(DEFAULT_BYTES),
            chosen,
        }
    }

    /// A byte cap that was raised to fit an image still fits it.
    pub fn media(&self) -> usize {
        (self.chosen.media).unwrap_or(DEFAULT_MEDIA_BYTES.max(self.bytes))
    }

    /// The size that pages are cut to for this client.
    pub fn page_bytes(&self, client: &ClientInfo) -> usize {
        let hosts = [
            HostLimit::CLAUDE_CODE,
            HostLimit::CLAUDE_DESKTOP,
            HostLimit::CODEX,
        ];
        let host = hosts.iter().find(|host| client.name() == Some(host.client));
        let limit = self.chosen.bytes.or(host.map(|host| host.bytes));
        limit.unwrap_or(DEFAULT_BYTES)
    }
}
