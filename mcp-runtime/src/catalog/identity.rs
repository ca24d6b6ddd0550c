//! What a server says about itself.

use serde_json::{Value, json};

use crate::wire::{Era, keys};

#[derive(Clone, Debug, Default)]
pub(crate) struct Identity {
    pub name: String,
    pub version: String,
    pub title: Option<String>,
    pub icons: Vec<String>,
    pub website: Option<String>,
    pub instructions: Option<String>,
}

/// The server's `Implementation`, which every modern result carries.
pub(crate) struct ServerInfo {
    pub value: Value,
    /// The whole `_meta` of a result that has no other entry, which most do not.
    pub meta_json: String,
}

impl ServerInfo {
    pub fn new(value: Value) -> Self {
        Self {
            meta_json: json!({keys::SERVER_INFO: value}).to_string(),
            value,
        }
    }

    /// Adds what every result has in this era.
    pub fn stamp(&self, era: Era, mut result: Value) -> Value {
        if era == Era::Modern {
            if result.get("resultType").is_none() {
                result["resultType"] = "complete".into();
            }
            result["_meta"][keys::SERVER_INFO] = self.value.clone();
        }
        result
    }
}

impl Identity {
    /// The protocol's `Implementation`, for the handshake and for the `_meta` of results.
    pub fn server_info(&self) -> Value {
        let mut info = json!({"name": self.name, "version": self.version});
        if let Some(title) = &self.title {
            info["title"] = json!(title);
        }
        if !self.icons.is_empty() {
            info["icons"] = self.icons.iter().map(|url| json!({"src": url})).collect();
        }
        if let Some(website) = &self.website {
            info["websiteUrl"] = json!(website);
        }
        info
    }
}
