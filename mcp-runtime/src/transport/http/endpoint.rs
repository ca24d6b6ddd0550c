//! Behind the guards: reads a message, checks its scopes and headers, admits it, finds its session,
//! and has it answered.

use std::sync::{Arc, OnceLock};

use axum::http::request::Parts;
use axum::http::{self, StatusCode};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use rmcp::model::RequestId;
use tokio_util::sync::CancellationToken;

use super::body::over_budget;
use super::error::HttpError;
use super::exchange::Exchange;
use super::headers::{self, SESSION_ID};
use super::media::Accepted;
use super::replier::{Replier, Share, Statuses};
use super::response::{self, Response};
use super::sessions::{HttpSession, SessionLimits, Sessions};
use super::unsent::UnsentReplies;
use crate::auth::Authenticator;
use crate::clock;
use crate::handler::context::{Caller, ClientInfo, Origin, Permit};
use crate::handler::hooks::PendingRecord;
use crate::service::message::SHUTTING_DOWN;
use crate::service::{
    Dispatcher, Instance, Link, Message, ParsedRequest, Reply, Service, ServiceRequest, session_id,
};
use crate::share::Shortage;
use crate::transport::admission::{Admission, Reserved};
use crate::transport::settings::Capacity;
use crate::wire::{Class, Era, Method, Refusal};

/// What becomes of a request that arrives after the server began to stop.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Late {
    /// Our own port is closed by then, so the request was already on its way.
    Served,
    /// An application's port stays open.
    Refused,
}

pub(super) struct Endpoint {
    pub(super) dispatcher: Arc<Dispatcher>,
    /// Without these, a session id carries its session.
    sessions: Option<Arc<Sessions>>,
    recent_ids: session_id::RecentIds,
    pub(super) admission: Admission,
    unsent_replies: UnsentReplies,
    stopping: CancellationToken,
    late: Late,
}

/// A request that has passed the gate.
pub(super) struct Passed<'a> {
    pub(super) head: Parts,
    pub(super) caller: Option<Arc<Caller>>,
    pub(super) auth: &'a Authenticator,
    pub(super) pending_record: PendingRecord,
    pub(super) challenge: Option<Arc<OnceLock<Vec<String>>>>,
}

impl Endpoint {
    pub(super) fn new(
        service: Arc<dyn Service>,
        sessions: Option<SessionLimits>,
        capacity: Capacity,
        stopping: CancellationToken,
        late: Late,
    ) -> Self {
        Self {
            admission: Admission::new(capacity, &*service),
            dispatcher: Arc::new(Dispatcher::new(service, stopping.clone())),
            sessions: sessions.map(|limits| Sessions::new(limits, capacity.buffered_bytes)),
            recent_ids: session_id::RecentIds::new(),
            unsent_replies: UnsentReplies::new(capacity),
            stopping,
            late,
        }
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    /// Under a policy or through an added tool, only the pipeline can tell which scopes a request lacks.
    pub(super) async fn post(
        &self,
        mut request: Passed<'_>,
        body: Bytes,
        reserved: Reserved,
    ) -> Result<Response, HttpError> {
        let instance = self.dispatcher.instance();
        let finds_scopes_late =
            instance.is_some_and(|instance| instance.shared.finds_scopes_late());
        let auth = request.auth;
        let caller = request
            .caller
            .as_ref()
            .filter(|_| finds_scopes_late)
            .cloned();
        let challenge = caller.as_ref().map(|_| Arc::<OnceLock<_>>::default());
        request.challenge.clone_from(&challenge);
        let response = self.receive(request, body, reserved).await?;
        if let (Some(caller), Some(scopes)) = (caller, challenge.as_deref().and_then(OnceLock::get))
        {
            auth.authorize(&caller, scopes)?;
        }
        Ok(response)
    }

    /// A kept session's stream of events (GET), or its end (DELETE).
    pub(super) fn manage_session(&self, request: &Passed<'_>) -> Result<Response, HttpError> {
        let headers = &request.head.headers;
        if let Err(refusal) = headers::check_other(headers, None) {
            return Ok(self.bad_request(None, refusal, request));
        }
        let Some(sessions) = self
            .sessions
            .as_ref()
            .filter(|_| !headers::is_modern(headers))
        else {
            return Err(HttpError::method_not_allowed("POST"));
        };
        let session = sessions.find(headers, request.caller.as_deref())?;
        if request.head.method == http::Method::DELETE {
            sessions.close(&session);
            return Ok(response::empty(StatusCode::ACCEPTED));
        }
        let reserved = Reserved::nothing_for(Caller::owner(request.caller.as_deref()));
        let replier = request.replier(Arc::new((reserved, None)));
        let permit = self.take_place(Class::Subscription, &replier)?;
        let instance = self.dispatcher.instance().cloned();
        let caller = request.caller.clone();
        let is_allowed = move || has_access(instance.clone(), caller.clone());
        let events = match headers.get("last-event-id") {
            None => Some(session.standalone.read_while(None, is_allowed)),
            Some(id) => session
                .find_event(id)
                .map(|(stream, index)| stream.read_while(Some(index), is_allowed)),
        };
        let stopped = self.stopping.clone().cancelled_owned();
        let expiry = request.caller.as_deref().and_then(Caller::expires_at);
        let until_stopped = async move {
            let _permit = permit;
            tokio::select! {
                () = stopped => {}
                () = clock::reached(expiry) => {}
            }
        };
        Ok(replier.events(stream::iter(events).flatten().take_until(until_stopped)))
    }

    async fn receive(
        &self,
        request: Passed<'_>,
        body: Bytes,
        mut reserved: Reserved,
    ) -> Result<Response, HttpError> {
        let incoming = self
            .dispatcher
            .read(&body, &request.pending_record)
            .map_err(HttpError::malformed)?;
        self.admission
            .try_reserve(&mut reserved, incoming.weight)
            .map_err(over_budget)?;
        let message = self
            .dispatcher
            .decode(incoming, &request.pending_record)
            .map_err(HttpError::malformed)?;
        drop(body);
        // The rarer messages are boxed, so that a call does not carry the size of their futures.
        match message {
            Message::Request(parsed) => self.serve(request, parsed, reserved).await,
            Message::Notification { method, cancels } => {
                Box::pin(self.take_notification(&request, &method, cancels)).await
            }
            Message::Reply(reply) => Box::pin(self.take_reply(&request, reply)).await,
        }
    }

    async fn serve(
        &self,
        request: Passed<'_>,
        parsed: ParsedRequest,
        reserved: Reserved,
    ) -> Result<Response, HttpError> {
        let headers = &request.head.headers;
        let id = parsed.id.clone();
        let is_handshake = parsed.method == Ok(Method::Initialize);
        let names_version = parsed.meta.version.is_some();
        if let Err(refusal) = headers::check_version(headers, is_handshake || names_version) {
            return Ok(self.bad_request(Some(id), refusal, &request));
        }
        let admitted = self.admit(&request, &parsed, reserved);
        let (permit, mut replier) = admitted.map_err(|error| error.answering(&id))?;
        if let Err(refusal) = headers::check_request(headers, &parsed) {
            return Ok(self.bad_request(Some(id), refusal, &request));
        }
        // A handshake starts a new session, even if it names an old one.
        let (link, kept) = match (is_handshake, names_version) {
            (true, _) if self.sessions.is_some() => (Link::Lasting(Sessions::prepare()?), None),
            (false, false) => self
                .find_session(&request)
                .map_err(|error| error.answering(&id))?,
            _ => (Link::Stateless(headers::anonymous_client(headers)), None),
        };
        replier.statuses = Statuses::of(&parsed, &link);
        let asks_for_notifications = parsed.meta.asks_for_notifications();
        let mut accepted = match self.dispatcher.accept(parsed, link) {
            Ok(accepted) => accepted,
            Err(refusal) => {
                return Ok(replier.whole(self.dispatcher.refuse(
                    Some(id),
                    refusal,
                    &request.pending_record,
                )));
            }
        };
        if is_handshake {
            return Box::pin(self.shake_hands(request, accepted, permit, replier)).await;
        }
        let may_challenge = request.challenge.is_some();
        accepted.context.origin = request.into_origin(permit);
        if let Some(session) = kept {
            accepted.context.cancel = session.ended.child_token();
            let exchange = Exchange::new(&self.dispatcher, accepted);
            return Ok(Box::pin(exchange.in_session(replier, session, may_challenge)).await);
        }
        let may_send = may_be_asked(&mut accepted, replier.accepted)
            || asks_for_notifications
            || accepted.method.class() == Class::Subscription;
        let answer =
            Exchange::new(&self.dispatcher, accepted).on_connection(replier.clone(), may_send);
        Ok(replier.in_time(Box::pin(answer)).await)
    }

    /// Answers `initialize`, and gives the client its session id.
    async fn shake_hands(
        &self,
        request: Passed<'_>,
        mut accepted: Box<ServiceRequest>,
        permit: Permit,
        replier: Replier,
    ) -> Result<Response, HttpError> {
        let caller = request.caller.as_deref();
        let id = match (&self.sessions, accepted.link.session()) {
            (Some(sessions), Some(session)) => {
                let opened = sessions.open(Arc::clone(session), caller)?;
                if let Some(watching) = self
                    .dispatcher
                    .watch_changes(session, opened.standalone.clone())
                {
                    tokio::spawn(opened.ended.clone().run_until_cancelled_owned(watching));
                }
                Some(opened.id.clone())
            }
            _ => session_id::issue(&accepted.context.client, caller)
                .and_then(|id| id.try_into().ok()),
        };
        accepted.context.origin = request.into_origin(permit);
        let mut response = Exchange::new(&self.dispatcher, accepted)
            .on_connection(replier, false)
            .await;
        if let Some(id) = id {
            response.headers_mut().insert(SESSION_ID, id);
        }
        Ok(response)
    }

    async fn take_notification(
        &self,
        request: &Passed<'_>,
        method: &str,
        cancels: Option<RequestId>,
    ) -> Result<Response, HttpError> {
        if let Err(refusal) = headers::check_other(&request.head.headers, Some(method)) {
            return Ok(self.bad_request(None, refusal, request));
        }
        let (link, _) = self.find_session(request)?;
        if let Some(id) = cancels {
            self.dispatcher.inbox.cancel(&link, id).await;
        }
        Ok(response::empty(StatusCode::ACCEPTED))
    }

    async fn take_reply(&self, request: &Passed<'_>, reply: Reply) -> Result<Response, HttpError> {
        if let Err(refusal) = headers::check_other(&request.head.headers, None) {
            return Ok(self.bad_request(None, refusal, request));
        }
        let (link, _) = self.find_session(request)?;
        let delivered = self.dispatcher.inbox.deliver(&link, reply).await.map_err(|_| {
            HttpError::unavailable("The server's store is down or full, so this answer may not have arrived; send it again")
        })?;
        let instance = self.dispatcher.instance();
        let problem = match link {
            // A kept session knows that the question is over, so a late answer does no harm.
            Link::Lasting(_) => None,
            Link::Portable(..) if delivered => None,
            Link::Portable(..)
                if instance.is_some_and(|instance| instance.shared.shared_store().is_some()) =>
            {
                Some("No question is waiting for this answer; its call has ended")
            }
            Link::Portable(..) => Some(
                "No question is waiting for this answer here. Its call has ended, or runs on another \
                 replica; replicas need a shared store (MCP_STORE_URL) to pass an answer on",
            ),
            Link::Stateless(_) => {
                Some("An answer needs the Mcp-Session-Id header that `initialize` gave")
            }
        };
        match problem {
            None => Ok(response::empty(StatusCode::ACCEPTED)),
            Some(problem) => Err(HttpError::new(StatusCode::BAD_REQUEST, problem)),
        }
    }

    /// The link of a message that does not name its version, and its session if this process keeps it.
    fn find_session(
        &self,
        request: &Passed<'_>,
    ) -> Result<(Link, Option<Arc<HttpSession>>), HttpError> {
        let headers = &request.head.headers;
        let caller = request.caller.as_deref();
        let carried = match &self.sessions {
            _ if headers::is_modern(headers) => None,
            Some(sessions) => {
                let kept = sessions.find(headers, caller)?;
                return Ok((Link::Lasting(Arc::clone(&kept.session)), Some(kept)));
            }
            None => headers
                .get(SESSION_ID)
                .and_then(|id| self.recent_ids.open(id.as_bytes(), caller)),
        };
        let link =
            carried.unwrap_or_else(|| Ok(Link::Stateless(headers::anonymous_client(headers))));
        Ok((link.map_err(|_| HttpError::unknown_session())?, None))
    }

    /// The checks of a request that depend on what it asks for.
    fn admit(
        &self,
        request: &Passed<'_>,
        parsed: &ParsedRequest,
        reserved: Reserved,
    ) -> Result<(Permit, Replier), HttpError> {
        let class = parsed.class();
        let caller = request.caller.as_deref();
        if let (Some(known), Some(name), Some(instance)) =
            (caller, parsed.target(), self.dispatcher.instance())
            && request.challenge.is_none()
        {
            let scopes = instance.shared.catalog.inspect_target(
                parsed.method_name(),
                name,
                caller,
                |entry| entry.scopes.clone(),
            );
            request.auth.authorize(known, &scopes.unwrap_or_default())?;
        }
        let unsent = self
            .unsent_replies
            .admit(class, reserved.owner, caller.is_some())?;
        let replier = request.replier(Arc::new((reserved, unsent)));
        Ok((self.take_place(class, &replier)?, replier))
    }

    /// A place among the calls of `admission`, for a request to one of the author's routes.
    pub(super) fn admit_route(
        &self,
        admission: &Admission,
        reserved: Reserved,
        has_caller: bool,
    ) -> Result<Permit, HttpError> {
        if self.late == Late::Refused && self.is_stopping() {
            return Err(HttpError::unavailable(SHUTTING_DOWN));
        }
        let owner = reserved.owner;
        let under_callers_cap = match has_caller {
            true => self.unsent_replies.admit(Class::Call, owner, true)?,
            false => None,
        };
        let admitted = admission.try_admit(Class::Call, owner, (reserved, under_callers_cap));
        admitted.map_err(|shortage| busy(Class::Call, shortage))
    }

    fn take_place(&self, class: Class, replier: &Replier) -> Result<Permit, HttpError> {
        let accepted = replier.accepted;
        if !accepted.events && (!accepted.json || class == Class::Subscription) {
            let message = "Accept must allow application/json, and text/event-stream for a stream";
            return Err(HttpError::new(StatusCode::NOT_ACCEPTABLE, message));
        }
        if self.late == Late::Refused && self.is_stopping() {
            return Err(HttpError::unavailable(SHUTTING_DOWN));
        }
        let share = Arc::clone(&replier.share);
        let admitted = self.admission.try_admit(class, share.0.owner, share);
        admitted.map_err(|shortage| busy(class, shortage))
    }

    fn bad_request(
        &self,
        id: Option<RequestId>,
        refusal: Refusal,
        request: &Passed<'_>,
    ) -> Response {
        let refused = self.dispatcher.refuse(id, refusal, &request.pending_record);
        response::json(StatusCode::BAD_REQUEST, refused.json.into())
    }
}

/// Whether a question may go out before the response. A legacy client that takes no stream cannot be
/// asked, so its handler is not told that it could answer.
fn may_be_asked(request: &mut ServiceRequest, accepted: Accepted) -> bool {
    let context = &mut request.context;
    if context.era != Era::Legacy || !context.client.answers_questions() {
        return false;
    }
    if !accepted.events {
        context.unreachable = true;
        context.client = Arc::new(ClientInfo {
            capabilities: serde_json::Value::Null,
            ..ClientInfo::clone(&context.client)
        });
    }
    accepted.events && request.method.class() == Class::Call
}

fn busy(class: Class, shortage: Shortage) -> HttpError {
    let what = match class {
        Class::Call => "calls in progress",
        Class::Subscription => "subscriptions",
        Class::List | Class::Query => "requests in progress",
    };
    HttpError::no_room(shortage, what, "MCP_MAX_CONCURRENT_CALLS")
}

impl Passed<'_> {
    fn replier(&self, share: Share) -> Replier {
        Replier {
            accepted: Accepted::by(&self.head.headers),
            statuses: Statuses::default(),
            share,
        }
    }

    fn into_origin(self, permit: Permit) -> Origin {
        Origin {
            #[cfg(feature = "otel")]
            ambient_span: crate::observe::telemetry::ambient_span(&self.head.headers),
            caller: self.caller,
            headers: Some(Arc::new(self.head.headers)),
            is_http_1_0: self.head.version == axum::http::Version::HTTP_10,
            permit: Some(permit),
            pending_record: self.pending_record,
            challenge: self.challenge,
        }
    }
}

async fn has_access(instance: Option<Arc<Instance>>, caller: Option<Arc<Caller>>) -> bool {
    match instance {
        Some(instance) => !instance.has_lost_access(caller.as_deref()).await,
        None => true,
    }
}
