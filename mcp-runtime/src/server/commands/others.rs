//! What `list` and `check` show beside the tools, from the server's own pipeline.

use serde_json::Value;

use crate::{
    commands::{self, list::Others},
    contract::extensions::views,
    contract::{
        lint::{Finding, Severity},
        tool_json,
    },
    handler::context::Era,
    pipeline::{List, Pipeline},
};

pub(super) fn list(pipeline: &Pipeline) -> Result<Others, String> {
    let listing = async {
        Others {
            resources: all(pipeline, List::Resources).await,
            templates: all(pipeline, List::Templates).await,
            prompts: all(pipeline, List::Prompts).await,
            skills: all(pipeline, List::Skills).await,
        }
    };
    // A policy needs a runtime, and one cannot start on a thread that is in another.
    let listed = std::thread::scope(|scope| scope.spawn(|| commands::runtime(listing)).join());
    listed.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

async fn all(pipeline: &Pipeline, list: List) -> Vec<Value> {
    let (mut items, mut cursor) = (Vec::new(), None::<String>);
    while let Ok(page) = (pipeline.list(list, cursor.as_deref(), None, Era::Legacy)).await {
        items.extend(page[list.key()].as_array().into_iter().flatten().cloned());
        cursor = tool_json::next_page(&page).map(str::to_owned);
        if cursor.is_none() {
            break;
        }
    }
    items
}

/// Skills need no check here: their digests are taken from the bytes that are served.
pub(super) fn check_views(pipeline: &Pipeline, tools: &[Value]) -> Vec<Finding> {
    let check = |tool| {
        let content = pipeline.embedded_view(views::uri_of(tool)?).transpose()?;
        Some(views::check(tool, content.map_err(|it| it.message)))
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
