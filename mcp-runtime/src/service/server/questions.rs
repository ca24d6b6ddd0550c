//! Asking a legacy client, which takes each question as a request from the server.

use futures_util::future::try_join_all;
use rmcp::model::{CancelledNotificationMethod, ConstString};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::{
    call::questions::STATE_LIFETIME,
    handler::context::Resume,
    service::{Link, interface::Peer},
    wire::{Outcome, Refusal},
};

/// Sends all the questions of an `input_required` result at once, and collects their answers.
pub(super) async fn ask_all(
    mut input_required: Value,
    link: &Link,
    peer: Peer<'_>,
    cancel: &CancellationToken,
) -> Result<Resume, Refusal> {
    let state = input_required["requestState"].as_str().map(str::to_owned);
    let questions = input_required["inputRequests"].as_object_mut();
    let questions = questions.map(std::mem::take).unwrap_or_default();
    let answers = questions.into_iter().map(|(key, question)| async move {
        let answer = ask(&key, question, link, peer, cancel).await?;
        Ok::<_, Refusal>((key, answer))
    });
    let responses = try_join_all(answers).await?.into_iter().collect();
    Ok(Resume { state, responses })
}

async fn ask(
    key: &str,
    question: Value,
    link: &Link,
    peer: Peer<'_>,
    cancel: &CancellationToken,
) -> Result<Value, Refusal> {
    let unanswered = |why: &str| {
        if cancel.is_cancelled() {
            return Refusal::cancelled();
        }
        Refusal::new(
            Refusal::INTERNAL,
            format!("The question `{key}` was not answered: {why}."),
        )
    };
    let session_key = link
        .key()
        .ok_or_else(|| unanswered("it cannot reach the client"))?;
    let mut open = peer
        .inbox
        .open_question(session_key, link)
        .await
        .map_err(|_| {
            unanswered("the server's store is down or full, so try again later")
                .ending_as(Outcome::Unavailable)
        })?;
    let id = open.id().clone();
    let request = json!({"jsonrpc": "2.0", "id": id, "method": question["method"], "params": question["params"]});
    let exchange = async {
        peer.sink.send(request.to_string().into_bytes()).await;
        open.answer().await
    };
    let why = tokio::select! {
        biased;
        answer = exchange => return answer.map_err(|why| unanswered(&why)),
        () = cancel.cancelled() => "the call was cancelled",
        () = peer.stopping.cancelled() => "the server is stopping",
        () = tokio::time::sleep(STATE_LIFETIME) => "it expired",
    };
    drop(open);
    // This makes the client close its dialog.
    let withdrawal = json!({"requestId": id, "reason": why});
    peer.notify(CancelledNotificationMethod::VALUE, &withdrawal)
        .await;
    Err(unanswered(why))
}
