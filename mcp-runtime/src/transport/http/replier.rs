//! Puts the answer to one request into a form that its client accepts and that proxies wait for.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, Stream, StreamExt};
use futures_util::{FutureExt, future};
use http_body_util::BodyExt;
use rmcp::model::ErrorCode;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::inspect::lacks_capability;
use super::media::{self, Accepted};
use super::response::{self, Response, data, streamed};
use super::seats::Seat;
use crate::handler::context::Origin;
use crate::handler::hooks::Trail;
use crate::service::{LaneRequest, message, verbatim};
use crate::transport::admission::Reserved;
use crate::wire::Outcome;

/// Proxies give up on a response that is silent for much longer.
pub(super) const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// A comment, which clients skip.
const KEEP_ALIVE: Bytes = Bytes::from_static(b":\n\n");
/// A smaller reply fits in the socket's buffer, so it never waits for its reader in our memory.
const LARGE_REPLY_BYTES: usize = 16 * 1024;

/// What a request keeps until its handler has ended and its reply has been written.
pub(super) type Share = Arc<(Reserved, Option<Seat>)>;

#[derive(Clone)]
pub(super) struct Replier {
    pub(super) accepted: Accepted,
    pub(super) unsent: Arc<AtomicUsize>,
    pub(super) share: Share,
    pub(super) trail: Trail,
    /// Whether rmcp's results carry a pipeline's.
    pub(super) unwraps: bool,
}

impl Replier {
    pub(super) async fn on_lane(self, request: LaneRequest, origin: Origin) -> Response {
        let cancel = CancellationToken::new();
        if !(self.accepted.events && request.may_notify()) {
            let response = request.answer(origin, cancel, |_| future::ready(())).await;
            return self.whole(status_of(response.error), response.json.into());
        }
        // Each message goes with its status, if it is the last.
        let (sender, mut receiver) = mpsc::channel(1);
        let work = async move {
            let notify = |json| sender.send((json, None)).map(drop);
            let response = request.answer(origin, cancel, notify).await;
            let _ = (sender.send((response.json, Some(status_of(response.error))))).await;
        };
        let work = Box::pin(work)
            .into_stream()
            .filter_map(|()| future::ready(None));
        let mut messages =
            stream::select(stream::poll_fn(move |task| receiver.poll_recv(task)), work);
        match messages.next().await {
            Some((json, Some(status))) => self.whole(status, json.into()),
            first => {
                let messages = stream::iter(first).chain(messages);
                events(messages.map(move |(json, _)| self.counted(media::as_event(&json))))
            }
        }
    }

    pub(super) async fn through_rmcp(self, response: Response) -> Response {
        let is_stream = media::has_type(response.headers(), media::EVENTS);
        if !is_stream && !media::has_type(response.headers(), media::JSON) {
            if !response.status().is_success() {
                self.trail.end(Outcome::InvalidRequest);
            }
            return response;
        }
        let (mut head, body) = response.into_parts();
        if is_stream && self.accepted.events {
            let events = data(body).map(move |event| self.unwrap_event(event));
            return Response::from_parts(head, streamed(events));
        }
        let json = match is_stream {
            true => media::final_reply(body).await,
            false => body.collect().await.ok().map(|whole| whole.to_bytes()),
        };
        // A session's stream ends without a reply when the request is cancelled.
        let Some(json) = json else {
            return response::empty(StatusCode::NO_CONTENT);
        };
        if is_stream && lacks_capability(&json) {
            head.status = StatusCode::BAD_REQUEST;
        }
        let mut response = self.whole(head.status, self.unwrap(&json).map_or(json, Bytes::from));
        head.headers.remove(CONTENT_TYPE);
        response.headers_mut().extend(head.headers);
        response
    }

    /// The response, or after a long silence a stream that will bring it, if the client takes one.
    pub(super) async fn in_time(self, mut pending: BoxFuture<'static, Response>) -> Response {
        if !self.accepted.events {
            return pending.await;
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
        events(stream::iter([KEEP_ALIVE]).chain(late))
    }

    pub(super) fn whole(&self, status: StatusCode, json: Bytes) -> Response {
        message::end_by_reply(&self.trail, &json);
        if self.accepted.json || status != StatusCode::OK {
            return response::json(status, self.counted(json));
        }
        let mut response = response::json(status, self.counted(media::as_event(&json)));
        let events = HeaderValue::from_static(media::EVENTS);
        response.headers_mut().insert(CONTENT_TYPE, events);
        response
    }

    fn unwrap(&self, json: &[u8]) -> Option<Vec<u8>> {
        self.unwraps.then(|| verbatim::unwrap(json))?
    }

    fn unwrap_event(&self, event: Bytes) -> Bytes {
        let unwrapped = media::event_data(&event).and_then(|range| {
            message::end_by_reply(&self.trail, &event[range.clone()]);
            let json = self.unwrap(&event[range.clone()])?;
            Some([&event[..range.start], &json, &event[range.end..]].concat())
        });
        self.counted(unwrapped.map_or(event, Bytes::from))
    }

    /// Large bytes count as unsent until the last of them has been written.
    fn counted(&self, bytes: Bytes) -> Bytes {
        if bytes.len() <= LARGE_REPLY_BYTES {
            return bytes;
        }
        self.unsent.fetch_add(1, Ordering::Relaxed);
        Bytes::from_owner(Unsent(bytes, self.clone()))
    }
}

/// Waits until a session's stream says something. Its head comes before the request has been looked at.
pub(super) async fn begun(response: Response) -> Response {
    if !media::has_type(response.headers(), media::EVENTS) {
        return response;
    }
    let (head, body) = response.into_parts();
    let (mut frames, mut read) = (Box::pin(data(body).fuse()), Vec::new());
    while let Some(frame) = frames.next().await {
        // A stream may open with an event that has only an id.
        let is_opening = media::event_data(&frame).is_some_and(|json| json.is_empty());
        read.push(frame);
        if !is_opening {
            break;
        }
    }
    Response::from_parts(head, streamed(stream::iter(read).chain(frames)))
}

/// A stream of events that is never silent for long.
fn events(frames: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let kept_alive = stream::unfold(Box::pin(frames), async |mut frames| {
        let next = tokio::time::timeout(LONGEST_SILENCE, frames.next()).await;
        Some((next.unwrap_or(Some(KEEP_ALIVE))?, frames))
    });
    let mut response = Response::new(streamed(kept_alive));
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(media::EVENTS));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    // nginx would otherwise hold the events back.
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

/// These two errors are the protocol's exceptions to status 200.
fn status_of(error: Option<ErrorCode>) -> StatusCode {
    match error {
        Some(ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY | ErrorCode::HEADER_MISMATCH) => {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::OK,
    }
}

struct Unsent(Bytes, Replier);

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Unsent {
    fn drop(&mut self) {
        self.1.unsent.fetch_sub(1, Ordering::Relaxed);
    }
}
