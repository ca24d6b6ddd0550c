//! Plain descriptions of tools, resources and prompts. Generated code fills them in.
#![allow(missing_docs, missing_debug_implementations)]

use std::{any::Any, pin::Pin, sync::Arc, time::Duration};

use serde_json::{Map, Value};

use super::{Annotations, Completion, Embedded, Invocation, Limits, Rate, View, is_only_for_views};
use crate::{
    handler::result::{Output, ToolResult},
    schema::{DynSchemaFn, FullSchemaFn, Problem, SchemaFn},
};

pub type HandlerFuture = Pin<Box<dyn Future<Output = ToolResult<Output>> + Send>>;

/// Decodes valid arguments, and returns the future that runs the user's function. Decoding has no
/// side effects: after a failure the pipeline repairs the arguments and tries once more.
pub type Handler = Arc<dyn Fn(&str, &Invocation) -> Result<HandlerFuture, Problem> + Send + Sync>;

/// Suggests values for one argument, as [`Output::suggestions`].
pub type Completer = Arc<dyn Fn(Completion, &Invocation) -> HandlerFuture + Send + Sync>;

#[derive(Clone)]
pub enum SchemaSource<Build = SchemaFn> {
    /// From Rust types. It is rewritten into the form that hosts accept.
    Derived(Build),
    /// Published as given.
    Supplied(Value),
}

/// What tools, resources and prompts have in common.
#[derive(Clone)]
pub struct HandlerSpec {
    pub name: String,
    pub title: Option<String>,
    pub description: String,
    /// Each in the protocol's shape: `{src, mimeType?, sizes?, theme?}`.
    pub icons: Vec<Value>,
    pub meta: Map<String, Value>,
    pub requires: Vec<String>,
    pub scopes: Vec<String>,
    pub tags: Vec<String>,
    /// `Some(None)` switches the timeout off, and `None` inherits the server's.
    pub timeout: Option<Option<Duration>>,
    pub rate: Option<Rate>,
    pub mask: bool,
    /// Only a handler with a `CallContext` can talk to the client.
    pub takes_context: bool,
    pub input: SchemaSource<Arc<DynSchemaFn>>,
    /// Enforced in place of a supplied `input`, which is then only published.
    pub(crate) full_input: Option<FullSchemaFn>,
    /// Repair never takes `null` or `""` for an omitted value in these arguments, at any depth.
    pub literal_arguments: Vec<String>,
    pub(crate) files: Option<FileUse>,
    pub handler: Handler,
}

#[derive(Clone)]
pub struct ToolSpec {
    pub common: HandlerSpec,
    pub annotations: Annotations,
    /// Former names, under which it can be called and is not listed.
    pub aliases: Vec<String>,
    /// Each former name of an argument, and the name that it has now.
    pub argument_aliases: Vec<(String, String)>,
    pub view: Option<View>,
    /// The schema of the returned type, before wrapping. `None` for text.
    pub output: Option<SchemaSource>,
    pub limits: Limits,
    pub envelope: Option<Envelope>,
    /// Set when the tool returns a `Page` or a `TextPage`.
    pub paging: Option<Paging>,
    /// The runtime pages its text, and the handler never sees a cursor.
    pub pages_text: bool,
    /// The field of a `Page` that holds its items, if that is not `items`.
    pub list_name: Option<String>,
    /// It stays in the list when the other tools are found by search.
    pub is_pinned: bool,
    pub added: Option<Added>,
    /// The wire name of the `limit` parameter.
    pub limit_name: String,
    /// Wins over the schema's own `x-mcp-runtime-clamp`.
    pub clamp: Option<bool>,
    pub task: Option<TaskSpec>,
    pub(crate) file_arguments: Option<Arc<dyn FileArguments>>,
}

/// Gives a tool what it needs of its server's files, whose type lies above this layer.
type AttachFiles = fn(FileUse, Arc<dyn Any + Send + Sync>, &mut ToolSpec);

/// What a handler does with files.
#[derive(Clone)]
pub struct FileUse {
    /// The arguments that hold a file, or a list of them.
    pub(crate) arguments: Vec<String>,
    /// They may also be a file's own text, so the handler says which of them to receive.
    pub(crate) takes_text: bool,
    pub(crate) gives_download: bool,
    /// Only a tool that uses files names this function, so no other server links it.
    pub(crate) attach: AttachFiles,
}

impl FileUse {
    pub(crate) fn new(attach: AttachFiles) -> Self {
        Self {
            arguments: Vec::new(),
            takes_text: false,
            gives_download: false,
            attach,
        }
    }
}

/// A file's argument is validated as a string, but clients are told of other forms.
pub(crate) trait FileArguments: Send + Sync {
    /// Puts those forms into the tool's entry in `tools/list`.
    fn publish(&self, listing: &mut Value);

    /// The arguments with each file as a string, unless they are no object.
    fn accept(&self, arguments: &str, input_schema: &Value) -> Option<String>;
}

/// A tool of the runtime's own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Added {
    Plain,
    /// Its arguments name the tool that is really called.
    Forwarder,
}

#[derive(Clone, Copy, Default)]
pub struct TaskSpec {
    /// A client without the extension is refused.
    pub required: bool,
    /// The handler says when its call becomes a task.
    pub manual: bool,
    pub ttl: Option<Duration>,
}

#[derive(Clone)]
pub struct Envelope {
    pub key: String,
    pub hint: Option<String>,
}

#[derive(Clone)]
pub struct Paging {
    /// `paginated`: only cursors that the server issued are taken.
    pub strict: bool,
    /// The wire name of the `cursor` parameter, which the input schema has as an optional string.
    pub cursor_name: String,
}

/// Its input schema has one property for each variable of `uri`.
#[derive(Clone)]
pub struct ResourceSpec {
    pub common: HandlerSpec,
    /// A URI, or a template with `{name}` (one segment) and `{+name}` (several) in it.
    pub uri: String,
    pub mime_type: Option<String>,
    /// How long a client may keep what it has read.
    pub cache: Duration,
    pub embedded: Option<Embedded>,
    /// By wire name. Enums and booleans complete without one.
    pub completers: Vec<(String, Completer)>,
}

#[derive(Clone)]
pub struct PromptSpec {
    pub common: HandlerSpec,
    /// By wire name. Enums and booleans complete without one.
    pub completers: Vec<(String, Completer)>,
}

impl HandlerSpec {
    pub fn new(
        name: &str,
        description: &str,
        input: SchemaSource<Arc<DynSchemaFn>>,
        handler: Handler,
    ) -> Self {
        Self {
            name: name.to_owned(),
            title: None,
            description: description.to_owned(),
            icons: Vec::new(),
            meta: Map::new(),
            requires: Vec::new(),
            scopes: Vec::new(),
            tags: Vec::new(),
            timeout: None,
            rate: None,
            mask: true,
            takes_context: true,
            input,
            full_input: None,
            literal_arguments: Vec::new(),
            files: None,
            handler,
        }
    }

    /// `ui` is merged, because it may already say that the tool is not for the model.
    pub(crate) fn add_meta(&mut self, key: String, value: Value) {
        let is_ui = key == "ui";
        match (self.meta.entry(key).or_insert(Value::Null), value) {
            (Value::Object(known), Value::Object(added)) if is_ui => known.extend(added),
            (known, value) => *known = value,
        }
    }

    /// Sets one field of `_meta.ui`, beside those that the author gave.
    pub(crate) fn set_ui_meta(&mut self, key: &str, value: Value) {
        let ui = self.meta.entry("ui").or_insert(Value::Null);
        if !ui.is_object() {
            *ui = Map::new().into();
        }
        ui[key] = value;
    }
}

impl ToolSpec {
    pub fn new(common: HandlerSpec, annotations: Annotations) -> Self {
        Self {
            common,
            annotations,
            aliases: Vec::new(),
            argument_aliases: Vec::new(),
            view: None,
            output: None,
            limits: Limits::new(),
            envelope: None,
            paging: None,
            pages_text: false,
            list_name: None,
            is_pinned: false,
            added: None,
            limit_name: "limit".to_owned(),
            clamp: None,
            task: None,
            file_arguments: None,
        }
    }

    /// Its name, and then its aliases.
    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.common.name).chain(&self.aliases)
    }

    /// Gives it the prefix and the tags of its server.
    pub(crate) fn join(&mut self, prefix: &str, tags: &[String]) {
        for name in std::iter::once(&mut self.common.name).chain(&mut self.aliases) {
            name.insert_str(0, prefix);
        }
        self.common.tags.extend_from_slice(tags);
    }

    pub(crate) fn is_only_for_views(&self) -> bool {
        self.common.meta.get("ui").is_some_and(is_only_for_views)
    }

    pub(crate) fn pages_list(&self) -> bool {
        self.paging.is_some() && !self.pages_text
    }
}

impl Paging {
    /// For a tool that gets its `cursor` argument from the runtime.
    pub(crate) fn added() -> Self {
        Self {
            strict: true,
            cursor_name: "cursor".to_owned(),
        }
    }

    pub(crate) fn cursor_schema() -> Value {
        serde_json::json!({"type": "string", "description": Self::CURSOR_DESCRIPTION})
    }

    /// What models send when they mean "no cursor".
    pub(crate) const FIRST_PAGE: [&str; 8] =
        ["", "0", "1", "null", "none", "undefined", "start", "first"];

    pub(crate) const CURSOR_DESCRIPTION: &str = "The nextCursor of the previous page, with the other arguments unchanged. Omit it for the first page.";
}
