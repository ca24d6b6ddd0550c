//! MCP Apps. A view is read as a resource, so the extension has no method.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Extension;
use crate::{
    handler::tool::{VIEW_MIME_TYPE, VIEWS_EXTENSION},
    pipeline::Pipeline,
};

pub(super) struct Views(pub Arc<Pipeline>);

impl Extension for Views {
    fn capability(&self) -> Option<(&'static str, Value)> {
        let has_views = self.0.catalog.has_views();
        has_views.then(|| (VIEWS_EXTENSION, json!({"mimeTypes": [VIEW_MIME_TYPE]})))
    }
}
