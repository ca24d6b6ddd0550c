//! Delivering change events to subscribers of both eras.

use std::sync::Arc;

use futures_util::future::{BoxFuture, join_all};
use rmcp::model::{
    ConstString, PromptListChangedNotificationMethod, ResourceListChangedNotificationMethod,
    ResourceUpdatedNotificationMethod, ServerConfig, SubscriptionFilter,
    SubscriptionsAcknowledgedNotificationMethod, SubscriptionsListenResult,
    ToolListChangedNotificationMethod,
};
use serde_json::{Value, json};
use tokio::sync::broadcast::{Receiver, error::RecvError};

use super::{changes::Changes, instance::Instance};
use crate::{
    call::admission,
    clock,
    extensions::interface::{Extension, Notifier},
    handler::{
        context::{Caller, Origin},
        events::ChangeEvent,
    },
    service::{
        ServiceRequest, Session, Sink, interface::Peer, message, session::MAX_SUBSCRIPTIONS,
    },
    wire::{Refusal, keys},
};

/// Tells a legacy client of changes for as long as the future runs. `None` if nothing can change.
pub(in crate::service) fn watch_changes(
    instance: &Instance,
    session: Arc<Session>,
    sink: Arc<dyn Sink>,
) -> Option<impl Future<Output = ()> + use<>> {
    let mut changes = instance.changes.as_ref()?.subscribe();
    let has_prompts = instance.shared.catalog.has_prompts();
    let has_resources = instance.shared.catalog.has_resources();
    Some(async move {
        while let Some(events) = next_events(&mut changes, || session.subscriptions()).await {
            for event in events {
                let is_wanted = match &event {
                    ChangeEvent::Tools | ChangeEvent::Everything => true,
                    ChangeEvent::Prompts => has_prompts,
                    ChangeEvent::Resources => has_resources,
                    ChangeEvent::Resource(uri) => session.is_subscribed(uri),
                    ChangeEvent::Occurred(_) => false,
                };
                if is_wanted {
                    let (method, params) = announcement(event);
                    sink.send(message::notification(method, params.as_ref()))
                        .await;
                }
            }
        }
    })
}

/// Serves one modern `subscriptions/listen` until either side ends it.
pub(super) async fn listen(
    instance: &Instance,
    server: ServerConfig,
    request: &ServiceRequest,
    peer: Peer<'_>,
) -> Result<String, Refusal> {
    let filter = accepted_filter(instance, &server, request).await?;
    let uris = filter.resource_subscriptions.as_deref().unwrap_or_default();
    let meta = json!({keys::SUBSCRIPTION_ID: request.id});
    // The receiver comes before the acknowledgement, so that no later event is missed.
    let changes = instance.changes.as_ref().map(Changes::subscribe);
    let forward = async {
        let acknowledgement = json!({"_meta": meta, "notifications": filter});
        peer.notify(
            SubscriptionsAcknowledgedNotificationMethod::VALUE,
            &acknowledgement,
        )
        .await;
        let Some(mut changes) = changes else {
            return std::future::pending().await;
        };
        while let Some(mut events) = next_events(&mut changes, || uris.to_vec()).await {
            events.retain(|event| match event {
                ChangeEvent::Tools | ChangeEvent::Everything => filter.tools_list_changed.is_some(),
                ChangeEvent::Prompts => filter.prompts_list_changed.is_some(),
                ChangeEvent::Resources => filter.resources_list_changed.is_some(),
                ChangeEvent::Resource(uri) => uris.contains(uri),
                ChangeEvent::Occurred(_) => false,
            });
            if !events.is_empty() && instance.has_lost_access(request.context.caller()).await {
                return;
            }
            for event in events {
                let (method, params) = announcement(event);
                let mut params = params.unwrap_or_default();
                params["_meta"] = meta.clone();
                peer.notify(method, &params).await;
            }
        }
    };
    tokio::select! {
        biased;
        () = request.context.cancel.cancelled() => return Err(Refusal::cancelled()),
        () = expiry_of(request) => {}
        () = forward => {}
        () = peer.stopping.cancelled() => {}
    }
    let mut result = SubscriptionsListenResult::complete(request.id.clone());
    result.meta.set_server_info(server.server_info);
    Ok(json!(result).to_string())
}

/// Serves a stream of an extension's until either side ends it.
pub(super) async fn stream(
    instance: &Instance,
    extension: &dyn Extension,
    request: &ServiceRequest,
    peer: Peer<'_>,
) -> Result<String, Refusal> {
    let ServiceRequest {
        params, context, ..
    } = request;
    let notifier = StreamNotifier {
        sink: peer.sink,
        meta: json!({keys::SUBSCRIPTION_ID: request.id}),
    };
    tokio::select! {
        biased;
        () = context.cancel.cancelled() => return Err(Refusal::cancelled()),
        () = expiry_of(request) => {}
        ended = extension.stream(&instance.shared, params, context, &notifier) => ended?,
        () = peer.stopping.cancelled() => {}
    }
    let result = json!({"_meta": notifier.meta});
    Ok(instance.shared.stamp(context.era, result).to_string())
}

/// Resolves once the caller's token has expired. The client then asks again, with a new one.
async fn expiry_of(request: &ServiceRequest) {
    clock::reached(request.context.caller().and_then(Caller::expires_at)).await;
}

struct StreamNotifier<'a> {
    sink: &'a dyn Sink,
    meta: Value,
}

impl Notifier for StreamNotifier<'_> {
    fn notify(&self, method: &str, params: &str) -> BoxFuture<'_, ()> {
        // The members stay text, so that their numbers keep their digits.
        let members = &params[1..];
        let meta = &self.meta;
        let message = format!(
            r#"{{"jsonrpc":"2.0","method":"{method}","params":{{"_meta":{meta},{members}}}"#
        );
        self.sink.send(message.into_bytes())
    }
}

/// The part of the request that will be served: what the server offers, and the caller may read.
async fn accepted_filter(
    instance: &Instance,
    server: &ServerConfig,
    request: &ServiceRequest,
) -> Result<SubscriptionFilter, Refusal> {
    let requested: SubscriptionFilter = request
        .params
        .decode("notifications", "`notifications` must be an object")?;
    if requested
        .resource_subscriptions
        .as_ref()
        .is_some_and(|uris| uris.len() > MAX_SUBSCRIPTIONS)
    {
        let expected = format!("`resourceSubscriptions` may hold at most {MAX_SUBSCRIPTIONS} URIs");
        return Err(Refusal::invalid_params(&expected));
    }
    let mut filter = requested.supported_by(&server.capabilities);
    // A URI that needs more scopes is only left out, so the origin has no place for a challenge.
    let origin = &Origin {
        caller: request.context.origin.caller.clone(),
        ..Origin::default()
    };
    let uris = filter.resource_subscriptions.take().unwrap_or_default();
    let verdicts = uris.into_iter().map(|uri| async move {
        let verdict = admission::authorize_subscription(&instance.shared, &uri, origin).await;
        verdict.is_ok().then_some(uri)
    });
    let allowed: Vec<_> = join_all(verdicts).await.into_iter().flatten().collect();
    filter.resource_subscriptions = Some(allowed).filter(|uris| !uris.is_empty());
    Ok(filter)
}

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

/// The method and the parameters of an event's notification.
fn announcement(event: ChangeEvent) -> (&'static str, Option<Value>) {
    match event {
        ChangeEvent::Tools | ChangeEvent::Everything | ChangeEvent::Occurred(_) => {
            (ToolListChangedNotificationMethod::VALUE, None)
        }
        ChangeEvent::Prompts => (PromptListChangedNotificationMethod::VALUE, None),
        ChangeEvent::Resources => (ResourceListChangedNotificationMethod::VALUE, None),
        ChangeEvent::Resource(uri) => (
            ResourceUpdatedNotificationMethod::VALUE,
            Some(json!({"uri": uri})),
        ),
    }
}
