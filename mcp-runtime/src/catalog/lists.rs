//! Answering the list requests.

use std::{collections::HashSet, sync::Arc};

use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::{identity::ServerInfo, registry::Catalog, tool::ToolEntry};
use crate::{
    handler::context::{Caller, Era, Request},
    seal::{
        cursor::{Cursor, Invalid, Walk},
        keys::Key,
    },
    wire::Refusal,
};

/// How long a modern client may keep a list of a server that never changes while it runs.
const FIXED_LIST_TTL_MS: u64 = 300_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum List {
    Tools,
    Resources,
    Templates,
    Prompts,
}

impl List {
    pub fn key(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
            Self::Prompts => "prompts",
        }
    }
}

/// Makes list results from a catalog.
#[derive(Clone, Copy)]
pub(crate) struct Lists<'a> {
    pub catalog: &'a Catalog,
    pub cursor_key: &'a Key,
    pub server_info: &'a ServerInfo,
}

impl Lists<'_> {
    /// The enabled tools that this caller may use, as a contract holds them.
    pub fn all_tools(&self, caller: Option<&Caller>) -> Vec<Value> {
        let tools = self.catalog.tools(caller);
        tools.iter().map(|tool| tool.contract()).collect()
    }

    /// Those of them that a client gets, which may be few.
    pub fn listed_tools(&self) -> Vec<Value> {
        let tools = self.catalog.tools(None).into_iter();
        tools
            .filter(|tool| tool.visibility.is_listed)
            .map(|tool| tool.contract())
            .collect()
    }

    /// A list result. Tools come whole, because many hosts read only the first page of them.
    pub async fn list(
        &self,
        list: List,
        cursor: Option<&str>,
        caller: Option<&Arc<Caller>>,
        era: Era,
    ) -> Result<Value, Refusal> {
        let catalog = self.catalog;
        let result = match list {
            List::Tools if cursor.is_some() => return Err(invalid_cursor(Invalid::NotOurs)),
            List::Tools => {
                let tools = self.visible_tools(caller).await;
                json!({list.key(): tools.iter().map(|tool| tool.listing()).collect::<Value>()})
            }
            List::Prompts => {
                let prompts: Vec<_> = catalog.prompts.iter().collect();
                let prompts = self
                    .catalog
                    .visible(prompts, caller, |prompt| (&prompt.entry, None))
                    .await;
                let listings: Vec<_> = prompts.iter().map(|prompt| &prompt.listing).collect();
                self.page(list.key(), &listings, cursor)?
            }
            List::Resources | List::Templates => {
                let mut resources: Vec<_> = catalog.resources.iter().collect();
                resources.retain(|resource| {
                    resource.is_listed() && resource.is_template() == (list == List::Templates)
                });
                if resources.iter().any(|resource| resource.follows_tool) {
                    let tools = self.visible_tools(caller).await;
                    let names: HashSet<_> = tools.iter().map(|tool| &tool.entry.name).collect();
                    resources.retain(|resource| {
                        !resource.follows_tool || names.contains(&resource.entry.name)
                    });
                }
                let resources = self
                    .catalog
                    .visible(resources, caller, |resource| {
                        (&resource.entry, Some(&resource.uri))
                    })
                    .await;
                let listings: Vec<_> = resources.iter().map(|resource| &resource.listing).collect();
                self.page(list.key(), &listings, cursor)?
            }
        };
        let follows_tools = match list {
            List::Tools => true,
            List::Resources => catalog
                .resources
                .iter()
                .any(|resource| resource.follows_tool),
            List::Templates | List::Prompts => false,
        };
        Ok(self.finish(follows_tools, era, result))
    }

    /// What [`list`](Self::list) gives for the tools, joined from text that is serialized already.
    /// A client that shows no views does not get the tools that only a view should call.
    pub async fn tool_list(&self, request: &Request) -> String {
        #[derive(Serialize)]
        struct ToolList<'a> {
            tools: Vec<&'a RawValue>,
            #[serde(flatten)]
            fields: Value,
        }
        let mut tools = self.visible_tools(request.origin.caller.as_ref()).await;
        let mut fields = self.finish(true, request.era, json!({}));
        // A shared cache must not give one client's list to a client of the other kind.
        if request.era == Era::Modern && tools.iter().any(|tool| tool.spec().is_only_for_views()) {
            fields["cacheScope"] = "private".into();
        }
        if request.lacks_views() {
            tools.retain(|tool| !tool.spec().is_only_for_views());
        }
        let list = ToolList {
            tools: tools.iter().map(|tool| tool.listing_json()).collect(),
            fields,
        };
        // JSON that is at hand always serializes.
        serde_json::to_string(&list).unwrap_or_default()
    }

    async fn visible_tools(&self, caller: Option<&Arc<Caller>>) -> Vec<Arc<ToolEntry>> {
        let mut tools = self.catalog.tools(caller.map(Arc::as_ref));
        tools.retain(|tool| tool.visibility.is_listed);
        self.catalog
            .visible(tools, caller, |tool| (&tool.entry, None))
            .await
    }

    /// Adds how long, and for whom, a client may keep the result.
    pub fn finish(&self, follows_tools: bool, era: Era, mut result: Value) -> Value {
        if era == Era::Modern {
            let is_private =
                self.catalog.has_policy() || (follows_tools && self.catalog.filters_by_caller());
            result["ttlMs"] = if self.catalog.can_change || self.catalog.has_policy() {
                0
            } else {
                FIXED_LIST_TTL_MS
            }
            .into();
            result["cacheScope"] = if is_private { "private" } else { "public" }.into();
        }
        self.server_info.stamp(era, result)
    }

    /// One page of `all`, under `key`.
    pub fn page(&self, key: &str, all: &[&Value], cursor: Option<&str>) -> Result<Value, Refusal> {
        // No tool has an empty name, so these cursors fit no tool.
        let walk = Walk::new(self.cursor_key, "", key);
        let start = match cursor {
            None => 0,
            Some(text) => {
                let position = walk.open(text).map_err(invalid_cursor)?.position;
                let start = position.and_then(|json| json.parse().ok());
                let start = start.filter(|&start: &usize| start < all.len());
                start.ok_or_else(|| invalid_cursor(Invalid::OutOfRange))?
            }
        };
        let end = all
            .len()
            .min(start.saturating_add(self.catalog.defaults.caps.items));
        let mut result = json!({key: all[start..end]});
        if end < all.len() {
            result["nextCursor"] = walk.seal(&Cursor::at(end.to_string())).into();
        }
        Ok(result)
    }
}

fn invalid_cursor(invalid: Invalid) -> Refusal {
    Refusal::new(Refusal::INVALID_PARAMS, invalid.explain("cursor"))
}
