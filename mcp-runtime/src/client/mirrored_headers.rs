//! The headers in which a modern HTTP request repeats parts of its body.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::contract::{header_arguments::HeaderArguments, tool_json};
use crate::wire::Method;

/// What each tool wanted in headers when it was last listed.
#[derive(Default)]
pub(super) struct MirroredHeaders(Mutex<HashMap<String, HeaderArguments>>);

impl MirroredHeaders {
    pub fn learn(&self, tools: &[Value]) {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for tool in tools {
            known.insert(tool_json::name(tool).to_owned(), HeaderArguments::of(tool));
        }
    }

    pub fn of(&self, message: &Value) -> HeaderMap {
        let (mut headers, params) = (HeaderMap::new(), &message["params"]);
        let mut add = |name: &str, value: &Value| {
            if let (Ok(name), Some(value)) = (HeaderName::try_from(name), encoded(value)) {
                headers.insert(name, value);
            }
        };
        add("mcp-method", &message["method"]);
        let method = message["method"].as_str().and_then(Method::named);
        let Some(key) = method.and_then(Method::target_field) else {
            return headers;
        };
        add("mcp-name", &params[key]);
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let tool = known.get(tool_json::name(params));
        for (name, pointer) in tool
            .filter(|_| method == Some(Method::CallTool))
            .iter()
            .flat_map(|it| &it.valid)
        {
            if let Some(argument) = params["arguments"].pointer(pointer) {
                add(&format!("mcp-param-{name}"), argument);
            }
        }
        headers
    }
}

fn encoded(value: &Value) -> Option<HeaderValue> {
    let mut text = match value {
        Value::String(text) => text.clone(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        _ => return None,
    };
    let is_plain = text.trim() == text && text.bytes().all(|it| matches!(it, b' '..=b'~'));
    if !is_plain || (text.starts_with("=?base64?") && text.ends_with("?=")) {
        text = format!("=?base64?{}?=", STANDARD.encode(text));
    }
    text.try_into().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_value_that_a_header_cannot_hold_is_encoded() {
        for (value, header) in [
            (json!("eu west"), Some("eu west")),
            (json!(-7), Some("-7")),
            (json!("é"), Some("=?base64?w6k=?=")),
            (json!(" a"), Some("=?base64?IGE=?=")),
            (json!("a\nb"), Some("=?base64?YQpi?=")),
            (json!("=?base64?a?="), Some("=?base64?PT9iYXNlNjQ/YT89?=")),
            (json!(null), None),
        ] {
            let encoded = super::encoded(&value);
            assert_eq!(encoded.as_ref().map(|it| it.to_str().unwrap()), header);
        }
    }
}
