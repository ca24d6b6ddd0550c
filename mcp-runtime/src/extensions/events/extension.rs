//! What events add to a server: their methods, and their background work.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::{news::News, poll, stream, webhooks::Webhooks};
use crate::{
    call::shared::Shared,
    catalog::{extension::ExtensionEntry, registry::Catalog, tool::SCOPES_KEY},
    extensions::interface::{Answering, Extension, Notifier, Setup, Verifier},
    handler::{context::Request, events::ChangeEvent, hooks::Kind},
    startup::Startup,
    wire::{Method, Params, Refusal},
};

pub(crate) const EXTENSION: &str = "io.modelcontextprotocol/events";

pub(super) struct EventsExtension {
    news: Arc<News>,
    /// Set once the server serves HTTP to authenticated callers.
    verifier: Arc<OnceLock<Arc<dyn Verifier>>>,
    pub webhooks: Arc<Webhooks>,
}

/// Only the code of `#[mcp_event]` names this, so the linker leaves events out of other servers.
pub(crate) fn install(setup: &mut Setup<'_>) {
    let news = Arc::new(News::read(setup.reader));
    let verifier = Arc::default();
    let webhooks = Arc::new(Webhooks::new(setup, &news, &verifier));
    setup.extensions.push(Arc::new(EventsExtension {
        news,
        verifier,
        webhooks,
    }));
}

/// An event as a contract file has it. The ways of delivery depend on where the server runs.
pub(crate) fn listing(event: &ExtensionEntry) -> Value {
    let mut listed = event.listing.clone();
    listed["inputSchema"] = event.entry.input.published().clone();
    listed["payloadSchema"] = event.output.published().clone();
    if !event.entry.scopes.is_empty() {
        listed["_meta"][SCOPES_KEY] = event.entry.scopes.as_slice().into();
    }
    listed
}

impl EventsExtension {
    async fn list(
        &self,
        shared: &Shared,
        params: &Params,
        request: &Request,
    ) -> Result<String, Refusal> {
        let catalog = &shared.catalog;
        let events = catalog
            .extension_entries(Kind::Event, request.caller())
            .collect();
        let caller = request.origin.caller.as_ref();
        let events = catalog
            .visible(events, caller, |event: &&Arc<ExtensionEntry>| {
                (&event.entry, None)
            })
            .await;
        let delivery = match cfg!(feature = "webhooks") && self.verifier.get().is_some() {
            true => json!(["webhook", "push", "poll"]),
            false => json!(["push", "poll"]),
        };
        let mut listings: Vec<_> = events.into_iter().map(|event| listing(event)).collect();
        for listed in &mut listings {
            listed["delivery"] = delivery.clone();
        }
        let lists = shared.lists();
        let page = lists.page("events", &Vec::from_iter(&listings), params.cursor()?)?;
        Ok(lists.finish(true, request.era, page).to_string())
    }
}

impl Extension for EventsExtension {
    fn capability(&self, catalog: &Catalog) -> Option<(&'static str, Value)> {
        let mut events = catalog.extension_entries(Kind::Event, None);
        events.next().map(|_| (EXTENSION, json!({})))
    }

    /// ChatGPT looks for the capability where an earlier draft had it.
    fn amend_discovery(&self, capabilities: &mut Value) {
        if capabilities["extensions"][EXTENSION].is_object() {
            capabilities["events"] = json!({});
        }
    }

    fn methods(&self) -> &'static [Method] {
        &[
            Method::ListEvents,
            Method::PollEvents,
            Method::StreamEvents,
            Method::AddWebhook,
            Method::RemoveWebhook,
        ]
    }

    fn answer<'a>(
        self: Arc<Self>,
        shared: &'a Arc<Shared>,
        method: Method,
        params: &'a Params,
        request: &'a Request,
    ) -> Answering<'a> {
        Box::pin(async move {
            match method {
                Method::ListEvents => self.list(shared, params, request).await,
                Method::PollEvents => poll::poll(shared, params, request, self.news.interval).await,
                _ => super::webhooks::answer(&self.webhooks, shared, method, params, request).await,
            }
        })
    }

    fn stream<'a>(
        &'a self,
        shared: &'a Arc<Shared>,
        params: &'a Params,
        request: &'a Request,
        notifier: &'a dyn Notifier,
    ) -> BoxFuture<'a, Result<(), Refusal>> {
        let verifier = self.verifier.get();
        Box::pin(stream::stream(
            shared, params, request, notifier, &self.news, verifier,
        ))
    }

    fn hear(&self, change: &ChangeEvent) {
        match change {
            ChangeEvent::Occurred(event) => self.news.tell(event),
            ChangeEvent::Everything => self.news.tell_all(),
            _ => {}
        }
    }

    fn use_verifier(&self, verifier: Arc<dyn Verifier>) {
        self.verifier.get_or_init(|| verifier);
    }

    fn spawn_background(self: Arc<Self>, shared: &Arc<Shared>, startup: &Arc<Startup>) {
        super::webhooks::spawn_sweeper(&self.webhooks, shared, startup);
    }

    fn stop(&self, grace: Duration) -> BoxFuture<'_, ()> {
        Box::pin(self.webhooks.stop(grace))
    }
}
