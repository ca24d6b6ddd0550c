//! The page that shows a tool's result, and what it may reach.

use std::fmt;

use serde_json::{Value, json};

/// Each in our spelling and the extension's.
const PERMISSIONS: [(&str, &str); 4] = [
    ("camera", "camera"),
    ("microphone", "microphone"),
    ("geolocation", "geolocation"),
    ("clipboard_write", "clipboardWrite"),
];

/// A web page that a host shows with the result of a [`Tool`](crate::Tool).
///
/// It can reach no network and no device unless it says so. An origin is `https`, `wss`, `http` or
/// `ws` and a host, with no path, such as `https://api.example.com` or `https://*.example.com`.
/// Anything else stops start-up, and so do an unknown permission and a page with no HTML.
///
/// ```
/// use mcp_runtime::View;
///
/// let map = View::html("<!doctype html><h1>Map</h1>")
///     .connect(["https://api.example.com"])
///     .permissions(["geolocation"]);
/// ```
#[derive(Clone)]
#[must_use]
pub struct View {
    pub(crate) file_name: &'static str,
    pub(crate) html: String,
    /// The built-in table, which must be told how to page its tool.
    pub(crate) is_table: bool,
    /// What it may reach and use, as the extension's `_meta.ui`.
    pub(crate) allowed: Value,
    /// What is wrong with it, which start-up reports.
    pub(crate) problem: Option<String>,
}

impl View {
    /// Adds origins that `fetch` and WebSockets may reach.
    pub fn connect(self, origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.allow("connectDomains", origins)
    }

    /// Adds origins of scripts, styles, images, fonts and media.
    pub fn load(self, origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.allow("resourceDomains", origins)
    }

    /// Adds origins of frames inside the page.
    pub fn frames(self, origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.allow("frameDomains", origins)
    }

    /// Asks the host for any of `camera`, `microphone`, `geolocation` and `clipboard_write`.
    pub fn permissions(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for name in names.into_iter().map(Into::<String>::into) {
            let mut known = PERMISSIONS.into_iter();
            match known.find(|(ours, theirs)| name == *ours || name == *theirs) {
                Some((_, theirs)) => self.allowed["permissions"][theirs] = json!({}),
                None => {
                    let known = PERMISSIONS.map(|(ours, _)| ours).join(", ");
                    self.problem = Some(format!("{name:?} is none of the permissions {known}"));
                }
            }
        }
        self
    }

    fn allow(mut self, list: &str, origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for written in origins.into_iter().map(Into::<String>::into) {
            let origin = written.trim().trim_end_matches('/').to_ascii_lowercase();
            if !is_origin(&origin) {
                self.problem = Some(format!(
                    "{written:?} is not an origin; write a scheme and a host with no path"
                ));
                continue;
            }
            match &mut self.allowed["csp"][list] {
                Value::Array(known) => known.push(origin.into()),
                absent => *absent = json!([origin]),
            }
        }
        self
    }
}

impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View")
            .field("allowed", &self.allowed)
            .finish_non_exhaustive()
    }
}

/// A host copies an origin into a security policy, where anything else would mean something else.
fn is_origin(text: &str) -> bool {
    let Some((scheme, authority)) = text.split_once("://") else {
        return false;
    };
    let authority = authority.strip_prefix("*.").unwrap_or(authority);
    let (host, port) = authority.split_once(':').unwrap_or((authority, "443"));
    let is_in_label = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    let is_label = |label: &str| !label.is_empty() && label.bytes().all(is_in_label);
    matches!(scheme, "https" | "wss" | "http" | "ws")
        && host.split('.').all(is_label)
        && port.parse::<u16>().is_ok()
}
