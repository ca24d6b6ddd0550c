//! The `initialize` request: reading it, and keeping little of a large one.

use std::sync::Arc;

use rmcp::model::{InitializeRequestParams, ProtocolVersion};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json, value::RawValue};

use super::meta::client_info;
use crate::{handler::context::ClientInfo, wire::Refusal};

/// A connection keeps its handshake, so a larger part of it is cut down to what the runtime uses.
const MAX_KEPT_BYTES: usize = 4096;
const MAX_NAME_BYTES: usize = 256;

/// The client, with the version that the conversation will be in. An error names the field, because
/// serde's own messages would quote the value.
pub(super) fn read(params: &Map<String, Value>) -> Result<Arc<ClientInfo>, Refusal> {
    let sent: InitializeRequestParams =
        serde_path_to_error::deserialize(params).map_err(|error| {
            let path = error.path().to_string();
            let message = error.inner().to_string();
            let problem = match (message.strip_prefix("missing field `"), start(&path)) {
                (Some(field), ".") => format!("`{field} is required"),
                (Some(field), path) => format!("`{path}.{field} is required"),
                (None, path) => format!("`{path}` is of the wrong type"),
            };
            Refusal::new(
                Refusal::INVALID_PARAMS,
                format!("Invalid params: {problem}"),
            )
        })?;
    let version = Some(sent.protocol_version)
        .filter(|version| {
            version.has_initialize() && ProtocolVersion::KNOWN_VERSIONS.contains(version)
        })
        .unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE);
    Ok(client_info(
        &version,
        Some(sent.client_info),
        Some(&sent.capabilities),
    ))
}

/// The parameters that are used, read without a tree of the rest. `None` if the message is small, or
/// malformed.
pub(super) fn cut_down(message: &str) -> Option<Map<String, Value>> {
    #[derive(Deserialize)]
    struct Message<'a> {
        #[serde(borrow)]
        params: Sent<'a>,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Sent<'a> {
        protocol_version: String,
        #[serde(borrow)]
        capabilities: &'a RawValue,
        client_info: Client,
    }

    #[derive(Deserialize)]
    struct Client {
        name: String,
        version: String,
    }
    if message.len() <= MAX_KEPT_BYTES {
        return None;
    }
    let Message { params } = serde_json::from_str(message).ok()?;
    let Client { name, version } = params.client_info;
    let mut kept = Map::from_iter([
        (
            "protocolVersion".to_owned(),
            start(&params.protocol_version).into(),
        ),
        (
            "capabilities".to_owned(),
            capabilities_within(params.capabilities.get(), MAX_KEPT_BYTES)?,
        ),
        (
            "clientInfo".to_owned(),
            json!({"name": start(&name), "version": start(&version)}),
        ),
    ]);
    super::tolerance::mend_params(&mut kept);
    Some(kept)
}

/// All of the capabilities if their text fits the limit, and otherwise those that say which
/// questions the client can answer.
pub(super) fn capabilities_within(json: &str, max_bytes: usize) -> Option<Value> {
    if json.len() <= max_bytes {
        return serde_json::from_str(json).ok();
    }
    Some(json!(serde_json::from_str::<Capabilities>(json).ok()?))
}

/// One that is `null` counts as absent.
#[derive(Serialize, Deserialize)]
struct Capabilities {
    elicitation: Option<Modes>,
    sampling: Option<Modes>,
    roots: Option<Declared>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Modes {
    form: Option<Declared>,
    url: Option<Declared>,
    tools: Option<Declared>,
}

#[derive(Serialize, Deserialize)]
struct Declared {}

fn start(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_NAME_BYTES)]
}
