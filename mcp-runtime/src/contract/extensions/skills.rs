//! Verifies a skill's files against its manifest, as a host does before it loads them.

use serde_json::Value;

use super::bytes_of;
use crate::{
    contract::lint::{Finding, Severity},
    extensions::skills::digest,
};

/// `read` gives the content at a URI.
pub(crate) async fn check(
    skill: &Value,
    read: impl AsyncFn(&str) -> Result<Value, String>,
) -> Vec<Finding> {
    let main = skill["uri"].as_str().unwrap_or_default();
    let files = match &skill["resources"] {
        Value::Array(files) => files.as_slice(),
        // Its files change, so it has no digests.
        dynamic if dynamic == "dynamic" => return Vec::new(),
        _ => &[],
    };
    let mut findings = Vec::new();
    if !files.iter().any(|file| file["uri"] == main) {
        let message = "the skill's `resources` do not list its SKILL.md, so hosts refuse it";
        findings.push(finding(main, "skill-manifest", message.to_owned()));
    }
    for file in files {
        let uri = file["uri"].as_str().unwrap_or_default();
        let problem = match read(uri).await {
            Ok(content) => mismatch(file, &content),
            Err(error) => Some(format!("the file cannot be read: {error}")),
        };
        findings.extend(problem.map(|message| finding(uri, "skill-digest", message)));
    }
    findings
}

fn mismatch(listed: &Value, content: &Value) -> Option<String> {
    let Some(bytes) = bytes_of(content) else {
        return Some("the file has neither `text` nor a `blob` in base64".to_owned());
    };
    let (size, digest) = (bytes.len(), digest(&bytes));
    let (what, found, promised) = if listed["size"] != size {
        ("size", size.to_string(), &listed["size"])
    } else if listed["digest"] != digest {
        ("digest", digest, &listed["digest"])
    } else {
        return None;
    };
    Some(format!(
        "the file's {what} is {found} and the manifest says {promised}, so hosts refuse it"
    ))
}

pub(crate) fn finding(uri: &str, rule: &'static str, message: String) -> Finding {
    Finding {
        severity: Severity::Error,
        tool: String::new(),
        path: uri.to_owned(),
        rule,
        message,
    }
}
