//! Resources that are defined at run time.

use std::{fmt, time::Duration};

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Completion, HandlerSpec, ResourceSpec, SchemaSource,
    options::{completer, handler, shared_options},
};
use crate::handler::{
    context::CallContext,
    result::{Output, Reply, ToolResult},
};

/// A resource made from a URI and a closure. It is capped and masked like any other.
///
/// It has a method for each key of [`mcp_resource`](macro@crate::mcp_resource), whose page has the rules.
/// Add it before the server starts, since a [handle](crate::ServerHandle) adds only tools.
///
/// ```
/// use mcp_runtime::{Reply, Resource, Server};
///
/// let note = Resource::new("notes://{id}", "note", "One note.", async |variables, _| {
///     let id = variables["id"].as_str().unwrap_or_default();
///     Ok(Reply::new(format!("Note {id} is empty.")))
/// });
/// let server = Server::new("notes", "1.0.0").resource(note.mime_type("text/markdown"));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Resource(pub(crate) ResourceSpec);

impl Resource {
    /// A resource whose handler gets the URI's variables, as an object of strings. In the URI,
    /// `{name}` matches one segment and `{+name}` several. For bytes, reply with
    /// [`Content::binary_resource`](crate::Content::binary_resource).
    pub fn new<T, F>(
        uri: &str,
        name: &str,
        description: &str,
        read: impl Fn(Value, CallContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        T: Serialize + 'static,
        F: Future<Output = ToolResult<Reply<T>>> + Send + 'static,
    {
        let mut schema = json!({"type": "object", "properties": {}});
        for name in variables_of(uri) {
            schema["properties"][name] = json!({"type": "string"});
        }
        let input = SchemaSource::Supplied(schema);
        Self(ResourceSpec {
            common: HandlerSpec::new(name, description, input, handler(read, Output::reply)),
            uri: uri.to_owned(),
            mime_type: None,
            cache: Duration::ZERO,
            embedded: None,
            completers: Vec::new(),
        })
    }

    /// Checks the variables against this schema of an object, and gives them its types.
    pub fn variables(mut self, schema: Value) -> Self {
        self.0.common.input = SchemaSource::Supplied(schema);
        self
    }

    /// The media type of its text or data.
    pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.0.mime_type = Some(mime_type.into());
        self
    }

    /// How long a modern client may keep what it has read, for the same caller.
    pub fn cache(mut self, time: Duration) -> Self {
        self.0.cache = time;
        self
    }

    /// Suggests values for one variable, while the user types.
    pub fn complete<F>(
        mut self,
        variable: impl Into<String>,
        suggest: impl Fn(Completion, CallContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ToolResult<Vec<String>>> + Send + 'static,
    {
        self.0
            .completers
            .push((variable.into(), completer(suggest)));
        self
    }

    shared_options!();
}

/// What stands between each pair of braces, without a leading `+`.
pub(crate) fn variables_of(uri: &str) -> impl Iterator<Item = &str> {
    let opened = uri.split('{').skip(1);
    let insides = opened.filter_map(|rest| Some(rest.split_once('}')?.0));
    insides.map(|inside| inside.strip_prefix('+').unwrap_or(inside))
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resource")
            .field("uri", &self.0.uri)
            .finish_non_exhaustive()
    }
}
