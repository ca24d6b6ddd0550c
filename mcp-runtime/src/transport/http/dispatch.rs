//! Behind the guards: parses a body, checks its scopes, admits it, and has it answered.

use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use axum::http::header::{ACCEPT, CONTENT_TYPE, HOST, RETRY_AFTER};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use bytes::Bytes;
use futures_util::StreamExt;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Either, Full};
use rmcp::model::JsonRpcMessage;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::auth::Authenticator;
use super::body::over_budget;
use super::error::HttpError;
use super::inspect::{is_initialize, is_legacy, unknown_version};
use super::media::{self, Accepted};
use super::replier::{LONGEST_SILENCE, Replier, Share, begun};
use super::response::{Response, data, streamed};
use super::seats::Seats;
use super::sessions::{SessionLimits, Sessions};
use crate::handler::context::{Caller, Origin, Permit};
use crate::handler::hooks::Trail;
use crate::service::message::{Malformed, SHUTTING_DOWN, error_reply};
use crate::service::{Endpoint, ForRmcp, Incoming, Lane, Link, target};
use crate::transport::admission::{Admission, Reserved};
use crate::transport::settings::Capacity;
use crate::wire::Outcome;
use crate::wire::{Class, Method as RpcMethod};

/// What becomes of a request that arrives after the server began to stop.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Late {
    /// Our own port is closed by then, so the request was already on its way.
    Served,
    /// An application's port stays open.
    Refused,
}

pub(super) struct Dispatcher<E: Endpoint> {
    endpoint: Arc<E>,
    lane: Option<Lane>,
    stateless: StreamableHttpService<E::Handler, NeverSessionManager>,
    sessions: Option<Sessions<E::Handler>>,
    pub(super) admission: Admission,
    seats: Option<Arc<Seats>>,
    unsent_replies: Arc<AtomicUsize>,
    most_unsent_replies: usize,
    stopping: CancellationToken,
    late: Late,
    /// Ends rmcp's sessions and streams.
    _alive: DropGuard,
}

/// A request that has passed the gate.
pub(super) struct Passed<'a> {
    pub(super) head: Parts,
    pub(super) caller: Option<Arc<Caller>>,
    pub(super) auth: &'a Authenticator,
    pub(super) trail: Trail,
    pub(super) challenge: Option<Arc<OnceLock<Vec<String>>>>,
}

impl<E: Endpoint> Dispatcher<E> {
    pub(super) fn new(
        endpoint: E,
        sessions: Option<SessionLimits>,
        capacity: Capacity,
        stopping: CancellationToken,
        late: Late,
    ) -> Self {
        let endpoint = Arc::new(endpoint);
        let handlers = |link: fn() -> Link| {
            let (endpoint, stopping) = (Arc::clone(&endpoint), stopping.clone());
            move || Ok(endpoint.connect(link(), stopping.clone()))
        };
        let alive = CancellationToken::new();
        // The gate has checked Host, Origin and the size of the body.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_max_request_body_bytes(usize::MAX)
            .with_json_response(true)
            .with_legacy_session_mode(false)
            .with_sse_keep_alive(Some(LONGEST_SILENCE))
            .with_cancellation_token(alive.clone());
        let in_session = handlers(|| Link::Lasting(Arc::default()));
        Self {
            sessions: sessions.map(|limits| Sessions::new(in_session, config.clone(), limits)),
            stateless: StreamableHttpService::new(
                handlers(|| Link::Stateless),
                Arc::default(),
                config,
            ),
            admission: Admission::new(capacity),
            seats: capacity.calls_per_caller.map(Seats::new),
            unsent_replies: Arc::default(),
            most_unsent_replies: capacity.calls as usize,
            lane: Lane::of(&*endpoint, Link::Stateless, stopping.clone()),
            endpoint,
            stopping,
            late,
            _alive: alive.drop_guard(),
        }
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    pub(super) fn trail(&self) -> Trail {
        self.endpoint
            .pipeline()
            .map(|it| it.trail())
            .unwrap_or_default()
    }

    /// Under a policy or through an added tool, only the pipeline can tell which scopes a request lacks.
    pub(super) async fn post(
        &self,
        mut request: Passed<'_>,
        body: Bytes,
        reserved: Reserved,
    ) -> Result<Response, HttpError> {
        let is_late = self
            .endpoint
            .pipeline()
            .is_some_and(|it| it.finds_scopes_late());
        let (auth, caller) = (
            request.auth,
            request.caller.as_ref().filter(|_| is_late).cloned(),
        );
        let challenge = caller.as_ref().map(|_| Arc::<OnceLock<_>>::default());
        request.challenge.clone_from(&challenge);
        let response = self.answer(request, body, reserved).await?;
        if let (Some(caller), Some(scopes)) = (caller, challenge.as_ref().and_then(|it| it.get())) {
            auth.authorize(&caller, scopes)?;
        }
        Ok(response)
    }

    async fn answer(
        &self,
        mut request: Passed<'_>,
        body: Bytes,
        mut reserved: Reserved,
    ) -> Result<Response, HttpError> {
        let pipeline = self.endpoint.pipeline().map(Arc::as_ref);
        let incoming =
            Incoming::read(&body, pipeline, &request.trail).map_err(HttpError::malformed)?;
        if !self.admission.try_reserve(&mut reserved, incoming.weight) {
            return Err(over_budget());
        }
        let has_sessions = self.sessions.is_some();
        let recognize =
            |it: &Lane| it.recognize_post(&request.head.headers, &incoming, has_sessions);
        let Some(call) = self.lane.as_ref().and_then(recognize) else {
            let parsed = Box::pin(incoming.for_rmcp(request.caller.as_ref(), &request.trail)).await;
            drop(incoming);
            drop(body);
            let parsed = match parsed {
                Err(Malformed {
                    id,
                    error,
                    is_well_framed: true,
                }) => {
                    let replier = self.replier(&request, Arc::new((reserved, None)));
                    return Ok(replier.whole(StatusCode::OK, error_reply(id, *error).into()));
                }
                parsed => parsed.map_err(HttpError::malformed)?,
            };
            // Boxed, because rmcp's future is large, and every request would carry its size.
            return Box::pin(self.post_to_rmcp(request, parsed, reserved)).await;
        };
        drop(incoming);
        drop(body);
        let admitted = self.admit(&request, call.method(), call.target(), reserved);
        let (permit, replier) = admitted.map_err(|error| error.answering(call.id()))?;
        let origin = request.origin(Some(permit));
        let answer = Box::pin(replier.clone().on_lane(call, origin));
        Ok(replier.in_time(answer).await)
    }

    async fn post_to_rmcp(
        &self,
        request: Passed<'_>,
        ForRmcp {
            message,
            json,
            arguments,
        }: ForRmcp,
        reserved: Reserved,
    ) -> Result<Response, HttpError> {
        let headers = &request.head.headers;
        if let Some(refusal) = unknown_version(&message, headers) {
            request.trail.end(Outcome::InvalidRequest);
            return Ok(super::response::json(
                StatusCode::BAD_REQUEST,
                refusal.into(),
            ));
        }
        let (permit, replier) = match &message {
            JsonRpcMessage::Request(sent) => {
                let (method, name) = (sent.request.method(), target(&sent.request));
                let admitted = self.admit(&request, method, name, reserved);
                let (permit, replier) = admitted.map_err(|error| error.answering(&sent.id))?;
                (Some(permit), replier)
            }
            _ => (None, self.replier(&request, Arc::new((reserved, None)))),
        };
        let sessions = self
            .sessions
            .as_ref()
            .filter(|_| is_legacy(&message, headers));
        let opens_session = is_initialize(&message);
        // rmcp decodes the same JSON into the same type, so both see the same tool.
        let body = json.to_string();
        drop((message, json));

        let (caller, may_challenge) = (request.caller.clone(), request.challenge.is_some());
        let request = request.for_rmcp(body.into(), permit, arguments);
        let response = match sessions {
            Some(sessions) if opens_session => sessions.open(request, caller.as_deref()).await?,
            Some(sessions) => sessions.handle(request, caller.as_deref()).await?,
            None => {
                let (service, waiting) = (self.stateless.clone(), replier.clone());
                let answer = async move {
                    replier
                        .through_rmcp(ours(service.handle(request).await))
                        .await
                };
                return Ok(waiting.in_time(Box::pin(answer)).await);
            }
        };
        let response = replier.through_rmcp(ours(response)).await;
        Ok(if may_challenge {
            begun(response).await
        } else {
            response
        })
    }

    /// A session's stream of notifications (GET), or its end (DELETE).
    pub(super) async fn manage_session(&self, request: Passed<'_>) -> Result<Response, HttpError> {
        let Some(sessions) = &self.sessions else {
            return Err(HttpError::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "Sessions are off",
            ));
        };
        let mut replier = self.replier(&request, Share::default());
        // What its stream brings belongs to other requests.
        replier.trail = Trail::default();
        let stream_permit = (request.head.method == Method::GET)
            .then(|| self.take_place(Class::Subscription, &replier))
            .transpose()?;
        let caller = request.caller.clone();
        let request = request.for_rmcp(Bytes::new(), None, None);
        let response = sessions.handle(request, caller.as_deref()).await?;
        let stopped = self.stopping.clone().cancelled_owned();
        let until_stopped = async move {
            let _held = stream_permit;
            stopped.await;
        };
        // A stream that resumes an earlier one may bring its result.
        let response = replier.through_rmcp(ours(response)).await;
        Ok(response.map(|body| streamed(data(body).take_until(until_stopped))))
    }

    /// The last checks of a request, which depend on what it asks for.
    fn admit(
        &self,
        request: &Passed<'_>,
        method: &str,
        name: Option<&str>,
        reserved: Reserved,
    ) -> Result<(Permit, Replier), HttpError> {
        let (class, caller) = (
            RpcMethod::named(method).map_or(Class::Query, RpcMethod::class),
            request.caller.as_deref(),
        );
        if let (Some(known), Some(name), Some(pipeline)) = (caller, name, self.endpoint.pipeline())
            && request.challenge.is_none()
        {
            let scopes = pipeline.inspect_target(method, name, caller, |it| it.scopes.clone());
            request.auth.authorize(known, &scopes.unwrap_or_default())?;
        }
        let seat = match (&self.seats, caller, class) {
            (Some(seats), Some(caller), Class::Call) => Some(seats.take(caller).ok_or_else(|| {
                let message = "You have too many calls in progress, so this one did not run; send it \
                               again when one has ended (MCP_MAX_CALLS_PER_CALLER)";
                let error = HttpError::new(StatusCode::TOO_MANY_REQUESTS, message);
                error.with_header(RETRY_AFTER, HeaderValue::from_static("1"))
            })?),
            _ => None,
        };
        // The replies to other requests are small, or no larger than what they have reserved.
        let may_be_large = matches!(class, Class::Call | Class::List);
        if may_be_large && self.unsent_replies.load(Ordering::Relaxed) > self.most_unsent_replies {
            return Err(busy());
        }
        let replier = self.replier(request, Arc::new((reserved, seat)));
        Ok((self.take_place(class, &replier)?, replier))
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
        self.admission.try_admit(class, share).ok_or_else(busy)
    }

    fn replier(&self, request: &Passed<'_>, share: Share) -> Replier {
        Replier {
            accepted: Accepted::by(&request.head.headers),
            trail: request.trail.clone(),
            unsent: Arc::clone(&self.unsent_replies),
            share,
            unwraps: self.endpoint.pipeline().is_some(),
        }
    }
}

fn busy() -> HttpError {
    HttpError::unavailable(
        "The server is busy and did not run this request; send it again in a second \
         (MCP_MAX_CONCURRENT_CALLS)",
    )
}

fn ours(response: axum::http::Response<BoxBody<Bytes, std::convert::Infallible>>) -> Response {
    response.map(|body| Either::Right(body.boxed_unsync()))
}

impl Passed<'_> {
    fn origin(&mut self, permit: Option<Permit>) -> Origin {
        Origin {
            #[cfg(feature = "otel")]
            ambient_span: crate::observe::telemetry::ambient_span(&self.head.headers),
            caller: self.caller.take(),
            headers: Some(Arc::new(mem::take(&mut self.head.headers))),
            permit,
            trail: self.trail.clone(),
            challenge: self.challenge.take(),
            arguments: None,
        }
    }

    /// The request as rmcp wants it. The client's own headers travel in its [`Origin`].
    fn for_rmcp(
        mut self,
        body: Bytes,
        permit: Option<Permit>,
        arguments: Option<Arc<str>>,
    ) -> Request<Full<Bytes>> {
        let mut headers = HeaderMap::from_iter([
            (HOST, HeaderValue::from_static("localhost")),
            (ACCEPT, HeaderValue::from_static(media::BOTH)),
            (CONTENT_TYPE, HeaderValue::from_static(media::JSON)),
        ]);
        for (name, value) in &self.head.headers {
            if name.as_str().starts_with("mcp-") || name == "last-event-id" {
                headers.append(name, value.clone());
            }
        }
        let origin = Origin {
            arguments,
            ..self.origin(permit)
        };
        self.head.extensions.insert(origin);
        self.head.headers = headers;
        Request::from_parts(self.head, Full::new(body))
    }
}
