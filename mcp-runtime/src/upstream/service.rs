//! What all requests to one API share.

use std::{
    error::Error,
    iter,
    sync::{Arc, OnceLock},
    time::Duration,
};

use reqwest::{Client, redirect};
use url::{Host, Url};

use super::{
    credential::Credential, hidden_url::HiddenUrl, response::Response, retry::Policy,
    template::Pair,
};
use crate::mask::Masker;

const USER_AGENT: &str = concat!("mcp-runtime/", env!("CARGO_PKG_VERSION"));
/// How much of one HTTP/2 reply may arrive before it is read.
const STREAM_WINDOW_BYTES: u32 = 512 * 1024;
/// The largest that the protocol allows. Replies that wait for room would fill a smaller window,
/// and stop all the others on their connection.
const CONNECTION_WINDOW_BYTES: u32 = (1 << 31) - 1;

#[derive(Clone)]
pub(super) struct Service {
    pub(super) base: Url,
    pub(super) hidden_url: Option<HiddenUrl>,
    pub(super) credential: Option<Credential>,
    pub(super) headers: Vec<Pair>,
    pub(super) timeout: Duration,
    pub(super) max_body_bytes: usize,
    pub(super) retry: Policy,
    pub(super) is_worth_retrying: fn(&Response) -> bool,
    /// For requests outside a call, which cannot reach the server's.
    pub(super) masker: Masker,
    /// Built on first use: that reads the system's certificates, and fails if there are none.
    client: Arc<OnceLock<Client>>,
}

impl Service {
    pub(super) fn new(base: Url) -> Self {
        Self {
            base,
            hidden_url: None,
            credential: None,
            headers: Vec::new(),
            timeout: Duration::from_secs(30),
            max_body_bytes: 25 * 1024 * 1024,
            retry: Policy::default(),
            is_worth_retrying: |_| true,
            masker: Masker::default(),
            client: Arc::default(),
        }
    }

    pub(super) fn client(&self) -> Result<&Client, String> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        // reqwest's policy is not told the method, and so cannot keep a write from becoming a read.
        let mut builder = Client::builder()
            .redirect(redirect::Policy::none())
            .http2_initial_stream_window_size(STREAM_WINDOW_BYTES)
            .http2_initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .user_agent(USER_AGENT);
        if self.base.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        if is_loopback(&self.base) {
            builder = builder.no_proxy();
        }
        let client = builder.build().map_err(|error| {
            let cause = root_cause(&error);
            format!("TLS could not be set up ({cause}); are CA certificates installed?")
        })?;
        Ok(self.client.get_or_init(|| client))
    }
}

/// A proxy would reach its own machine instead of ours.
pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

pub(super) fn root_cause(error: &reqwest::Error) -> String {
    let causes = iter::successors(error.source(), |&cause| cause.source());
    causes
        .last()
        .map_or_else(|| "no cause is known".into(), ToString::to_string)
}
