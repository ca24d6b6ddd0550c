//! Reading a request's body, within its own limit and the budget that all bodies share.

use std::error::Error;
use std::pin::pin;
use std::time::Duration;

use axum::http::header::{ACCEPT_ENCODING, CONNECTION, CONTENT_ENCODING};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use hyper::body::Body;

use super::error::HttpError;
use super::media::{self, JSON};
use crate::share::{Owner, Shortage};
use crate::transport::admission::{Admission, Reserved};

/// A request's body, from hyper or from axum.
pub(super) trait RequestBody: Body<Data = Bytes, Error: Error + Send> + Send {}

impl<B: Body<Data = Bytes, Error: Error + Send> + Send> RequestBody for B {}

/// Which bytes of a body count against the budget.
#[derive(Clone, Copy)]
pub(super) enum Reserve {
    /// All at once, so that a body which has begun can end. They come from the caller's own share.
    Announced,
    /// Strangers have one share among them, which must not be filled by announcing alone.
    Arrived,
}

pub(super) fn check_format(headers: &HeaderMap) -> Result<(), HttpError> {
    let refuse = |message| HttpError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message);
    if !media::has_type(headers, JSON) {
        return Err(refuse("Content-Type must be application/json"));
    }
    let is_plain =
        |it: &HeaderValue| it.is_empty() || it.as_bytes().eq_ignore_ascii_case(b"identity");
    if !headers.get_all(CONTENT_ENCODING).iter().all(is_plain) {
        let error = refuse("The body must not be compressed; send it without a Content-Encoding");
        return Err(error.with_header(ACCEPT_ENCODING, HeaderValue::from_static("identity")));
    }
    Ok(())
}

/// The body, byte for byte. No more than `limit` is ever held.
pub(super) async fn read(
    body: impl RequestBody,
    limit: usize,
    wait_limit: Duration,
    admission: &Admission,
    owner: Owner,
    reserve: Reserve,
) -> Result<(Bytes, Reserved), HttpError> {
    let late = |_| {
        let message = "The body did not arrive in time (MCP_HTTP_IDLE_TIMEOUT_MS)";
        Err(HttpError::new(StatusCode::REQUEST_TIMEOUT, message))
    };
    let collecting = collect(body, limit, admission, owner, reserve);
    let read = tokio::time::timeout(wait_limit, collecting).await;
    // A refusal leaves part of the body on the connection, which is of no further use.
    (read.unwrap_or_else(late))
        .map_err(|it| it.with_header(CONNECTION, HeaderValue::from_static("close")))
}

pub(super) fn over_budget(shortage: Shortage) -> HttpError {
    HttpError::no_room(shortage, "large requests", "MCP_MAX_BUFFERED_BYTES")
}

async fn collect(
    body: impl RequestBody,
    limit: usize,
    admission: &Admission,
    owner: Owner,
    reserve: Reserve,
) -> Result<(Bytes, Reserved), HttpError> {
    let mut reserved = Reserved::nothing_for(owner);
    let mut make_room = |bytes: usize| {
        if bytes > limit {
            let message =
                format!("The body is over the limit of {limit} bytes (MCP_MAX_BODY_BYTES)");
            return Err(HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        admission
            .try_reserve(&mut reserved, bytes)
            .map_err(over_budget)
    };
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let expected = match reserve {
        Reserve::Arrived if announced <= limit => 0,
        _ => announced,
    };
    make_room(expected)?;
    let mut body = pin!(body);
    let mut whole = Bytes::new();
    // A body may say that it is over only after a trip through the connection's task.
    while !body.is_end_stream()
        && let Some(frame) = body.frame().await
    {
        let frame = frame.map_err(|error| {
            let message = format!("The body could not be read: {error}");
            HttpError::new(StatusCode::BAD_REQUEST, message)
        })?;
        let Ok(part) = frame.into_data() else {
            continue;
        };
        make_room(whole.len() + part.len())?;
        // Most bodies come in one part, which is not copied.
        whole = if whole.is_empty() {
            part
        } else {
            let mut joined = BytesMut::from(whole);
            joined.reserve(expected.saturating_sub(joined.len()));
            joined.extend_from_slice(&part);
            joined.freeze()
        };
    }
    Ok((whole, reserved))
}
