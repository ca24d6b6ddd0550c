//! Sends a handler's progress and log messages while it runs.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use rmcp::model::{
    ConstString, LoggingMessageNotificationMethod, ProgressNotificationMethod,
    ProgressNotificationParam, ProgressToken,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;

use crate::{
    handler::context::{LogLevel, Notification, Outbox, Request},
    service::{Link, interface::Peer},
    wire::{Era, Refusal, keys},
};

pub(super) struct Forwarder {
    notifications: mpsc::Receiver<Notification>,
    progress_token: Option<ProgressToken>,
    cancel: CancellationToken,
}

impl Forwarder {
    /// Gives the request an outbox, if its client wants any notification.
    pub fn attach(request: &mut Request, link: &Link) -> Result<Option<Self>, Refusal> {
        let entry = |key| request.meta.as_ref()?.get(key);
        let progress_token =
            entry(keys::PROGRESS_TOKEN).and_then(|token| ProgressToken::deserialize(token).ok());
        let log_level = match request.era {
            Era::Legacy => link.session().and_then(|session| session.log_level()),
            Era::Modern => entry(keys::LOG_LEVEL).map_or(Ok(None), log_level)?,
        };
        if progress_token.is_none() && log_level.is_none() {
            return Ok(None);
        }
        let (outbox, notifications) = Outbox::new(progress_token.is_some(), log_level);
        request.outbox = Some(Arc::new(outbox));
        Ok(Some(Self {
            notifications,
            progress_token,
            cancel: request.cancel.clone(),
        }))
    }

    /// Sends notifications while `work` runs: all of them before its result, and none after.
    pub async fn around<T>(mut self, work: impl Future<Output = T>, peer: Peer<'_>) -> T {
        let ended = Notify::new();
        let work = async {
            let outcome = work.await;
            ended.notify_one();
            outcome
        };
        let forward = async {
            loop {
                let next = tokio::select! {
                    biased;
                    () = self.cancel.cancelled() => return,
                    () = ended.notified() => {
                        self.notifications.close();
                        continue;
                    }
                    next = self.notifications.recv() => next,
                };
                let Some(notification) = next else { return };
                if let Some(sending) = self.send(notification, peer) {
                    self.cancel.run_until_cancelled(sending).await;
                }
            }
        };
        tokio::join!(work, forward).0
    }

    fn send<'a>(&self, notification: Notification, peer: Peer<'a>) -> Option<BoxFuture<'a, ()>> {
        Some(match notification {
            Notification::Progress {
                done,
                total,
                message,
            } => {
                let mut params = ProgressNotificationParam::new(self.progress_token.clone()?, done);
                params.total = total;
                params.message = Some(message).filter(|message| !message.is_empty());
                peer.notify(ProgressNotificationMethod::VALUE, &params)
            }
            Notification::Log { level, message } => {
                let params = json!({"level": level, "data": message});
                peer.notify(LoggingMessageNotificationMethod::VALUE, &params)
            }
        })
    }
}

fn log_level(sent: &Value) -> Result<Option<LogLevel>, Refusal> {
    Option::deserialize(sent).map_err(|_| {
        Refusal::invalid_params(&format!(
            "`_meta[\"{}\"]` must be debug, info, notice, warning, error, critical, alert or emergency",
            keys::LOG_LEVEL
        ))
    })
}
