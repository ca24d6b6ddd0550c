//! Serving: for a program that has its own `main`, and for one that leaves it to us.

use std::{io::Write, process::ExitCode, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tracing::level_filters::LevelFilter;

use super::{Server, ServerSpec, Startable};
#[cfg(feature = "otel")]
use crate::observe::telemetry::ExportSettings;
#[cfg(feature = "otel")]
use crate::observe::telemetry::Exporters;
use crate::{
    call::settings::Exposure,
    commands,
    config::{Config, Reader, StartError},
    observe::logging::{self, LogSettings},
    service::{Instance, ServerService},
    transport::{self, Shutdown, Transport, TransportOptions, TransportSettings},
};

impl<C: Config, S> Server<C, S> {
    /// The transport to serve (`MCP_TRANSPORT`).
    pub fn transport(mut self, transport: Transport) -> Self {
        self.spec.transport.kind = Some(transport);
        self
    }

    /// The longest HTTP body or stdio line that is accepted (`MCP_MAX_BODY_BYTES`).
    pub fn max_body_bytes(mut self, bytes: usize) -> Self {
        self.spec.transport.max_body_bytes = Some(bytes);
        self
    }

    /// How many calls may run at once (`MCP_MAX_CONCURRENT_CALLS`). Past that, HTTP answers 503
    /// and stdio waits. A caller who is over its share of them gets 429.
    pub fn max_concurrent_calls(mut self, calls: u32) -> Self {
        self.spec.transport.max_concurrent_calls = Some(calls);
        self
    }

    /// How long calls in flight may take once the server is told to stop (`MCP_SHUTDOWN_GRACE_MS`).
    pub fn shutdown_grace(mut self, grace: Duration) -> Self {
        self.spec.transport.shutdown_grace = Some(grace);
        self
    }

    /// Lets the program stop the server. [`serve`](Self::serve) then leaves signals to the program.
    ///
    /// [`Shutdown::begin`] then does what SIGTERM would: new requests are refused, subscriptions
    /// end, and calls in flight get the [grace period](Self::shutdown_grace).
    /// [`Shutdown::finished`] waits for them. The same handle drains a mounted router, and one
    /// handle can stop several servers.
    pub fn shutdown(mut self, handle: Shutdown) -> Self {
        self.spec.transport.shutdown = Some(handle);
        self
    }

    /// Serves until the client leaves or the server is stopped, by its
    /// [`shutdown`](Self::shutdown) handle or else by a signal.
    ///
    /// This is for a program with its own `main`, arguments and tracing subscriber. On stdio it
    /// takes over the standard streams for good: what the program prints goes to stderr.
    ///
    /// # Errors
    ///
    /// If the configuration is not valid, a port cannot be had, or [`on_start`](Self::on_start) fails.
    pub async fn serve(self) -> Result<(), StartError>
    where
        S: Startable,
    {
        serve(self.into_spec()).await
    }
}

#[inline(never)]
fn serve(mut spec: ServerSpec) -> BoxFuture<'static, Result<(), StartError>> {
    Box::pin(async move {
        let options = std::mem::take(&mut spec.transport);
        let (reader, kind) = spec.open_settings(&options);
        let (instance, settings) = prepare(spec, kind, options, reader)?;
        transport::serve(ServerService::shared(instance), settings).await
    })
}

/// The `serve` subcommand: [`Server::serve`] with logging, signals and a runtime.
pub(super) fn run_serve(mut spec: ServerSpec, http: bool, port: Option<u16>) -> ExitCode {
    let mut options = std::mem::take(&mut spec.transport);
    if http || port.is_some() {
        options.choose_http(port);
    }
    let name = spec.identity.name.clone();
    let (mut reader, kind) = spec.open_settings(&options);
    let _log = logging::install(
        &name,
        LogSettings::read(&mut reader, LevelFilter::INFO),
        spec.masker(),
    );
    #[cfg(feature = "otel")]
    let _exporters = Exporters::install(&name, &ExportSettings::read(&mut reader));
    let served = prepare(spec, kind, options, reader).and_then(|(instance, mut settings)| {
        settings.obeys_signals = true;
        commands::runtime(transport::serve(ServerService::shared(instance), settings))
            .map_err(StartError::new)?
    });
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "{name} cannot start: {error}");
            ExitCode::FAILURE
        }
    }
}

fn prepare(
    spec: ServerSpec,
    kind: Transport,
    options: TransportOptions,
    mut reader: Reader,
) -> Result<(Arc<Instance>, TransportSettings), StartError> {
    let settings = TransportSettings::read(kind, options, &mut reader);
    start(spec, kind.exposure(), settings, reader)
}

/// Builds the server, and reports its problems together with those of the transport.
pub(super) fn start<T>(
    spec: ServerSpec,
    exposure: Exposure,
    settings: Option<T>,
    mut reader: Reader,
) -> Result<(Arc<Instance>, T), StartError> {
    let instance = spec.build(&mut reader, exposure);
    for warning in reader.finish()? {
        tracing::warn!("{warning}");
    }
    let settings = settings.ok_or_else(|| StartError::new("its transport is not set up"))?;
    #[cfg(feature = "http")]
    transport::http::serve_metrics(&instance)?;
    let identity = &instance.identity;
    tracing::info!(version = identity.version, "{} started", identity.name);
    let caps = instance.shared.settings.caps;
    tracing::debug!(
        maxItems = caps.items,
        maxBytes = caps.bytes,
        "Caps on each result"
    );
    Ok((instance, settings))
}
