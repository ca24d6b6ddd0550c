//! Recognising a request on HTTP, where the headers must agree with the body.

use std::sync::{Arc, LazyLock};

use axum::http::{HeaderMap, HeaderValue};
use rmcp::model::ProtocolVersion;

use super::{Lane, LaneRequest, Method};
use crate::handler::context::{ClientInfo, Era};
use crate::pipeline::header_text;
use crate::service::{Incoming, connection, envelope::once, wire};

/// What a legacy request without the version header is taken to speak.
const ASSUMED_VERSION: ProtocolVersion = ProtocolVersion::V_2025_03_26;

/// All that stateless HTTP knows of a legacy client is its version.
static LEGACY_CLIENTS: LazyLock<Vec<Arc<ClientInfo>>> = LazyLock::new(|| {
    let versions = ProtocolVersion::KNOWN_VERSIONS
        .iter()
        .filter(|it| it.has_initialize());
    versions
        .map(|version| wire::client(None, Some(version), None))
        .collect()
});

/// The protocol's own headers.
#[derive(Default)]
struct Headers<'a> {
    version: Option<&'a HeaderValue>,
    method: Option<&'a HeaderValue>,
    name: Option<&'a HeaderValue>,
    session: Option<&'a HeaderValue>,
}

impl<'a> Headers<'a> {
    /// `None` if one is repeated.
    fn parse(all: &'a HeaderMap) -> Option<Self> {
        let mut headers = Self::default();
        for (name, value) in all {
            let slot = match name.as_str().strip_prefix("mcp-") {
                Some("protocol-version") => &mut headers.version,
                Some("method") => &mut headers.method,
                Some("name") => &mut headers.name,
                Some("session-id") => &mut headers.session,
                _ => continue,
            };
            once(slot, value)?;
        }
        Some(headers)
    }

    fn legacy_client(&self) -> Option<Arc<ClientInfo>> {
        let assumed = ASSUMED_VERSION;
        let version = self
            .version
            .map_or(Ok(assumed.as_str()), HeaderValue::to_str)
            .ok()?;
        let mut clients = LEGACY_CLIENTS.iter();
        let client = clients.find(|it| it.protocol_version.as_deref() == Some(version));
        client.cloned()
    }

    fn agree_with(&self, request: &LaneRequest) -> bool {
        self.version
            .is_some_and(|it| it == ProtocolVersion::V_2026_07_28.as_str())
            && self.method.is_some_and(|it| it == request.method())
            && (request.target())
                .is_none_or(|name| self.name.and_then(header_text).is_some_and(|it| it == name))
    }
}

impl LaneRequest {
    /// The tool, prompt or resource that it names.
    pub fn target(&self) -> Option<&str> {
        (self.method != Method::ListTools).then_some(&self.name)
    }

    /// Whether it may send notifications before its response.
    pub fn may_notify(&self) -> bool {
        self.sender
            .meta
            .as_deref()
            .is_some_and(connection::asks_for_notifications)
    }
}

impl Lane {
    /// With `has_sessions`, every legacy request belongs to a session, and so to rmcp.
    pub fn recognize_post(
        &self,
        headers: &HeaderMap,
        body: &Incoming<'_>,
        has_sessions: bool,
    ) -> Option<LaneRequest> {
        let headers = Headers::parse(headers)?;
        let request = self.recognize(body.envelope()?, || {
            Some((headers.legacy_client().filter(|_| !has_sessions)?, None))
        })?;
        (request.sender.era == Era::Legacy || headers.agree_with(&request)).then_some(request)
    }
}
