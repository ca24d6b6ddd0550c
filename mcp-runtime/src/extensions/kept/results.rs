//! Results in the store.
//!
//! A result is kept as one JSON text, in chunks named `kept:HANDLE:N`, so that a page costs only
//! the chunks that it is in. `kept:HANDLE` is its [`Label`].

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
    call::shared::{NotKept, ResultKeeper, Source},
    config::Reader,
    extensions::added,
    handler::{
        context::Caller,
        result::{ToolError, ToolResult},
        tool::Paging,
    },
    json::Document,
    seal::keys::{Key, Keys},
    store::{Charge, ENTRY_BYTES, NoRoom, Quota, ServerStore, Unavailable, random_id},
};

const READ_RESULT: &str = "read_result";
const VERSION: u8 = 1;
const LIFETIME: Duration = Duration::from_secs(15 * 60);
pub(super) const CHUNK_BYTES: usize = 64 << 10;
const MAX_RESULT_BYTES: usize = 16 << 20;
const DEFAULT_TOTAL_BYTES: usize = 128 << 20;
pub(super) const MAX_LEVELS: usize = 256;

/// Where results are kept.
pub(crate) struct KeptResults {
    store: Arc<ServerStore>,
    pub(super) cursor_key: Key,
    total_bytes: usize,
    /// A result counts against both of these.
    kept_quota: Quota,
    store_quota: Quota,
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
        let total_bytes = total_bytes.map_or(DEFAULT_TOTAL_BYTES, NonZeroUsize::get);
        (reader.flag("MCP_KEEP_OVERSIZE")?).then(|| Self {
            store: Arc::clone(store),
            cursor_key: keys.cursor.clone(),
            total_bytes,
            kept_quota: Quota::new(store, "kept", total_bytes),
            store_quota: Quota::records(store),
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
    ) -> Result<String, NotKept> {
        let json = match (structured, &*blocks) {
            (None, []) => return Err(NotKept::default()),
            (Some(structured), []) => structured,
            (None, [only]) if only["type"] == "text" => only["text"].to_string(),
            (None, _) => json!({"content": blocks}).to_string(),
            (Some(data), _) => format!(
                r#"{{"structuredContent":{data},"content":{}}}"#,
                json!(blocks)
            ),
        };
        if json.len() > self.max_bytes() {
            return Err(NotKept::default());
        }
        let outline =
            Document::parse(&json, MAX_LEVELS).map(|json| outline::of(json.root(), cap / 4));
        let outline = outline.map_err(|_| NotKept::default())?;
        let handle = random_id().map_err(|_| NotKept::default())?;
        self.save(&handle, &source, &json).await?;
        let how_long = match source.task_time_left {
            Some(_) => "as long as its task".to_owned(),
            None => format!("for {} minutes", LIFETIME.as_secs() / 60),
        };
        Ok(format!(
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

    async fn save(&self, handle: &str, source: &Source<'_>, json: &str) -> Result<(), NotKept> {
        let label = json!(Label {
            version: VERSION,
            owner: self.store.name_for(&source.caller.map(Caller::key)),
            tool: source.tool.to_owned(),
            arguments: source.arguments.map(str::to_owned),
            bytes: json.len(),
        });
        let label = label.to_string();
        let lifetime = LIFETIME + source.task_time_left.unwrap_or_default();
        let chunks = json.as_bytes().chunks(CHUNK_BYTES).enumerate();
        let chunks = chunks.map(|(index, chunk)| (format!("kept:{handle}:{index}"), chunk));
        // The label is last, so that only a whole result can be found.
        let label = (format!("kept:{handle}"), label.as_bytes());
        let entries: Vec<_> = chunks.chain([label]).collect();
        let bytes = entries
            .iter()
            .map(|(_, contents)| contents.len() + ENTRY_BYTES);
        let charges = self.charge(source.caller, bytes.sum(), lifetime).await?;
        for (index, (name, contents)) in entries.iter().enumerate() {
            if self.store.create(name, contents, lifetime).await.is_err() {
                tracing::warn!("A result was not kept, because the store is down");
                self.discard(
                    entries[..=index]
                        .iter()
                        .map(|(name, _)| name.clone())
                        .collect(),
                );
                charges.into_iter().for_each(Charge::release);
                return Err(NotKept::default());
            }
        }
        Ok(())
    }

    async fn charge(
        &self,
        caller: Option<&Caller>,
        bytes: usize,
        lifetime: Duration,
    ) -> Result<[Charge; 2], NotKept> {
        let as_kept = self.kept_quota.charge(caller, bytes, lifetime).await;
        let as_kept = as_kept.map_err(|no_room| not_kept(&no_room, "MCP_MAX_KEPT_BYTES"))?;
        match self.store_quota.charge(caller, bytes, lifetime).await {
            Ok(as_stored) => Ok([as_kept, as_stored]),
            Err(no_room) => {
                as_kept.release();
                Err(not_kept(&no_room, "MCP_MAX_STORE_BYTES"))
            }
        }
    }

    /// Nobody waits for this, since the store has just failed.
    fn discard(&self, names: Vec<String>) {
        let store = Arc::clone(&self.store);
        tokio::spawn(async move {
            for name in names {
                store.discard(&name).await;
            }
        });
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

fn not_kept(no_room: &NoRoom, variable: &str) -> NotKept {
    tracing::warn!("A result was not kept, because its caller's share of {variable} is used up");
    let reason = no_room.explain(&format!("kept results ({variable})"));
    NotKept {
        explanation: Some(format!("It could not be kept, because {reason}")),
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
    ) -> BoxFuture<'a, Result<String, NotKept>> {
        Box::pin(self.keep_result(source, structured, blocks, cap))
    }
}
