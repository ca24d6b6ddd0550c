//! A request's `_meta`, decoded once for as long as the client keeps sending the same.

use std::sync::{Arc, Mutex, PoisonError};

use rmcp::model::{ProtocolVersion, RequestMetaObject};
use serde_json::{Map, Value};

use crate::handler::context::ClientInfo;
use crate::service::{tolerance, wire};

const MODERN_KEYS: [&str; 3] = [
    wire::VERSION_KEY,
    tolerance::CAPABILITIES_KEY,
    "io.modelcontextprotocol/clientInfo",
];
/// A larger one is decoded each time, so that it is not kept in memory.
const MAX_REMEMBERED_BYTES: usize = 2048;

#[derive(Clone, Default)]
pub(super) struct Meta {
    pub entries: Option<Arc<Map<String, Value>>>,
    /// Who it says the client is, if the request is modern.
    pub modern_client: Option<Arc<ClientInfo>>,
}

impl Meta {
    /// `None` if it has keys of the modern era, and is not complete for it.
    fn decode(text: &str) -> Option<Self> {
        let mut entries: Map<String, Value> = serde_json::from_str(text).ok()?;
        tolerance::mend_meta(&mut entries);
        let meta = RequestMetaObject::from(entries);
        let modern_client = if MODERN_KEYS.iter().any(|key| meta.contains_key(*key)) {
            let version = meta
                .protocol_version()
                .filter(|it| *it == ProtocolVersion::V_2026_07_28)?;
            let capabilities = meta.client_capabilities()?;
            Some(wire::client(
                meta.client_info(),
                Some(&version),
                Some(&capabilities),
            ))
        } else {
            None
        };
        Some(Self {
            entries: Some(Arc::new(meta.0.0)),
            modern_client,
        })
    }
}

#[derive(Default)]
pub(super) struct MetaReader {
    last: Mutex<Option<(Box<str>, Meta)>>,
}

impl MetaReader {
    pub fn read(&self, text: Option<&str>) -> Option<Meta> {
        let Some(text) = text else {
            return Some(Meta::default());
        };
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, meta)) = last().as_ref().filter(|(known, _)| **known == *text) {
            return Some(meta.clone());
        }
        let meta = Meta::decode(text)?;
        if text.len() <= MAX_REMEMBERED_BYTES {
            *last() = Some((text.into(), meta.clone()));
        }
        Some(meta)
    }
}
