//! Makes a resource of a file that is compiled into the server.

use std::{sync::Arc, time::Duration};

use serde_json::json;

use super::{Embedded, Handler, HandlerSpec, ResourceSpec, SchemaSource};
use crate::handler::result::Output;

/// A file changes only with the program, but an address that it had before still opens it.
const CACHE_LIFETIME: Duration = Duration::from_secs(300);

impl Embedded {
    /// `name` is that of its tool or skill, so that one rule of a policy covers both.
    pub(crate) fn into_resource(self, name: &str, uri: String, mime_type: &str) -> ResourceSpec {
        let file = self.clone();
        let handler: Handler = Arc::new(move |_, _| {
            let output = match str::from_utf8(file.bytes()) {
                Ok(text) => Output::text(text),
                Err(_) => Output::bytes(file.bytes().to_vec()),
            };
            Ok(Box::pin(std::future::ready(Ok(output))))
        });
        let input = SchemaSource::Supplied(json!({"type": "object"}));
        let mut common = HandlerSpec::new(name, "", input, handler);
        // Masking would break a page's script, and a file's digest.
        common.mask = false;
        common.takes_context = false;
        ResourceSpec {
            common,
            uri,
            mime_type: Some(mime_type.to_owned()),
            completers: Vec::new(),
            cache: CACHE_LIFETIME,
            embedded: Some(self),
        }
    }
}
