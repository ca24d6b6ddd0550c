//! What `mock` and `guard` share with any server: the transport and log settings.

use tracing::level_filters::LevelFilter;

use crate::{
    commands::CommandError,
    config::Reader,
    mask::Masker,
    observe::logging::{self, LogGuard, LogSettings},
    transport::{self, Shutdown, TransportOptions, TransportSettings},
};

/// `read` takes any other settings from the same environment.
pub(super) fn prepare<T>(
    name: &str,
    shutdown: &Shutdown,
    read: impl FnOnce(&mut Reader) -> T,
) -> Result<(TransportSettings, T, LogGuard), CommandError> {
    let (mut options, masker) = (TransportOptions::default(), Masker::default());
    options.shutdown = Some(shutdown.clone());
    let (mut reader, kind) = transport::open_settings(&options, masker.clone());
    let log = logging::install(
        name,
        LogSettings::read(&mut reader, LevelFilter::INFO),
        &masker,
    );
    let settings = TransportSettings::read(kind, options, &mut reader);
    let others = read(&mut reader);
    for warning in reader.finish()? {
        tracing::warn!("{warning}");
    }
    let mut settings = settings.ok_or("the transport is not set up")?;
    settings.obeys_signals = true;
    Ok((settings, others, log))
}
