//! Serving: for a program that has its own `main`, and for one that leaves it to us.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tracing::level_filters::LevelFilter;

use super::{Server, ServerSpec, Startable};
use crate::commands;
use crate::config::{Config, Reader, StartError};
use crate::observe::logging::{self, LogSettings};
#[cfg(feature = "otel")]
use crate::observe::telemetry::{ExportSettings, Exporters};
use crate::pipeline::{Exposure, Pipeline};
use crate::service::ServerService;
use crate::transport::{self, Shutdown, Transport, TransportOptions, TransportSettings};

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
    /// and stdio waits.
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
        self.into_spec().serve().await
    }
}

impl ServerSpec {
    #[inline(never)]
    fn serve(mut self) -> BoxFuture<'static, Result<(), StartError>> {
        Box::pin(async move {
            let options = std::mem::take(&mut self.transport);
            let (reader, kind) = self.open_settings(&options);
            let (pipeline, settings) = self.prepare(kind, options, reader)?;
            transport::serve(ServerService::shared(pipeline), settings).await
        })
    }

    /// The `serve` subcommand: [`serve`](Self::serve) with logging, signals and a runtime.
    pub(super) fn run_serve(mut self, http: bool, port: Option<u16>) -> ExitCode {
        let mut options = std::mem::take(&mut self.transport);
        if http || port.is_some() {
            options.choose_http(port);
        }
        let name = self.identity.name.clone();
        let (mut reader, kind) = self.open_settings(&options);
        let _log = logging::install(
            &name,
            LogSettings::read(&mut reader, LevelFilter::INFO),
            self.masker(),
        );
        #[cfg(feature = "otel")]
        let _exporters = Exporters::install(&name, &ExportSettings::read(&mut reader));
        let served = self
            .prepare(kind, options, reader)
            .and_then(|(pipeline, mut settings)| {
                settings.obeys_signals = true;
                commands::runtime(transport::serve(ServerService::shared(pipeline), settings))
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
        self,
        kind: Transport,
        options: TransportOptions,
        mut reader: Reader,
    ) -> Result<(Arc<Pipeline>, TransportSettings), StartError> {
        let settings = TransportSettings::read(kind, options, &mut reader);
        self.start(kind.exposure(), settings, reader)
    }

    /// Builds the pipeline, and reports its problems together with those of the transport.
    pub(super) fn start<T>(
        self,
        exposure: Exposure,
        settings: Option<T>,
        mut reader: Reader,
    ) -> Result<(Arc<Pipeline>, T), StartError> {
        let pipeline = self.build(&mut reader, exposure);
        for warning in reader.finish()? {
            tracing::warn!("{warning}");
        }
        let settings = settings.ok_or_else(|| StartError::new("its transport is not set up"))?;
        #[cfg(feature = "http")]
        transport::http::serve_metrics(&pipeline)?;
        let identity = &pipeline.identity;
        tracing::info!(version = identity.version, "{} started", identity.name);
        let caps = pipeline.settings.caps;
        tracing::debug!(
            maxItems = caps.items,
            maxBytes = caps.bytes,
            "Caps on each result"
        );
        Ok((pipeline, settings))
    }
}
