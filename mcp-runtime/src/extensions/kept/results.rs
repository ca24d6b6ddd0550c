//! Results in the store.
//!
//! A result is kept as one JSON text, in chunks named `kept:HANDLE:N`, so that a page costs only
//! the chunks that it is in. `kept:HANDLE` is its [`Label`]. The set `kept` has a member
//! `HANDLE:CHUNKS` for each result, from which the total is counted.

use std::{
    num::NonZeroUsize,
    ops::Range,
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::future::{BoxFuture, try_join_all};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::outline;
use crate::{
    call::shared::{ResultKeeper, Source},
    config::Reader,
    extensions::added,
    handler::{
        context::Caller,
        result::{ToolError, ToolResult},
        tool::Paging,
    },
    json::Document,
    seal::keys::{Key, Keys},
    store::{ServerStore, Unavailable, random_id},
};

const READ_RESULT: &str = "read_result";
const VERSION: u8 = 1;
const LIFETIME: Duration = Duration::from_secs(15 * 60);
const CHUNK_BYTES: usize = 64 << 10;
const MAX_RESULT_BYTES: usize = 16 << 20;
const DEFAULT_TOTAL_BYTES: usize = 128 << 20;
pub(super) const MAX_LEVELS: usize = 256;
const ALL: &str = "kept";

/// Where results are kept.
pub(crate) struct KeptResults {
    store: Arc<ServerStore>,
    pub(super) cursor_key: Key,
    total_bytes: usize,
    /// What `read_result` is called on this server.
    tool_name: OnceLock<String>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Label {
    version: u8,
    owner: String,
    pub(super) tool: String,
    pub(super) arguments: Option<String>,
    pub(super) bytes: usize,
}

impl KeptResults {
    pub fn read(reader: &mut Reader, keys: &Keys, store: &Arc<ServerStore>) -> Option<Self> {
        let total_bytes = reader.optional("MCP_MAX_KEPT_BYTES");
        (reader.flag("MCP_KEEP_OVERSIZE")?).then(|| Self {
            store: Arc::clone(store),
            cursor_key: keys.cursor.clone(),
            total_bytes: total_bytes.map_or(DEFAULT_TOTAL_BYTES, NonZeroUsize::get),
            tool_name: OnceLock::new(),
        })
    }

    /// The name of the tool that reads. It is settled by the first to ask.
    pub fn tool_name(&self, is_taken: impl Fn(&str) -> bool) -> &str {
        (self.tool_name).get_or_init(|| added::free_name(READ_RESULT, is_taken))
    }

    async fn keep_result(
        &self,
        source: Source<'_>,
        structured: Option<String>,
        blocks: Vec<Value>,
        cap: usize,
    ) -> Option<String> {
        let json = match (structured, &*blocks) {
            (None, []) => return None,
            (Some(structured), []) => structured,
            (None, [only]) if only["type"] == "text" => only["text"].to_string(),
            (None, _) => json!({"content": blocks}).to_string(),
            (Some(data), _) => format!(
                r#"{{"structuredContent":{data},"content":{}}}"#,
                json!(blocks)
            ),
        };
        if json.len() > self.max_bytes() {
            return None;
        }
        let outline = outline::of(Document::parse(&json, MAX_LEVELS).ok()?.root(), cap / 4);
        let handle = random_id().ok()?;
        if !matches!(self.save(&handle, &source, &json).await, Ok(true)) {
            tracing::warn!(
                "A result was not kept: the store is down, or MCP_MAX_KEPT_BYTES is reached"
            );
            return None;
        }
        let how_long = match source.task_time_left {
            Some(_) => "as long as its task".to_owned(),
            None => format!("for {} minutes", LIFETIME.as_secs() / 60),
        };
        Some(format!(
            "{}: the result is too large to send, so it is kept {how_long}. \
             Read it with {}, giving this handle and a pointer from the outline.\n\
             handle: {handle}\n{outline}",
            source.tool,
            self.tool_name(|_| false),
        ))
    }

    /// The tool as `tools/list` gives it.
    pub fn definition(&self, is_taken: impl Fn(&str) -> bool) -> Value {
        json!({
            "name": self.tool_name(is_taken),
            "description": "Read a result that was too large to send, by its handle. A list comes \
                in pages of items, and anything else in pages of text. An item that fits on no page \
                comes as $tooLarge, with the pointer and cursor that read it.",
            "inputSchema": {
                "type": "object",
                "properties": {
                    "handle": {"type": "string", "description": "The handle that came in place of the result."},
                    "pointer": {"type": "string", "maxLength": 4096, "description": "A JSON pointer into the result, such as /rows or /rows/3/name. Omit it for the whole."},
                    "cursor": Paging::cursor_schema(),
                },
                "required": ["handle"],
                "additionalProperties": false,
            },
            "annotations": {"readOnlyHint": true, "openWorldHint": false},
        })
    }

    /// Returns whether there was room.
    async fn save(
        &self,
        handle: &str,
        source: &Source<'_>,
        json: &str,
    ) -> Result<bool, Unavailable> {
        let label = json!(Label {
            version: VERSION,
            owner: self.store.name_for(&source.caller.map(Caller::key)),
            tool: source.tool.to_owned(),
            arguments: source.arguments.map(str::to_owned),
            bytes: json.len(),
        });
        let store = &self.store;
        let label = label.to_string();
        // Entering comes first, so that two who race for the last room do not both get it.
        let member = format!(
            "{handle}:{}",
            (json.len() + label.len()).div_ceil(CHUNK_BYTES)
        );
        store.enter(ALL, &member, LIFETIME).await?;
        let members = store.members(ALL).await?;
        let chunks =
            (members.iter()).filter_map(|member| member.split_once(':')?.1.parse::<usize>().ok());
        if chunks.sum::<usize>() > self.total_bytes.div_ceil(CHUNK_BYTES) {
            store.leave(ALL, &member).await;
            return Ok(false);
        }
        let lifetime = LIFETIME + source.task_time_left.unwrap_or_default();
        for (index, chunk) in json.as_bytes().chunks(CHUNK_BYTES).enumerate() {
            store
                .create(&format!("kept:{handle}:{index}"), chunk, lifetime)
                .await?;
        }
        if lifetime > LIFETIME {
            // Only now, so that a result which could not be stored does not hold its room for long.
            store.enter(ALL, &member, lifetime).await?;
        }
        store
            .create(&format!("kept:{handle}"), label.as_bytes(), lifetime)
            .await
    }

    /// To anyone but its owner, a result does not exist.
    pub async fn find(&self, handle: &str, caller: Option<&Caller>) -> ToolResult<Label> {
        if handle.len() != 32 || !handle.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(gone());
        }
        let label = self.fetch(format!("kept:{handle}")).await?;
        let label = serde_json::from_slice::<Label>(&label).ok();
        let names = self.store.names_for(&caller.map(Caller::key));
        let is_theirs = |label: &Label| label.version == VERSION && names.contains(&label.owner);
        label.filter(is_theirs).ok_or_else(gone)
    }

    /// A part of a result's JSON, less a character that the end would split.
    pub(super) async fn text(&self, handle: &str, range: Range<usize>) -> ToolResult<String> {
        let chunks = range.start / CHUNK_BYTES..range.end.div_ceil(CHUNK_BYTES);
        let chunks = chunks.map(|index| self.fetch(format!("kept:{handle}:{index}")));
        let bytes = try_join_all(chunks).await?.concat();
        let bytes = bytes.get(range.start % CHUNK_BYTES..).unwrap_or_default();
        let whole = bytes[..bytes.len().min(range.len())].utf8_chunks().next();
        Ok(whole.map_or("", |chunk| chunk.valid()).to_owned())
    }

    async fn fetch(&self, name: String) -> ToolResult<Vec<u8>> {
        let down = |Unavailable| ToolError::new("The server's store is down. Try again later.");
        let stored = self.store.read(&name).await.map_err(down)?;
        Ok(stored.ok_or_else(gone)?.contents)
    }
}

pub(super) fn gone() -> ToolError {
    ToolError::not_found(
        "There is no result with this handle: it is mistyped, or has expired. \
         If the tool that gave it only reads, call that again.",
    )
}

impl ResultKeeper for KeptResults {
    fn max_bytes(&self) -> usize {
        MAX_RESULT_BYTES.min(self.total_bytes)
    }

    fn keep<'a>(
        &'a self,
        source: Source<'a>,
        structured: Option<String>,
        blocks: Vec<Value>,
        cap: usize,
    ) -> BoxFuture<'a, Option<String>> {
        Box::pin(self.keep_result(source, structured, blocks, cap))
    }
}
