//! Answering the list requests, and finding what a request names.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::{
    Completable, Pipeline, Refusal, ToolEntry,
    cursor::{Cursor, Invalid, Walk},
    entry::Entry,
};
use crate::handler::context::{Caller, Era};
use crate::wire::Method;

/// How long a modern client may keep a list of a server that never changes while it runs.
const FIXED_LIST_TTL_MS: u64 = 300_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum List {
    Tools,
    Resources,
    Templates,
    Prompts,
    Skills,
}

impl List {
    pub fn key(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
            Self::Prompts => "prompts",
            Self::Skills => "skills",
        }
    }
}

impl Pipeline {
    /// The enabled tools that this caller may use, in the protocol's shape.
    pub fn list_tools(&self, caller: Option<&Caller>) -> Vec<Value> {
        let tools = self.catalog.tools(caller);
        tools.iter().map(|tool| tool.listing()).collect()
    }

    /// Those of them that a client gets, which with search are few.
    pub fn listed_tools(&self) -> Vec<Value> {
        let tools = self.catalog.tools(None).into_iter();
        tools
            .filter(|it| it.is_listed)
            .map(|it| it.listing())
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
        let catalog = &self.catalog;
        let result = match list {
            List::Tools if cursor.is_some() => return Err(invalid_cursor(Invalid::NotOurs)),
            List::Tools => {
                let tools = self.visible_tools(caller).await;
                json!({list.key(): tools.iter().map(|it| it.listing()).collect::<Value>()})
            }
            List::Prompts => {
                let prompts: Vec<_> = catalog.prompts.iter().collect();
                let prompts = self.visible(prompts, caller, |it| (&it.entry, None)).await;
                let listings: Vec<_> = prompts.iter().map(|prompt| &prompt.listing).collect();
                self.page_of(list, &listings, cursor)?
            }
            List::Skills => {
                let skills = self.visible_skills(caller).await;
                self.page_of(list, &skills.iter().collect::<Vec<_>>(), cursor)?
            }
            List::Resources | List::Templates => {
                let mut resources: Vec<_> = catalog.resources.iter().collect();
                resources
                    .retain(|it| it.is_listed() && it.is_template() == (list == List::Templates));
                let resources = self
                    .visible(resources, caller, |it| (&it.entry, Some(&it.uri)))
                    .await;
                let listings: Vec<_> = resources.iter().map(|it| &it.listing).collect();
                self.page_of(list, &listings, cursor)?
            }
        };
        Ok(self.with_list_fields(list, era, result))
    }

    /// What [`list`](Self::list) gives for the tools, joined from text that is serialized already.
    pub async fn tool_list(&self, caller: Option<&Arc<Caller>>, era: Era) -> String {
        #[derive(Serialize)]
        struct ToolList<'a> {
            tools: Vec<&'a RawValue>,
            #[serde(flatten)]
            fields: Value,
        }
        let tools = self.visible_tools(caller).await;
        let list = ToolList {
            tools: tools.iter().map(|tool| tool.listing_json()).collect(),
            fields: self.with_list_fields(List::Tools, era, json!({})),
        };
        // JSON that is at hand always serializes.
        serde_json::to_string(&list).unwrap_or_default()
    }

    async fn visible_tools(&self, caller: Option<&Arc<Caller>>) -> Vec<Arc<ToolEntry>> {
        let mut tools = self.catalog.tools(caller.map(Arc::as_ref));
        tools.retain(|tool| tool.is_listed);
        self.visible(tools, caller, |it| (&it.entry, None)).await
    }

    pub(super) fn with_list_fields(&self, list: List, era: Era, mut result: Value) -> Value {
        if era == Era::Modern {
            let is_private =
                self.has_policy() || (list == List::Tools && self.catalog.filters_by_caller());
            result["ttlMs"] = if self.can_change() || self.has_policy() {
                0
            } else {
                FIXED_LIST_TTL_MS
            }
            .into();
            result["cacheScope"] = if is_private { "private" } else { "public" }.into();
        }
        self.stamp(era, result)
    }

    /// Looks at what a request names: a tool, a prompt, a URI, or for a completion a prompt or a
    /// URI template.
    pub fn inspect_target<T>(
        &self,
        method: &str,
        name: &str,
        caller: Option<&Caller>,
        look: impl FnOnce(&Entry) -> T,
    ) -> Option<T> {
        let completable = |target| Some(self.find_completable(target).ok()?.0);
        let entry = match Method::named(method)? {
            Method::CallTool => {
                let tool = self.catalog.any_tool(name)?;
                return tool.is_open_to(caller).then(|| look(&tool.entry));
            }
            Method::GetPrompt => completable(Completable::Prompt(name)),
            Method::ReadResource | Method::Subscribe => {
                self.find_resource(name).ok().map(|(it, _)| &it.entry)
            }
            Method::Complete => completable(Completable::Prompt(name))
                .or_else(|| completable(Completable::Resource(name))),
            _ => None,
        };
        entry.map(look)
    }

    fn page_of(&self, list: List, all: &[&Value], cursor: Option<&str>) -> Result<Value, Refusal> {
        // No tool has an empty name, so these cursors fit no tool.
        let walk = Walk::new(&self.settings.keys.cursor, "", list.key());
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
            .min(start.saturating_add(self.settings.caps.items));
        let mut result = json!({list.key(): all[start..end]});
        if end < all.len() {
            result["nextCursor"] = walk.seal(&Cursor::at(end.to_string())).into();
        }
        Ok(result)
    }
}

fn invalid_cursor(invalid: Invalid) -> Refusal {
    Refusal::new(Refusal::INVALID_PARAMS, invalid.explain("cursor"))
}
