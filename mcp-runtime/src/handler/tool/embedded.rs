//! Files that are compiled into a server, and served as resources: views, and the files of skills.
#![allow(missing_docs, missing_debug_implementations)]

use std::sync::Arc;

use serde_json::{Value, json};

pub(crate) const SKILLS_EXTENSION: &str = "io.modelcontextprotocol/skills";
pub(crate) const VIEW_MIME_TYPE: &str = "text/html;profile=mcp-app";

/// The extension's settings, which a server and a client declare alike.
pub(crate) fn views_capability() -> Value {
    json!({"mimeTypes": [VIEW_MIME_TYPE]})
}

/// Whether the tool with this `_meta.ui` is kept from the model.
pub(crate) fn is_only_for_views(ui: &Value) -> bool {
    let audience = ui["visibility"].as_array();
    audience.is_some_and(|all| all.iter().all(|member| member != "model"))
}

#[derive(Clone)]
pub enum Embedded {
    View {
        html: Arc<str>,
        allowed: Value,
    },
    SkillFile {
        bytes: &'static [u8],
        /// As JSON. Only a `SKILL.md` has it.
        front_matter: Option<&'static str>,
    },
}

impl Embedded {
    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::View { html, .. } => html.as_bytes(),
            Self::SkillFile { bytes, .. } => bytes,
        }
    }

    pub(crate) fn front_matter(&self) -> Option<&'static str> {
        match self {
            Self::View { .. } => None,
            Self::SkillFile { front_matter, .. } => *front_matter,
        }
    }

    /// The `_meta` of its content.
    pub(crate) fn meta(&self) -> Option<Value> {
        match self {
            Self::View { allowed, .. } => Some(json!({"ui": allowed})),
            Self::SkillFile { .. } => None,
        }
    }
}
