//! Asking a legacy client, which takes each question as a request from the server.

use futures_util::future::try_join_all;
use rmcp::{
    Peer, RoleServer,
    model::{CancelledNotificationParam, CustomRequest, ServerRequest},
    service::PeerRequestOptions,
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::{
    handler::context::{Request, Resume},
    pipeline::STATE_LIFETIME,
    wire::Refusal,
};

/// Sends all the questions of an `input_required` result at once, and collects their answers.
pub(super) async fn ask(
    peer: &Peer<RoleServer>,
    input_required: &mut Value,
    Request { cancel, .. }: &Request,
    stopping: &CancellationToken,
) -> Result<Resume, Refusal> {
    let state = input_required["requestState"].as_str().map(str::to_owned);
    let questions = input_required["inputRequests"].as_object_mut();
    let questions = questions.map(std::mem::take).unwrap_or_default();
    let answers = questions.into_iter().map(|(key, question)| async move {
        match ask_one(peer, question, cancel, stopping).await {
            Ok(answer) => Ok((key, answer)),
            Err(_) if cancel.is_cancelled() => Err(Refusal::cancelled()),
            Err(why) => {
                let message = format!("The question `{key}` was not answered: {why}.");
                Err(Refusal::new(Refusal::INTERNAL, message))
            }
        }
    });
    let responses = try_join_all(answers).await?.into_iter().collect();
    Ok(Resume { state, responses })
}

async fn ask_one(
    peer: &Peer<RoleServer>,
    mut question: Value,
    cancel: &CancellationToken,
    stopping: &CancellationToken,
) -> Result<Value, String> {
    let params = Some(question["params"].take());
    let request = CustomRequest::new(question["method"].as_str().unwrap_or_default(), params);
    let sent = peer
        .send_cancellable_request(
            ServerRequest::CustomRequest(request),
            PeerRequestOptions::no_options(),
        )
        .await
        .map_err(|error| error.to_string())?;
    let id = sent.id.clone();
    let why = tokio::select! {
        biased;
        answer = sent.await_response() => {
            return answer.map(|answer| json!(answer)).map_err(|error| error.to_string());
        }
        () = cancel.cancelled() => "the call was cancelled",
        () = stopping.cancelled() => "the server is stopping",
        () = tokio::time::sleep(STATE_LIFETIME) => "it expired",
    };
    // So that the client closes its dialog. It may have gone already.
    let withdrawal = CancelledNotificationParam::new(Some(id), Some(why.to_owned()));
    let _ = peer.notify_cancelled(withdrawal).await;
    Err(why.to_owned())
}
