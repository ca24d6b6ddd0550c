//! Where a server is, and how to reach it in whichever era it speaks.

use std::{
    process::{Command, Stdio},
    time::Duration,
};

use reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};

use super::{ConnectError, Connection, Options, Process, process::lead_own_group};
use crate::handler::context::Era;

/// Long enough for a launcher to install the server first.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) enum Target<'a> {
    /// Makes the command of a stdio server, once for each attempt.
    Command(&'a (dyn Fn() -> Command + Send + Sync)),
    Url(&'a Remote),
}

impl Target<'_> {
    pub async fn connect(
        &self,
        options: &Options,
    ) -> Result<(Connection, Option<Process>), ConnectError> {
        let attempts = async {
            match self.attempt(options).await {
                // Some legacy servers exit, or answer nonsense, when they meet the modern probe.
                Err(_) if options.era.is_none() => {
                    let mut legacy = options.clone();
                    legacy.era = Some(Era::Legacy);
                    self.attempt(&legacy).await
                }
                outcome => outcome,
            }
        };
        let seconds = HANDSHAKE_TIMEOUT.as_secs();
        tokio::time::timeout(HANDSHAKE_TIMEOUT, attempts)
            .await
            .map_err(|_| ConnectError::new(format!("the server did not answer in {seconds} s")))?
    }

    async fn attempt(
        &self,
        options: &Options,
    ) -> Result<(Connection, Option<Process>), ConnectError> {
        match self {
            Self::Url(remote) => Ok((Connection::over_http(remote, options).await?, None)),
            Self::Command(command) => spawn(command(), options).await,
        }
    }
}

async fn spawn(
    mut command: Command,
    options: &Options,
) -> Result<(Connection, Option<Process>), ConnectError> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    lead_own_group(&mut command);
    let mut process = Process::spawn(command, &options.observer)?;
    let (stdout, stdin) = process
        .take_pipes()
        .ok_or_else(|| ConnectError::new("the server's process has no stdin or stdout"))?;
    match Connection::over_streams(stdout, stdin, options).await {
        Ok(connection) => Ok((connection, Some(process))),
        Err(mut error) => {
            error.exit_code = process.finish().await.and_then(|status| status.code());
            Err(error)
        }
    }
}

/// An HTTP endpoint, and the headers that every request to it carries.
#[derive(Debug, Clone)]
pub(crate) struct Remote {
    pub url: Url,
    pub headers: HeaderMap,
    pub http: reqwest::Client,
}

impl Remote {
    pub fn new(url: &str, headers: &[(String, String)]) -> Result<Self, ConnectError> {
        let url = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                ConnectError::new("the URL must look like http://host:port/mcp or https://host/mcp")
            })?;

        // A redirect would carry the headers, and so the credentials, to another place.
        let mut http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        // What is sent must not depend on the features that `upstream` turns on. A proxy that
        // compresses an event stream would also hold its events back.
        http = http.no_gzip().http1_only();
        if url.scheme() == "http" {
            // Loading the system's certificates is slow, and fails where there are none.
            http = http.tls_certs_only([]);
        }
        if matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")) {
            http = http.no_proxy();
        }
        let http = http
            .build()
            .map_err(|error| ConnectError::new(format!("cannot set up HTTP: {error}")))?;

        let mut parsed = HeaderMap::new();
        for (name, value) in headers {
            let invalid = || ConnectError::new("a header has a character that HTTP does not allow");
            let mut value = HeaderValue::try_from(value).map_err(|_| invalid())?;
            value.set_sensitive(true);
            parsed.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
        }
        Ok(Self {
            url,
            headers: parsed,
            http,
        })
    }
}
