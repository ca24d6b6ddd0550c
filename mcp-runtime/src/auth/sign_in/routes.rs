//! Hands each request to its endpoint.

use std::sync::Arc;

use axum::http::header::ALLOW;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode};

use super::accounts::{connect, manage};
use super::client::Client;
use super::login::{self, Arrival, Purpose};
use super::protocol::{self, OAuthError, Parameters, Response};
use super::server::SignIn;
use super::site::Route;
use super::{authorize, token};

pub(crate) const MAX_BODY_BYTES: usize = 16 * 1024;

pub(crate) async fn respond(
    sign_in: &Arc<SignIn>,
    route: Route,
    request: &Parts,
    body: &[u8],
) -> Response {
    let headers = &request.headers;
    let query = Parameters::parse(request.uri.query().unwrap_or_default().as_bytes());
    let form = Parameters::parse(body);
    let json = |status, outcome: Result<_, _>| {
        outcome.map_or_else(OAuthError::into_json, |body| protocol::json(status, &body))
    };
    match (route, &request.method) {
        (Route::Metadata, &Method::GET | &Method::HEAD) => {
            protocol::json(StatusCode::OK, &sign_in.site.metadata(&sign_in.scopes))
        }
        (Route::Register, &Method::POST) => json(StatusCode::CREATED, Client::register(body)),
        (Route::Authorize, &Method::GET) => authorize::ask(sign_in, headers, &query).await,
        (Route::Authorize, &Method::POST) => authorize::decide(sign_in, headers, &form).await,
        (Route::Callback, &Method::GET) => {
            let finish = |arrival| finish(sign_in, arrival);
            let finished = login::arrive(sign_in, headers, &query, finish).await;
            finished.unwrap_or_else(|| authorize::expired_page(sign_in))
        }
        (Route::Token, &Method::POST) => json(StatusCode::OK, token::issue(sign_in, &form).await),
        (Route::Revoke, &Method::POST) => json(StatusCode::OK, token::revoke(sign_in, &form).await),
        (Route::Connect, &Method::GET) => connect::ask(sign_in, headers, &query).await,
        (Route::Connect, &Method::POST) => connect::decide(sign_in, headers, &form).await,
        (Route::Connected, &Method::GET) => connect::finish(sign_in, request, &query).await,
        (Route::Accounts, &Method::GET) => manage::show(sign_in, headers).await,
        (Route::Accounts, &Method::POST) => manage::disconnect(sign_in, headers, &form).await,
        (Route::Metadata | Route::Callback | Route::Connected, _) => wrong_method("GET"),
        (Route::Authorize | Route::Connect | Route::Accounts, _) => wrong_method("GET, POST"),
        (Route::Register | Route::Token | Route::Revoke, _) => wrong_method("POST"),
    }
}

async fn finish(sign_in: &SignIn, arrival: Arrival) -> Response {
    match arrival.purpose {
        Purpose::Authorize(request) => authorize::finish(sign_in, request, arrival.outcome).await,
        Purpose::Connect(id) => connect::identified(sign_in, &id, arrival.outcome).await,
        Purpose::Accounts => manage::identified(sign_in, arrival.outcome),
    }
}

fn wrong_method(allowed: &'static str) -> Response {
    let error = OAuthError::invalid_request(format!("This endpoint takes {allowed}."));
    let mut response = error.into_json();
    *response.status_mut() = StatusCode::METHOD_NOT_ALLOWED;
    let allowed = HeaderValue::from_static(allowed);
    response.headers_mut().insert(ALLOW, allowed);
    response
}
