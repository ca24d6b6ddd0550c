//! A route's method and path, and who may use it.

use std::sync::Arc;

use crate::handler::scope;

const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];

/// A method and a path, such as `"POST /webhooks/payments"`, and who may send a request there. Give
/// it to [`Server::route`](crate::Server::route).
///
/// There are two ways to make one, [`public`](Self::public) and
/// [`authenticated`](Self::authenticated), so no route is open by accident.
///
/// - The method is `GET`, `POST`, `PUT`, `PATCH` or `DELETE`. A `GET` route also answers `HEAD`.
/// - A segment of the path has letters, digits and `-._~`, or is a parameter such as `{id}`, which
///   takes any one segment. A final `/` makes no difference, here or in a request.
/// - The server does not start if a route is malformed, if one request could fit two routes, or if a
///   route would take one of the server's own paths, such as the endpoint's or `/health`.
///
/// ```
/// use mcp_runtime::routes::Route;
///
/// let webhook = Route::public("POST /webhooks/payments").requires(["WEBHOOK_SECRET"]);
/// let invoice = Route::authenticated("GET /invoices/{id}").scopes(["invoices:read"]);
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Server::route`"]
pub struct Route {
    /// The method and the path, as the log and the audit file have them.
    pub(crate) name: Arc<str>,
    pub(crate) method: String,
    path: String,
    pub(crate) needs_caller: bool,
    pub(crate) scopes: Vec<String>,
    pub(crate) requires: Vec<String>,
    pub(crate) is_masked: bool,
}

impl Route {
    /// A route for anyone who can reach the server, such as a webhook. Its handler must check for
    /// itself who sent a request, so it also gets the `Authorization` header.
    ///
    /// It has no rate, because anyone could use that up and lock the real sender out. All public routes
    /// together get an eighth of `MCP_MAX_CONCURRENT_CALLS` and of `MCP_MAX_BUFFERED_BYTES`. Those are
    /// counted apart, so strangers take nothing from callers. A body counts only as it arrives, but strangers
    /// who really send that much can fill the room, so limit each address in your proxy.
    pub fn public(method_and_path: &str) -> Self {
        Self::new(method_and_path, false)
    }

    /// A route for the callers of the MCP endpoint, who bring the same key or token.
    ///
    /// A request counts as one of the caller's calls, against the same rates, caps and shares.
    /// With authentication off, the route is as open as the endpoint, and has no caller.
    pub fn authenticated(method_and_path: &str) -> Self {
        Self::new(method_and_path, true)
    }

    /// The scopes that a caller needs besides `MCP_REQUIRED_SCOPES`. One who lacks any gets 403. A
    /// public route with scopes stops start-up.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Keys of the configuration without which the handler does not run. The server still starts,
    /// with a warning, and the route answers 503. A key that the configuration lacks stops start-up.
    pub fn requires(mut self, keys: impl IntoIterator<Item: Into<String>>) -> Self {
        self.requires.extend(keys.into_iter().map(Into::into));
        self
    }

    /// With `false`, the route's [`Response`](super::Response) goes out byte for byte, even if it
    /// holds a secret of the server. Its errors and its log lines are still masked.
    pub fn mask(mut self, is_masked: bool) -> Self {
        self.is_masked = is_masked;
        self
    }

    fn new(method_and_path: &str, needs_caller: bool) -> Self {
        let text = method_and_path.trim();
        let (method, path) = text.split_once(char::is_whitespace).unwrap_or(("", text));
        let method = method.to_ascii_uppercase();
        let path = path.trim_start().to_owned();
        Self {
            name: format!("{method} {path}").trim_start().into(),
            method,
            path,
            needs_caller,
            scopes: Vec::new(),
            requires: Vec::new(),
            is_masked: true,
        }
    }

    /// What is wrong with it, whatever the server's other routes are.
    pub(crate) fn check(&self) -> Result<(), String> {
        if !METHODS.contains(&&*self.method) || !self.path.starts_with('/') {
            let methods = METHODS.join(", ");
            return Err(format!(
                "write one of {methods} and then a path, as in \"POST /webhooks/payments\""
            ));
        }
        let is_plain = |text: &str| {
            let is_allowed = |sign: char| sign.is_ascii_alphanumeric() || "-._~".contains(sign);
            !text.is_empty() && text.chars().all(is_allowed)
        };
        let mut names = Vec::new();
        for segment in segments(&self.path) {
            let name = parameter(segment);
            if !is_plain(name.unwrap_or(segment)) {
                return Err(format!(
                    "its segment {segment:?} must have only letters, digits and `-._~`, or be a \
                     parameter such as {{id}}"
                ));
            }
            if name.is_some_and(|name| names.contains(&name)) {
                return Err(format!("it has {segment} twice; rename one"));
            }
            names.extend(name);
        }
        if !self.needs_caller && !self.scopes.is_empty() {
            let advice = "it is public, so nobody has scopes there; use `Route::authenticated`";
            return Err(advice.to_owned());
        }
        scope::check(&self.scopes)
    }

    pub(crate) fn takes(&self, method: &str) -> bool {
        self.method == method || (self.method == "GET" && method == "HEAD")
    }

    pub(crate) fn may_write(&self) -> bool {
        self.method != "GET"
    }

    /// The value of each parameter as it was sent, if the path of a request is this route's.
    pub(crate) fn parameters_of(&self, path: &str) -> Option<Vec<(String, String)>> {
        let mut given = segments(Some(path).filter(|path| path.starts_with('/'))?);
        let mut parameters = Vec::new();
        for segment in segments(&self.path) {
            let value = given.next().filter(|value| !value.is_empty())?;
            match parameter(segment) {
                Some(name) => parameters.push((name.to_owned(), value.to_owned())),
                None if segment == value => {}
                None => return None,
            }
        }
        given.next().is_none().then_some(parameters)
    }

    /// Whether one request could fit both.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let may_be_alike = |(ours, theirs)| {
            ours == theirs || parameter(ours).is_some() || parameter(theirs).is_some()
        };
        self.method == other.method
            && segments(&self.path).count() == segments(&other.path).count()
            && (segments(&self.path).zip(segments(&other.path))).all(may_be_alike)
    }

    /// Its path for axum, without a final `/`. Each parameter is named after its place, because axum
    /// refuses two names in one.
    pub(crate) fn router_path(&self) -> String {
        let written = |(place, segment)| match parameter(segment) {
            Some(_) => format!("/{{segment{place}}}"),
            None => format!("/{segment}"),
        };
        segments(&self.path).enumerate().map(written).collect()
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.strip_suffix('/').unwrap_or(path).split('/').skip(1)
}

fn parameter(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_letter_case_and_a_final_slash_make_no_difference() {
        for text in ["POST /a/{id}", " post \t /a/{id}/\r\n"] {
            let route = Route::public(text);
            assert_eq!(route.check(), Ok(()));
            assert!(route.takes("POST") && !route.takes("HEAD"));
            for path in ["/a/x%20y", "/a/x%20y/"] {
                let expected = vec![("id".to_owned(), "x%20y".to_owned())];
                assert_eq!(route.parameters_of(path), Some(expected));
            }
            for path in ["/a", "/a/", "/a//", "/a/b/c", "/A/b", "a/a/b"] {
                assert_eq!(route.parameters_of(path), None, "{path}");
            }
        }
    }

    #[test]
    fn two_routes_overlap_exactly_if_some_path_fits_both() {
        let all_of = |words: &[&str]| {
            let mut paths = vec!["/".to_owned()];
            for first in words {
                paths.push(format!("/{first}"));
                paths.extend(words.iter().map(|second| format!("/{first}/{second}")));
            }
            paths
        };
        let routes = all_of(&["a", "b", "{x}"]).into_iter();
        let routes: Vec<_> = routes
            .map(|path| Route::public(&format!("GET {path}")))
            .collect();
        let paths = all_of(&["a", "b", "c"]);
        for one in &routes {
            for other in &routes {
                let fits_both = |path: &String| {
                    one.parameters_of(path).is_some() && other.parameters_of(path).is_some()
                };
                let expected = paths.iter().any(fits_both);
                assert_eq!(one.overlaps(other), expected, "{one:?} {other:?}");
            }
        }
    }
}
