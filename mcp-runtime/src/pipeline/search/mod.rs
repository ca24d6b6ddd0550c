//! `MCP_TOOL_SEARCH`: a short list of tools, from which the model finds and calls the rest.
//!
//! A *forwarder* is a tool whose arguments name another. Its call becomes a call of that one before
//! any step of the pipeline runs, so the forwarder's own handler only ever explains a mistake.

mod ranking;

use std::sync::Arc;

pub(super) use ranking::Index;
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::{Pipeline, Refusal, ToolEntry, call::Call, catalog, entry::Kind, long_text};
use crate::{
    handler::context::{CallContext, Request},
    handler::result::{Output, ToolError, ToolResult},
    handler::tool::{Added, Annotations, ToolSpec},
};

const DEFAULT_MATCHES: usize = 5;

#[derive(Deserialize)]
struct Search {
    query: String,
    limit: Option<usize>,
}

#[derive(Deserialize)]
struct Forwarded {
    name: String,
    arguments: Option<Box<RawValue>>,
}

pub(super) fn tools(pipeline: &Arc<Pipeline>) -> Vec<ToolSpec> {
    if !pipeline.settings.searches_tools {
        return Vec::new();
    }
    let [finder, reader, writer] =
        ["search_tools", "call_read_only_tool", "call_tool"].map(|it| pipeline.free_name(it));
    let finding = json!({
        "name": finder,
        "description": format!(
            "Find this server's other tools by what they do. It returns the best first, each with \
             its input schema. Run one with {reader} if its readOnlyHint is true, or else with {writer}."
        ),
        "inputSchema": {
            "type": "object",
            "properties": {
                "query": {"type": "string", "maxLength": 2000, "description": "What you want to do, in English words, or a tool's name."},
                "limit": {"type": "integer", "default": DEFAULT_MATCHES, "description": "The most tools to return."},
            },
            "required": ["query"],
            "additionalProperties": false,
        },
    });
    let forwarder = |name: &str, which: &str, annotations| {
        let definition = json!({
            "name": name,
            "description": format!("Run {which} that {finder} found."),
            "inputSchema": {
                "type": "object",
                "properties": {
                    "name": {"type": "string", "description": "The tool's name."},
                    "arguments": {"type": "object", "additionalProperties": true, "description": "Its arguments, as its input schema describes them."},
                },
                "required": ["name"],
                "additionalProperties": false,
            },
        });
        let mut tool = pipeline.own_tool(definition, annotations, refuse);
        tool.added = Some(Added::Forwarder);
        tool
    };
    vec![
        pipeline.own_tool(finding, Annotations::read_only().open_world(false), search),
        forwarder(&reader, "a read-only tool", Annotations::read_only()),
        forwarder(
            &writer,
            "a tool that writes, and",
            Annotations::destructive(),
        ),
    ]
}

async fn search(
    pipeline: Arc<Pipeline>,
    asked: Search,
    context: CallContext,
) -> ToolResult<Output> {
    let (caller, limit) = (context.caller(), asked.limit.unwrap_or(DEFAULT_MATCHES));
    let mut matches = pipeline.catalog.index().matches(&asked.query);
    matches.retain(|it| it.is_open_to(caller) && caller.is_none_or(|who| it.entry.admits(who)));
    let mut room = pipeline.room(pipeline.settings.caps, &context);
    let mut found = Vec::new();
    for tool in &matches {
        if found.len() == limit {
            break;
        }
        if !pipeline.shows(tool, context.request()).await {
            continue;
        }
        let mut listing = tool.listing();
        if let Some(fields) = listing.as_object_mut() {
            fields.retain(|key, _| !matches!(&**key, "outputSchema" | "icons" | "_meta"));
        }
        match room.checked_sub(long_text::structured_bytes(&listing.to_string()) + 2) {
            Some(rest) => room = rest,
            None if found.is_empty() => room = 0,
            None => break,
        }
        found.push(listing);
    }
    Output::data(&json!({"items": found}))
}

async fn refuse(pipeline: Arc<Pipeline>, call: Forwarded, _: CallContext) -> ToolResult<Output> {
    let tools = pipeline.catalog.tools(None);
    let writer = tools
        .iter()
        .find(|it| it.is_forwarder() && !it.entry.read_only);
    let is_added = pipeline
        .catalog
        .any_tool(&call.name)
        .is_some_and(|it| it.is_forwarder());
    let advice = match writer {
        _ if is_added => "names a tool that only runs others; name the one to run".to_owned(),
        Some(writer) => format!(
            "names a tool that writes; run it with {}",
            writer.entry.name
        ),
        None => "names a tool that writes; call it by its own name".to_owned(),
    };
    Err(ToolError::invalid_argument("name", advice))
}

impl Pipeline {
    /// The tool and the arguments that a forwarder's call stands for. With `None`, the call is
    /// wrong, and the forwarder says why.
    pub(super) async fn forwarded(
        &self,
        forwarder: &ToolEntry,
        arguments: &str,
        request: &mut Request,
    ) -> Result<Option<(Arc<ToolEntry>, String)>, Refusal> {
        let valid = Call::new(self, &forwarder.entry, Request::default()).validate(arguments);
        let Some(call) = valid
            .ok()
            .and_then(|it| serde_json::from_str::<Forwarded>(&it).ok())
        else {
            return Ok(None);
        };
        let tool = self.find_tool(&call.name, request)?;
        if tool.is_forwarder() || (forwarder.entry.read_only && !tool.entry.read_only) {
            // What a policy hides must not be told from what does not exist.
            return match self.shows(&tool, request).await {
                true => Ok(None),
                false => Err(catalog::not_found(Kind::Tool, &call.name, None)),
            };
        }
        request.is_indirect = true;
        (request.origin.trail).note(|record| record.name = Some(call.name));
        let arguments = call.arguments.as_deref().map_or("{}", RawValue::get);
        Ok(Some((tool, arguments.to_owned())))
    }

    async fn shows(&self, tool: &ToolEntry, request: &Request) -> bool {
        let caller = request.origin.caller.as_ref();
        let shown = self.visible(vec![tool], caller, |it| (&it.entry, None));
        !shown.await.is_empty()
    }
}
