//! What the dispatcher must know about a message before rmcp gets it, or a reply after.

use axum::http::HeaderMap;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ErrorCode, ErrorData, GetMeta, JsonRpcError,
    JsonRpcMessage, ProtocolVersion,
};

use crate::service::message;

/// The error for a version that only the header names. rmcp would answer that in plain text.
pub(super) fn unknown_version(
    message: &ClientJsonRpcMessage,
    headers: &HeaderMap,
) -> Option<Vec<u8>> {
    let (JsonRpcMessage::Request(sent), Some(header)) =
        (message, headers.get("mcp-protocol-version"))
    else {
        return None;
    };
    let known = ProtocolVersion::KNOWN_VERSIONS;
    let error = match header.to_str() {
        Err(_) => ErrorData::header_mismatch("MCP-Protocol-Version must be visible ASCII", None),
        Ok(_) if is_initialize(message) || sent.request.get_meta().protocol_version().is_some() => {
            return None;
        }
        Ok(text) if known.iter().any(|version| version.as_str() == text) => return None,
        Ok(text) => ErrorData::unsupported_protocol_version(
            serde_json::from_value(text.into()).ok()?,
            known,
        ),
    };
    Some(message::error_reply(Some(sent.id.clone()), error))
}

pub(super) fn lacks_capability(reply: &[u8]) -> bool {
    serde_json::from_slice::<JsonRpcError>(reply)
        .is_ok_and(|reply| reply.error.code == ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY)
}

pub(super) fn is_initialize(message: &ClientJsonRpcMessage) -> bool {
    matches!(message, JsonRpcMessage::Request(sent)
        if matches!(sent.request, ClientRequest::InitializeRequest(_)))
}

pub(super) fn is_legacy(message: &ClientJsonRpcMessage, headers: &HeaderMap) -> bool {
    let first_modern = ProtocolVersion::V_2026_07_28;
    let header = headers.get("mcp-protocol-version");
    let has_modern_header = header.is_some_and(|version| *version >= first_modern.as_str());
    let names_its_version = matches!(message, JsonRpcMessage::Request(sent)
        if sent.request.get_meta().protocol_version().is_some());
    is_initialize(message) || !(has_modern_header || names_its_version)
}
