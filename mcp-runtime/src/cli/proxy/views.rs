//! The views of the tools that the guard lists, which pass even under an allowlist.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    contract::extensions::views::uri_of,
    handler::tool::{is_only_for_views, view_address},
};

#[derive(Default)]
pub(super) struct Views {
    addresses: HashSet<String>,
    has_tools_for_views: bool,
}

impl Views {
    pub fn of(tools: &[Value]) -> Self {
        // A tool must not open up an ordinary resource by calling it its view.
        let addresses = tools
            .iter()
            .filter_map(uri_of)
            .filter(|uri| uri.starts_with(view_address::SCHEME));
        Self {
            addresses: addresses.map(str::to_owned).collect(),
            has_tools_for_views: tools.iter().any(is_for_views),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.addresses.is_empty()
    }

    /// Whether the extension makes any difference to a client.
    pub fn use_extension(&self) -> bool {
        !self.is_empty() || self.has_tools_for_views
    }

    /// Whether the `uri` of a request or of a listed resource is that of a view.
    pub fn include(&self, resource: &Value) -> bool {
        let uri = resource["uri"].as_str();
        uri.is_some_and(|uri| self.addresses.contains(uri))
    }
}

pub(super) fn is_for_views(tool: &Value) -> bool {
    is_only_for_views(&tool["_meta"]["ui"])
}
