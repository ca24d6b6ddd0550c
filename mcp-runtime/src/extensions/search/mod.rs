//! `MCP_TOOL_SEARCH`: a short list of tools, from which the model finds and calls the rest.
//!
//! A *forwarder* is a tool whose arguments name another. Its call becomes a call of that one before
//! any step of the pipeline runs, so the forwarder's own handler only ever explains a mistake.

mod ranking;

use std::sync::{Arc, Mutex, PoisonError};

use self::ranking::Index;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::{
    added,
    interface::{Extension, Setup},
};
use crate::{
    call::{
        long_text,
        shared::{Forwarded, Forwarder, Shared},
        state::Call,
        tool::find_tool,
    },
    catalog::{
        not_found,
        registry::{Catalog, ToolRule},
        tool::ToolEntry,
    },
    handler::{
        context::{CallContext, Request},
        hooks::Kind,
        result::{Output, ToolError, ToolResult},
        tool::{Added, Annotations, ToolSpec},
    },
    wire::Refusal,
};

const DEFAULT_MATCHES: usize = 5;

#[derive(Deserialize)]
struct Query {
    query: String,
    limit: Option<usize>,
}

#[derive(Deserialize)]
struct Forwarding {
    name: String,
    arguments: Option<Box<RawValue>>,
}

#[derive(Default)]
struct Search {
    /// With the revision of the catalog's tools that it was made from.
    index: Mutex<Option<(u64, Arc<Index>)>>,
}

pub(super) fn install(setup: &mut Setup<'_>) {
    if setup.reader.flag("MCP_TOOL_SEARCH").unwrap_or(false) {
        let search = Arc::new(Search::default());
        setup.delegates.forwarder = Some(search.clone());
        setup.tool_rules.push(search.clone());
        setup.extensions.push(search);
    }
}

impl Search {
    /// The first search after a change makes the index again.
    fn index(&self, catalog: &Catalog) -> Arc<Index> {
        let mut cached = self.index.lock().unwrap_or_else(PoisonError::into_inner);
        catalog.with_all_tools(|tools, revision| {
            cached.take_if(|(indexed, _)| *indexed != revision);
            let searched = tools.iter().filter(|tool| is_searched(tool));
            let (_, index) =
                cached.get_or_insert_with(|| (revision, Arc::new(Index::new(searched))));
            Arc::clone(index)
        })
    }
}

impl Extension for Search {
    fn tools(self: Arc<Self>, shared: &Arc<Shared>) -> Vec<ToolSpec> {
        tools(self, shared)
    }
}

impl ToolRule for Search {
    fn is_listed(&self, tool: &ToolSpec) -> bool {
        // A host must know of a tool to let a view call it.
        tool.is_pinned || tool.is_only_for_views()
    }
}

impl Forwarder for Search {
    fn resolve<'a>(
        &'a self,
        shared: &'a Arc<Shared>,
        tool: &'a ToolEntry,
        arguments: &'a str,
        request: &'a mut Request,
    ) -> BoxFuture<'a, Result<Option<Forwarded>, Refusal>> {
        Box::pin(forwarded(shared, tool, arguments, request))
    }
}

fn tools(search: Arc<Search>, shared: &Arc<Shared>) -> Vec<ToolSpec> {
    let is_taken = |name: &str| shared.catalog.any_tool(name).is_some();
    let [finder, reader, writer] = ["search_tools", "call_read_only_tool", "call_tool"]
        .map(|name| added::free_name(name, is_taken));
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
        let mut tool = added::tool(shared, definition, annotations, refuse);
        tool.added = Some(Added::Forwarder);
        tool
    };
    let run = move |shared, asked, context| find(Arc::clone(&search), shared, asked, context);
    vec![
        added::tool(
            shared,
            finding,
            Annotations::read_only().open_world(false),
            run,
        ),
        forwarder(&reader, "a read-only tool", Annotations::read_only()),
        forwarder(
            &writer,
            "a tool that writes, and",
            Annotations::destructive(),
        ),
    ]
}

async fn find(
    search: Arc<Search>,
    shared: Arc<Shared>,
    asked: Query,
    context: CallContext,
) -> ToolResult<Output> {
    let caller = context.caller();
    let limit = asked.limit.unwrap_or(DEFAULT_MATCHES);
    let mut matches = search.index(&shared.catalog).matches(&asked.query);
    matches.retain(|tool| {
        tool.is_open_to(caller) && caller.is_none_or(|caller| tool.entry.admits(caller))
    });
    let mut room = added::room(&shared, shared.settings.caps, &context);
    let mut found = Vec::new();
    for tool in &matches {
        if found.len() == limit {
            break;
        }
        if !shows(&shared, tool, context.request()).await {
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

async fn refuse(shared: Arc<Shared>, call: Forwarding, _: CallContext) -> ToolResult<Output> {
    let tools = shared.catalog.tools(None);
    let writer = tools
        .iter()
        .find(|tool| tool.is_forwarder() && !tool.entry.read_only);
    let is_added = shared
        .catalog
        .any_tool(&call.name)
        .is_some_and(|tool| tool.is_forwarder());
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

/// The tool and the arguments that a forwarder's call stands for. With `None`, the call is
/// wrong, and the forwarder says why.
async fn forwarded(
    shared: &Arc<Shared>,
    forwarder: &ToolEntry,
    arguments: &str,
    request: &mut Request,
) -> Result<Option<Forwarded>, Refusal> {
    let valid = Call::new(shared, &forwarder.entry, Request::default()).validate(arguments);
    let Some(call) = valid
        .ok()
        .and_then(|json| serde_json::from_str::<Forwarding>(&json).ok())
    else {
        return Ok(None);
    };
    let tool = find_tool(shared, &call.name, request)?;
    if tool.is_forwarder() || (forwarder.entry.read_only && !tool.entry.read_only) {
        // What a policy hides must not be told from what does not exist.
        return match shows(shared, &tool, request).await {
            true => Ok(None),
            false => Err(not_found::named(Kind::Tool, &call.name, None)),
        };
    }
    request.is_indirect = true;
    (request.origin.pending_record).note(|record| record.name = Some(tool.entry.name.to_string()));
    let arguments = call.arguments.as_deref().map_or("{}", RawValue::get);
    Ok(Some(Forwarded {
        tool,
        arguments: arguments.to_owned(),
    }))
}

async fn shows(shared: &Arc<Shared>, tool: &ToolEntry, request: &Request) -> bool {
    let caller = request.origin.caller.as_ref();
    let shown = shared
        .catalog
        .visible(vec![tool], caller, |tool| (&tool.entry, None));
    !shown.await.is_empty()
}

/// Whether search can find the tool.
fn is_searched(tool: &ToolEntry) -> bool {
    !tool.is_added() && !tool.spec().is_only_for_views()
}
