//! Where the description says that an operation is served.

use serde_json::Value;

use super::{entries, members, values::MAX_LISTED, word};

const MAX_SERVERS: usize = 100;
const MAX_VARIABLES: usize = 16;

/// A server's URL, which may be relative or keep a `{variable}` that has no default.
pub(in crate::openapi) struct ServerUrl(String);

impl ServerUrl {
    /// The best of the operation's own servers, or else of its path's, or else of the description's.
    pub(super) fn of(operation: &Value, of_path: &Value, root: &Value) -> Self {
        let lists = [&operation["servers"], of_path, &root["servers"]];
        let mut lists = lists.into_iter().map(entries);
        let Some(servers) = lists.find(|servers| !servers.is_empty()) else {
            return Self::of_swagger(root, operation);
        };
        let urls = servers.iter().take(MAX_SERVERS).filter_map(Self::read);
        let best = urls.min_by_key(|url| (url.absolute().is_none(), !url.has_scheme("https://")));
        best.unwrap_or(Self(String::new()))
    }

    fn read(server: &Value) -> Option<Self> {
        let mut url = word(&server["url"])?;
        for (name, variable) in members(&server["variables"]).take(MAX_VARIABLES) {
            let mut offered = entries(&variable["enum"]).iter().take(MAX_LISTED);
            let offers_https = offered.any(|choice| choice == "https");
            let value = match variable["default"].as_str() {
                Some("http") if offers_https => Some("https".to_owned()),
                Some(text) => Some(text.trim().to_owned()),
                None => word(&variable["default"]),
            };
            if let Some(value) = value {
                url = url.replacen(&format!("{{{name}}}"), &value, 4);
            }
        }
        if url.starts_with("//") {
            url.insert_str(0, "https:");
        }
        Some(Self(url))
    }

    fn of_swagger(root: &Value, operation: &Value) -> Self {
        let schemes = entries(operation.get("schemes").unwrap_or(&root["schemes"]));
        let offers = |scheme: &str| {
            schemes
                .iter()
                .take(MAX_LISTED)
                .any(|offered| offered == scheme)
        };
        let scheme = match offers("http") && !offers("https") {
            true => "http",
            false => "https",
        };
        let origin = word(&root["host"]).map(|host| format!("{scheme}://{host}"));
        let path = root["basePath"].as_str().unwrap_or_default();
        let path = path.trim_start_matches('/');
        Self(format!("{}/{path}", origin.unwrap_or_default()))
    }

    /// The URL, if requests can be sent to it as it is.
    pub fn absolute(&self) -> Option<&str> {
        let is_http = self.has_scheme("https://") || self.has_scheme("http://");
        (is_http && !self.0.contains('{')).then_some(&self.0)
    }

    /// Its path without a leading slash, such as `api/v1`.
    pub fn base_path(&self) -> &str {
        let url = self.0.split(['?', '#']).next().unwrap_or_default();
        let after_scheme = url.split_once("://").map(|(_, rest)| rest);
        let rest = after_scheme.unwrap_or(url);
        let (first, others) = rest.split_once('/').unwrap_or((rest, ""));
        // Some descriptions leave out the scheme before a host, or have a variable for the origin.
        let is_origin = after_scheme.is_some() || first.contains(['.', ':', '{']);
        if is_origin || first.is_empty() {
            others
        } else {
            rest
        }
    }

    fn has_scheme(&self, scheme: &str) -> bool {
        let start = self.0.get(..scheme.len());
        start.is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    }
}
