//! What `list` and `check` show beside the tools, from the server itself.

use serde_json::Value;

use crate::{
    catalog::lists::List,
    commands::{self, list::Others},
    contract::{
        extensions::views,
        lint::{Finding, Severity},
        tool_json,
    },
    extensions::{skills::Skills, views::embedded_view},
    handler::context::Era,
    service::Instance,
};

pub(super) fn list(instance: &Instance) -> Result<Others, String> {
    let listing = async {
        Others {
            resources: all(instance, List::Resources).await,
            templates: all(instance, List::Templates).await,
            prompts: all(instance, List::Prompts).await,
            skills: match instance.extensions.get::<Skills>() {
                Some(skills) => skills.list(&instance.shared.catalog, None).await,
                None => Vec::new(),
            },
        }
    };
    // A policy needs a runtime, and one cannot start on a thread that is in another.
    let listed = std::thread::scope(|scope| scope.spawn(|| commands::runtime(listing)).join());
    listed.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

async fn all(instance: &Instance, list: List) -> Vec<Value> {
    let mut items = Vec::new();
    let mut cursor = None::<String>;
    let lists = instance.shared.lists();
    while let Ok(page) = lists.list(list, cursor.as_deref(), None, Era::Legacy).await {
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
