//! The steps that every message takes, on every transport.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use rmcp::model::{DiscoverResult, ErrorCode, ErrorData, ProtocolVersion, RequestId};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    Instance, Link, Message, ParsedRequest, Service, ServiceRequest, Session, Sink,
    envelope::Envelope,
    inbox::Inbox,
    incoming::Incoming,
    initialize,
    interface::Peer,
    message::{self, Malformed},
    meta::{Meta, MetaReader},
    server::watch_changes,
};
use crate::{
    call::records,
    handler::{
        context::{ClientInfo, Request},
        hooks::PendingRecord,
    },
    wire::{Era, Finished, Method, Refusal, questions},
};

/// Each stdio connection and each HTTP endpoint has one.
pub(crate) struct Dispatcher {
    pub service: Arc<dyn Service>,
    pub inbox: Arc<Inbox>,
    meta_reader: MetaReader,
    /// This ends open questions and subscriptions.
    stopping: CancellationToken,
}

/// A whole JSON-RPC response.
pub(crate) struct Response {
    pub json: Vec<u8>,
    /// The HTTP status depends on this.
    pub error_code: Option<i32>,
}

impl Dispatcher {
    pub fn new(service: Arc<dyn Service>, stopping: CancellationToken) -> Self {
        let store = service
            .instance()
            .and_then(|instance| instance.shared.shared_store());
        Self {
            inbox: Arc::new(Inbox::new(store.cloned())),
            service,
            meta_reader: MetaReader::default(),
            stopping,
        }
    }

    pub fn instance(&self) -> Option<&Arc<Instance>> {
        self.service.instance()
    }

    /// Opens the record of a request that has just arrived.
    pub fn pending_record(&self) -> PendingRecord {
        self.instance()
            .map(|instance| instance.shared.pending_record())
            .unwrap_or_default()
    }

    /// Finds a message's parts and its weight, without building a tree of it.
    pub fn read<'a>(
        &self,
        bytes: &'a [u8],
        pending_record: &PendingRecord,
    ) -> Result<Incoming<'a>, Malformed> {
        let mut incoming = Incoming::parse(bytes)?;
        let instance = self.instance();
        if let (Some(instance), Envelope::Request { id, method, params }) =
            (instance, &incoming.envelope)
        {
            // This much is noted now, because the request may be refused for its weight.
            let field = Method::named(method).and_then(Method::target_field);
            let name = params.name.as_deref().filter(|_| field == Some("name"));
            records::note_request(
                &instance.shared,
                pending_record,
                || id.clone().into_json_value(),
                method,
                name,
            );
        }
        incoming.weigh(instance.is_some())?;
        Ok(incoming)
    }

    pub fn decode(
        &self,
        incoming: Incoming<'_>,
        pending_record: &PendingRecord,
    ) -> Result<Message, Malformed> {
        let message = incoming.decode(&self.meta_reader)?;
        if let Message::Request(request) = &message
            && !request.params.others.is_empty()
        {
            self.note(request, pending_record);
        }
        Ok(message)
    }

    pub(super) fn note(&self, request: &ParsedRequest, pending_record: &PendingRecord) {
        if let Some(instance) = self.instance() {
            let id = || request.id.clone().into_json_value();
            records::note_request(
                &instance.shared,
                pending_record,
                id,
                request.method_name(),
                request.target(),
            );
        }
    }

    /// Settles a request's era and client. A handshake takes effect here, so that it holds for a
    /// request that was sent right behind it.
    pub fn accept(
        &self,
        request: ParsedRequest,
        link: Link,
    ) -> Result<Box<ServiceRequest>, Refusal> {
        let ParsedRequest {
            id,
            method,
            params,
            meta,
        } = request;
        let method = method.ok();
        let (era, client) = match method {
            Some(Method::Initialize) => {
                // A client that sends a whole handshake wants the older era, whatever its `_meta` says.
                let is_modern = meta
                    .version
                    .as_ref()
                    .is_some_and(|version| !version.has_initialize());
                let client = match initialize::read(&params.others) {
                    Err(_) if is_modern => Err(Refusal::method_not_found(Method::Initialize)),
                    read => read,
                }?;
                if let Some(session) = link.session() {
                    session.open_as_legacy(Arc::clone(&client))?;
                }
                (Era::Legacy, client)
            }
            _ => identify(method, &meta, &link)?,
        };
        let method =
            method.ok_or_else(|| Refusal::new(Refusal::METHOD_NOT_FOUND, "Method not found"))?;
        if !method.exists_in(era) {
            return Err(Refusal::method_not_found(method));
        }
        // A client may still choose the older era after it has seen what the server supports.
        if let (Era::Modern, Some(session)) = (era, link.session())
            && method != Method::Discover
        {
            session.open_as_modern();
        }
        let mut context = Request::from_client(client);
        context.id = Some(match &id {
            RequestId::Number(number) => itoa::Buffer::new().format(*number).to_owned(),
            RequestId::String(text) => String::from(&**text),
        });
        context.era = era;
        context.meta = meta.entries;
        context.unreachable = era == Era::Legacy && link.key().is_none();
        Ok(Box::new(ServiceRequest {
            id,
            method,
            params,
            link,
            context,
        }))
    }

    /// `sink` gets each message that goes before the response. Dropping the future cancels the
    /// request.
    pub async fn answer(&self, request: Box<ServiceRequest>, sink: &dyn Sink) -> Response {
        let id = request.id.clone();
        let result = self.result(request, sink).await;
        respond(Some(id), result)
    }

    /// Answers a request that will not run. It has no id if none could be read.
    pub fn refuse(
        &self,
        id: Option<RequestId>,
        refusal: Refusal,
        pending_record: &PendingRecord,
    ) -> Response {
        respond(id, self.finish(Err(refusal), pending_record))
    }

    /// The text of the request's result.
    pub(super) async fn result(
        &self,
        request: Box<ServiceRequest>,
        sink: &dyn Sink,
    ) -> Result<String, ErrorData> {
        let era = request.context.era;
        let pending_record = request.context.origin.pending_record.clone();
        let mut result = match request.method {
            Method::Initialize => Ok(Finished::success(self.handshake(&request))),
            Method::Discover => Ok(Finished::success(self.discover())),
            Method::Ping => Ok(Finished::success("{}".to_owned())),
            _ => {
                let peer = Peer {
                    sink,
                    inbox: &self.inbox,
                    stopping: &self.stopping,
                };
                self.service.answer(request, peer).await
            }
        };
        if let (Err(refusal), Era::Modern) = (&mut result, era)
            && refusal.code == Refusal::RESOURCE_NOT_FOUND
        {
            refusal.code = Refusal::INVALID_PARAMS;
        }
        self.finish(result, &pending_record)
    }

    /// Ends a request's record and masks its error. Every response passes through here.
    pub(super) fn finish(
        &self,
        result: Result<Finished, Refusal>,
        pending_record: &PendingRecord,
    ) -> Result<String, ErrorData> {
        pending_record.end(Finished::outcome_of(&result));
        result
            .map(|finished| finished.json)
            .map_err(|refusal| self.mask(refusal))
    }

    /// The work that tells a session's client of changes, if it has not begun already. Changes are
    /// heard from now on, so call this before the handshake is answered, and run it afterwards.
    pub fn watch_changes(
        &self,
        session: &Arc<Session>,
        sink: Arc<dyn Sink>,
    ) -> Option<BoxFuture<'static, ()>> {
        let instance = self
            .instance()
            .filter(|_| session.begin_watching_changes())?;
        let watching = watch_changes(instance, Arc::clone(session), sink)?;
        let stopping = self.stopping.clone();
        Some(Box::pin(async move {
            stopping.run_until_cancelled(watching).await;
        }))
    }

    fn handshake(&self, request: &ServiceRequest) -> String {
        let mut result = json!(self.service.describe(request.link.session().is_some()));
        result["protocolVersion"] = json!(request.context.client.protocol_version);
        result.to_string()
    }

    fn discover(&self) -> String {
        let versions = ProtocolVersion::KNOWN_VERSIONS.to_vec();
        let described = self.service.describe(true);
        let mut result = json!(DiscoverResult::from_server_info(versions, described));
        if let Some(instance) = self.instance() {
            for extension in instance.extensions.iter() {
                extension.amend_discovery(&mut result["capabilities"]);
            }
        }
        result.to_string()
    }

    fn mask(&self, refusal: Refusal) -> ErrorData {
        let Refusal {
            code,
            mut message,
            mut data,
            ..
        } = refusal;
        if let Some(masker) = self.instance().map(|instance| instance.shared.masker()) {
            message = masker.mask(&message).into_owned();
            match &mut data {
                // Its URL was masked as a result is. An error's patterns would break a signed link.
                Some(data) if code == Refusal::URL_REQUIRED => {
                    let pages = data.get_mut("elicitations").and_then(Value::as_array_mut);
                    pages.into_iter().flatten().for_each(questions::add_id);
                }
                Some(data) => masker.mask_value(data),
                None => {}
            }
        }
        ErrorData::new(ErrorCode(code), message, data)
    }
}

/// A modern request says who it is from. A legacy one relies on its link for that.
fn identify(
    method: Option<Method>,
    meta: &Meta,
    link: &Link,
) -> Result<(Era, Arc<ClientInfo>), Refusal> {
    let era = match &meta.version {
        Some(version) if !ProtocolVersion::KNOWN_VERSIONS.contains(version) => {
            return Err(Refusal::unsupported_version(version.as_str()));
        }
        Some(version) if !version.has_initialize() => Era::Modern,
        _ => Era::Legacy,
    };
    let named = || meta.client.clone();
    let client = match (era, method) {
        (Era::Modern, _) | (_, Some(Method::Discover)) => named(),
        // A client may ping before its handshake.
        (_, Some(Method::Ping)) => Some(link.legacy_client().unwrap_or_default()),
        _ => link.legacy_client().or_else(named),
    };
    let missing = || Refusal::new(Refusal::INVALID_PARAMS, meta.describe_missing());
    Ok((era, client.ok_or_else(missing)?))
}

fn respond(id: Option<RequestId>, result: Result<String, ErrorData>) -> Response {
    match result {
        Ok(result) => Response {
            json: message::result_reply(id.as_ref(), result),
            error_code: None,
        },
        Err(error) => Response {
            error_code: Some(error.code.0),
            json: message::error_reply(id, error),
        },
    }
}
