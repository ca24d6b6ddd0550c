//! The rules for a client's redirect URIs.

use url::Url;

const LOOPBACK_ORIGINS: [&str; 3] = ["http://127.0.0.1", "http://[::1]", "http://localhost"];
/// A browser handles these itself, or they lead to the network by another name. Any other scheme
/// belongs to an application on the person's device, as `cursor` does.
const REFUSED_SCHEMES: [&str; 16] = [
    "about",
    "blob",
    "data",
    "file",
    "filesystem",
    "firefox",
    "ftp",
    "googlechrome",
    "googlechromes",
    "intent",
    "javascript",
    "microsoft-edge",
    "vbscript",
    "view-source",
    "ws",
    "wss",
];

pub(super) const RULE: &str = "a redirect URI must use https, http with 127.0.0.1, [::1] or \
    localhost, or an application's own scheme, and must have no fragment or user name";

/// Where a code goes.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Destination {
    Loopback,
    /// The host, in ASCII, so that no other alphabet can imitate a name.
    Website(String),
    /// The scheme.
    Application(String),
}

/// `None` if no code may be sent there.
pub(super) fn destination(uri: &str) -> Option<Destination> {
    // Parsers disagree about a backslash, and drop blanks.
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'\\' | b'#');
    let url = Url::parse(uri).ok().filter(|_| uri.bytes().all(is_plain))?;
    if !url.username().is_empty() || url.password().is_some() || url.cannot_be_a_base() {
        return None;
    }
    match url.scheme() {
        _ if without_port(uri).is_some() => Some(Destination::Loopback),
        // A browser takes `https:path` for a path on the site that it is at.
        "https" if !uri.starts_with("https://") => None,
        "https" => Some(Destination::Website(url.host_str()?.to_owned())),
        scheme if REFUSED_SCHEMES.contains(&scheme) => None,
        // Such as `x-safari-https`, and the schemes that a site can claim.
        scheme if scheme.contains("http") || scheme.starts_with("web+") => None,
        scheme => Some(Destination::Application(scheme.to_owned())),
    }
}

/// They must be the same text, but for the port of a loopback address (RFC 8252, 7.3).
pub(super) fn matches(registered: &str, requested: &str) -> bool {
    registered == requested
        || without_port(registered).is_some_and(|parts| Some(parts) == without_port(requested))
            && destination(requested).is_some()
}

/// What comes before and after the port of a loopback URI.
fn without_port(uri: &str) -> Option<(&'static str, &str)> {
    let split = |origin| Some((origin, uri.strip_prefix(origin)?));
    let (origin, rest) = LOOPBACK_ORIGINS.into_iter().find_map(split)?;
    let (port, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let is_number = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit());
    (port.is_empty() || port.strip_prefix(':').is_some_and(is_number)).then_some((origin, path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_goes_only_to_https_loopback_or_an_application() {
        let website = |host: &str| Some(Destination::Website(host.into()));
        let application = |scheme: &str| Some(Destination::Application(scheme.into()));
        for (uri, expected) in [
            ("https://app.test/back?a=b", website("app.test")),
            ("https://%D0%B0pp.test/", website("xn--pp-6kc.test")),
            ("http://localhost:7/back", Some(Destination::Loopback)),
            ("http://[::1]", Some(Destination::Loopback)),
            ("cursor://anysphere.cursor/back", application("cursor")),
            ("com.example.app:/back", application("com.example.app")),
        ] {
            assert_eq!(destination(uri), expected, "{uri}");
        }
        for uri in [
            "http://app.test/back",
            "HTTP://app.test/back",
            "http://localhost.app.test/",
            "http://localhost:80@app.test/",
            "http://localhost:99999/",
            "https://good.test@app.test/",
            "https://good.test\\@app.test/",
            "https:app.test/back",
            "https://app.test/#",
            "https://app.test/\r\nset-cookie:a",
            "JavaScript://app.test/%0aalert(1)",
            "java\tscript://app.test/",
            "data:text/html,hello",
            "mailto:someone@app.test",
            "file:///back",
            "x-safari-https://app.test/back",
            "web+notes://back",
            "//app.test/back",
            "",
        ] {
            assert_eq!(destination(uri), None, "{uri}");
        }
    }
}
