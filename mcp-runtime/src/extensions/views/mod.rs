//! MCP Apps. A view is read as a resource, so the extension has no method.

use std::sync::Arc;

use serde_json::{Value, json};

use super::interface::{Extension, Setup};
use crate::{
    catalog::{module::Module, registry::Catalog, resource::ResourceEntry, visibility::Hidden},
    handler::{
        context::VIEWS_EXTENSION,
        tool::{Embedded, Paging, ToolSpec, VIEW_MIME_TYPE, view_address, views_capability},
    },
    percent,
    wire::Refusal,
};

struct Views;

pub(super) fn install(setup: &mut Setup<'_>) {
    setup.extensions.push(Arc::new(Views));
}

impl Extension for Views {
    fn capability(&self, catalog: &Catalog) -> Option<(&'static str, Value)> {
        let has_views = catalog.resources.iter().any(ResourceEntry::is_view);
        let has_tools_for_views = catalog
            .with_all_tools(|tools, _| tools.iter().any(|tool| tool.spec().is_only_for_views()));
        (has_views || has_tools_for_views).then(|| (VIEWS_EXTENSION, views_capability()))
    }

    /// Makes a resource of the tool's view, if it has one, and links the tool to it.
    ///
    /// Tools that share a file each get a URI, with their own name, tags and origins. So a policy
    /// that hides one of them does not take the page from the others.
    fn prepare_tool(
        &self,
        tool: &mut ToolSpec,
        module: &Arc<Module>,
        catalog: &mut Catalog,
    ) -> Result<(), String> {
        let Some(mut view) = tool.view.take() else {
            return Ok(());
        };
        let name = &tool.common.name;
        if let Some(problem) = &view.problem {
            return Err(format!("tool `{name}`: its view: {problem}"));
        }
        // A name that is taken gets an error of its own.
        if Hidden::by_operator(&catalog.selection, tool).is_some()
            || catalog.any_tool(name).is_some()
        {
            return Ok(());
        }
        if view.is_table {
            let filled = format!("data-paging=\"{}\"", percent::encode(&paging(tool)));
            view.html = view.html.replacen("data-paging=\"\"", &filled, 1);
        }
        let uri = view_address::of(name, view.file_name, &view.html, &view.allowed);
        let page = Embedded::View {
            html: view.html.into(),
            allowed: view.allowed,
        };
        let mut resource = page.into_resource(name, uri.clone(), VIEW_MIME_TYPE);
        resource.common.tags.clone_from(&tool.common.tags);
        catalog.add_tool_resource(resource, module)?;
        tool.common.set_ui_meta("resourceUri", uri.into());
        Ok(())
    }
}

/// How the tool pages its list, as the `Paging` of the table's script. It is `null` if it does not.
fn paging(tool: &ToolSpec) -> String {
    let paging = tool.paging.as_ref().filter(|_| tool.pages_list());
    let told = paging.map(|paging| {
        json!({
            "tool": tool.common.name,
            "cursor": paging.cursor_name,
            "items": tool.list_name.as_deref().unwrap_or("items"),
            "firstPage": paging.strict.then_some(Paging::FIRST_PAGE),
        })
    });
    json!(told).to_string()
}

/// The content of a view, with no hook asked. `None` if a handler of the author's makes it.
pub(crate) fn embedded_view(catalog: &Catalog, uri: &str) -> Result<Option<Value>, Refusal> {
    let (resource, _) = catalog.find_resource(uri)?;
    Ok(resource.embedded.as_ref().map(|file| {
        let text = String::from_utf8_lossy(file.bytes());
        json!({"mimeType": resource.mime_type, "text": text, "_meta": file.meta()})
    }))
}
