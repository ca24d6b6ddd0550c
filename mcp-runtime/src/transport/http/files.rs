//! Carries requests for the links of files, which take no token.

use std::sync::Arc;
use std::time::Duration;

use axum::http::Request;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http_body_util::BodyDataStream;
use tokio::time::{Instant, timeout};

use super::body::RequestBody;
use super::gate::Gate;
use super::response::{self, Response};
use crate::extensions::files::{Files, is_link};

/// An upload must bring this much within each idle timeout, or a trickle would hold its place.
const LEAST_BYTES: usize = 64 << 10;

/// Tells the server where its links point. `prefix` is what an application has nested it under.
pub(super) fn serve_links(gate: &Gate, prefix: &str) {
    let Some(files) = files(gate) else {
        return;
    };
    let settings = &gate.settings;
    let public_url = settings.public_url.as_deref();
    files.serve_at(public_url, &format!("{prefix}{}", settings.path));
    if public_url.is_none() && files.responder().is_some() {
        tracing::warn!("Links for files work only on this machine until MCP_PUBLIC_URL is set");
    }
}

pub(super) fn is_for_link<Body>(gate: &Gate, request: &Request<Body>) -> bool {
    let uri = request.uri();
    uri.query().is_some_and(is_link)
        && (uri.path() == gate.settings.path || uri.path() == gate.other_path)
}

pub(super) async fn handle(gate: &Gate, request: Request<impl RequestBody>) -> Response {
    let files = files(gate);
    let responder = files.as_ref().and_then(|files| files.responder());
    let (Some(files), Some(respond)) = (files, responder) else {
        return gate.handle(request).await;
    };
    let (head, body) = request.into_parts();
    let pieces = at_least_rate(BodyDataStream::new(body), gate.settings.idle_timeout);
    let response = respond(&files, &gate.file_places, &head, pieces.boxed()).await;
    response.map(response::streamed)
}

/// Only the time that is spent waiting for the sender counts.
fn at_least_rate<E>(
    pieces: impl Stream<Item = Result<Bytes, E>>,
    wait_limit: Duration,
) -> impl Stream<Item = Result<Bytes, ()>> {
    let start = (Box::pin(pieces), LEAST_BYTES, wait_limit);
    stream::unfold(start, move |(mut pieces, due, wait_left)| async move {
        let began = Instant::now();
        let piece = match timeout(wait_left, pieces.next()).await {
            Ok(piece) => piece?.map_err(drop),
            Err(_) => Err(()),
        };
        let next = match due.saturating_sub(piece.as_ref().map_or(0, Bytes::len)) {
            0 => (pieces, LEAST_BYTES, wait_limit),
            due => (pieces, due, wait_left.saturating_sub(began.elapsed())),
        };
        Some((piece, next))
    })
}

fn files(gate: &Gate) -> Option<Arc<Files>> {
    gate.endpoint.dispatcher.instance()?.extensions.get()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_trickle_is_cut_off_and_a_slow_but_steady_upload_is_not() {
        for (piece_bytes, expected) in [(1, 3), (LEAST_BYTES / 2, 20)] {
            let pieces = stream::iter(0..20).then(|_| async move {
                tokio::time::sleep(Duration::from_secs(9)).await;
                Ok::<_, ()>(Bytes::from(vec![0; piece_bytes]))
            });
            let pieces = at_least_rate(pieces, Duration::from_secs(30));
            let arrived = pieces.take_while(|piece| std::future::ready(piece.is_ok()));
            assert_eq!(arrived.count().await, expected);
        }
    }
}
