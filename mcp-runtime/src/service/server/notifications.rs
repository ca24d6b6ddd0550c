//! Sends a handler's progress and log messages while it runs.

use std::{
    pin::Pin,
    sync::{Arc, atomic::Ordering},
};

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
    handler::{
        context::{LogLevel, Notification, Outbox, Request},
        first_poll,
    },
    service::{Link, interface::Peer},
    wire::{Era, Refusal, keys},
};

pub(super) struct Forwarder {
    outbox: Arc<Outbox>,
    notifications: mpsc::Receiver<Notification>,
    progress_token: Option<ProgressToken>,
    cancel: CancellationToken,
}

impl Forwarder {
    /// Gives the request an outbox, if its client wants any notification.
    pub fn attach(request: &mut Request, link: &Link) -> Result<Option<Self>, Refusal> {
        let entry = |key| request.meta.get(key);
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
        outbox.is_awaited.store(false, Ordering::SeqCst);
        let outbox = Arc::new(outbox);
        request.outbox = Some(Arc::clone(&outbox));
        Ok(Some(Self {
            outbox,
            notifications,
            progress_token,
            cancel: request.cancel.clone(),
        }))
    }

    /// Sends notifications while `work` runs: all of them before its result, and none after.
    pub async fn around<F: Future>(mut self, mut work: Pin<&mut F>, peer: Peer<'_>) -> F::Output {
        let Some(outcome) = first_poll::at_once(work.as_mut()).await else {
            return Box::pin(self.beside(work, peer)).await;
        };
        self.notifications.close();
        while let Ok(notification) = self.notifications.try_recv() {
            self.forward(notification, peer).await;
        }
        outcome
    }

    async fn beside<T>(mut self, work: impl Future<Output = T>, peer: Peer<'_>) -> T {
        self.outbox.is_awaited.store(true, Ordering::SeqCst);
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
                self.forward(notification, peer).await;
            }
        };
        tokio::join!(work, forward).0
    }

    async fn forward(&self, notification: Notification, peer: Peer<'_>) {
        if !self.cancel.is_cancelled()
            && let Some(sending) = self.send(notification, peer)
        {
            self.cancel.run_until_cancelled(sending).await;
        }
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
