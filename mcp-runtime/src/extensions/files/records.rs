//! What the store has for each link, as JSON at version 1.
//!
//! A record is named by the digest of its link's id, so whoever reads the store learns no link.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{address, blob::Blob};
use crate::{
    handler::context::{CallContext, Caller},
    store::{ServerStore, Unavailable},
};

const VERSION: u8 = 1;

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct StoredFile {
    pub name: Option<String>,
    pub media_type: Option<String>,
    pub blob: Blob,
}

#[derive(Deserialize, Serialize)]
pub(super) struct DownloadRecord {
    pub tool: String,
    pub owner: Option<StoredOwner>,
    /// That of the call which made the link.
    pub request_ref: Option<String>,
    pub file: StoredFile,
}

/// An upload page, and then the file that came through it.
#[derive(Deserialize, Serialize)]
pub(super) struct UploadRecord {
    pub tool: String,
    pub argument: String,
    pub owner: Option<StoredOwner>,
    /// That of the call which made the link.
    pub request_ref: Option<String>,
    /// The name in the path that the model gave.
    pub expected_name: Option<String>,
    /// How long the file is kept once it has come.
    pub seconds: u64,
    pub file: Option<StoredFile>,
}

/// Enough of a caller to know them again, and to charge them.
#[derive(Deserialize, PartialEq, Serialize)]
pub(super) struct StoredOwner {
    pub id: String,
    pub tenant: Option<String>,
    pub is_alone: bool,
}

impl StoredOwner {
    pub fn of(caller: &Caller) -> Self {
        Self {
            id: caller.id().to_owned(),
            tenant: caller.tenant().map(str::to_owned),
            is_alone: caller.is_alone(),
        }
    }

    pub fn caller(&self) -> Caller {
        let caller = (self.tenant.iter()).fold(Caller::new(&self.id), Caller::with_tenant);
        match self.is_alone {
            true => caller.alone(),
            false => caller,
        }
    }
}

pub(super) fn request_ref(context: &CallContext) -> Option<String> {
    let request_ref = context.request().record.request_ref;
    request_ref.map(|request_ref| request_ref.to_string())
}

pub(super) trait Record: Serialize + DeserializeOwned {
    const KIND: &str;
}

impl Record for DownloadRecord {
    const KIND: &str = address::DOWNLOAD;
}

impl Record for UploadRecord {
    const KIND: &str = address::UPLOAD;
}

#[derive(Deserialize, Serialize)]
struct Versioned<R> {
    version: u8,
    #[serde(flatten)]
    record: R,
}

/// The record, and what [`write`] must expect in order to replace it.
pub(super) async fn read<R: Record>(
    store: &ServerStore,
    id: &str,
) -> Result<Option<(R, Vec<u8>)>, Unavailable> {
    let stored = store.read(&name::<R>(id)).await?;
    Ok(stored.and_then(|stored| Some((decode(&stored.contents)?, stored.sealed))))
}

/// Returns whether the store had what was expected.
pub(super) async fn write<R: Record>(
    store: &ServerStore,
    id: &str,
    expected: Option<&[u8]>,
    record: &R,
    lifetime: Duration,
) -> Result<bool, Unavailable> {
    let name = name::<R>(id);
    let sealed = store.seal(&name, encode(record).as_bytes())?;
    store.swap(&name, expected, Some((&sealed, lifetime))).await
}

fn name<R: Record>(id: &str) -> String {
    let digest = URL_SAFE_NO_PAD.encode(Sha256::digest(id));
    format!("{}:{digest}", R::KIND)
}

fn encode<R: Record>(record: &R) -> String {
    let version = VERSION;
    json!(Versioned { version, record }).to_string()
}

fn decode<R: Record>(json: &[u8]) -> Option<R> {
    let versioned: Versioned<R> = serde_json::from_slice(json).ok()?;
    (versioned.version == VERSION).then_some(versioned.record)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reads_back<R: Record>(json: &str) {
        assert_eq!(encode(&decode::<R>(json.as_bytes()).unwrap()), json);
        let later = json.replace(r#""version":1"#, r#""version":2"#);
        assert!(decode::<R>(later.as_bytes()).is_none());
    }

    #[test]
    fn version_1_stays_as_it_is() {
        let file =
            r#"{"name":"a.csv","media_type":"text/csv","blob":{"id":"0a","chunks":1,"bytes":3}}"#;
        let owner = r#"{"id":"ada","tenant":"acme","is_alone":false}"#;
        reads_back::<DownloadRecord>(&format!(
            r#"{{"version":1,"tool":"export","owner":{owner},"request_ref":"0b","file":{file}}}"#
        ));
        reads_back::<UploadRecord>(&format!(
            r#"{{"version":1,"tool":"attach","argument":"file","owner":{owner},"request_ref":"0b","expected_name":null,"seconds":3600,"file":{file}}}"#
        ));
        assert_eq!(
            name::<DownloadRecord>("abc"),
            "download:ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0"
        );
    }
}
