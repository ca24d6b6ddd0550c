//! The guards of the routes that the server's author has added, in their order.

use std::sync::Arc;

use axum::http::header::{ACCESS_CONTROL_ALLOW_METHODS, ALLOW, ORIGIN};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Request, StatusCode};

use super::body::{self, RequestBody, Reserve};
use super::cors;
use super::error::HttpError;
use super::gate::Gate;
use super::response::{self, Response};
use super::route_table::Fit;
use crate::handler::context::{Caller, Origin};
use crate::handler::hooks::PendingRecord;
use crate::handler::route::{Contents, RECORDED_METHOD, Received};
use crate::service::message::SHUTTING_DOWN;

/// `fits` are the routes that have the request's path.
pub(super) async fn handle(
    gate: &Gate,
    mut fits: Vec<Fit<'_>>,
    request: Request<impl RequestBody>,
) -> Response {
    let (request, body) = request.into_parts();
    let origin_verdict = gate.settings.origins.check(&request.headers);
    let origin = request.headers.get(ORIGIN).cloned();
    let origin = origin.filter(|_| origin_verdict.is_ok());
    let preflight = origin.as_ref().and_then(|_| cors::preflight(&request));
    let mut response = if let Some(mut preflight) = preflight {
        let headers = preflight.headers_mut();
        headers.insert(ACCESS_CONTROL_ALLOW_METHODS, methods(&fits));
        preflight
    } else {
        let takes = |(added, _): &Fit<'_>| added.route.takes(request.method.as_str());
        let fit = match fits.iter().position(takes) {
            Some(index) => Ok(fits.swap_remove(index)),
            None => Err(wrong_method(&fits)),
        };
        let pending_record = gate.endpoint.dispatcher.pending_record();
        pending_record.note(|record| {
            record.method = Some(RECORDED_METHOD.to_owned());
            record.name = (fit.as_ref().ok()).map(|(added, _)| added.route.name.to_string());
            record.is_name_known = true;
        });
        let allowed = origin_verdict.and_then(|()| gate.settings.hosts.check(&request));
        let outcome = match allowed.and(fit) {
            Ok(fit) => serve(gate, fit, request, body, &pending_record).await,
            Err(error) => Err(error),
        };
        outcome.unwrap_or_else(|error| {
            pending_record.end(error.outcome());
            gate.refuse(error.without_json_rpc())
        })
    };
    if let Some(origin) = origin {
        cors::share(&mut response, origin);
    }
    response
}

async fn serve(
    gate: &Gate,
    (added, parameters): Fit<'_>,
    mut request: Parts,
    body: impl RequestBody,
    pending_record: &PendingRecord,
) -> Result<Response, HttpError> {
    let settings = &gate.settings;
    let endpoint = &gate.endpoint;
    let (caller, admission, reserve) = if added.route.needs_caller {
        let service = &*endpoint.dispatcher.service;
        let authenticating = (settings.auth).authenticate(&mut request, &settings.masker, service);
        (
            authenticating.await?,
            &endpoint.admission,
            Reserve::Announced,
        )
    } else {
        (None, &gate.public_admission, Reserve::Arrived)
    };
    pending_record.note(|record| record.caller.clone_from(&caller));
    if let Some(caller) = &caller {
        settings.auth.authorize(caller, &added.route.scopes)?;
    }
    let owner = Caller::owner(caller.as_deref());
    let wait_limit = settings.idle_timeout;
    let (body, reserved) =
        body::read(body, gate.body_limit, wait_limit, admission, owner, reserve).await?;
    let permit = endpoint.admit_route(admission, reserved, caller.is_some())?;
    let received = Received {
        contents: Contents {
            parameters,
            query: request.uri.query().unwrap_or_default().to_owned(),
            body,
        },
        origin: Origin {
            caller,
            headers: Some(Arc::new(request.headers)),
            permit: Some(permit),
            pending_record: pending_record.clone(),
            ..Origin::default()
        },
    };
    let stopped = || HttpError::unavailable(SHUTTING_DOWN);
    // It has a task of its own, so that a write goes on if its sender hangs up.
    let answering = tokio::spawn((added.run)(received).ok_or_else(stopped)?);
    let answer = answering.await.map_err(|_| stopped())?;
    Ok(answer.map(response::whole))
}

fn wrong_method(fits: &[Fit<'_>]) -> HttpError {
    let message = "This path does not take this method; the Allow header names those that it does";
    HttpError::new(StatusCode::METHOD_NOT_ALLOWED, message).with_header(ALLOW, methods(fits))
}

fn methods(fits: &[Fit<'_>]) -> HeaderValue {
    let methods: Vec<_> = fits.iter().map(|(added, _)| &*added.route.method).collect();
    // A route with any other method than the usual ones does not start.
    HeaderValue::try_from(methods.join(", ")).unwrap_or(HeaderValue::from_static(""))
}
