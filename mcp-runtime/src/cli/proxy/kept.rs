//! `MCP_KEEP_OVERSIZE` for the guard.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    call::shared::{ResultKeeper, Source},
    catalog::caps::DEFAULT_ITEMS,
    cli::serving::LazyStore,
    config::Reader,
    contract::tool_json,
    extensions::kept::{reading::Asked, results::KeptResults},
    handler::{
        context::Caller,
        result::{Content, ToolError},
    },
};

/// Enough for all of a result but its blocks and its structured content.
const FRAME_BYTES: usize = 320;

pub(super) struct Keeper(KeptResults);

impl Keeper {
    pub fn read(reader: &mut Reader, store: &mut LazyStore<'_>) -> Option<Self> {
        if !reader.flag("MCP_KEEP_OVERSIZE")? {
            return None;
        }
        let (keys, store) = store.get(reader);
        KeptResults::read(reader, keys, store).map(Self)
    }

    pub fn max_bytes(&self) -> usize {
        self.0.max_bytes()
    }

    pub fn definition(&self, others: &[Value]) -> Value {
        (self.0).definition(|name| tool_json::find(others, name).is_some())
    }

    pub fn reads_as(&self, name: &str) -> bool {
        self.0.tool_name(|_| false) == name
    }

    /// What to send in place of a redacted result.
    pub async fn keep(
        &self,
        tool: &str,
        result: Value,
        caller: Option<&Caller>,
        cap: usize,
    ) -> Option<Value> {
        let structured = result.get("structuredContent");
        let repeats_data = |block: &Value| {
            let json = block["text"]
                .as_str()
                .and_then(|it| serde_json::from_str(it).ok());
            structured.is_some() && json.as_ref() == structured
        };
        let blocks = tool_json::blocks(&result).filter(|it| !repeats_data(it));
        let source = Source {
            caller,
            tool,
            arguments: None,
            task_time_left: None,
        };
        let data = structured.map(Value::to_string);
        let keeping = self.0.keep(source, data, blocks.cloned().collect(), cap);
        let kept = keeping.await;
        let is_lost = kept.is_err();
        let mut text = match kept {
            Ok(outline) => outline,
            Err(not_kept) => format!(
                "{tool}: the result is too large to send. {}",
                not_kept.explanation?
            ),
        };
        text += match tool_json::is_error(&result) {
            true if is_lost => "\nThe call failed.",
            true => "\nThe call failed, and this is its error.",
            false => "\nThe call ran, so do not repeat a write.",
        };
        // A client would reject a success that lacks the structured content of its schema.
        let is_error = is_lost || tool_json::is_error(&result) || structured.is_some();
        Some(json!({"content": [Content::text(text)], "isError": is_error}))
    }

    pub async fn read_page(&self, arguments: &Value, caller: Option<&Caller>, cap: usize) -> Value {
        let page = async {
            let asked = Asked::deserialize(arguments);
            let asked = asked.map_err(|it| ToolError::invalid_argument("arguments", it))?;
            let label = self.0.find(&asked.handle, caller).await?;
            let room = cap.saturating_sub(FRAME_BYTES);
            let parts = self.0.page(&label, &asked, DEFAULT_ITEMS, room).await?;
            Ok::<_, ToolError>(match parts.data {
                None => json!({"content": parts.content}),
                Some(json) => {
                    let data: Value = serde_json::from_str(&json)?;
                    json!({"content": [Content::text(json)], "structuredContent": data})
                }
            })
        };
        page.await.unwrap_or_else(tool_json::error_result)
    }
}
