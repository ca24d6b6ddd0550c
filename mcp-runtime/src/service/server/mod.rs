//! A server of ours as a [`Service`]: the core methods go to its catalog and its calls, and the rest to its
//! extensions.

mod bus;
mod call;
pub(crate) mod changes;
pub(crate) mod instance;
mod notifications;
mod questions;
pub(crate) mod readiness;
mod subscriptions;

use std::{sync::Arc, time::Duration};

use self::instance::Instance;
use futures_util::future::{BoxFuture, join_all};
use rmcp::model::{ServerCapabilities, ServerConfig};
use serde_json::json;

use super::{
    Service, ServiceRequest,
    interface::{Answering, Peer},
};
use crate::{
    call::admission,
    catalog::{lists::List, registry::Catalog},
    handler::in_place,
    wire::{Class, Finished, Method, Refusal},
};

pub(super) use subscriptions::watch_changes;

pub(crate) struct ServerService {
    instance: Arc<Instance>,
}

impl ServerService {
    pub fn shared(instance: Arc<Instance>) -> Arc<dyn Service> {
        Arc::new(Self { instance })
    }

    fn catalog(&self) -> &Catalog {
        &self.instance.shared.catalog
    }

    /// Answers a request that runs no handler.
    async fn query(&self, request: ServiceRequest, peer: Peer<'_>) -> Result<String, Refusal> {
        let ServiceRequest {
            method,
            params,
            link,
            context,
            ..
        } = &request;
        match method {
            Method::ListTools => return self.list(List::Tools, &request).await,
            Method::ListPrompts => return self.list(List::Prompts, &request).await,
            Method::ListResources => return self.list(List::Resources, &request).await,
            Method::ListTemplates => return self.list(List::Templates, &request).await,
            Method::Listen => {
                for extension in self.instance.extensions.iter() {
                    let filter = params.others.get("notifications");
                    filter
                        .map(|filter| extension.check_subscription(filter, context))
                        .transpose()?;
                }
                return subscriptions::listen(&self.instance, self.describe(true), &request, peer)
                    .await;
            }
            Method::SetLogLevel => {
                let level = params.decode("level", "`level` must be a log level, such as info")?;
                if let Some(session) = link.session() {
                    session.set_log_level(level);
                }
            }
            Method::Subscribe => {
                let uri = params.require_str("uri")?;
                let session = link.session().filter(|_| self.catalog().can_change);
                let session = session.ok_or_else(|| Refusal::method_not_found(*method))?;
                admission::authorize_subscription(&self.instance.shared, uri, &context.origin)
                    .await?;
                session.subscribe(uri)?;
            }
            Method::Unsubscribe => {
                let uri = params.require_str("uri")?;
                if let Some(session) = link.session() {
                    session.unsubscribe(uri);
                }
            }
            _ => {
                let mut extensions = self.instance.extensions.iter();
                let owner = extensions.find(|extension| extension.methods().contains(method));
                let owner =
                    owner.filter(|extension| extension.capability(self.catalog()).is_some());
                let owner = owner.ok_or_else(|| Refusal::method_not_found(*method))?;
                if method.class() == Class::Subscription {
                    return subscriptions::stream(&self.instance, &**owner, &request, peer).await;
                }
                return Arc::clone(owner)
                    .answer(&self.instance.shared, *method, params, context)
                    .await;
            }
        }
        Ok("{}".to_owned())
    }

    async fn list(&self, list: List, request: &ServiceRequest) -> Result<String, Refusal> {
        if !self.offers(list) {
            return Err(Refusal::method_not_found(request.method));
        }
        let caller = request.context.origin.caller.as_ref();
        let era = request.context.era;
        match (list, request.params.cursor()?) {
            (List::Tools, None) => Ok(self
                .instance
                .shared
                .lists()
                .tool_list(&request.context)
                .await),
            (_, cursor) => Ok(self
                .instance
                .shared
                .lists()
                .list(list, cursor, caller, era)
                .await?
                .to_string()),
        }
    }

    fn offers(&self, list: List) -> bool {
        let catalog = self.catalog();
        match list {
            List::Tools => catalog.has_tools() || catalog.can_change,
            List::Prompts => catalog.has_prompts(),
            List::Resources | List::Templates => catalog.has_resources(),
        }
    }

    /// A server advertises only what it really has.
    fn capabilities(&self, can_notify: bool) -> ServerCapabilities {
        let announces = can_notify && self.catalog().can_change;
        let mut all = json!({});
        for list in [List::Tools, List::Prompts, List::Resources] {
            if self.offers(list) {
                all[list.key()] = if announces {
                    json!({"listChanged": true})
                } else {
                    json!({})
                };
            }
        }
        if announces && self.offers(List::Resources) {
            all["resources"]["subscribe"] = true.into();
        }
        if self.catalog().offers_completion() {
            all["completions"] = json!({});
        }
        if can_notify && self.can_log() {
            all["logging"] = json!({});
        }
        for (key, settings) in self
            .instance
            .extensions
            .iter()
            .filter_map(|extension| extension.capability(self.catalog()))
        {
            all["extensions"][key] = settings;
        }
        serde_json::from_value(all).unwrap_or_default()
    }

    fn can_log(&self) -> bool {
        let mut can_log = self.catalog().can_change;
        self.catalog()
            .each_entry(|entry| can_log |= entry.takes_context);
        can_log
    }
}

impl Service for ServerService {
    fn describe(&self, can_notify: bool) -> ServerConfig {
        let identity = &self.instance.identity;
        let mut config = ServerConfig::new(self.capabilities(can_notify));
        config.server_info = serde_json::from_value(identity.server_info()).unwrap_or_default();
        config.instructions.clone_from(&identity.instructions);
        config
    }

    fn answer<'a>(&'a self, request: Box<ServiceRequest>, peer: Peer<'a>) -> Answering<'a> {
        // Each kind has a future of its own, so that a call does not carry the size of the others.
        match request.method {
            Method::CallTool | Method::GetPrompt | Method::ReadResource | Method::Complete => {
                in_place::boxed(|| call::run(&self.instance.shared, request, peer))
            }
            _ => Box::pin(async move { self.query(*request, peer).await.map(Finished::success) }),
        }
    }

    fn instance(&self) -> Option<&Arc<Instance>> {
        Some(&self.instance)
    }

    fn spawn_background(&self) {
        for extension in self.instance.extensions.iter() {
            Arc::clone(extension).spawn_background(&self.instance.shared, &self.instance.startup);
        }
    }

    fn stop(&self, grace: Duration) -> BoxFuture<'_, ()> {
        let stopping = join_all(
            self.instance
                .extensions
                .iter()
                .map(|extension| extension.stop(grace)),
        );
        Box::pin(async move {
            stopping.await;
        })
    }
}
