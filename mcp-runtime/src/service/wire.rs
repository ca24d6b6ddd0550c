//! Conversions between the pipeline's JSON and rmcp's types.

use std::sync::Arc;

use rmcp::{
    ErrorData, RoleServer,
    model::{ClientCapabilities, ErrorCode, Implementation, ProtocolVersion},
    service::RequestContext,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    handler::context::{ClientInfo, Era, Origin},
    mask::Masker,
    wire::Refusal,
};

pub(super) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

pub(super) type Context = RequestContext<RoleServer>;

pub(super) fn era(context: &Context) -> Era {
    match context.protocol_version() {
        Some(version) if !ProtocolVersion::has_initialize(&version) => Era::Modern,
        _ => Era::Legacy,
    }
}

pub(super) fn client(
    info: Option<Implementation>,
    protocol_version: Option<&ProtocolVersion>,
    capabilities: Option<&ClientCapabilities>,
) -> Arc<ClientInfo> {
    let (name, version) = info.map(|info| (info.name, info.version)).unzip();
    Arc::new(ClientInfo {
        name,
        version,
        protocol_version: protocol_version.map(ToString::to_string),
        capabilities: json!(capabilities),
    })
}

pub(super) fn origin(context: &Context) -> Origin {
    // rmcp hands over an HTTP request's extensions inside its head.
    #[cfg(feature = "http")]
    if let Some(head) = context.extensions.get::<axum::http::request::Parts>() {
        return head.extensions.get().cloned().unwrap_or_default();
    }
    context.extensions.get().cloned().unwrap_or_default()
}

/// Every JSON-RPC error of ours leaves through here.
pub(super) fn error(masker: &Masker, mut refusal: Refusal) -> ErrorData {
    if refusal.code == Refusal::URL_REQUIRED {
        // Its URL was masked as a result is. An error's patterns would break a signed link.
        let requests = refusal
            .data
            .as_mut()
            .and_then(|it| it["elicitations"].as_array_mut());
        requests
            .into_iter()
            .flatten()
            .for_each(identify_url_request);
    } else if let Some(data) = &mut refusal.data {
        masker.mask_value(data);
    }
    let message = masker.mask(&refusal.message).into_owned();
    ErrorData::new(ErrorCode(refusal.code), message, refusal.data)
}

/// An `input_required` result, with the ids that its questions need.
pub(super) fn questions(result: &str) -> Result<Value, Refusal> {
    let mut result: Value = serde_json::from_str(result)
        .map_err(|_| Refusal::new(Refusal::INTERNAL, "A question is nested too deeply."))?;
    let requests = result["inputRequests"].as_object_mut().into_iter();
    let params = requests
        .flatten()
        .filter_map(|(_, it)| it.get_mut("params"));
    params.for_each(identify_url_request);
    Ok(result)
}

/// Version 2025-11-25, and rmcp in any version, want an id on a URL elicitation.
fn identify_url_request(params: &mut Value) {
    if params["mode"] == "url" {
        params["elicitationId"] = format!("{:016x}", getrandom::u64().unwrap_or_default()).into();
    }
}

pub(super) fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value).map_err(|_| unrepresentable())
}

pub(super) fn parsed<T: DeserializeOwned>(json: &str) -> Result<T, ErrorData> {
    serde_json::from_str(json).map_err(|_| unrepresentable())
}

/// Serde's own message is left out, because it quotes the value.
fn unrepresentable() -> ErrorData {
    let message = "The server's reply does not fit the protocol, or is nested too deeply. If the request writes, it may have run.";
    ErrorData::internal_error(message, None)
}
