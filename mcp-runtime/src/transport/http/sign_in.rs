//! Carries requests to the endpoints of sign-in, which take no token.

use std::sync::Arc;
use std::time::Duration;

use axum::http::header::{CONNECTION, ORIGIN};
use axum::http::{HeaderValue, Request, StatusCode};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};

use super::body::RequestBody;
use super::cors;
use super::error::HttpError;
use super::gate::Gate;
use super::response::{self, Response};
use crate::auth::sign_in::{self, MAX_BODY_BYTES, Route, SignIn};

pub(super) async fn handle(
    gate: &Gate,
    sign_in: &Arc<SignIn>,
    route: Route,
    request: Request<impl RequestBody>,
) -> Response {
    let (request, body) = request.into_parts();
    // A page is posted to from the server's own origin, which it checks for itself.
    let origin = request.headers.get(ORIGIN).filter(|_| !route.is_page());
    if origin.is_some()
        && let Err(error) = gate.settings.origins.check(&request.headers)
    {
        return gate.refuse(error);
    }
    let mut response = match origin.and_then(|_| cors::preflight(&request)) {
        Some(preflight) => preflight,
        None => match read(body, gate.settings.idle_timeout).await {
            Ok(body) => {
                let response = sign_in::respond(sign_in, route, &request, &body).await;
                response.map(response::whole)
            }
            Err(error) => gate.refuse(error),
        },
    };
    if let Some(origin) = origin {
        cors::share(&mut response, origin.clone());
    }
    response
}

/// A body this small is outside the budget for requests, so strangers can use none of that up.
async fn read(body: impl RequestBody, wait_limit: Duration) -> Result<Bytes, HttpError> {
    let body = Limited::new(body.map_err(|error| error.to_string()), MAX_BODY_BYTES);
    let (status, message) = match tokio::time::timeout(wait_limit, body.collect()).await {
        Ok(Ok(body)) => return Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => (
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("The body is over the limit of {MAX_BODY_BYTES} bytes"),
        ),
        Ok(Err(error)) => (
            StatusCode::BAD_REQUEST,
            format!("The body could not be read: {error}"),
        ),
        Err(_) => (
            StatusCode::REQUEST_TIMEOUT,
            "The body did not arrive in time".to_owned(),
        ),
    };
    let close = HeaderValue::from_static("close");
    Err(HttpError::new(status, message).with_header(CONNECTION, close))
}
