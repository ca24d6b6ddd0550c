//! The tools that the runtime adds to a server, when its operator asks for them.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    call::shared::Shared,
    catalog::caps::Caps,
    handler::{
        context::CallContext,
        result::{Output, ToolResult},
        tool::{Added, Annotations, Handler, HandlerSpec, SchemaSource, ToolSpec},
    },
    schema::Problem,
};

/// Enough for all of a result but its blocks, its structured content and the server's own name.
const FRAME_BYTES: usize = 192;

/// `definition` is in the protocol's shape.
pub(super) fn tool<Arguments, Running>(
    shared: &Arc<Shared>,
    definition: Value,
    annotations: Annotations,
    run: impl Fn(Arc<Shared>, Arguments, CallContext) -> Running + Send + Sync + 'static,
) -> ToolSpec
where
    Arguments: DeserializeOwned + 'static,
    Running: Future<Output = ToolResult<Output>> + Send + 'static,
{
    let shared = Arc::downgrade(shared);
    let handler: Handler = Arc::new(move |arguments, invocation| {
        let arguments = serde_json::from_str(arguments);
        let arguments = arguments.map_err(|error| Problem::new("arguments", error.to_string()))?;
        let shared = shared.upgrade();
        let shared = shared.ok_or_else(|| Problem::new("", "the server has stopped"))?;
        Ok(Box::pin(run(shared, arguments, invocation.context())))
    });
    let text = |key: &str| definition[key].as_str().unwrap_or_default();
    let input = SchemaSource::Supplied(definition["inputSchema"].clone());
    let mut common = HandlerSpec::new(text("name"), text("description"), input, handler);
    common.takes_context = false;
    ToolSpec {
        is_pinned: true,
        added: Some(Added::Plain),
        ..ToolSpec::new(common, annotations)
    }
}

/// The bytes that an added tool has for its blocks and structured content.
pub(super) fn room(shared: &Arc<Shared>, caps: Caps, context: &CallContext) -> usize {
    let frame = FRAME_BYTES + shared.server_info.value.to_string().len();
    caps.page_bytes(context.client()).saturating_sub(frame)
}

/// The name for an added tool. A tool of the author's keeps its own.
pub(super) fn free_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = wanted.to_owned();
    while is_taken(&name) {
        name.insert_str(0, "mcp_");
    }
    name
}
