//! The guards that every request passes, in their order.

use std::sync::Arc;
use std::time::Duration;

use axum::http::header::ORIGIN;
use axum::http::request::Parts;
use axum::http::{Method, Request, StatusCode};
use bytes::Bytes;
use tokio_util::sync::CancellationToken;

use super::body::{self, RequestBody, Reserve};
use super::endpoint::{Endpoint, Late, Passed};
use super::error::HttpError;
use super::response::{self, Response};
use super::{HttpSettings, cors};
use crate::handler::context::Caller;
use crate::handler::hooks::PendingRecord;
use crate::service::Service;
use crate::service::message::{BYTE_ORDER_MARK, SHUTTING_DOWN};
use crate::share::Pool;
use crate::store::RateLimiter;
use crate::transport::admission::Admission;
use crate::transport::settings::Capacity;

/// An outage fails every request alike, so one of each status is logged as an error this often.
const FAULT_LOG_INTERVAL: Duration = Duration::from_secs(10);
/// One file may be on its way for each this much of the budget. It holds a few chunks at most.
const BYTES_PER_FILE_PLACE: usize = 2 << 20;

pub(super) struct Gate {
    pub(super) settings: HttpSettings,
    pub(super) endpoint: Endpoint,
    /// The endpoint's path with a final slash, or without the one that it has.
    pub(super) other_path: String,
    pub(super) body_limit: usize,
    /// For the routes that need no caller.
    pub(super) public_admission: Admission,
    /// For uploads and downloads. Whoever has a link takes nothing from calls or routes.
    pub(super) file_places: Arc<Pool>,
    fault_log: RateLimiter,
}

impl Gate {
    pub(super) fn new(
        service: Arc<dyn Service>,
        settings: HttpSettings,
        capacity: Capacity,
        stopping: CancellationToken,
        late: Late,
    ) -> Self {
        if let Some(instance) = service.instance().filter(|_| !settings.auth.is_disabled()) {
            instance.verifier.get_or_init(|| settings.auth.clone());
            for extension in instance.extensions.iter() {
                extension.use_verifier(settings.auth.clone());
            }
        }
        let endpoint = Endpoint::new(service, settings.sessions, capacity, stopping, late);
        let path = &settings.path;
        Self {
            other_path: (path.strip_suffix('/')).map_or_else(|| format!("{path}/"), str::to_owned),
            settings,
            public_admission: endpoint.admission.for_strangers(capacity),
            file_places: Pool::new(capacity.buffered_bytes.div_ceil(BYTES_PER_FILE_PLACE)),
            endpoint,
            body_limit: capacity.message_bytes,
            fault_log: RateLimiter::with_burst(1, FAULT_LOG_INTERVAL),
        }
    }

    pub(super) async fn handle(&self, request: Request<impl RequestBody>) -> Response {
        let (request, body) = request.into_parts();
        if let Err(error) = self.settings.origins.check(&request.headers) {
            self.endpoint
                .dispatcher
                .pending_record()
                .end(error.outcome());
            return self.refuse(error);
        }
        let origin = request.headers.get(ORIGIN).cloned();
        let outcome = match self.answer_without_token(&request).await {
            Some(outcome) => outcome,
            None => {
                let pending_record = self.endpoint.dispatcher.pending_record();
                let outcome = self.guard(request, body, pending_record.clone()).await;
                outcome.inspect_err(|error| pending_record.end(error.outcome()))
            }
        };
        let mut response = outcome.unwrap_or_else(|error| self.refuse(error));
        if let Some(origin) = origin {
            cors::share(&mut response, origin);
        }
        response
    }

    async fn answer_without_token(&self, request: &Parts) -> Option<Result<Response, HttpError>> {
        if !matches!(request.method, Method::GET | Method::HEAD) {
            return cors::preflight(request).map(Ok);
        }
        let path = request.uri.path();
        let document = if self.settings.health_path.as_deref() != Some(path) {
            let service = &*self.endpoint.dispatcher.service;
            self.settings.auth.metadata_at(path, service).await?
        } else if self.endpoint.is_stopping() {
            return Some(Err(HttpError::unavailable(SHUTTING_DOWN)));
        } else {
            Bytes::from_static(br#"{"status":"healthy"}"#)
        };
        Some(Ok(response::json(StatusCode::OK, document)))
    }

    async fn guard(
        &self,
        mut request: Parts,
        body: impl RequestBody,
        pending_record: PendingRecord,
    ) -> Result<Response, HttpError> {
        let HttpSettings {
            auth,
            path,
            hosts,
            sessions,
            masker,
            ..
        } = &self.settings;
        let service = &*self.endpoint.dispatcher.service;
        let caller = auth.authenticate(&mut request, masker, service).await?;
        pending_record.note(|record| record.caller.clone_from(&caller));
        if let Some(caller) = &caller {
            auth.authorize(caller, &[])?;
        }
        if request.uri.path() != path && request.uri.path() != self.other_path {
            let message = format!("Nothing is served here; the MCP endpoint is {path}");
            return Err(HttpError::new(StatusCode::NOT_FOUND, message));
        }
        hosts.check(&request)?;
        let request = Passed {
            head: request,
            caller,
            auth,
            pending_record,
            challenge: None,
        };
        match request.head.method {
            Method::POST => {}
            Method::GET | Method::DELETE if sessions.is_some() => {
                return self.endpoint.manage_session(&request);
            }
            _ if sessions.is_some() => {
                return Err(HttpError::method_not_allowed("GET, POST, DELETE"));
            }
            _ => return Err(HttpError::method_not_allowed("POST")),
        }
        body::check_format(&request.head.headers)?;
        let (wait_limit, admission) = (self.settings.idle_timeout, &self.endpoint.admission);
        let owner = Caller::owner(request.caller.as_deref());
        let reserve = Reserve::Announced;
        let (mut body, reserved) =
            body::read(body, self.body_limit, wait_limit, admission, owner, reserve).await?;
        if body.starts_with(BYTE_ORDER_MARK) {
            body = body.slice(BYTE_ORDER_MARK.len()..);
        }
        self.endpoint.post(request, body, reserved).await
    }

    pub(super) fn refuse(&self, error: HttpError) -> Response {
        let status = error.status();
        if error.has_cause() && self.fault_log.count(status).is_ok() {
            tracing::error!("{error}");
        } else {
            tracing::debug!(status = status.as_u16(), "Refused a request: {error}");
        }
        if let Some(callback) = &self.settings.on_error {
            // The panic hook has reported it, and the client is still owed its answer.
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| callback(&error)));
        }
        error.into_response()
    }
}
