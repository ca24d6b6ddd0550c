//! The client that each operation's requests are sent with.

use std::collections::HashMap;

use url::Url;

use super::{choices::Client, description::ServerUrl};
use crate::upstream::{Placement, Upstream};

pub(super) const NO_BASE_URL: &str =
    "it gives no absolute URL for the API; name one with `--base-url` or `.base_url(..)`";

/// There is one client for each base URL, so that tools share connections.
pub(super) struct Clients {
    /// The client for the URL that the operator or the author gave.
    given: Option<Upstream>,
    /// The given URL is only an origin, so the description's base path goes after it.
    keeps_base_path: bool,
    by_url: HashMap<String, Upstream>,
}

impl Clients {
    pub fn new(client: Client) -> Result<Self, String> {
        let keeps_base_path = matches!(&client, Client::At(url) if is_origin(url));
        let given = match client {
            Client::Described => None,
            Client::At(url) => Some(Upstream::new(&url).map_err(|error| error.to_string())?),
            Client::Own(upstream) => Some(upstream),
        };
        Ok(Self {
            given,
            keeps_base_path,
            by_url: HashMap::new(),
        })
    }

    /// The headers and query parameters that every request has already.
    pub fn occupied(&self) -> Vec<Placement> {
        self.given.iter().flat_map(Upstream::occupied).collect()
    }

    pub fn for_server(&mut self, server: &ServerUrl) -> Result<Upstream, String> {
        let url = match &self.given {
            None => server.absolute().ok_or(NO_BASE_URL)?.to_owned(),
            Some(given) if self.keeps_base_path => with_base_path(given.base_url(), server)?,
            Some(given) => return Ok(given.clone()),
        };
        if let Some(known) = self.by_url.get(&url) {
            return Ok(known.clone());
        }
        let upstream = Upstream::new(&url).map_err(|error| error.to_string())?;
        self.by_url.insert(url, upstream.clone());
        Ok(upstream)
    }
}

/// A URL that ends in a slash has a path, which lets the operator ask for the root.
fn is_origin(url: &str) -> bool {
    let address = url.trim().split(['?', '#']).next().unwrap_or_default();
    !address.ends_with('/') && Url::parse(url).is_ok_and(|url| url.path() == "/")
}

fn with_base_path(origin: &Url, server: &ServerUrl) -> Result<String, String> {
    let path = server.base_path();
    if path.contains('{') {
        return Err(format!(
            "its base path {path:?} has a variable with no default; give the base URL with its path"
        ));
    }
    let mut url = origin.clone();
    url.set_path(path);
    Ok(url.into())
}
