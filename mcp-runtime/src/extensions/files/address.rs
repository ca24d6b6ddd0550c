//! Where a link points: at the MCP endpoint itself, with one query parameter.

use http::{
    HeaderMap,
    header::{FORWARDED, HOST, VIA},
    uri::Authority,
};

use crate::{config::address::is_loopback, handler::context::CallContext};

pub(super) const DOWNLOAD: &str = "download";
pub(super) const UPLOAD: &str = "upload";

pub(super) struct Address {
    public_url: Option<String>,
    path: String,
}

impl Address {
    pub fn new(public_url: Option<&str>, path: &str) -> Self {
        let with_path = |url: &str| {
            let origin = url.trim().trim_end_matches('/');
            match origin.matches('/').count() > 2 {
                true => url.trim().to_owned(),
                false => format!("{origin}{path}"),
            }
        };
        Self {
            public_url: public_url.map(with_path),
            path: path.to_owned(),
        }
    }

    pub fn link(
        &self,
        context: &CallContext,
        parameter: &str,
        id: &str,
    ) -> Result<String, &'static str> {
        let direct = || {
            let host = direct_host(headers(context)?)?;
            Some(format!("http://{host}{}", self.path))
        };
        let endpoint = self.public_url.clone().or_else(direct).ok_or(
            "this server does not know its own address (its operator must set MCP_PUBLIC_URL)",
        )?;
        let separator = if endpoint.contains('?') { '&' } else { '?' };
        Ok(format!("{endpoint}{separator}{parameter}={id}"))
    }

    /// A proxy or a tunnel may leave no trace in a request, so a link that rests on one says so.
    pub fn notice(&self) -> Option<&'static str> {
        self.public_url.is_none().then_some(
            "The link works only on the server's own machine. If the user is elsewhere, they must \
             not open it, and the server's operator must set MCP_PUBLIC_URL.",
        )
    }
}

#[cfg(feature = "http")]
fn headers(context: &CallContext) -> Option<&HeaderMap> {
    let origin = &context.request().origin;
    // No client of MCP speaks HTTP/1.0, but nginx does, and by default it rewrites `Host`.
    origin.headers.as_deref().filter(|_| !origin.is_http_1_0)
}

#[cfg(not(feature = "http"))]
fn headers(_: &CallContext) -> Option<&HeaderMap> {
    None
}

/// The host of a request that seems to have come straight from this machine. Of any other request, neither the
/// scheme nor the path that its client used is known.
fn direct_host(headers: &HeaderMap) -> Option<Authority> {
    let is_forwarded = headers
        .keys()
        .any(|name| name == FORWARDED || name == VIA || name.as_str().starts_with("x-forwarded-"));
    let host = Authority::try_from(headers.get(HOST)?.as_bytes()).ok()?;
    let is_local = is_loopback(host.host().trim_matches(['[', ']']));
    (is_local && !is_forwarded && !host.as_str().contains('@')).then_some(host)
}

/// The decoded value of a parameter in a query.
pub(super) fn parameter(query: &str, name: &str) -> Option<String> {
    let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    let (_, value) = pairs.find(|(key, _)| *key == name)?;
    let value = percent_encoding::percent_decode_str(value);
    Some(value.decode_utf8_lossy().into_owned())
}

/// Whether this is the query of a link.
pub(crate) fn is_link(query: &str) -> bool {
    let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    pairs.any(|(key, _)| key == DOWNLOAD || key == UPLOAD)
}
