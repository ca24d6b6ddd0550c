//! Carries requests for the links of files, which take no token.

use std::sync::Arc;

use axum::http::Request;
use futures_util::{StreamExt, stream};
use http_body_util::BodyDataStream;

use super::body::RequestBody;
use super::gate::Gate;
use super::response::{self, Response};
use crate::extensions::files::{Files, is_link};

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
    let wait_limit = gate.settings.idle_timeout;
    let pieces = Box::pin(BodyDataStream::new(body));
    let pieces = stream::unfold(pieces, move |mut pieces| async move {
        let piece = match tokio::time::timeout(wait_limit, pieces.next()).await {
            Ok(piece) => piece?.map_err(drop),
            Err(_) => Err(()),
        };
        Some((piece, pieces))
    });
    let response = respond(&files, &head, pieces.boxed()).await;
    response.map(response::streamed)
}

fn files(gate: &Gate) -> Option<Arc<Files>> {
    gate.endpoint.dispatcher.instance()?.extensions.get()
}
