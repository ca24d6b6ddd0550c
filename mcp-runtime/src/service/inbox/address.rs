//! What the inbox delivers, and where to.

use rmcp::model::RequestId;
use serde_json::Value;

use crate::service::SessionKey;

/// A request or a question of one session. The key is made from the caller, so no caller can name
/// another's.
pub(crate) type Address = (SessionKey, RequestId);

/// The error says why the client gave no result.
pub(crate) type Answer = Result<Value, String>;
