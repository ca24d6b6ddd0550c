//! What comes before the gate: the readiness probe, the wait for a server that is starting, sign-in,
//! the links of files, and the author's own routes.

use axum::http::header::ORIGIN;
use axum::http::{HeaderValue, Method, Request, StatusCode};
use bytes::Bytes;

use super::body::RequestBody;
use super::cors;
use super::error::HttpError;
use super::files;
use super::gate::Gate;
use super::response::{self, Response};

pub(super) struct Routes {
    pub(super) gate: Gate,
    pub(super) ready_path: Option<String>,
}

impl Routes {
    pub(super) async fn handle(&self, request: Request<impl RequestBody>) -> Response {
        if self.is_probe(&request) {
            return Box::pin(self.probe(request.headers().get(ORIGIN).cloned())).await;
        }
        let instance = self.gate.endpoint.dispatcher.instance();
        if let Some(instance) = instance.filter(|instance| !instance.startup.has_started()) {
            let starting = instance.startup.start();
            let is_health = self.gate.settings.health_path.as_deref() == Some(request.uri().path());
            if !is_health && starting.await.is_err() {
                let message = "The server could not start; its log has the cause";
                return HttpError::new(StatusCode::SERVICE_UNAVAILABLE, message).into_response();
            }
        }
        #[cfg(feature = "sign-in")]
        if let Some(sign_in) = self.gate.settings.auth.sign_in()
            && let Some(route) = sign_in.route(request.uri().path())
        {
            return Box::pin(super::sign_in::handle(&self.gate, sign_in, route, request)).await;
        }
        if files::is_for_link(&self.gate, &request) {
            return Box::pin(files::handle(&self.gate, request)).await;
        }
        let added = &self.gate.settings.routes;
        if !added.is_empty() {
            let fits = added.at(request.uri().path());
            if !fits.is_empty() {
                return Box::pin(super::added_routes::handle(&self.gate, fits, request)).await;
            }
        }
        self.gate.handle(request).await
    }

    /// The gate refuses any other request for that path.
    fn is_probe<Body>(&self, request: &Request<Body>) -> bool {
        matches!(*request.method(), Method::GET | Method::HEAD)
            && self.ready_path.as_deref() == Some(request.uri().path())
            && self.gate.settings.origins.check(request.headers()).is_ok()
    }

    async fn probe(&self, origin: Option<HeaderValue>) -> Response {
        let is_running = || !self.gate.endpoint.is_stopping();
        // A mock or a guard has no instance, and is ready at once.
        let is_ready = match self.gate.endpoint.dispatcher.instance() {
            Some(instance) if is_running() => instance.is_ready().await,
            _ => true,
        };
        let (status, body) = match is_ready && is_running() {
            true => (StatusCode::OK, r#"{"status":"ready"}"#),
            false => (StatusCode::SERVICE_UNAVAILABLE, r#"{"status":"not ready"}"#),
        };
        let mut response = response::json(status, Bytes::from_static(body.as_bytes()));
        if let Some(origin) = origin {
            cors::share(&mut response, origin);
        }
        response
    }
}
