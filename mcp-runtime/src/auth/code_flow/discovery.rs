//! From a server's URL to its issuer's endpoints, by RFC 9728 and then RFC 8414.

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::auth::{
    provider::{client::IssuerClient, discovery::places},
    resource::WELL_KNOWN,
    web_url::WebUrl,
};

pub(super) struct Discovered {
    /// The server's name, in its own spelling.
    pub(super) resource: String,
    pub(super) scopes: Vec<String>,
    pub(super) authorization: WebUrl,
    pub(super) token: WebUrl,
    pub(super) registration: Option<WebUrl>,
    issuer: String,
    names_itself: bool,
}

impl Discovered {
    pub(super) async fn of(url: &str, challenge: &str) -> Result<Self, String> {
        let server = WebUrl::parse(url).filter(|server| !server.is_open_to_eavesdroppers());
        let server = server.ok_or("a token is sent only over https, or to this machine")?;
        let WebUrl { origin, path, .. } = &server;
        let mut candidates = match parameter(challenge, "resource_metadata") {
            Some(named) => vec![named],
            None => [path, ""]
                .map(|path| format!("{origin}{WELL_KNOWN}{path}"))
                .to_vec(),
        };
        candidates.dedup();
        let is_about_server = |metadata: &Value| is_name_of(&metadata["resource"], &server);
        let resource = first_document(&candidates, &server, is_about_server).await;
        let resource = resource.map_err(|why| format!("the server names no issuer: {why}"))?;
        let issuer = resource["authorization_servers"][0].as_str();
        let issuer = checked(issuer.ok_or("the server names no issuer")?, &server)?;
        let is_about_issuer = |metadata: &Value| {
            (metadata["issuer"].as_str()).is_some_and(|name| issuer.is_spelled(name))
        };
        let metadata = first_document(&places(&issuer), &server, is_about_issuer).await;
        let metadata = metadata.map_err(|why| format!("the issuer has no metadata: {why}"))?;
        let list = |listed: &Value| Vec::<String>::deserialize(listed).unwrap_or_default();
        let methods = list(&metadata["code_challenge_methods_supported"]);
        if !methods.iter().any(|method| method == "S256") {
            return Err("the issuer does not say that it supports PKCE with S256".to_owned());
        }
        let endpoint = |name: &str| {
            let url = metadata[name].as_str();
            url.map(|url| checked(url, &server)).transpose()
        };
        let required = |name| endpoint(name)?.ok_or_else(|| format!("the issuer has no {name}"));
        let text = |text: &Value| text.as_str().unwrap_or_default().to_owned();
        Ok(Self {
            resource: text(&resource["resource"]),
            scopes: match parameter(challenge, "scope") {
                Some(scopes) => scopes.split_whitespace().map(str::to_owned).collect(),
                None => list(&resource["scopes_supported"]),
            },
            authorization: required("authorization_endpoint")?,
            token: required("token_endpoint")?,
            registration: endpoint("registration_endpoint")?,
            issuer: text(&metadata["issuer"]),
            names_itself: metadata["authorization_response_iss_parameter_supported"] == true,
        })
    }

    /// RFC 9207, so that a code of one issuer is never handed to another.
    pub(super) fn check_issuer(&self, named: Option<&str>) -> Result<(), String> {
        match named {
            Some(named) if named == self.issuer => Ok(()),
            None if !self.names_itself => Ok(()),
            _ => Err(format!("the answer did not come from {}", self.issuer)),
        }
    }
}

/// A server that could name any resource would get a token that is meant for another.
fn is_name_of(resource: &Value, server: &WebUrl) -> bool {
    let Some(resource) = resource.as_str().and_then(WebUrl::parse) else {
        return false;
    };
    let below = server.path.strip_prefix(&resource.path);
    resource.origin == server.origin
        && below.is_some_and(|below| below.is_empty() || below.starts_with('/'))
}

/// A URL that the server or its issuer has named. Only a server on this machine may name one without TLS.
fn checked(url: &str, server: &WebUrl) -> Result<WebUrl, String> {
    let is_safe = |url: &WebUrl| url.is_https() || (url.is_loopback() && server.is_loopback());
    let parsed = WebUrl::parse(url).filter(is_safe);
    parsed.ok_or_else(|| format!("it would use {url:?}, which is no https URL"))
}

async fn first_document(
    urls: &[String],
    server: &WebUrl,
    is_wanted: impl Fn(&Value) -> bool,
) -> Result<Value, String> {
    let mut faults = Vec::new();
    for url in urls {
        let place = checked(url, server)?;
        match IssuerClient::public(&place).get::<Value>(url).await {
            Ok(document) if is_wanted(&document) => return Ok(document),
            Ok(_) => faults.push(format!("{url} describes another server")),
            Err(fault) => faults.push(fault.to_string()),
        }
    }
    Err(faults.join("; "))
}

/// A parameter of `WWW-Authenticate`. Each is read in its turn, so none is found inside another's value.
fn parameter(challenge: &str, name: &str) -> Option<String> {
    let pair = Regex::new(r#"([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]+))"#).ok()?;
    let mut pairs = pair.captures_iter(challenge);
    let found = pairs.find(|pair| pair[1].eq_ignore_ascii_case(name))?;
    Some(found.get(2).or(found.get(3))?.as_str().replace('\\', ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_not_found_inside_another() {
        let challenge = r#"Bearer error_description="no \" scope=x", Scope = "a b", realm=mcp"#;
        assert_eq!(parameter(challenge, "scope").as_deref(), Some("a b"));
        assert_eq!(parameter(challenge, "realm").as_deref(), Some("mcp"));
        assert_eq!(parameter(challenge, "error"), None);
    }

    #[test]
    fn a_server_names_only_itself_and_only_safe_places() {
        let server = WebUrl::parse("https://notes.test/api/mcp").unwrap();
        for name in ["https://NOTES.test:443/api/mcp/", "https://notes.test"] {
            assert!(is_name_of(&name.into(), &server), "{name}");
        }
        for name in ["https://bank.test/api/mcp", "https://notes.test/ap", ""] {
            assert!(!is_name_of(&name.into(), &server), "{name}");
        }
        assert!(checked("https://login.test/authorize", &server).is_ok());
        for url in ["http://login.test/", "http://127.0.0.1/", "file:///a", "-a"] {
            assert!(checked(url, &server).is_err(), "{url}");
        }
    }
}
