//! What `list` shows, and what `check` shows beside the tools, from the server itself.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    catalog::lists::List,
    commands::{self, list::Others},
    contract::{
        extensions::views,
        lint::{Finding, Severity},
        tool_json,
    },
    extensions::{events, skills::Skills, views::embedded_view},
    handler::{
        context::{Caller, Era},
        hooks::Kind,
    },
    service::Instance,
};

/// The tools, and all else. Without a caller no policy hides a tool, so that a contract file is whole.
pub(super) fn list(
    instance: &Instance,
    caller: Option<&Arc<Caller>>,
) -> Result<(Vec<Value>, Others), String> {
    let listing = async {
        let tools = match caller {
            Some(_) => all(instance, List::Tools, caller).await,
            None => instance.shared.lists().listed_tools(),
        };
        let others = Others {
            resources: all(instance, List::Resources, caller).await,
            templates: all(instance, List::Templates, caller).await,
            prompts: all(instance, List::Prompts, caller).await,
            events: events(instance, caller).await,
            skills: match instance.extensions.get::<Skills>() {
                Some(skills) => skills.list(&instance.shared.catalog, caller).await,
                None => Vec::new(),
            },
        };
        (tools, others)
    };
    // A policy needs a runtime, and one cannot start on a thread that is in another.
    let listed = std::thread::scope(|scope| scope.spawn(|| commands::runtime(listing)).join());
    listed.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

async fn events(instance: &Instance, caller: Option<&Arc<Caller>>) -> Vec<Value> {
    let catalog = &instance.shared.catalog;
    let mut listed: Vec<_> = catalog
        .extension_entries(Kind::Event, caller.map(Arc::as_ref))
        .collect();
    if caller.is_some() {
        listed = catalog
            .visible(listed, caller, |event| (&event.entry, None))
            .await;
    }
    listed
        .into_iter()
        .map(|event| events::listing(event))
        .collect()
}

async fn all(instance: &Instance, list: List, caller: Option<&Arc<Caller>>) -> Vec<Value> {
    let mut items = Vec::new();
    let mut cursor = None::<String>;
    let lists = instance.shared.lists();
    while let Ok(page) = lists
        .list(list, cursor.as_deref(), caller, Era::Legacy)
        .await
    {
        items.extend(page[list.key()].as_array().into_iter().flatten().cloned());
        cursor = tool_json::next_page(&page).map(str::to_owned);
        if cursor.is_none() {
            break;
        }
    }
    items
}

/// Skills need no check here: their digests are taken from the bytes that are served.
pub(super) fn check_views(instance: &Instance, tools: &[Value]) -> Vec<Finding> {
    let check = |tool| {
        let content = embedded_view(&instance.shared.catalog, views::uri_of(tool)?).transpose()?;
        Some(views::check(
            tool,
            content.map_err(|refusal| refusal.message),
        ))
    };
    tools.iter().filter_map(check).flatten().collect()
}

pub(super) fn note((rule, message): (&'static str, String)) -> Finding {
    Finding {
        severity: Severity::Note,
        tool: String::new(),
        path: String::new(),
        rule,
        message,
    }
}
