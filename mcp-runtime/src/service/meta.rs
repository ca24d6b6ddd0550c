//! A request's `_meta`. What it says of the client is decoded once, for as long as that stays the same.

use std::sync::{Arc, PoisonError, RwLock};

use rmcp::model::{ClientCapabilities, Implementation, ProtocolVersion, RequestMetaObject};
use serde_json::{Map, Value, json};

use super::tolerance;
use crate::{
    handler::context::{ClientInfo, RequestMeta},
    json::Scanner,
    wire::keys,
};

/// A larger one is decoded each time, so that it is not kept in memory.
const MAX_REMEMBERED_BYTES: usize = 2048;
const CLIENT_KEYS: [&str; 3] = [keys::VERSION, keys::CAPABILITIES, keys::CLIENT_INFO];

#[derive(Clone, Default)]
pub(crate) struct Meta {
    pub(super) entries: RequestMeta,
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
        let (common, own): (Vec<_>, _) =
            (meta.0.0.into_iter()).partition(|(key, _)| CLIENT_KEYS.contains(&key.as_str()));
        let common = Some(common.into());
        Self {
            entries: RequestMeta { common, own },
            version,
            client,
        }
    }

    /// The same client, in a request with these other entries.
    fn with_own(&self, own: Vec<(String, Value)>) -> Self {
        let common = self.entries.common.clone();
        Self {
            entries: RequestMeta { common, own },
            version: self.version.clone(),
            client: self.client.clone(),
        }
    }

    /// Names the keys that a modern request needs, and this one lacks.
    pub fn describe_missing(&self) -> String {
        let entries = self.entries.to_map();
        let missing =
            RequestMetaObject::from(entries).missing_required_keys(&ProtocolVersion::V_2026_07_28);
        format!(
            "request _meta is missing or has malformed required fields: {}",
            missing.join(", ")
        )
    }

    #[cfg(feature = "http")]
    pub fn asks_for_notifications(&self) -> bool {
        let mut own = self.entries.own.iter();
        own.any(|(key, _)| key == keys::PROGRESS_TOKEN || key == keys::LOG_LEVEL)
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
    last: RwLock<Option<Remembered>>,
}

struct Remembered {
    text: Box<str>,
    /// The text of each of [`CLIENT_KEYS`].
    client: [Option<Box<str>>; 3],
    meta: Meta,
}

/// A `_meta` with the entries about its client left as text.
#[derive(Default)]
struct Split<'a> {
    client: [Option<&'a str>; 3],
    own: Vec<(String, Value)>,
}

impl MetaReader {
    pub fn read(&self, text: Option<&str>) -> serde_json::Result<Meta> {
        let Some(text) = text else {
            return Ok(Meta::default());
        };
        let last = || self.last.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(last) = last().as_ref().filter(|last| *last.text == *text) {
            return Ok(last.meta.clone());
        }
        let split = (text.len() <= MAX_REMEMBERED_BYTES).then(|| Split::of(text));
        let Some(Some(Split { client, own })) = split else {
            return serde_json::from_str(text).map(Meta::new);
        };
        // A progress token or a trace's id differs in each request, and the client does not.
        let is_same = |last: &&Remembered| last.client.each_ref().map(Option::as_deref) == client;
        if let Some(last) = last().as_ref().filter(is_same) {
            return Ok(last.meta.with_own(own));
        }
        let meta = Meta::new(serde_json::from_str(text)?);
        *self.last.write().unwrap_or_else(PoisonError::into_inner) = Some(Remembered {
            text: text.into(),
            client: client.map(|text| text.map(Box::from)),
            meta: meta.clone(),
        });
        Ok(meta)
    }
}

impl<'a> Split<'a> {
    /// `None` for a rare spelling, which is left to a full parser.
    fn of(text: &'a str) -> Option<Self> {
        let mut split = Self::default();
        Scanner::whole(text, |scanner| {
            scanner.members(|key, value| {
                let value = value.value()?;
                match CLIENT_KEYS.iter().position(|known| *known == key) {
                    Some(index) => split.client[index] = Some(value),
                    None => (split.own).push((key.to_owned(), serde_json::from_str(value).ok()?)),
                }
                Some(())
            })
        })?;
        Some(split)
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
            assert_eq!(meta.entries.get(keys::PROGRESS_TOKEN), Some(&json!(token)));
            assert_eq!(meta.client.unwrap().name(), Some(name));
            assert!(reader.read(None).unwrap().client.is_none());
        }
    }
}
