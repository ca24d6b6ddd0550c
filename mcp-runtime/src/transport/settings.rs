//! Which transport to serve, and the settings that both share.

use std::{
    num::{NonZeroU32, NonZeroUsize},
    str::FromStr,
    sync::Arc,
    time::Duration,
};

use super::Shutdown;
#[cfg(feature = "http")]
use super::http::HttpOptions;
#[cfg(feature = "http")]
use super::http::{HttpSettings, RouteTable};
use crate::{
    call::settings::Exposure,
    config::{DefaultEnvFile, Reader, Source, variables::Variables},
    handler::context::DEFAULT_BUFFERED_BYTES,
    mask::Masker,
    store::ServerStore,
};

/// How clients reach a server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// The host starts the server, and talks to it over its standard input and output.
    #[default]
    Stdio,
    /// Streamable HTTP.
    Http,
}

impl Transport {
    pub(crate) fn exposure(self) -> Exposure {
        match self {
            Self::Stdio => Exposure::Local,
            Self::Http => Exposure::Network,
        }
    }
}

/// The value of `MCP_TRANSPORT`.
struct Named(Transport);

impl FromStr for Named {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "stdio" => Ok(Self(Transport::Stdio)),
            "http" | "streamable-http" | "streamable_http" | "streamablehttp" => {
                Ok(Self(Transport::Http))
            }
            _ => Err("expected `stdio` or `http`"),
        }
    }
}

/// What the program chose. The environment fills in the rest.
#[derive(Debug, Default)]
pub(crate) struct TransportOptions {
    pub(crate) kind: Option<Transport>,
    pub(crate) max_body_bytes: Option<usize>,
    pub(crate) max_concurrent_calls: Option<u32>,
    pub(crate) shutdown_grace: Option<Duration>,
    pub(crate) shutdown: Option<Shutdown>,
    #[cfg(feature = "http")]
    pub(crate) http: HttpOptions,
    #[cfg(feature = "http")]
    pub(crate) routes: RouteTable,
}

impl TransportOptions {
    /// For a command line, which wins over the program and the environment.
    #[cfg_attr(not(feature = "http"), allow(unused_variables))]
    pub(crate) fn choose_http(&mut self, port: Option<u16>) {
        self.kind = Some(Transport::Http);
        #[cfg(feature = "http")]
        {
            self.http.port = port.or(self.http.port);
        }
    }
}

/// Decides the transport, and opens the settings that apply to it.
///
/// The default `.env` has no say in the transport, because only an HTTP server may load it.
pub(crate) fn open_settings(
    options: &TransportOptions,
    variables: &Variables,
    masker: Masker,
) -> (Reader, Transport) {
    let open = |file| Reader::new(Source::from_process(variables, file), masker.clone());
    let mut reader = open(DefaultEnvFile::Skip);
    let named = || reader.optional("MCP_TRANSPORT").map(|Named(kind)| kind);
    match options.kind.or_else(named).unwrap_or_default() {
        Transport::Stdio => (reader, Transport::Stdio),
        Transport::Http => (open(DefaultEnvFile::Load), Transport::Http),
    }
}

/// Everything that [`serve`](super::serve) needs besides the service.
pub(crate) struct TransportSettings {
    pub(super) binding: Binding,
    pub(super) capacity: Capacity,
    pub(super) shutdown: Shutdown,
    /// A program that brings a [`Shutdown`] handle decides for itself when to stop.
    pub(crate) obeys_signals: bool,
    /// The store of a mock or a guard, which has no instance to hold and start one.
    pub(crate) store: Option<Arc<ServerStore>>,
}

pub(super) enum Binding {
    #[cfg(feature = "stdio")]
    Stdio,
    #[cfg(feature = "http")]
    Http(Box<HttpSettings>),
}

impl TransportSettings {
    #[cfg(feature = "cli")]
    pub(crate) fn exposure(&self) -> Exposure {
        match self.binding {
            Binding::Stdio => Exposure::Local,
            Binding::Http(_) => Exposure::Network,
        }
    }

    /// `None` means that the reader has recorded a problem.
    pub(crate) fn read(
        kind: Transport,
        options: TransportOptions,
        reader: &mut Reader,
    ) -> Option<Self> {
        let capacity = Capacity::read(&options, reader);
        let binding = match kind {
            #[cfg(feature = "stdio")]
            Transport::Stdio => {
                #[cfg(feature = "http")]
                if !options.routes.is_empty() {
                    tracing::info!("This server's routes are served only over HTTP");
                }
                Some(Binding::Stdio)
            }
            #[cfg(feature = "http")]
            Transport::Http => HttpSettings::read(options.http, options.routes, reader)
                .map(|http| Binding::Http(Box::new(http))),
            #[cfg(not(all(feature = "stdio", feature = "http")))]
            absent => {
                let feature = format!("{absent:?}").to_lowercase();
                reader.problem(format!(
                    "this server was built without the `{feature}` feature of mcp-runtime; \
                     enable it, or set MCP_TRANSPORT to another transport"
                ));
                None
            }
        };
        binding.map(|binding| Self {
            binding,
            capacity,
            obeys_signals: options.shutdown.is_none(),
            shutdown: options.shutdown.unwrap_or_default(),
            store: None,
        })
    }
}

/// How much a server takes on, and how long it may take to finish it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    pub(super) message_bytes: usize,
    pub(super) buffered_bytes: usize,
    pub(super) calls: u32,
    #[cfg_attr(not(feature = "http"), expect(dead_code))]
    pub(super) calls_per_caller: Option<u32>,
    pub(super) grace: Duration,
}

impl Default for Capacity {
    fn default() -> Self {
        Self {
            message_bytes: 4 << 20,
            buffered_bytes: DEFAULT_BUFFERED_BYTES,
            calls: 1024,
            calls_per_caller: None,
            grace: Duration::from_secs(10),
        }
    }
}

impl Capacity {
    pub(crate) fn read(options: &TransportOptions, reader: &mut Reader) -> Self {
        if options.max_body_bytes == Some(0) {
            reader.problem("max_body_bytes must not be 0");
        }
        if options.max_concurrent_calls == Some(0) {
            reader.problem("max_concurrent_calls must not be 0");
        }
        let default = Self::default();
        Self {
            message_bytes: options
                .max_body_bytes
                .or_else(|| reader.optional("MCP_MAX_BODY_BYTES").map(NonZeroUsize::get))
                .unwrap_or(default.message_bytes),
            buffered_bytes: reader
                .optional("MCP_MAX_BUFFERED_BYTES")
                .map_or(default.buffered_bytes, NonZeroUsize::get),
            calls_per_caller: reader
                .optional("MCP_MAX_CALLS_PER_CALLER")
                .map(NonZeroU32::get),
            calls: options
                .max_concurrent_calls
                .or_else(|| {
                    reader
                        .optional("MCP_MAX_CONCURRENT_CALLS")
                        .map(NonZeroU32::get)
                })
                .unwrap_or(default.calls),
            grace: options
                .shutdown_grace
                .or_else(|| {
                    reader
                        .optional("MCP_SHUTDOWN_GRACE_MS")
                        .map(Duration::from_millis)
                })
                .unwrap_or(default.grace),
        }
    }
}
