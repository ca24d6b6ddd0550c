//! Runs a request that has a handler, with its notifications and its rounds of questions.
//!
//! Both routes end here, so they cannot differ in what a handler sees or in what it sends.
#![expect(deprecated, reason = "log messages are deprecated, and still served")]

use std::sync::Arc;

use rmcp::{
    ErrorData, Peer, RoleServer,
    model::{
        LoggingMessageNotification, ProgressNotification, ProgressNotificationParam, ProgressToken,
        RequestId, ServerNotification,
    },
};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{Link, legacy_questions, wire};
use crate::{
    handler::context::{ClientInfo, Era, LogLevel, Notification, Origin, Outbox, Request, Resume},
    handler::tool::Completion,
    pipeline::{Completable, Pipeline},
    wire::{Finished, Outcome, Refusal},
};

const PROGRESS_KEY: &str = "progressToken";
const LOG_LEVEL_KEY: &str = "io.modelcontextprotocol/logLevel";

/// A pipeline, as one client reaches it.
pub(super) struct Connection {
    pub pipeline: Arc<Pipeline>,
    pub link: Link,
    /// Ends open questions and subscriptions.
    pub stopping: CancellationToken,
}

/// What a request wants run.
pub(super) enum Wanted<'a> {
    Tool { name: &'a str, arguments: &'a str },
    Prompt { name: &'a str, arguments: &'a str },
    Resource { uri: &'a str },
    Completion(Completable<'a>, &'a str, Completion),
}

/// What a request says of itself and of its client.
pub(super) struct Sender {
    pub id: RequestId,
    pub era: Era,
    pub client: Arc<ClientInfo>,
    pub meta: Option<Arc<Map<String, Value>>>,
    pub resume: Option<Resume>,
    /// Takes the questions for a legacy client.
    pub peer: Option<Peer<RoleServer>>,
    #[cfg(feature = "unstable-rmcp")]
    pub raw: Option<Arc<dyn std::any::Any + Send + Sync>>,
}

impl Connection {
    /// The text of the request's result. `notify` gets each notification that goes before it.
    pub async fn run<Sending: Future<Output = ()>>(
        &self,
        wanted: Wanted<'_>,
        mut sender: Sender,
        origin: Origin,
        cancel: CancellationToken,
        notify: impl Fn(ServerNotification) -> Sending,
    ) -> Result<String, ErrorData> {
        let (era, peer) = (sender.era, sender.peer.take());
        let entry = |key| sender.meta.as_ref()?.get(key);
        let token = entry(PROGRESS_KEY).and_then(|it| ProgressToken::deserialize(it).ok());
        let trail = origin.trail.clone();
        let log_level = self.log_level(era, entry(LOG_LEVEL_KEY));
        let log_level = log_level.inspect_err(|_| trail.end(Outcome::InvalidRequest))?;
        let (outbox, notifications) = (token.is_some() || log_level.is_some())
            .then(|| Outbox::new(token.is_some(), log_level))
            .unzip();
        let request = Request {
            id: Some(sender.id.to_string()),
            era,
            client: sender.client,
            meta: sender.meta,
            origin,
            cancel: cancel.child_token(),
            outbox: outbox.map(Arc::new),
            resume: sender.resume.filter(|_| era == Era::Modern),
            unreachable: !self.link.can_ask(era),
            task: None,
            is_indirect: false,
            #[cfg(feature = "unstable-rmcp")]
            raw: sender.raw,
        };
        // Boxed, so that the futures around this one stay small enough to move cheaply.
        let rounds = Box::pin(self.rounds(wanted, request, peer));
        let outcome = match notifications {
            None => rounds.await,
            Some(notifications) => {
                let send = |it| typed(it, token.as_ref()).map(&notify);
                forwarding(notifications, send, &cancel, rounds).await
            }
        };
        // The pipeline has ended the record of every call that ran to its end.
        trail.end(
            outcome
                .as_ref()
                .map_or_else(|it| it.outcome, |_| Outcome::InputRequired),
        );
        outcome.map_err(|mut refusal| {
            if era == Era::Modern && refusal.code == Refusal::RESOURCE_NOT_FOUND {
                refusal.code = Refusal::INVALID_PARAMS;
            }
            wire::error(self.pipeline.masker(), refusal)
        })
    }

    fn log_level(&self, era: Era, sent: Option<&Value>) -> Result<Option<LogLevel>, ErrorData> {
        if era == Era::Legacy {
            return Ok(self.link.session().and_then(|it| it.log_level()));
        }
        Option::deserialize(sent.unwrap_or(&Value::Null)).map_err(|_| {
            let message = format!(
                "Invalid params: `_meta[\"{LOG_LEVEL_KEY}\"]` must be debug, info, notice, warning, error, critical, alert or emergency."
            );
            ErrorData::invalid_params(message, None)
        })
    }

    /// Runs the handler once for a modern client. For a legacy one, this asks the questions and
    /// runs it again, as a modern client would, so that a handler behaves alike in both eras.
    async fn rounds(
        &self,
        wanted: Wanted<'_>,
        mut request: Request,
        peer: Option<Peer<RoleServer>>,
    ) -> Result<String, Refusal> {
        let peer = peer.filter(|_| request.era == Era::Legacy);
        loop {
            let again = peer.as_ref().map(|peer| (peer, request.clone()));
            let finished = self.round(&wanted, request).await?;
            if finished.outcome != Outcome::InputRequired {
                return Ok(finished.json);
            }
            let mut asked = wire::questions(&finished.json)?;
            let Some((peer, next)) = again else {
                return Ok(asked.to_string());
            };
            request = next;
            let answers = legacy_questions::ask(peer, &mut asked, &request, &self.stopping);
            request.resume = Some(Box::pin(answers).await?);
        }
    }

    async fn round(&self, wanted: &Wanted<'_>, request: Request) -> Result<Finished, Refusal> {
        let pipeline = &self.pipeline;
        match *wanted {
            Wanted::Tool { name, arguments } => pipeline.call_tool(name, arguments, request).await,
            Wanted::Prompt { name, arguments } => {
                Box::pin(pipeline.get_prompt(name, arguments, request)).await
            }
            Wanted::Resource { uri } => Box::pin(pipeline.read_resource(uri, request)).await,
            Wanted::Completion(target, argument, ref completion) => {
                Box::pin(pipeline.complete(target, argument, completion.clone(), request)).await
            }
        }
    }
}

#[cfg(feature = "http")]
pub(super) fn asks_for_notifications(meta: &Map<String, Value>) -> bool {
    meta.contains_key(PROGRESS_KEY) || meta.contains_key(LOG_LEVEL_KEY)
}

/// Sends notifications while `work` runs: all of them before its result, and none after.
async fn forwarding<T, Sending: Future<Output = ()>>(
    mut notifications: mpsc::Receiver<Notification>,
    send: impl Fn(Notification) -> Option<Sending>,
    cancel: &CancellationToken,
    work: impl Future<Output = T>,
) -> T {
    let ended = tokio::sync::Notify::new();
    let work = async {
        let outcome = work.await;
        ended.notify_one();
        outcome
    };
    let forward = async {
        loop {
            let next = tokio::select! {
                biased;
                () = cancel.cancelled() => return,
                () = ended.notified() => {
                    notifications.close();
                    continue;
                }
                next = notifications.recv() => next,
            };
            let Some(notification) = next else { return };
            if let Some(sending) = send(notification) {
                cancel.run_until_cancelled(sending).await;
            }
        }
    };
    tokio::join!(work, forward).0
}

fn typed(notification: Notification, token: Option<&ProgressToken>) -> Option<ServerNotification> {
    Some(match notification {
        Notification::Progress {
            done,
            total,
            message,
        } => {
            let mut params = ProgressNotificationParam::new(token?.clone(), done);
            params.total = total;
            params.message = Some(message).filter(|message| !message.is_empty());
            ProgressNotification::new(params).into()
        }
        Notification::Log { level, message } => {
            let params = wire::typed(json!({"level": level, "data": message})).ok()?;
            LoggingMessageNotification::new(params).into()
        }
    })
}
