//! The URLs that name this server and its issuer.

use axum::http::Uri;

use crate::config::Reader;

/// An absolute `http` or `https` URL.
#[derive(Clone)]
pub(super) struct WebUrl {
    /// As it was written.
    pub(super) text: String,
    /// The scheme and the authority, in lower case and without the scheme's usual port.
    pub(super) origin: String,
    /// Without a final `/`.
    pub(super) path: String,
}

impl WebUrl {
    /// The program's choice or else the variable. One that is not valid is recorded as a problem.
    pub(super) fn read(chosen: Option<String>, key: &str, reader: &mut Reader) -> Option<Self> {
        let url = Self::parse(&chosen.or_else(|| reader.optional(key))?);
        if url.is_none() {
            reader.problem(format!(
                "{key} is not valid: expected a URL that starts with https:// or http://, with no \
                 user name and no `#`"
            ));
        }
        url
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let uri: Uri = text.parse().ok()?;
        let scheme = uri.scheme_str()?;
        let usual_port = match scheme {
            "http" => ":80",
            "https" => ":443",
            _ => return None,
        };
        let authority = uri.authority()?.as_str();
        let authority = authority.strip_suffix(usual_port).unwrap_or(authority);
        (!text.contains('#') && !authority.contains('@')).then(|| Self {
            text: text.to_owned(),
            origin: format!("{scheme}://{authority}").to_ascii_lowercase(),
            path: uri.path().trim_end_matches('/').to_owned(),
        })
    }

    /// Whether `other` is this URL, as clients normalize them: the case of the host, the usual port
    /// and a final `/` do not count.
    pub(super) fn is_spelled(&self, other: &str) -> bool {
        let is_same = |other: Self| other.origin == self.origin && other.path == self.path;
        self.text == other
            || !self.text.contains('?')
                && !other.contains('?')
                && Self::parse(other).is_some_and(is_same)
    }
}

#[cfg(feature = "oauth")]
impl WebUrl {
    pub(super) fn is_https(&self) -> bool {
        self.origin.starts_with("https:")
    }

    pub(super) fn is_loopback(&self) -> bool {
        let uri = self.origin.parse::<Uri>().unwrap_or_default();
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        crate::config::address::is_loopback(host)
    }

    pub(super) fn is_open_to_eavesdroppers(&self) -> bool {
        !self.is_https() && !self.is_loopback()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_its_whole_self_in_any_spelling() {
        let spellings = [
            "https://notes.test/mcp",
            "HTTPS://Notes.Test/mcp/",
            "https://notes.test:443/mcp",
        ];
        for ours in spellings.map(|text| WebUrl::parse(text).unwrap()) {
            assert!(spellings.iter().all(|theirs| ours.is_spelled(theirs)));
            for theirs in [
                "https://notes.test",
                "https://notes.test/MCP",
                "https://notes.test/mcp/other",
                "https://notes.test/mcp?tenant=2",
                "https://notes.test:8443/mcp",
                "https://notes.test:80/mcp",
                "http://notes.test/mcp",
                "http://notes.test:443/mcp",
                "",
            ] {
                assert!(!ours.is_spelled(theirs), "{theirs}");
            }
        }
    }
}
