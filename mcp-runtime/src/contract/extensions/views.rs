//! Finds what would leave a view blank.

use std::collections::HashSet;

use serde_json::Value;

use super::loads::{self, Load};
use crate::{
    contract::{
        lint::{Finding, Severity},
        tool_json,
    },
    handler::tool::VIEW_MIME_TYPE,
};

/// The URI of a tool's view, under the extension's key or its older one.
pub(crate) fn uri_of(tool: &Value) -> Option<&str> {
    let meta = &tool["_meta"];
    (meta["ui"]["resourceUri"].as_str()).or(meta["ui/resourceUri"].as_str())
}

/// `content` is what reading the tool's view gave, with the page as its `text`.
pub(crate) fn check(tool: &Value, content: Result<Value, String>) -> Vec<Finding> {
    let finding = |severity, rule, message| Finding {
        severity,
        tool: tool_json::name(tool).to_owned(),
        path: uri_of(tool).unwrap_or_default().to_owned(),
        rule,
        message,
    };
    let content = match content {
        Ok(content) => content,
        Err(error) => {
            let message = format!("the view cannot be read: {error}");
            return vec![finding(Severity::Error, "view-missing", message)];
        }
    };
    let mut findings = Vec::new();
    let mime_type = content["mimeType"].as_str().unwrap_or_default();
    if mime_type.replace(' ', "") != VIEW_MIME_TYPE {
        let message = format!("the view's type is {mime_type:?}, and must be {VIEW_MIME_TYPE}");
        findings.push(finding(Severity::Error, "view-type", message));
    }
    let mut said = HashSet::new();
    for load in loads::find(content["text"].as_str().unwrap_or_default()) {
        let problem = blocked(&load, &content["_meta"]["ui"]["csp"]);
        if let Some(message) = problem.filter(|it| said.insert(it.clone())) {
            findings.push(finding(load.severity, "view-origin", message));
        }
    }
    findings
}

fn blocked(load: &Load<'_>, csp: &Value) -> Option<String> {
    let Some(origin) = Origin::of(load.url) else {
        let is_file = !load.url.contains(':') && !load.url.starts_with('#');
        return (is_file && load.severity == Severity::Error).then(|| {
            format!(
                "the view loads {:?}, but a view is one document with no files beside it: put the file into the page",
                load.url
            )
        });
    };
    let (field, key) = load.list;
    let declared = csp[field].as_array().into_iter().flatten();
    let mut declared = declared.filter_map(Value::as_str);
    (!declared.any(|source| origin.matches(source))).then(|| {
        format!(
            "the view reaches {}://{}, which it does not declare, so hosts block it: add it to `csp.{field}`, which is `view({key} = [..])` in mcp-runtime",
            origin.scheme,
            origin.authority.escape_debug()
        )
    })
}

struct Origin {
    scheme: String,
    /// Without the scheme's usual port.
    authority: String,
}

impl Origin {
    fn of(url: &str) -> Option<Self> {
        let url = url.to_ascii_lowercase();
        let (scheme, rest) = url.split_once("//")?;
        let (scheme, usual_port) = match scheme {
            "" | "https:" => ("https", ":443"),
            "wss:" => ("wss", ":443"),
            "http:" => ("http", ":80"),
            "ws:" => ("ws", ":80"),
            _ => return None,
        };
        let authority = rest.split(['/', '?', '#']).next()?;
        Some(Self {
            scheme: scheme.to_owned(),
            authority: (authority.strip_suffix(usual_port).unwrap_or(authority)).to_owned(),
        })
    }

    /// Whether a source of a content security policy covers it.
    fn matches(&self, source: &str) -> bool {
        if source == "*" || source.strip_suffix(':') == Some(&self.scheme) {
            return true;
        }
        let without_scheme = || Self::of(&format!("{}://{source}", self.scheme));
        let Some(source) = Self::of(source).or_else(without_scheme) else {
            return false;
        };
        let (pattern, own) = match source.authority.strip_suffix(":*") {
            Some(host) => (host, self.authority.split(':').next().unwrap_or_default()),
            None => (&*source.authority, &*self.authority),
        };
        let is_same_host = match pattern.strip_prefix('*') {
            Some(ending) => own.ends_with(ending),
            None => own == pattern,
        };
        // A source also covers the secure form of its scheme.
        let is_secure_form = self.scheme.strip_suffix('s') == Some(&source.scheme);
        is_same_host && (self.scheme == source.scheme || is_secure_form)
    }
}
