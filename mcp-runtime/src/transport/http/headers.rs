//! The protocol's own headers, which must agree with the body. A gateway may route or authorize by
//! them.

use std::sync::{Arc, LazyLock};

use axum::http::{HeaderMap, HeaderName, HeaderValue};
use rmcp::model::ProtocolVersion;

use crate::{
    catalog::headers::header_text,
    handler::context::ClientInfo,
    service::ParsedRequest,
    wire::{Method, Refusal},
};

pub(super) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");

/// A legacy request without the version header is taken to speak this.
const ASSUMED_VERSION: ProtocolVersion = ProtocolVersion::V_2025_03_26;

/// There is one for each known version, so that a request allocates none.
static CLIENTS_BY_VERSION: LazyLock<Vec<Arc<ClientInfo>>> = LazyLock::new(|| {
    let client = |version: &ProtocolVersion| ClientInfo {
        protocol_version: Some(version.to_string()),
        ..ClientInfo::default()
    };
    ProtocolVersion::KNOWN_VERSIONS
        .iter()
        .map(client)
        .map(Arc::new)
        .collect()
});

/// Without a session, all that is known of a legacy client is its version.
pub(super) fn anonymous_client(headers: &HeaderMap) -> Arc<ClientInfo> {
    let assumed = ASSUMED_VERSION;
    let version = version(headers).unwrap_or(assumed.as_str());
    let mut clients = CLIENTS_BY_VERSION.iter();
    let client = clients.find(|client| client.protocol_version.as_deref() == Some(version));
    client.cloned().unwrap_or_default()
}

/// A version that the body names too is left to the dispatcher, which may negotiate it.
pub(super) fn check_version(headers: &HeaderMap, is_in_body: bool) -> Result<(), Refusal> {
    let Some(header) = headers.get(VERSION) else {
        return Ok(());
    };
    let version = header
        .to_str()
        .map_err(|_| mismatch("MCP-Protocol-Version must be visible ASCII"))?;
    if is_in_body
        || ProtocolVersion::KNOWN_VERSIONS
            .iter()
            .any(|known| known.as_str() == version)
    {
        return Ok(());
    }
    Err(Refusal::unsupported_version(version))
}

pub(super) fn check_request(headers: &HeaderMap, request: &ParsedRequest) -> Result<(), Refusal> {
    check_repeats(headers)?;
    if request.method == Ok(Method::Initialize) {
        return check_initialize(headers, request);
    }
    let version = version(headers);
    let is_modern = version.is_some_and(lacks_handshake);
    if is_modern {
        check_method(headers, request.method_name())?;
        check_name(headers, request)?;
    }
    match (&request.meta.version, version) {
        (None, _) if is_modern || request.method == Ok(Method::Discover) => {
            let message = format!("Invalid params: {}", request.meta.describe_missing());
            Err(Refusal::new(Refusal::INVALID_PARAMS, message))
        }
        (Some(_), None) => Err(mismatch(
            "request _meta protocolVersion requires MCP-Protocol-Version header",
        )),
        (Some(in_body), Some(in_header)) if in_body.as_str() != in_header => {
            Err(mismatch(format!(
                "MCP-Protocol-Version header ({in_header:.256}) does not match request _meta protocolVersion ({:.256})",
                in_body.as_str()
            )))
        }
        _ => Ok(()),
    }
}

/// Checks the headers of anything but a request. `method` is that of a notification.
pub(super) fn check_other(headers: &HeaderMap, method: Option<&str>) -> Result<(), Refusal> {
    check_repeats(headers)?;
    check_version(headers, false)?;
    match method {
        Some(method) if is_modern(headers) => check_method(headers, method),
        _ => Ok(()),
    }
}

pub(super) fn is_modern(headers: &HeaderMap) -> bool {
    version(headers).is_some_and(lacks_handshake)
}

fn lacks_handshake(version: &str) -> bool {
    version >= ProtocolVersion::NO_INITIALIZE.as_str()
}

fn version(headers: &HeaderMap) -> Option<&str> {
    headers.get(VERSION)?.to_str().ok()
}

fn check_repeats(headers: &HeaderMap) -> Result<(), Refusal> {
    only_value(headers, VERSION, "MCP-Protocol-Version")?;
    only_value(headers, SESSION_ID, "Mcp-Session-Id").map(drop)
}

fn check_initialize(headers: &HeaderMap, request: &ParsedRequest) -> Result<(), Refusal> {
    if let (Some(in_header), Some(in_body)) =
        (version(headers), request.params.get_str("protocolVersion"))
        && in_header != in_body
    {
        let message = format!(
            "Invalid Request: MCP-Protocol-Version header ({in_header:.256}) does not match initialize params.protocolVersion ({in_body:.256})"
        );
        return Err(Refusal::new(Refusal::INVALID_REQUEST, message));
    }
    if is_modern(headers) && headers.contains_key(METHOD) {
        check_method(headers, request.method_name())?;
    }
    Ok(())
}

fn check_method(headers: &HeaderMap, method: &str) -> Result<(), Refusal> {
    match only_value(headers, METHOD, "Mcp-Method")? {
        None => Err(mismatch("missing required Mcp-Method header")),
        Some(sent) if sent == method => Ok(()),
        Some(sent) => Err(mismatch(format!(
            "Mcp-Method header `{:.256}` does not match body method `{method:.256}`",
            String::from_utf8_lossy(sent.as_bytes())
        ))),
    }
}

fn check_name(headers: &HeaderMap, request: &ParsedRequest) -> Result<(), Refusal> {
    let field = request
        .method
        .as_ref()
        .ok()
        .and_then(|method| method.target_field());
    let Some(target) = field.and_then(|field| request.params.get_str(field)) else {
        return Ok(());
    };
    let Some(sent) = only_value(headers, NAME, "Mcp-Name")? else {
        return Err(mismatch(format!(
            "missing required Mcp-Name header for `{}`",
            request.method_name()
        )));
    };
    match header_text(sent) {
        Some(sent) if sent == target => Ok(()),
        Some(sent) => Err(mismatch(format!(
            "Mcp-Name header `{sent:.256}` does not match body value `{target:.256}`"
        ))),
        None => Err(mismatch(
            "Mcp-Name header is neither ASCII nor valid Base64",
        )),
    }
}

/// With two values, a gateway in front might have gone by the other one. `shown` is the header's
/// name as people write it.
fn only_value<'a>(
    headers: &'a HeaderMap,
    name: HeaderName,
    shown: &str,
) -> Result<Option<&'a HeaderValue>, Refusal> {
    let mut values = headers.get_all(name).iter();
    match (values.next(), values.next()) {
        (value, None) => Ok(value),
        (_, Some(_)) => Err(mismatch(format!("duplicate {shown} header"))),
    }
}

fn mismatch(message: impl Into<String>) -> Refusal {
    Refusal::new(Refusal::HEADER_MISMATCH, message)
}
