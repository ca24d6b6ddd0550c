//! The `Origin` and `Host` checks, which keep web pages and rebound names away from a server.

use std::net::IpAddr;

use axum::http::header::{HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};

use super::error::HttpError;
use crate::config::{Reader, address::is_loopback};

pub(super) struct Origins {
    hosts: Vec<String>,
    /// From `<scheme>://*` entries, for editor extensions, whose host names are random.
    schemes: Vec<String>,
    admits_loopback: bool,
}

impl Origins {
    pub(super) fn new(entries: &[String], admits_loopback: bool, reader: &mut Reader) -> Self {
        let mut origins = Self {
            hosts: Vec::new(),
            schemes: Vec::new(),
            admits_loopback,
        };
        for entry in entries {
            match entry.trim().strip_suffix("://*") {
                Some(scheme) if is_private_scheme(scheme) => origins.schemes.push(scheme.into()),
                _ => origins
                    .hosts
                    .extend(listed_host(entry, "MCP_ALLOWED_ORIGINS", reader)),
            }
        }
        origins
    }

    pub(super) fn check(&self, headers: &HeaderMap) -> Result<(), HttpError> {
        let mut origins = headers.get_all(ORIGIN).iter();
        if origins.all(|origin| origin.to_str().is_ok_and(|origin| self.admits(origin))) {
            return Ok(());
        }
        let message = "This Origin is not allowed; add its host name to MCP_ALLOWED_ORIGINS";
        Err(HttpError::new(StatusCode::FORBIDDEN, message))
    }

    fn admits(&self, origin: &str) -> bool {
        let Some((scheme, authority)) = origin.split_once("://") else {
            return false;
        };
        contains(&self.schemes, scheme)
            || host_of(authority).is_some_and(|host| {
                contains(&self.hosts, host) || (self.admits_loopback && is_loopback(host))
            })
    }
}

pub(super) enum Hosts {
    Any,
    Loopback,
    Listed(Vec<String>),
}

impl Hosts {
    /// `unguarded_loopback` is the set-up that DNS rebinding attacks.
    pub(super) fn new(entries: &[String], unguarded_loopback: bool, reader: &mut Reader) -> Self {
        let host = |entry: &String| listed_host(entry, "MCP_ALLOWED_HOSTS", reader);
        match entries {
            [] if unguarded_loopback => Self::Loopback,
            [] => Self::Any,
            _ => Self::Listed(entries.iter().filter_map(host).collect()),
        }
    }

    pub(super) fn check(&self, request: &Parts) -> Result<(), HttpError> {
        let admits: &dyn Fn(&str) -> bool = match self {
            Self::Any => return Ok(()),
            Self::Loopback => &is_loopback,
            Self::Listed(hosts) => &|host| contains(hosts, host),
        };
        // HTTP/2 and proxies name the host in the URI. Wherever it is named, it must pass.
        let headers = request
            .headers
            .get_all(HOST)
            .iter()
            .map(|host| host.to_str().ok());
        let target = request
            .uri
            .authority()
            .map(|authority| Some(authority.as_str()));
        let mut named = headers.chain(target).peekable();
        if named.peek().is_some() && named.all(|name| name.and_then(host_of).is_some_and(admits)) {
            return Ok(());
        }
        let message = "This Host is not allowed; add its name to MCP_ALLOWED_HOSTS";
        Err(HttpError::new(StatusCode::FORBIDDEN, message))
    }
}

fn contains(names: &[String], name: &str) -> bool {
    names.iter().any(|listed| listed.eq_ignore_ascii_case(name))
}

/// No web page has such a scheme, so admitting all of it does not admit the web.
fn is_private_scheme(scheme: &str) -> bool {
    !matches!(scheme, "http" | "https")
        && scheme.starts_with(|c: char| c.is_ascii_lowercase())
        && scheme
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "+-.".contains(c))
}

/// The host name of an entry, which people also write as a whole URL.
fn listed_host(entry: &str, setting: &str, reader: &mut Reader) -> Option<String> {
    let entry = entry.trim();
    let rest = entry.split_once("://").map_or(entry, |(_, rest)| rest);
    let authority = rest.split('/').next().unwrap_or(rest);
    let authority = authority.strip_suffix(":*").unwrap_or(authority);
    let host = if authority.parse::<IpAddr>().is_ok() {
        Some(authority)
    } else {
        host_of(authority)
    };
    if host.is_none() {
        reader.warn(format!(
            "{setting} has the entry {entry:?}, which admits nothing; list each host by its name"
        ));
    }
    host.map(str::to_owned)
}

/// The name in `host`, `host:port` or `[address]:port`. Anything else has none.
fn host_of(authority: &str) -> Option<&str> {
    let (host, port) = match authority.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']')?,
        None => authority.split_at(authority.find(':').unwrap_or(authority.len())),
    };
    let digits = if port.is_empty() {
        port
    } else {
        port.strip_prefix(':')?
    };
    let is_name = host
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-._:".contains(c));
    (is_name && !host.is_empty() && digits.chars().all(|c| c.is_ascii_digit())).then_some(host)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Source;

    fn origins(entries: &str, loopback: bool) -> (Origins, Vec<String>) {
        let mut reader = Reader::new(Source::from_values([]), crate::mask::Masker::default());
        let entries: Vec<_> = entries.split(',').map(String::from).collect();
        (
            Origins::new(&entries, loopback, &mut reader),
            reader.finish().unwrap(),
        )
    }

    #[test]
    fn an_entry_matches_by_host_name_however_it_is_written() {
        for entry in [
            "app.test",
            " APP.test:3000",
            "https://app.test/",
            "http://app.test:*",
        ] {
            let (origins, warnings) = origins(entry, false);
            assert_eq!(warnings, [""; 0]);
            assert!(origins.admits("https://app.test") && origins.admits("http://App.Test:81"));
            for other in [
                "https://app.test.other.test",
                "https://sub.app.test",
                "https://app.test@other.test",
                "https://other.test@app.test",
                "https://app.test:1@other.test",
                "https://other.test/app.test",
                "http://localhost",
                "app.test",
                "null",
                "",
            ] {
                assert!(!origins.admits(other), "{entry} admits {other}");
            }
        }
        for entry in ["::1", "[::1]", "http://[::1]:80"] {
            assert!(
                origins(entry, false).0.admits("http://[::1]:3000"),
                "{entry}"
            );
        }
    }

    #[test]
    fn only_a_lower_case_private_scheme_can_be_a_wildcard() {
        let (origins, warnings) = origins(
            "vscode-webview://*,http://*,https://*,HTTPS://*,Tauri://*,*,*.app.test",
            false,
        );
        assert!(origins.admits("vscode-webview://1a2b"));
        for origin in [
            "http://a.test",
            "https://a.app.test",
            "tauri://a",
            "https://*",
        ] {
            assert!(!origins.admits(origin), "{origin}");
        }
        assert_eq!(warnings.len(), 6, "{warnings:?}");
    }

    #[test]
    fn a_loopback_bind_admits_loopback_origins_only() {
        let (origins, _) = origins("app.test", true);
        for origin in [
            "http://localhost:6274",
            "http://127.0.0.2",
            "http://[::1]:1",
        ] {
            assert!(origins.admits(origin), "{origin}");
        }
        for origin in [
            "http://localhost.other.test",
            "http://127.0.0.1.other.test",
            "http://0.0.0.0",
        ] {
            assert!(!origins.admits(origin), "{origin}");
        }
    }
}
