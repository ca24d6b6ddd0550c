//! A request's `_meta`, decoded once for as long as the client keeps sending the same.

use std::sync::{Arc, Mutex, PoisonError};

use rmcp::model::{ClientCapabilities, Implementation, ProtocolVersion, RequestMetaObject};
use serde_json::{Map, Value, json};

use super::tolerance;
use crate::{handler::context::ClientInfo, wire::keys};

/// A larger one is decoded each time, so that it is not kept in memory.
const MAX_REMEMBERED_BYTES: usize = 2048;

#[derive(Clone, Default)]
pub(crate) struct Meta {
    pub(super) entries: Option<Arc<Map<String, Value>>>,
    pub version: Option<ProtocolVersion>,
    /// Who it says the client is, if it has both a version and capabilities.
    pub client: Option<Arc<ClientInfo>>,
}

impl Meta {
    pub(super) fn new(mut entries: Map<String, Value>) -> Self {
        tolerance::mend_meta(&mut entries);
        let meta = RequestMetaObject::from(entries);
        let version = meta.protocol_version();
        let client = version.as_ref().and_then(|version| {
            Some(client_info(
                version,
                meta.client_info(),
                Some(&meta.client_capabilities()?),
            ))
        });
        Self {
            entries: Some(Arc::new(meta.0.0)),
            version,
            client,
        }
    }

    fn has_client_of(&self, entries: &Map<String, Value>) -> bool {
        let mut keys = [keys::VERSION, keys::CAPABILITIES, keys::CLIENT_INFO].into_iter();
        let own = self.entries.as_deref();
        own.is_some_and(|own| keys.all(|key| own.get(key) == entries.get(key)))
    }

    /// Names the keys that a modern request needs, and this one lacks.
    pub fn describe_missing(&self) -> String {
        let entries = self.entries.as_deref().cloned().unwrap_or_default();
        let missing =
            RequestMetaObject::from(entries).missing_required_keys(&ProtocolVersion::V_2026_07_28);
        format!(
            "request _meta is missing or has malformed required fields: {}",
            missing.join(", ")
        )
    }

    #[cfg(feature = "http")]
    pub fn asks_for_notifications(&self) -> bool {
        self.entries.as_ref().is_some_and(|entries| {
            entries.contains_key(keys::PROGRESS_TOKEN) || entries.contains_key(keys::LOG_LEVEL)
        })
    }
}

pub(super) fn client_info(
    protocol_version: &ProtocolVersion,
    implementation: Option<Implementation>,
    capabilities: Option<&ClientCapabilities>,
) -> Arc<ClientInfo> {
    let (name, version) = implementation
        .map(|program| (program.name, program.version))
        .unzip();
    Arc::new(ClientInfo {
        name,
        version,
        protocol_version: Some(protocol_version.to_string()),
        capabilities: json!(capabilities),
    })
}

#[derive(Default)]
pub(super) struct MetaReader {
    last: Mutex<Option<(Box<str>, Meta)>>,
}

impl MetaReader {
    pub fn read(&self, text: Option<&str>) -> serde_json::Result<Meta> {
        let Some(text) = text else {
            return Ok(Meta::default());
        };
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let known = match last().as_ref() {
            Some((known, meta)) if **known == *text => return Ok(meta.clone()),
            other => other.map(|(_, meta)| meta.clone()),
        };
        let entries = serde_json::from_str(text)?;
        // A progress token or a trace's id differs in each request, and the client does not.
        if let Some(known) = known.filter(|known| known.has_client_of(&entries)) {
            return Ok(Meta {
                entries: Some(Arc::new(entries)),
                ..known
            });
        }
        let meta = Meta::new(entries);
        if text.len() <= MAX_REMEMBERED_BYTES {
            *last() = Some((text.into(), meta.clone()));
        }
        Ok(meta)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_client_never_gets_the_remembered_meta_of_another() {
        let reader = MetaReader::default();
        for (name, token) in [("one", 1), ("one", 1), ("one", 2), ("two", 2), ("one", 3)] {
            let meta = json!({
                keys::PROGRESS_TOKEN: token,
                keys::VERSION: "2026-07-28",
                keys::CAPABILITIES: {},
                "io.modelcontextprotocol/clientInfo": {"name": name, "version": "1"},
            });
            let meta = reader.read(Some(&meta.to_string())).unwrap();
            assert_eq!(meta.entries.unwrap()[keys::PROGRESS_TOKEN], token);
            assert_eq!(meta.client.unwrap().name(), Some(name));
            assert!(reader.read(None).unwrap().client.is_none());
        }
    }
}
