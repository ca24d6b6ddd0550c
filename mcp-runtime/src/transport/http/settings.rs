//! The program's HTTP options and the environment, merged and checked.

use std::num::{NonZeroU64, NonZeroUsize};
use std::sync::Arc;
use std::time::Duration;

use super::allowlist::{Hosts, Origins};
use super::options::{ErrorCallback, HttpOptions};
use super::route_table::RouteTable;
use super::sessions::SessionLimits;
use crate::auth::{Authenticator, METADATA_PATH};
use crate::config::Reader;
use crate::config::address::{self, is_plain_path};
use crate::mask::Masker;

const DEFAULT_PORT: u16 = 8080;
const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_SESSIONS: SessionLimits = SessionLimits {
    count: 1024,
    idle: Duration::from_secs(30 * 60),
};

pub(in crate::transport) struct HttpSettings {
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) path: String,
    pub(super) public_url: Option<String>,
    pub(super) health_path: Option<String>,
    /// `None` if the program left it open.
    chosen_ready_path: Option<Option<String>>,
    pub(super) origins: Origins,
    pub(super) hosts: Hosts,
    pub(super) auth: Arc<Authenticator>,
    pub(super) idle_timeout: Duration,
    pub(super) sessions: Option<SessionLimits>,
    pub(super) on_error: Option<ErrorCallback>,
    pub(super) masker: Masker,
    pub(super) routes: RouteTable,
}

impl HttpSettings {
    /// `None` means that the reader has recorded a problem.
    pub(in crate::transport) fn read(
        options: HttpOptions,
        routes: RouteTable,
        reader: &mut Reader,
    ) -> Option<Self> {
        let sessions = read_sessions(&options, reader);
        let path = options.path.unwrap_or_else(|| "/mcp".into());
        let health_path = options
            .health_path
            .unwrap_or_else(|| Some("/health".into()));
        let ready_path = options.ready_path.iter().flatten();
        for path in health_path.iter().chain(ready_path).chain([&path]) {
            if !is_plain_path(path) {
                reader.problem(format!(
                    "{path:?} cannot be served: a path starts with `/`, and has only letters, \
                     digits and `-._~/%`"
                ));
            }
        }
        let public_url =
            (options.auth.public_url.clone()).or_else(|| reader.optional("MCP_PUBLIC_URL"));
        let auth = Authenticator::read(options.auth, &path, reader);
        let is_open = auth.as_ref().is_some_and(Authenticator::is_disabled);

        let host = options.host.or_else(|| reader.optional("MCP_HTTP_HOST"));
        let default_host = if is_open { "127.0.0.1" } else { "0.0.0.0" };
        let host = host
            .as_deref()
            .unwrap_or(default_host)
            .trim()
            .trim_matches(['[', ']']);
        let is_loopback = address::is_loopback(host);
        if is_open && !is_loopback {
            reader.warn(format!(
                "Authentication is disabled on {host}: anyone who can reach it can call every tool"
            ));
        }
        let port = options.port.or_else(|| reader.optional("PORT"));
        let origins = options
            .allowed_origins
            .or_else(|| reader.list("MCP_ALLOWED_ORIGINS"));
        let origins = Origins::new(&origins.unwrap_or_default(), is_loopback, reader);
        let hosts = options
            .allowed_hosts
            .or_else(|| reader.list("MCP_ALLOWED_HOSTS"));
        let hosts = Hosts::new(&hosts.unwrap_or_default(), is_open && is_loopback, reader);
        let idle_timeout = options.idle_timeout.or_else(|| {
            reader
                .optional("MCP_HTTP_IDLE_TIMEOUT_MS")
                .map(milliseconds)
        });

        let settings = Self {
            host: host.to_owned(),
            port: port.unwrap_or(DEFAULT_PORT),
            path,
            public_url,
            health_path,
            chosen_ready_path: options.ready_path,
            origins,
            hosts,
            auth: Arc::new(auth?),
            idle_timeout: idle_timeout
                .unwrap_or(DEFAULT_IDLE_TIMEOUT)
                .min(LONGEST_TIMEOUT),
            sessions,
            on_error: options.on_error,
            masker: reader.masker().clone(),
            routes,
        };
        let paths: Vec<_> = settings.paths().collect();
        if let Some((_, path)) = paths
            .iter()
            .enumerate()
            .find(|(i, path)| paths[..*i].contains(path))
        {
            reader.problem(format!(
                "{path:?} is the path of two routes; move one of them"
            ));
        }
        if !settings.routes.is_empty() {
            settings.routes.check(&settings.reserved_paths(), reader);
        }
        Some(settings)
    }

    /// All that the server may answer by itself, on a port of its own or mounted.
    fn reserved_paths(&self) -> Vec<String> {
        let mut paths: Vec<_> = self.paths().map(str::to_owned).collect();
        paths.extend(self.ready_path(Some("/ready".into())));
        paths.extend(self.mounted_ready_path());
        paths.extend((self.auth.metadata_path()).map(|_| METADATA_PATH.to_owned()));
        paths
    }

    /// No two servers of one application share a health path, so none share this one.
    pub(super) fn mounted_ready_path(&self) -> Option<String> {
        let folder = (self.health_path.as_deref()).and_then(|path| path.strip_suffix("/health"));
        self.ready_path(folder.map(|folder| format!("{folder}/ready")))
    }

    /// The paths that belong to this server and no other.
    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        let ready_path = self.chosen_ready_path.as_ref().and_then(Option::as_deref);
        let others = [
            self.health_path.as_deref(),
            ready_path,
            self.auth.metadata_path(),
        ];
        let others = others.into_iter().flatten();
        #[cfg(feature = "sign-in")]
        let others =
            others.chain((self.auth.sign_in().into_iter()).flat_map(|sign_in| sign_in.paths()));
        others.chain([self.path.as_str()])
    }

    #[cfg(feature = "sign-in")]
    pub(in crate::transport) fn use_store(&self, store: &Arc<crate::store::ServerStore>) {
        if let Some(sign_in) = self.auth.sign_in() {
            sign_in.use_store(store.clone());
        }
    }

    /// Gives sign-in the server's store, and the server's calls their users' tokens.
    #[cfg(feature = "sign-in")]
    pub(in crate::transport) fn use_instance(&self, instance: &crate::service::Instance) {
        self.use_store(&instance.shared.store);
        if let Some(sign_in) = self.auth.sign_in() {
            crate::auth::sign_in::lend_tokens(sign_in, &instance.shared.services);
        }
    }

    /// The program's choice, or else `default` if no other route has that path.
    pub(super) fn ready_path(&self, default: Option<String>) -> Option<String> {
        let is_free = |path: &String| self.paths().all(|it| it.trim_end_matches('/') != path);
        (self.chosen_ready_path.clone()).unwrap_or_else(|| default.filter(is_free))
    }
}

/// As good as never, and safe to add to any instant.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

fn read_sessions(options: &HttpOptions, reader: &mut Reader) -> Option<SessionLimits> {
    let enabled = options
        .sessions
        .or_else(|| reader.flag("MCP_HTTP_SESSIONS"));
    let count = options.max_sessions.or_else(|| {
        reader
            .optional("MCP_HTTP_MAX_SESSIONS")
            .map(NonZeroUsize::get)
    });
    let idle = options.session_idle_timeout.or_else(|| {
        reader
            .optional("MCP_HTTP_SESSION_IDLE_MS")
            .map(milliseconds)
    });
    enabled.unwrap_or(false).then(|| SessionLimits {
        count: count.unwrap_or(DEFAULT_SESSIONS.count),
        idle: idle.unwrap_or(DEFAULT_SESSIONS.idle).min(LONGEST_TIMEOUT),
    })
}

fn milliseconds(count: NonZeroU64) -> Duration {
    Duration::from_millis(count.get())
}
