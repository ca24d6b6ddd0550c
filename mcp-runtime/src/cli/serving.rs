//! What `mock` and `guard` share with any server: the transport and log settings, and a store.

use std::sync::Arc;

use tracing::level_filters::LevelFilter;

use crate::{
    commands::CommandError,
    config::{Reader, variables::Variables},
    mask::Masker,
    observe::logging::{self, LogGuard, LogSettings},
    seal::keys::Keys,
    store::{ServerStore, StoreChoice},
    transport::{self, Shutdown, Transport, TransportOptions, TransportSettings},
};

/// The command's one store, which is made only if something needs it.
pub(super) struct LazyStore<'a> {
    name: &'a str,
    transport: Transport,
    made: Option<(Keys, Arc<ServerStore>)>,
}

impl LazyStore<'_> {
    pub fn get(&mut self, reader: &mut Reader) -> &(Keys, Arc<ServerStore>) {
        self.made.get_or_insert_with(|| {
            let keys = Keys::read(reader);
            let choice = match self.transport {
                Transport::Http => StoreChoice::Configured.on_http(reader),
                Transport::Stdio => StoreChoice::Configured,
            };
            let store = choice.into_store(reader, self.name, &keys);
            (keys, Arc::new(store))
        })
    }
}

/// `read` takes any other settings from the same environment.
pub(super) fn prepare<T>(
    name: &str,
    shutdown: &Shutdown,
    read: impl FnOnce(&mut Reader, &mut LazyStore<'_>) -> T,
) -> Result<(TransportSettings, T, LogGuard), CommandError> {
    let (mut options, masker) = (TransportOptions::default(), Masker::default());
    options.shutdown = Some(shutdown.clone());
    let (mut reader, kind) = transport::open_settings(&options, &Variables::new(), masker.clone());
    let log = logging::install(
        name,
        LogSettings::read(&mut reader, LevelFilter::INFO),
        &masker,
    );
    let settings = TransportSettings::read(kind, options, &mut reader);
    let mut store = LazyStore {
        name,
        transport: kind,
        made: None,
    };
    if kind == Transport::Http && reader.is_set("MCP_SIGN_IN") {
        store.get(&mut reader);
    }
    let others = read(&mut reader, &mut store);
    for warning in reader.finish()? {
        tracing::warn!("{warning}");
    }
    let mut settings = settings.ok_or("the transport is not set up")?;
    settings.obeys_signals = true;
    settings.store = store.made.map(|(_, store)| store);
    Ok((settings, others, log))
}
