//! What another replica needs to run a task's call. It is JSON at version 1, and never changes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::record::VERSION;
use crate::{
    extensions::stored_caller::StoredCaller,
    handler::context::{ClientInfo, Origin, Request, RequestMeta},
};

/// It has neither the caller's token nor the values of the headers.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredCall {
    version: u32,
    pub arguments: String,
    pub request_id: Value,
    caller: Option<StoredCaller>,
    client: [Option<String>; 3],
    capabilities: Value,
    meta: Option<Map<String, Value>>,
    /// `None` if the release that started the task did not keep them.
    #[serde(default)]
    pub header_names: Option<Vec<String>>,
}

impl StoredCall {
    pub fn new(request: &Request, arguments: &str, request_id: Value) -> Self {
        let client = &*request.client;
        Self {
            version: VERSION,
            arguments: arguments.to_owned(),
            request_id,
            caller: request.caller().map(StoredCaller::of),
            client: [&client.name, &client.version, &client.protocol_version].map(Option::clone),
            capabilities: client.capabilities.clone(),
            meta: Some(request.meta.to_map()),
            header_names: Some(request.origin.header_names().map(str::to_owned).collect()),
        }
    }

    /// The request for a run. `lender` is the origin of the request that set this run going, if it
    /// came to this replica, and lends the run its token and its headers.
    pub fn request(&self, lender: Option<&Origin>) -> Request {
        let [name, version, protocol_version] = self.client.clone();
        let stored_caller = || Some(Arc::new(self.caller.as_ref()?.caller()));
        Request {
            client: Arc::new(ClientInfo {
                name,
                version,
                protocol_version,
                capabilities: self.capabilities.clone(),
            }),
            meta: RequestMeta {
                common: None,
                own: Vec::from_iter(self.meta.clone().unwrap_or_default()),
            },
            is_indirect: true,
            origin: Origin {
                caller: lender.map_or_else(stored_caller, |origin| origin.caller.clone()),
                #[cfg(feature = "http")]
                is_http_1_0: lender.is_some_and(|origin| origin.is_http_1_0),
                #[cfg(feature = "http")]
                headers: lender.and_then(|origin| origin.headers.clone()),
                ..Origin::default()
            },
            ..Request::default()
        }
    }
}
