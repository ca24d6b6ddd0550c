//! Delivering change events to subscribers of both eras.

use std::sync::{Arc, PoisonError};

use rmcp::{
    Peer, RoleServer, model::ResourceUpdatedNotificationParam, service::SubscriptionContext,
};
use tokio::sync::broadcast::{Receiver, error::RecvError};

use super::Handler;
use crate::{handler::events::ChangeEvent, service::session::Session};

/// The next events. A subscriber that fell behind is told that everything changed.
async fn next_events(
    changes: &mut Receiver<ChangeEvent>,
    uris: impl FnOnce() -> Vec<String>,
) -> Option<Vec<ChangeEvent>> {
    match changes.recv().await {
        Ok(ChangeEvent::Everything) | Err(RecvError::Lagged(_)) => {
            let mut events = vec![
                ChangeEvent::Tools,
                ChangeEvent::Prompts,
                ChangeEvent::Resources,
            ];
            events.extend(uris().into_iter().map(ChangeEvent::Resource));
            Some(events)
        }
        Ok(event) => Some(vec![event]),
        Err(RecvError::Closed) => None,
    }
}

impl Handler {
    /// Tells a legacy client of changes for as long as it is connected.
    pub(super) fn forward_changes(&self, peer: Peer<RoleServer>, session: Arc<Session>) {
        let Some(mut changes) = self.connection.pipeline.changes() else {
            return;
        };
        let catalog = &self.connection.pipeline.catalog;
        let (has_prompts, has_resources) = (catalog.has_prompts(), catalog.has_resources());
        let forward = async move {
            let uris = || session.subscriptions();
            while let Some(events) = next_events(&mut changes, uris).await {
                for event in events {
                    // A session without an open stream misses the event, and stays subscribed.
                    let _ = match event {
                        ChangeEvent::Tools => peer.notify_tool_list_changed().await,
                        ChangeEvent::Prompts if has_prompts => {
                            peer.notify_prompt_list_changed().await
                        }
                        ChangeEvent::Resources if has_resources => {
                            peer.notify_resource_list_changed().await
                        }
                        ChangeEvent::Resource(uri) if session.is_subscribed(&uri) => {
                            let params = ResourceUpdatedNotificationParam::new(uri);
                            peer.notify_resource_updated(params).await
                        }
                        _ => Ok(()),
                    };
                }
            }
        };
        tokio::spawn(
            self.connection
                .stopping
                .clone()
                .run_until_cancelled_owned(forward),
        );
    }

    /// Serves one modern `subscriptions/listen` until either side ends it.
    pub(super) async fn serve_subscription(&self, subscription: SubscriptionContext) {
        let uris = subscription.accepted().resource_subscriptions.clone();
        let uris = uris.unwrap_or_default();
        let changes = self
            .early_changes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop();
        let sink = subscription.sink();
        let forward = async {
            let Some(mut changes) = changes else {
                return std::future::pending().await;
            };
            while let Some(events) = next_events(&mut changes, || uris.clone()).await {
                for event in events {
                    // The sink refuses what the client did not ask for.
                    let _ = match event {
                        ChangeEvent::Tools => sink.notify_tool_list_changed().await,
                        ChangeEvent::Prompts => sink.notify_prompt_list_changed().await,
                        ChangeEvent::Resources => sink.notify_resource_list_changed().await,
                        ChangeEvent::Resource(uri) if uris.contains(&uri) => {
                            sink.notify_resource_updated(uri).await
                        }
                        ChangeEvent::Resource(_) | ChangeEvent::Everything => Ok(()),
                    };
                }
            }
        };
        tokio::select! {
            () = forward => {}
            () = subscription.cancelled() => {}
            () = self.connection.stopping.cancelled() => {}
        }
    }
}
