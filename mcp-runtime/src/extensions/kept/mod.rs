//! `MCP_KEEP_OVERSIZE`: results that are too large to send wait in the store, to be read in parts.

mod outline;
pub(crate) mod reading;
pub(crate) mod results;

use std::sync::Arc;

use self::{
    reading::Asked,
    results::{KeptResults, gone},
};

use super::{
    added,
    interface::{Extension, Setup},
};
use crate::{
    call::shared::Shared,
    catalog::{aliases, policy},
    handler::{
        context::CallContext,
        result::{Form, Output, ToolError, ToolResult},
        tool::{Annotations, ToolSpec},
    },
};

pub(super) fn install(setup: &mut Setup<'_>) {
    if let Some(results) = KeptResults::read(setup.reader, setup.keys, setup.store) {
        let results = Arc::new(results);
        setup.delegates.keeper = Some(results.clone());
        setup.extensions.push(results);
    }
}

impl Extension for KeptResults {
    fn tools(self: Arc<Self>, shared: &Arc<Shared>) -> Vec<ToolSpec> {
        let definition = self.definition(|name| shared.catalog.any_tool(name).is_some());
        let annotations = Annotations::read_only().open_world(false);
        let run = move |shared, asked, context| read(Arc::clone(&self), shared, asked, context);
        let mut tool = added::tool(shared, definition, annotations, run);
        // It was masked as it was kept. To mask it again would change the size of a page.
        tool.common.mask = false;
        vec![tool]
    }
}

/// The handler of `read_result`.
async fn read(
    results: Arc<KeptResults>,
    shared: Arc<Shared>,
    asked: Asked,
    context: CallContext,
) -> ToolResult<Output> {
    let label = results.find(&asked.handle, context.caller()).await?;
    let source = shared.catalog.tool(&label.tool, context.caller());
    let tool = source.map_err(|_| gone())?;
    let source = &tool.entry;
    // The result may have been kept before an argument was renamed.
    let arguments = label.arguments.as_deref().unwrap_or("{}");
    let arguments = aliases::rename_arguments(tool.spec(), arguments).map_err(|_| gone())?;
    let origin = &context.request().origin;
    let allowed = policy::authorize_again(source, &arguments, origin, shared.masker());
    allowed.await.map_err(ToolError::new)?;
    let caps = [source.caps, shared.settings.caps];
    let [room, own_room] = caps.map(|caps| added::room(&shared, caps, &context));
    let page = results.page(&label, &asked, source.caps.items, room.min(own_room));
    Ok(Output(Form::Parts(page.await?)))
}
