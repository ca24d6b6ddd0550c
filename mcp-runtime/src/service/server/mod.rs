//! A server of ours as a [`Service`]: the core methods go to its pipeline, and the rest to its
//! extensions.

mod call;
mod notifications;
mod questions;
mod subscriptions;

use std::{sync::Arc, time::Duration};

use futures_util::future::{BoxFuture, join_all};
use rmcp::model::{ServerCapabilities, ServerConfig};
use serde_json::json;
pub(super) use subscriptions::watch_changes;

use super::{
    Service, ServiceRequest,
    interface::{Answering, Peer},
};
use crate::{
    extensions::{self, Extension},
    pipeline::{List, Pipeline},
    wire::{Finished, Method, Refusal},
};

pub(crate) struct ServerService {
    pipeline: Arc<Pipeline>,
    extensions: Vec<Box<dyn Extension>>,
}

impl ServerService {
    pub fn shared(pipeline: Arc<Pipeline>) -> Arc<dyn Service> {
        Arc::new(Self {
            extensions: extensions::all(&pipeline),
            pipeline,
        })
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
                for extension in &self.extensions {
                    let filter = params.others.get("notifications");
                    filter
                        .map(|filter| extension.check_subscription(filter, context))
                        .transpose()?;
                }
                return subscriptions::listen(&self.pipeline, self.describe(true), &request, peer)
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
                let session = link.session().filter(|_| self.pipeline.can_change());
                let session = session.ok_or_else(|| Refusal::method_not_found(*method))?;
                self.pipeline
                    .authorize_subscription(uri, &context.origin)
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
                let mut extensions = self.extensions.iter();
                let owner = extensions.find(|extension| extension.methods().contains(method));
                let owner = owner.filter(|extension| extension.capability().is_some());
                let owner = owner.ok_or_else(|| Refusal::method_not_found(*method))?;
                return owner.answer(*method, params, context).await;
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
            (List::Tools, None) => Ok(self.pipeline.tool_list(caller, era).await),
            (_, cursor) => Ok(self
                .pipeline
                .list(list, cursor, caller, era)
                .await?
                .to_string()),
        }
    }

    fn offers(&self, list: List) -> bool {
        let catalog = &self.pipeline.catalog;
        match list {
            List::Tools => catalog.has_tools() || self.pipeline.can_change(),
            List::Prompts => catalog.has_prompts(),
            List::Skills => catalog.has_skills(),
            List::Resources | List::Templates => catalog.has_resources(),
        }
    }

    /// A server advertises only what it really has.
    fn capabilities(&self, can_notify: bool) -> ServerCapabilities {
        let announces = can_notify && self.pipeline.can_change();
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
        if self.pipeline.offers_completion() {
            all["completions"] = json!({});
        }
        if can_notify && self.can_log() {
            all["logging"] = json!({});
        }
        for (key, settings) in self
            .extensions
            .iter()
            .filter_map(|extension| extension.capability())
        {
            all["extensions"][key] = settings;
        }
        serde_json::from_value(all).unwrap_or_default()
    }

    fn can_log(&self) -> bool {
        let mut can_log = self.pipeline.can_change();
        self.pipeline
            .catalog
            .each_entry(|entry| can_log |= entry.takes_context);
        can_log
    }
}

impl Service for ServerService {
    fn describe(&self, can_notify: bool) -> ServerConfig {
        let identity = &self.pipeline.identity;
        let mut config = ServerConfig::new(self.capabilities(can_notify));
        config.server_info = serde_json::from_value(identity.server_info()).unwrap_or_default();
        config.instructions.clone_from(&identity.instructions);
        config
    }

    fn answer<'a>(&'a self, request: ServiceRequest, peer: Peer<'a>) -> Answering<'a> {
        // Each kind has a future of its own, so that a call does not carry the size of the others.
        match request.method {
            Method::CallTool | Method::GetPrompt | Method::ReadResource | Method::Complete => {
                Box::pin(call::run(&self.pipeline, request, peer))
            }
            _ => Box::pin(async move { self.query(request, peer).await.map(Finished::success) }),
        }
    }

    fn pipeline(&self) -> Option<&Arc<Pipeline>> {
        Some(&self.pipeline)
    }

    fn spawn_background(&self) {
        for extension in &self.extensions {
            extension.spawn_background();
        }
    }

    fn stop(&self, grace: Duration) -> BoxFuture<'_, ()> {
        let stopping = join_all(
            self.extensions
                .iter()
                .map(|extension| extension.stop(grace)),
        );
        Box::pin(async move {
            stopping.await;
        })
    }
}
