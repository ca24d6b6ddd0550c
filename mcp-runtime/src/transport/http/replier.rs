//! Puts the answer to one request into a form that its client accepts and that proxies wait for.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, Stream, StreamExt};

use super::media::{self, Accepted};
use super::response::{self, Response, data, streamed};
use crate::handler::first_poll;
use crate::service::{self, Link, ParsedRequest};
use crate::share::Hold;
use crate::transport::admission::Reserved;
use crate::wire::Refusal;

/// Proxies give up on a response that is silent for much longer.
pub(super) const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// A comment, which clients skip.
const KEEP_ALIVE: Bytes = Bytes::from_static(b":\n\n");
/// A smaller reply fits in the socket's buffer, so it never waits for its reader in our memory.
const LARGE_REPLY_BYTES: usize = 16 * 1024;

/// What a request keeps until its handler has ended and its reply has been written.
pub(super) type Share = Arc<(Reserved, Option<Hold>)>;

#[derive(Clone)]
pub(super) struct Replier {
    pub(super) accepted: Accepted,
    pub(super) share: Share,
    pub(super) statuses: Statuses,
}

/// What decides the status of a JSON-RPC error, which is 200 but for a few codes.
#[derive(Clone, Copy, Default)]
pub(super) struct Statuses {
    names_version: bool,
    lacks_capabilities: bool,
    /// A legacy client takes any other status for a failure of the transport.
    is_in_session: bool,
}

impl Statuses {
    pub(super) fn of(request: &ParsedRequest, link: &Link) -> Self {
        let names_version = request.meta.version.is_some();
        Self {
            names_version,
            lacks_capabilities: names_version && request.meta.client.is_none(),
            is_in_session: link.key().is_some() && !names_version,
        }
    }

    fn for_code(self, error_code: Option<i32>) -> StatusCode {
        match error_code {
            _ if self.is_in_session => StatusCode::OK,
            Some(
                Refusal::MISSING_CAPABILITY
                | Refusal::HEADER_MISMATCH
                | Refusal::UNSUPPORTED_VERSION,
            ) => StatusCode::BAD_REQUEST,
            Some(Refusal::INVALID_PARAMS) if self.lacks_capabilities => StatusCode::BAD_REQUEST,
            Some(Refusal::METHOD_NOT_FOUND) if self.names_version => StatusCode::NOT_FOUND,
            _ => StatusCode::OK,
        }
    }
}

impl Replier {
    /// The response to a request that sent nothing before it. A cancelled request has none.
    pub(super) fn last(self, response: Option<service::Response>) -> Response {
        match response {
            Some(response) => self.whole(response),
            None if self.accepted.events => self.events(stream::empty()),
            None => response::empty(StatusCode::NO_CONTENT),
        }
    }

    pub(super) fn events(self, events: impl Stream<Item = Bytes> + Send + 'static) -> Response {
        kept_alive(events.map(move |event| self.counted(event)))
    }

    /// The response, or after a long silence a stream that will bring it, if the client takes one.
    pub(super) async fn in_time(self, mut pending: BoxFuture<'static, Response>) -> Response {
        if !self.accepted.events {
            return pending.await;
        }
        if let Some(response) = first_poll::at_once(Pin::new(&mut pending)).await {
            return response;
        }
        if let Ok(response) = tokio::time::timeout(LONGEST_SILENCE, &mut pending).await {
            return response;
        }
        let late = pending.into_stream().flat_map(move |response| {
            let is_stream = media::has_type(response.headers(), media::EVENTS);
            let replier = self.clone();
            // The whole of a JSON body is in its one frame.
            data(response.into_body()).map(move |frame| match is_stream {
                true => frame,
                false => replier.counted(media::as_event(&frame)),
            })
        });
        kept_alive(stream::iter([KEEP_ALIVE]).chain(late))
    }

    pub(super) fn whole(&self, response: service::Response) -> Response {
        let status = self.statuses.for_code(response.error_code);
        let json = Bytes::from(response.json);
        if self.accepted.json || status != StatusCode::OK {
            return response::json(status, self.counted(json));
        }
        let mut response = response::json(status, self.counted(media::as_event(&json)));
        let events = HeaderValue::from_static(media::EVENTS);
        response.headers_mut().insert(CONTENT_TYPE, events);
        response
    }

    /// Large bytes count as unsent until the last of them has been written.
    fn counted(&self, bytes: Bytes) -> Bytes {
        if bytes.len() <= LARGE_REPLY_BYTES {
            return bytes;
        }
        Bytes::from_owner(Unsent {
            bytes,
            _share: Arc::clone(&self.share),
        })
    }
}

/// A stream of events that is never silent for long.
fn kept_alive(frames: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let frames = stream::unfold(Box::pin(frames), async |mut frames| {
        let next = tokio::time::timeout(LONGEST_SILENCE, frames.next()).await;
        Some((next.unwrap_or(Some(KEEP_ALIVE))?, frames))
    });
    let mut response = Response::new(streamed(frames));
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(media::EVENTS));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    // nginx would otherwise hold the events back.
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

struct Unsent {
    bytes: Bytes,
    _share: Share,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
