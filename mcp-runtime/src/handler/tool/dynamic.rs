//! Tools that are defined at run time.

use std::{fmt, sync::Arc, time::Duration};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Annotations, Envelope, Handler, HandlerSpec, Limits, Paging, SchemaSource, ToolSpec, View,
    options::{add_new, parse, shared_options},
};
use crate::{
    handler::context::CallContext,
    handler::result::{Output, Page, Reply, TextPage, ToolResult},
    schema::Problem,
};

/// A tool made from a JSON schema and a closure. It is validated, capped and masked like any other.
///
/// It has a method for each key of [`mcp_tool`](macro@crate::mcp_tool), whose page has the rules. Most
/// of what would be a compile error there stops start-up here. What `#[arg(..)]` says goes into the
/// schema: `x-mcp-header` stands for `header`. A `default` is published and shown to the policy, and
/// the handler must fill it in. The handler gets state and configuration from its [`CallContext`].
///
/// Only the macros can take an [`Upload`](crate::Upload), return a [`Download`](crate::Download) or
/// define an event.
///
/// A filter on the server is shown every tool as one of these, however it was defined.
///
/// ```
/// use mcp_runtime::{Annotations, Reply, Server, Tool, serde_json::json};
///
/// let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
/// let effect = Annotations::read_only();
/// let echo = Tool::new("echo", "Echo.", effect, schema, async |arguments, _| {
///     Ok(Reply::new(arguments["text"].as_str().unwrap_or_default().to_owned()))
/// });
/// let server = Server::new("echo", "1.0.0").tool(echo);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Tool(pub(crate) ToolSpec);

impl Tool {
    /// A tool whose handler gets arguments that are valid against `input_schema`.
    pub fn new<T, F>(
        name: &str,
        description: &str,
        annotations: Annotations,
        input_schema: Value,
        handler: impl Fn(Value, CallContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        T: Serialize,
        F: Future<Output = ToolResult<Reply<T>>> + Send + 'static,
    {
        let user = Arc::new(handler);
        let handler: Handler = Arc::new(move |arguments, invocation| {
            let (user, context) = (Arc::clone(&user), invocation.context());
            let arguments = parse(arguments)?;
            Ok(Box::pin(async move {
                Output::reply(user(arguments, context).await?)
            }))
        });
        let input = SchemaSource::Supplied(input_schema);
        let common = HandlerSpec::new(name, description, input, handler);
        Self(ToolSpec::new(common, annotations))
    }

    /// A read-only tool that returns a [`Page`]. Its handler gets the arguments, its own position
    /// and the limit. The schema gains `cursor` and `limit` if it lacks them.
    pub fn paginated<T, K, Extra, F>(
        name: &str,
        description: &str,
        mut input_schema: Value,
        handler: impl Fn(Value, Option<K>, u32, CallContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        T: Serialize + Send + 'static,
        K: Serialize + DeserializeOwned + Send + 'static,
        Extra: Serialize + Send + 'static,
        F: Future<Output = ToolResult<Page<T, K, Extra>>> + Send + 'static,
    {
        let limit =
            json!({"type": "integer", "minimum": 1, "description": "The most items to return."});
        add_argument(&mut input_schema, "cursor", Paging::cursor_schema());
        add_argument(&mut input_schema, "limit", limit);
        let user = Arc::new(handler);
        let handler: Handler = Arc::new(move |arguments, invocation| {
            let (user, context) = (Arc::clone(&user), invocation.context());
            let position = invocation.position()?;
            let mut arguments = parse(arguments)?;
            let limit = arguments
                .as_object_mut()
                .and_then(|map| map.remove("limit"));
            let limit = serde_json::from_value(limit.unwrap_or_default())
                .map_err(|_| Problem::new("limit", "must be a positive integer"))?;
            Ok(Box::pin(async move {
                let page = user(arguments, position, limit, context).await?;
                Ok(Output::page(page))
            }))
        });
        let input = SchemaSource::Supplied(input_schema);
        let common = HandlerSpec::new(name, description, input, handler);
        Self(ToolSpec {
            paging: Some(Paging::added()),
            ..ToolSpec::new(common, Annotations::read_only())
        })
    }

    /// A read-only tool that returns a [`TextPage`]. The schema gains `cursor`.
    pub fn paginated_text<F>(
        name: &str,
        description: &str,
        mut input_schema: Value,
        handler: impl Fn(Value, CallContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ToolResult<TextPage>> + Send + 'static,
    {
        add_argument(&mut input_schema, "cursor", Paging::cursor_schema());
        let handler = move |arguments, context| {
            let text = handler(arguments, context);
            async move { Ok(Reply::new(text.await?.0)) }
        };
        let annotations = Annotations::read_only();
        let mut tool = Self::new(name, description, annotations, input_schema, handler);
        (tool.0.paging, tool.0.pages_text) = (Some(Paging::added()), true);
        tool
    }

    /// Publishes this schema of the structured content, and checks each result against it.
    pub fn output_schema(mut self, schema: Value) -> Self {
        self.0.output = Some(SchemaSource::Supplied(schema));
        self
    }

    shared_options!();

    /// Adds former names, under which it can still be called. They are not listed, and get the
    /// server's prefix as its name does. [`mcp_tool`](macro@crate::mcp_tool#renaming) has the rules.
    pub fn aliases(mut self, aliases: impl IntoIterator<Item = impl Into<String>>) -> Self {
        add_new(&mut self.0.aliases, aliases);
        self
    }

    /// Lets a caller still send the argument `name` under its former name `alias`, which is not
    /// listed. The schema's `properties` must have the first, and must not have the second.
    pub fn argument_alias(mut self, name: impl Into<String>, alias: impl Into<String>) -> Self {
        self.0.argument_aliases.push((alias.into(), name.into()));
        self
    }

    /// Shows its result in a web page. A server's views are fixed when it starts, so a
    /// [handle](crate::ServerHandle) refuses a tool that has one.
    pub fn view(mut self, view: View) -> Self {
        self.0.view = Some(view);
        self
    }

    /// Asks the host to keep it from the model, for views to call. Any client can still call it.
    pub fn only_for_views(mut self) -> Self {
        self.0.common.set_ui_meta("visibility", json!(["app"]));
        self
    }

    /// The field of a [paginated](Self::paginated) tool's result that holds its list, in place of
    /// `items`. It cannot be `nextCursor`, `total`, `truncated`, `truncatedBecause` or another field of
    /// the page.
    pub fn items(mut self, name: impl Into<String>) -> Self {
        self.0.list_name = Some(name.into());
        self
    }

    /// Makes each call a task, for a client that takes them.
    pub fn task(mut self) -> Self {
        self.0.task.get_or_insert_default();
        self
    }

    /// Like [`task`](Self::task), and a client that takes no tasks is refused with the error -32021.
    pub fn task_required(mut self) -> Self {
        self.0.task.get_or_insert_default().required = true;
        self
    }

    /// Like [`task`](Self::task), but a call becomes one only at [`CallContext::begin_task`].
    pub fn task_manual(mut self) -> Self {
        self.0.task.get_or_insert_default().manual = true;
        self
    }

    /// Like [`task`](Self::task), and the task and its result are kept for this long after its
    /// start, in place of `MCP_TASK_TTL_MS`. It must be a millisecond or more.
    pub fn task_ttl(mut self, ttl: Duration) -> Self {
        self.0.task.get_or_insert_default().ttl = Some(ttl);
        self
    }

    /// Keeps it in the list when `MCP_TOOL_SEARCH` hides the others.
    pub fn pinned(mut self) -> Self {
        self.0.is_pinned = true;
        self
    }

    /// The tool's own caps.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.0.limits = limits;
        self
    }

    /// The payload sits under `key`. One that is too large is refused, ending with `hint`, which
    /// may be empty.
    pub fn envelope(mut self, key: impl Into<String>, hint: impl Into<String>) -> Self {
        self.0.envelope = Some(Envelope {
            key: key.into(),
            hint: Some(hint.into()).filter(|hint: &String| !hint.is_empty()),
        });
        self
    }

    /// Whether a numeric `limit` argument is clamped to the item cap. A tool that has one and is
    /// not read-only must say.
    ///
    /// With `true`, which is the default for a read-only tool, a value below 1 becomes 1, and one
    /// over the item cap becomes the cap. The schema's own `minimum` and `maximum` apply where they
    /// are tighter. With `false` the value is only validated, which suits a `limit` that is data.
    ///
    /// ```
    /// use mcp_runtime::{Annotations, Tool, prelude::*, serde_json::{Value, json}};
    ///
    /// let schema = json!({"type": "object", "properties": {"limit": {"type": "integer"}}});
    /// let handler = async |arguments: Value, _| {
    ///     ToolResult::Ok(Reply::new(format!("The credit limit is now {}.", arguments["limit"])))
    /// };
    /// let effect = Annotations::destructive();
    /// let tool = Tool::new("set_credit", "Set the credit limit.", effect, schema, handler).clamp(false);
    /// ```
    pub fn clamp(mut self, clamp: bool) -> Self {
        self.0.clamp = Some(clamp);
        self
    }

    /// Its name. In a filter, that includes the server's prefix.
    pub fn name(&self) -> &str {
        &self.0.common.name
    }

    /// Whether it has this tag. In a filter, that includes its server's tags.
    pub fn has_tag(&self, tag: &str) -> bool {
        self.0.common.tags.iter().any(|own| own == tag)
    }

    /// Its effect.
    pub fn annotations(&self) -> &Annotations {
        &self.0.annotations
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool")
            .field("name", &self.name())
            .field("annotations", self.annotations())
            .finish_non_exhaustive()
    }
}

fn add_argument(schema: &mut Value, name: &str, argument: Value) {
    let properties = schema.as_object_mut().and_then(|root| {
        root.entry("properties")
            .or_insert(json!({}))
            .as_object_mut()
    });
    if let Some(properties) = properties {
        properties.entry(name).or_insert(argument);
    }
}
