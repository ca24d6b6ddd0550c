//! The text of what the server sends, and the error for bytes that are not a message.

use rmcp::model::{ErrorData, JsonRpcError, RequestId};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::value::RawValue;

use crate::wire::Refusal;

pub(crate) const SHUTTING_DOWN: &str =
    "The server is shutting down and did not run this request; send it again";

/// Some editors and shells put this in front of UTF-8 text.
pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Bytes that are not a message, or not one that can be served.
#[derive(Debug)]
pub(crate) struct Malformed {
    /// The id of the request, if that much could be read.
    pub id: Option<RequestId>,
    pub refusal: Box<Refusal>,
}

impl Malformed {
    pub(super) fn new(bytes: &[u8], code: i32, message: impl Into<String>) -> Self {
        Self {
            id: request_id(bytes),
            refusal: Box::new(Refusal::new(code, message)),
        }
    }
}

/// serde's data errors may quote a value, so only its syntax errors are passed on.
pub(super) fn diagnose(bytes: &[u8], error: Option<&serde_json::Error>) -> Malformed {
    let json = match serde_json::from_slice::<&RawValue>(bytes) {
        Ok(json) => json,
        Err(syntax) => {
            return Malformed::new(b"", Refusal::PARSE_ERROR, format!("Parse error: {syntax}"));
        }
    };
    let reason = if json.get().starts_with('[') {
        "batches are not supported; send each message by itself".to_owned()
    } else if let Some(error) = error.filter(|error| error.is_syntax()) {
        error.to_string()
    } else {
        r#"expected an object with "jsonrpc": "2.0", a "method", a string or integer "id", and "params" as an object"#.to_owned()
    };
    Malformed::new(
        bytes,
        Refusal::INVALID_REQUEST,
        format!("Invalid request: {reason}"),
    )
}

/// The id of something that was meant as a request. A response's id is not ours to answer.
pub(crate) fn request_id(json: &[u8]) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Head {
        id: RequestId,
        result: Option<IgnoredAny>,
        error: Option<IgnoredAny>,
    }
    // serde would also read the fields from a list.
    if !json.trim_ascii_start().starts_with(b"{") {
        return None;
    }
    let head: Head = serde_json::from_slice(json).ok()?;
    (head.result.is_none() && head.error.is_none()).then_some(head.id)
}

/// A notification gets no reply, however wrong its params are.
#[cfg(any(feature = "stdio", feature = "testing"))]
pub(crate) fn is_notification(json: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Head {
        jsonrpc: String,
        #[serde(rename = "method")]
        _method: String,
        #[serde(default, deserialize_with = "is_present")]
        id: bool,
    }

    fn is_present<'de, D: serde::Deserializer<'de>>(field: D) -> Result<bool, D::Error> {
        IgnoredAny::deserialize(field).map(|_| true)
    }
    json.starts_with(b"{")
        && serde_json::from_slice(json).is_ok_and(|head: Head| head.jsonrpc == "2.0" && !head.id)
}

pub(super) fn notification<P: Serialize>(method: &str, params: Option<&P>) -> Vec<u8> {
    #[derive(Serialize)]
    struct Notification<'a, P> {
        jsonrpc: &'a str,
        method: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        params: Option<&'a P>,
    }
    let notification = Notification {
        jsonrpc: "2.0",
        method,
        params,
    };
    serde_json::to_vec(&notification).unwrap_or_default()
}

// Strings, integers and a `Value` always serialize into memory.
pub(crate) fn error_reply(id: Option<RequestId>, error: ErrorData) -> Vec<u8> {
    serde_json::to_vec(&JsonRpcError::new(id, error)).unwrap_or_default()
}

/// Frames the result where it stands, since it may be large.
pub(super) fn result_reply(id: Option<&RequestId>, result: String) -> Vec<u8> {
    let mut head = Vec::with_capacity(64);
    head.extend_from_slice(br#"{"jsonrpc":"2.0","id":"#);
    let _ = serde_json::to_writer(&mut head, &id);
    head.extend_from_slice(br#","result":"#);
    let mut json = result.into_bytes();
    let length = json.len();
    // The last byte is for the line feed of stdio.
    json.reserve_exact(head.len() + 2);
    json.extend_from_slice(&head);
    json.copy_within(..length, head.len());
    json[..head.len()].copy_from_slice(&head);
    json.push(b'}');
    json
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn malformed_input_gets_its_code_and_keeps_a_request_id() {
        let nested = format!("{}{}", "[".repeat(5000), "]".repeat(5000));
        let deep = format!(r#"{{"jsonrpc":"2.0","method":"a","params":{{"a":{nested}}},"id":4}}"#);
        let cases: [(&[u8], i32, Option<i64>); 10] = [
            (br#"{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"a","arguments":"hunter2"}}"#, -32602, Some(5)),
            (b"hello", -32700, None),
            (br#"{"jsonrpc":"2.0","id":1,"#, -32700, None),
            (b"{\"id\":1,\"method\":\"\xff\"}", -32700, None),
            (b"[1,null,null]", -32600, None),
            (b"42", -32600, None),
            (br#"{"id":2,"method":"ping"}"#, -32600, Some(2)),
            (
                br#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#,
                -32600,
                None,
            ),
            (
                br#"{"jsonrpc":"2.0","id":3,"error":"hunter2"}"#,
                -32600,
                None,
            ),
            (deep.as_bytes(), -32600, Some(4)),
        ];
        for (bytes, code, id) in cases {
            let malformed = crate::service::incoming::decode(bytes).err().unwrap();
            assert_eq!(malformed.refusal.code, code, "{malformed:?}");
            assert_eq!(malformed.id, id.map(RequestId::Number), "{malformed:?}");
            assert!(!malformed.refusal.message.contains("hunter2"));
        }
    }
}
