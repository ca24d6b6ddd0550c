//! Carries a result through rmcp as it was written.
//!
//! rmcp holds results as trees, which round large numbers and cost many times their text. So it is
//! given an empty result with the real one as a string in `_meta`, and the transport swaps that back
//! in. The result travels inside the message because a session may send it again on a new stream.

use rmcp::{
    ErrorData,
    model::{GetTaskResult, RequestId},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::service::{message, wire};

#[derive(Serialize, Deserialize)]
struct Carried {
    #[serde(rename = "mcp-runtime/verbatim")]
    result: String,
}

/// An empty `T`, whose one required field is the list `list`, that carries `result`.
pub(super) fn wrap<T: DeserializeOwned>(list: &str, result: String) -> Result<T, ErrorData> {
    wire::typed(json!({list: [], "_meta": Carried { result }}))
}

/// An empty task that carries `result`.
pub(super) fn wrap_task(result: String) -> Result<GetTaskResult, ErrorData> {
    wire::typed(json!({
        "taskId": "", "status": "working", "createdAt": "", "lastUpdatedAt": "", "ttlMs": null,
        "_meta": Carried { result },
    }))
}

/// The response that a wrapped one stands for. `None` for any other message.
pub(crate) fn unwrap(response: &[u8]) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct Response {
        id: RequestId,
        result: Wrapper,
    }
    #[derive(Deserialize)]
    struct Wrapper {
        #[serde(rename = "_meta")]
        meta: Carried,
    }
    let Response { id, result } = serde_json::from_slice(response).ok()?;
    Some(message::result_reply(&id, &result.meta.result))
}
