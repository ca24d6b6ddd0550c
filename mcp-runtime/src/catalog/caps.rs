//! How large a result may be.

use std::num::NonZeroUsize;

use crate::{
    config::Reader,
    handler::{context::ClientInfo, tool::Limits},
};

pub(crate) const DEFAULT_ITEMS: usize = 100;
const DEFAULT_BYTES: usize = 262_144;
const DEFAULT_MEDIA_BYTES: usize = 5 << 20;

/// How much of a result a host passes to its model whole. `tests/hosts` checks all but Claude Desktop.
#[derive(Clone, Copy)]
pub(crate) struct HostLimit {
    /// What the host calls itself as a client.
    client: &'static str,
    pub bytes: usize,
    page_bytes: usize,
    /// Whether it is known to show either structured content or its copy as text, and never both.
    shows_data_once: bool,
}

impl HostLimit {
    /// Past 50,000 characters, it shows only a preview and the path of a file.
    pub const CLAUDE_CODE: Self = Self::new("claude-code", 48_000);
    pub const CLAUDE_DESKTOP: Self = Self {
        shows_data_once: false,
        ..Self::new("claude-ai", 150_000)
    };
    /// It gives OpenAI's models 40,000 bytes, and a model that it does not know only 12,000. A page
    /// must fit both, because a page that is cut loses its cursor.
    pub const CODEX: Self = Self {
        page_bytes: 11_500,
        ..Self::new("codex-mcp-client", 30_000)
    };
    /// Past 40,000 characters, its own markup included, it cuts out the middle of a result.
    pub const GEMINI_CLI: Self = Self::new(ClientInfo::GEMINI_CLI, 38_000);

    const fn new(client: &'static str, bytes: usize) -> Self {
        Self {
            client,
            bytes,
            page_bytes: bytes,
            shows_data_once: true,
        }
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
        let host = self.host(client);
        host.map_or(self.bytes, |host| host.page_bytes.min(self.bytes))
    }

    /// Whether a page of `charged` bytes fits this client, when `repeated` of them are a second copy.
    pub fn fits_page(&self, client: &ClientInfo, charged: usize, repeated: usize) -> bool {
        charged <= self.bytes
            && self.host(client).is_none_or(|host| {
                let unseen = if host.shows_data_once { repeated } else { 0 };
                charged.saturating_sub(unseen) <= host.page_bytes
            })
    }

    fn host(&self, client: &ClientInfo) -> Option<HostLimit> {
        let hosts = [
            HostLimit::CLAUDE_CODE,
            HostLimit::CLAUDE_DESKTOP,
            HostLimit::CODEX,
            HostLimit::GEMINI_CLI,
        ];
        let host = hosts
            .into_iter()
            .find(|host| client.name() == Some(host.client));
        // A cap above the host's limit says that its user has raised that limit.
        host.filter(|host| self.chosen.bytes.is_none_or(|bytes| bytes <= host.bytes))
    }
}
