//! The `initialize` request: saying what is wrong with one, and keeping little of a large one.

use rmcp::model::{InitializeRequestParams, RequestId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

/// A connection keeps its handshake, so a larger part of it is cut down to what the runtime uses.
const MAX_KEPT_BYTES: usize = 4096;
const MAX_NAME_BYTES: usize = 256;

/// An error names the field. serde's own messages would quote the value.
pub(super) fn check(params: &Value) -> Result<(), String> {
    let none = json!({});
    let params = if params.is_null() { &none } else { params };
    let Err(error) = serde_path_to_error::deserialize::<_, InitializeRequestParams>(params) else {
        return Ok(());
    };
    let (path, message) = (error.path().to_string(), error.inner().to_string());
    Err(
        match (message.strip_prefix("missing field `"), start(&path)) {
            (Some(field), ".") => format!("`{field} is required"),
            (Some(field), path) => format!("`{path}.{field} is required"),
            (None, ".") => "`params` must be an object".to_owned(),
            (None, path) => format!("`{path}` is of the wrong type"),
        },
    )
}

/// The same request with only what is used of it, made without a tree of the rest. `None` if it is
/// small, or malformed.
pub(super) fn cut_down(message: &str, id: &RequestId) -> Option<String> {
    #[derive(Deserialize)]
    struct Message<'a> {
        #[serde(borrow)]
        params: Params<'a>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params<'a> {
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
    let capabilities = match params.capabilities.get() {
        small if small.len() <= MAX_KEPT_BYTES => serde_json::from_str(small).ok()?,
        large => json!(serde_json::from_str::<Capabilities>(large).ok()?),
    };
    let Client { name, version } = params.client_info;
    let params = json!({
        "protocolVersion": start(&params.protocol_version),
        "capabilities": capabilities,
        "clientInfo": {"name": start(&name), "version": start(&version)},
    });
    Some(json!({"jsonrpc": "2.0", "id": id, "method": "initialize", "params": params}).to_string())
}

/// Those that say which questions a client can answer. rmcp reads `null` as absent.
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
