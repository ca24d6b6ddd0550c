//! The lane: calls, resource reads, prompts and the tool list go to the pipeline as text.
//!
//! rmcp builds a tree of every message and of every result, which costs more than most tools do.
//! The lane recognises a well-formed request, and frames its result. It refuses nothing: a request
//! that is malformed is left to rmcp, which knows what to say.

#[cfg(feature = "http")]
mod headers;
mod meta;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use rmcp::model::{ErrorCode, RequestId, ServerJsonRpcMessage};
use rmcp::{Peer, RoleServer};
use tokio_util::sync::CancellationToken;

use super::connection::{Connection, Sender, Wanted};
use super::envelope::Envelope;
use super::{Endpoint, Incoming, Link, message};
use crate::handler::context::{ClientInfo, Era, Origin, Resume};
use meta::MetaReader;

use crate::wire::Outcome;

/// One for each stdio connection or HTTP endpoint.
pub(crate) struct Lane {
    connection: Arc<Connection>,
    meta: MetaReader,
}

/// A request that the lane will answer.
pub(crate) struct LaneRequest {
    connection: Arc<Connection>,
    method: Method,
    /// Of the tool or prompt, or the resource's URI.
    name: String,
    arguments: String,
    sender: Sender,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    ListTools,
    CallTool,
    GetPrompt,
    ReadResource,
}

impl Method {
    const ALL: [Self; 4] = [
        Self::CallTool,
        Self::ListTools,
        Self::GetPrompt,
        Self::ReadResource,
    ];

    fn as_str(self) -> &'static str {
        match self {
            Self::ListTools => "tools/list",
            Self::CallTool => "tools/call",
            Self::GetPrompt => "prompts/get",
            Self::ReadResource => "resources/read",
        }
    }
}

/// What the connection knows of a legacy client, whose requests say nothing of it.
type LegacyClient = (Arc<ClientInfo>, Option<Peer<RoleServer>>);

impl Lane {
    /// `None` if the endpoint is no pipeline, or has the lane turned off.
    pub fn of(endpoint: &impl Endpoint, link: Link, stopping: CancellationToken) -> Option<Self> {
        let pipeline = endpoint.pipeline().filter(|it| it.settings.fast_lane)?;
        Some(Self {
            connection: Arc::new(Connection {
                pipeline: Arc::clone(pipeline),
                link,
                stopping,
            }),
            meta: MetaReader::default(),
        })
    }

    /// A legacy request needs the handshake. A modern one can be the first of its connection.
    #[cfg(any(feature = "stdio", feature = "testing"))]
    pub fn recognize_line(&self, line: &Incoming<'_>) -> Option<LaneRequest> {
        self.recognize(line.envelope()?, || {
            let handshake = self.connection.link.session()?.handshake()?;
            Some((Arc::clone(&handshake.client), Some(handshake.peer.clone())))
        })
    }

    fn recognize(
        &self,
        Envelope { id, method, params }: &Envelope<'_>,
        legacy_client: impl FnOnce() -> Option<LegacyClient>,
    ) -> Option<LaneRequest> {
        let pipeline = &self.connection.pipeline;
        let method = Method::ALL.into_iter().find(|it| it.as_str() == method)?;
        let name = match method {
            Method::ListTools if params.cursor.is_none() && pipeline.catalog.has_tools() => "",
            Method::ListTools => return None,
            Method::CallTool | Method::GetPrompt => params.name.as_deref()?,
            Method::ReadResource => params.uri.as_deref()?,
        };
        // Only rmcp can lend a handler its own context.
        #[cfg(feature = "unstable-rmcp")]
        if pipeline.inspect_target(method.as_str(), name, None, |it| it.takes_context) == Some(true)
        {
            return None;
        }
        let meta = self.meta.read(params.meta)?;
        let (era, (client, peer)) = match meta.modern_client {
            Some(client) => (Era::Modern, (client, None)),
            None => (Era::Legacy, legacy_client()?),
        };
        let responses = params.input_responses.map(serde_json::from_str);
        let resume = Resume::of(params.request_state.clone(), responses.transpose().ok()?);
        Some(LaneRequest {
            connection: Arc::clone(&self.connection),
            method,
            name: name.to_owned(),
            arguments: params.arguments.unwrap_or("{}").to_owned(),
            sender: Sender {
                id: id.clone(),
                era,
                client,
                meta: meta.entries,
                resume,
                peer,
                #[cfg(feature = "unstable-rmcp")]
                raw: None,
            },
        })
    }
}

impl LaneRequest {
    pub fn id(&self) -> &RequestId {
        &self.sender.id
    }

    #[cfg(any(feature = "stdio", feature = "testing"))]
    pub fn era(&self) -> Era {
        self.sender.era
    }

    pub fn method(&self) -> &'static str {
        self.method.as_str()
    }

    /// The whole JSON-RPC response. `notify` gets each message that goes before it. Dropping the
    /// future cancels the call, as `cancel` does.
    pub async fn answer<Sending: Future<Output = ()>>(
        self,
        origin: Origin,
        cancel: CancellationToken,
        notify: impl Fn(Vec<u8>) -> Sending,
    ) -> LaneResponse {
        tracing::trace!("Answering on the fast lane");
        let (id, name, arguments) = (self.id().clone(), &*self.name, &*self.arguments);
        let wanted = match self.method {
            Method::CallTool => Wanted::Tool { name, arguments },
            Method::GetPrompt => Wanted::Prompt { name, arguments },
            Method::ReadResource => Wanted::Resource { uri: name },
            Method::ListTools => {
                let pipeline = &self.connection.pipeline;
                let list = pipeline.tool_list(origin.caller.as_ref(), self.sender.era);
                let list = Box::pin(list).await;
                origin.trail.end(Outcome::Success);
                return LaneResponse::result(&id, &list);
            }
        };
        // Serializing rmcp's own types into memory cannot fail.
        let notify = move |notification| {
            let message = ServerJsonRpcMessage::notification(notification);
            notify(serde_json::to_vec(&message).unwrap_or_default())
        };
        let run = (self.connection).run(wanted, self.sender, origin, cancel, notify);
        match run.await {
            Ok(result) => LaneResponse::result(&id, &result),
            Err(error) => LaneResponse {
                error: Some(error.code),
                json: message::error_reply(Some(id), error),
            },
        }
    }
}

pub(crate) struct LaneResponse {
    pub json: Vec<u8>,
    /// HTTP's status depends on it.
    #[cfg_attr(not(feature = "http"), expect(dead_code))]
    pub error: Option<ErrorCode>,
}

impl LaneResponse {
    fn result(id: &RequestId, result: &str) -> Self {
        Self {
            json: message::result_reply(id, result),
            error: None,
        }
    }
}
