//! The one way from a request to a handler and back. It knows no transport and no rmcp type.
//!
//! ```text
//! find, visible?, scopes, rate, configured?, arguments (clamp, repair, validate), cursor, allowed?,
//! hooks and handler (timeout, cancel, panic), item cap, serialize and mask, byte cap, validate, record
//! ```

mod added;
mod bus;
mod call;
mod caps;
mod catalog;
mod completion;
mod cursor;
mod entry;
mod identity;
mod kept;
mod listing;
mod log;
mod long_text;
mod masking;
mod module;
mod outcome;
mod perform;
mod policy;
mod prompts;
mod rate;
mod readiness;
mod records;
mod replay;
mod resources;
mod retries;
mod seal;
mod search;
mod settings;
mod startup;
mod storage;
mod supervision;
mod tasks;
mod tools;
mod toolsets;
mod watchdog;

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::broadcast;

#[cfg(feature = "testing")]
pub(crate) use caps::DEFAULT_ITEMS;
pub(crate) use caps::{Caps, HostLimit};
pub(crate) use catalog::{Catalog, no_such_tool};
pub(crate) use completion::Completable;
pub(crate) use identity::Identity;
pub(crate) use kept::Shelf;
#[cfg(feature = "cli")]
pub(crate) use kept::{Asked, Source};
pub(crate) use listing::List;
pub use module::Oversize;
pub(crate) use module::{Hooks, Module};
pub(crate) use replay::STATE_LIFETIME;
#[cfg(feature = "cli")]
pub(crate) use resources::digest;
#[cfg(feature = "cli")]
pub(crate) use seal::Keys;
pub(crate) use settings::{Exposure, Rates, Settings};
pub(crate) use storage::StoreChoice;
pub(crate) use tasks::{Sweeper, TaskRequests};
#[cfg(feature = "testing")]
pub(crate) use tools::SCOPES_KEY;
use tools::ToolEntry;
#[cfg(all(feature = "http", feature = "testing"))]
pub(crate) use tools::check_header_arguments;
#[cfg(feature = "http")]
pub(crate) use tools::header_text;
pub(crate) use toolsets::Selection;

use crate::{
    config::Reader,
    handler::context::{Era, Services},
    handler::events::{ChangeEvent, EventBus, LocalBus},
    handler::hooks::Recorder,
    mask::Masker,
    observe::metrics::Metrics,
    panic,
    store::Vault,
    wire::{Finished, Outcome, Refusal, keys},
};

/// Whether a server's lists can change, and what carries the news.
pub(crate) enum Changes {
    Never,
    /// The store if it is shared, and else this process alone.
    OnOwnBus,
    On(Arc<dyn EventBus>),
}

pub(crate) struct Pipeline {
    pub identity: Identity,
    pub catalog: Catalog,
    pub settings: Settings,
    pub startup: startup::Startup,
    pub readiness: readiness::Readiness,
    pub metrics: Option<Arc<Metrics>>,
    pub tasks: tasks::Tasks,
    vault: Arc<Vault>,
    /// Only with `MCP_KEEP_OVERSIZE`.
    shelf: Option<Shelf>,
    services: Arc<Services>,
    server_info: Value,
    recorder: Option<Recorder>,
    /// Only a server that can change has these.
    events: Option<(Arc<dyn EventBus>, broadcast::Sender<ChangeEvent>)>,
}

impl Pipeline {
    pub fn new(
        identity: Identity,
        catalog: Catalog,
        settings: Settings,
        services: Services,
        vault: Vault,
        changes: Changes,
        reader: &mut Reader,
    ) -> Self {
        const MAX_UNSENT_EVENTS: usize = 256;
        panic::install_hook();
        let startup = startup::Startup::default();
        let vault = Arc::new(vault);
        let starting = Arc::clone(&vault).start();
        startup.add(async { Ok(starting.await?) });
        let bus: Option<Arc<dyn EventBus>> = match changes {
            Changes::Never => None,
            Changes::On(bus) => Some(bus),
            Changes::OnOwnBus if vault.is_shared => {
                let (bus, work) = bus::StoreBus::new(Arc::clone(&vault));
                startup.spawn(work);
                Some(Arc::new(bus))
            }
            Changes::OnOwnBus => Some(Arc::new(LocalBus::default())),
        };
        let events = bus.map(|bus| {
            let subscribers = broadcast::Sender::new(MAX_UNSENT_EVENTS);
            let (source, sender) = (Arc::clone(&bus), subscribers.clone());
            startup.add(async move {
                // Sending fails only while nobody is subscribed.
                source.subscribe(Box::new(move |event| drop(sender.send(event))));
                Ok(())
            });
            (bus, subscribers)
        });
        let metrics = Metrics::read(reader).map(Arc::new);
        let readiness = readiness::Readiness::default();
        if let Some(audit) = settings.audit.clone() {
            let cause = "the audit file cannot be written";
            readiness.add_obstacle(move || (!audit.is_writable()).then(|| cause.to_owned()));
        }
        Self {
            recorder: records::recorder(&catalog, settings.audit.clone(), metrics.clone()),
            server_info: identity.server_info(),
            shelf: Shelf::read(reader, &settings.keys, |_| Arc::clone(&vault)),
            tasks: tasks::Tasks::new(settings.tasks, Arc::clone(&vault)),
            identity,
            catalog,
            settings,
            startup,
            readiness,
            metrics,
            vault,
            services: Arc::new(services),
            events,
        }
    }

    pub fn masker(&self) -> &Masker {
        &self.services.masker
    }

    pub fn metrics_text(&self) -> Option<String> {
        let keys = self.catalog.configuration().into_iter();
        let status = |name| Some((name, self.services.credentials.status(name)?));
        let credentials: Vec<_> = keys.filter_map(|(key, _)| status(key.name)).collect();
        let mut text = self.metrics.as_ref()?.to_text(&credentials);
        if self.vault.is_durable {
            text += &Metrics::store_text(!self.vault.is_down());
        }
        Some(text)
    }

    /// The store, if other replicas may use it too.
    pub fn shared_store(&self) -> Option<&Arc<Vault>> {
        Some(&self.vault).filter(|vault| vault.is_shared)
    }

    pub fn can_change(&self) -> bool {
        self.events.is_some()
    }

    pub fn announce(&self, event: ChangeEvent) {
        if let Some((bus, _)) = &self.events {
            bus.publish(event);
        }
    }

    pub fn changes(&self) -> Option<broadcast::Receiver<ChangeEvent>> {
        let (_, subscribers) = self.events.as_ref()?;
        Some(subscribers.subscribe())
    }

    /// Adds what every result has in this era.
    pub fn stamp(&self, era: Era, mut result: Value) -> Value {
        if era == Era::Modern {
            if result.get("resultType").is_none() {
                result["resultType"] = "complete".into();
            }
            result["_meta"][keys::SERVER_INFO] = self.server_info.clone();
        }
        result
    }
}

impl std::fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.identity.fmt(f)
    }
}
