//! Builds the pipeline's description of a handler from what its attribute says.

use std::{marker::PhantomData, sync::Arc, time::Duration};

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value};

use super::{
    Spec, Summary,
    completer::{Completes, completer},
    function::{Body, Function},
    parameter::{Parameters, Role},
    returns::{ResultShape, Returns},
};
use crate::{
    handler::tool::{
        Annotations, Completer, Envelope, FileUse, Handler, HandlerSpec, Paging, PromptSpec, Rate,
        ResourceSpec, SchemaSource, TaskSpec, Tool, ToolSpec,
    },
    schema::DynSchemaFn,
};

/// A handler's parameter list as the input schema needs it, with its types erased.
type Schemas = Arc<dyn Fn(&mut SchemaGenerator) -> Vec<(Role, Schema)> + Send + Sync>;

/// A handler, before it is known to be a tool, a resource or a prompt.
#[must_use]
pub struct Declaration {
    pub(super) common: HandlerSpec,
    schemas: Schemas,
    cursor_name: Option<&'static str>,
    aliases: &'static [&'static str],
    pub(super) output: ResultShape,
    completers: Vec<(String, Completer)>,
}

impl Declaration {
    pub fn new<P, R, T, E, Call, Running>(
        summary: &Summary,
        (name, description): (&str, &str),
        parameters: P,
        returns: Returns<R, T, E>,
        call: Call,
    ) -> Self
    where
        P: Parameters,
        R: 'static,
        T: 'static,
        E: 'static,
        Call: Fn(P::Values) -> Running + Send + Sync + 'static,
        Running: Future<Output = R> + Send + 'static,
    {
        let call: Body<P::Values, R> = Box::new(move |values| Box::pin(call(values)));
        Self::of_signature(summary, (name, description), parameters, returns, call)
    }

    /// Compiled once for each signature, and not for each handler.
    #[inline(never)]
    fn of_signature<P: Parameters, R: 'static, T: 'static, E: 'static>(
        summary: &Summary,
        texts: (&str, &str),
        parameters: P,
        returns: Returns<R, T, E>,
        call: Body<P::Values, R>,
    ) -> Self {
        let mut roles = Vec::new();
        parameters.roles(&mut roles);
        let mut files = None;
        parameters.note_files(&mut files);
        let output = returns.success.shape;
        let function = Arc::new(Function::new(parameters, &roles, returns, call));
        let handler = Arc::clone(&function).into_handler();
        let schemas: Schemas = Arc::new(move |generator| {
            let mut found = Vec::new();
            function.parameters.schemas(generator, &mut found);
            found
        });
        Self::of_handler(summary, texts, &roles, handler, schemas, output, files)
    }

    /// Compiled once, in this crate.
    fn of_handler(
        summary: &Summary,
        (name, description): (&str, &str),
        roles: &[Role],
        handler: Handler,
        schemas: Schemas,
        output: ResultShape,
        files: Option<FileUse>,
    ) -> Self {
        let mut common = HandlerSpec::new(name, description, input(&schemas, None), handler);
        common.files = files;
        common.takes_context = roles.contains(&Role::Context);
        for key in summary.requires {
            if !common.requires.iter().any(|known| known == key) {
                common.requires.push((*key).to_owned());
            }
        }
        let cursor_name = roles
            .iter()
            .find(|role| matches!(role, Role::Cursor(_)))
            .and_then(|role| role.name());
        Self {
            common,
            schemas,
            cursor_name,
            aliases: summary.aliases,
            output,
            completers: Vec::new(),
        }
    }

    pub fn title(mut self, title: &str) -> Self {
        self.common.title = Some(title.to_owned());
        self
    }

    pub fn icon(mut self, icon: Value) -> Self {
        self.common.icons.push(icon);
        self
    }

    /// The macro takes only an object.
    pub fn meta(mut self, meta: Value) -> Self {
        if let Value::Object(meta) = meta {
            self.common.meta = meta;
        }
        self
    }

    pub fn scopes(mut self, scopes: &[&str]) -> Self {
        self.common.scopes = scopes.iter().map(ToString::to_string).collect();
        self
    }

    pub fn tags(mut self, tags: &[&str]) -> Self {
        self.common.tags = tags.iter().map(ToString::to_string).collect();
        self
    }

    pub fn timeout_ms(mut self, millis: u64) -> Self {
        self.common.timeout = Some(Some(Duration::from_millis(millis)));
        self
    }

    pub fn no_timeout(mut self) -> Self {
        self.common.timeout = Some(None);
        self
    }

    pub fn rate(mut self, calls: u32, seconds: u64) -> Self {
        self.common.rate = Some(Rate::new(calls, Duration::from_secs(seconds)));
        self
    }

    pub fn mask(mut self, mask: bool) -> Self {
        self.common.mask = mask;
        self
    }

    pub fn completer<Host, F: Completes<Host, Takes>, Takes>(
        mut self,
        _: PhantomData<Host>,
        name: &str,
        function: F,
    ) -> Self {
        self.completers.push((name.to_owned(), completer(function)));
        self
    }

    pub fn resource(self, uri: &str, mime_type: Option<&str>, cache_ms: u64) -> Spec {
        Spec::Resource(ResourceSpec {
            common: self.common,
            uri: uri.to_owned(),
            mime_type: mime_type.map(str::to_owned),
            cache: Duration::from_millis(cache_ms),
            embedded: None,
            completers: self.completers,
        })
    }

    pub fn prompt(self) -> Spec {
        Spec::Prompt(PromptSpec {
            common: self.common,
            completers: self.completers,
        })
    }

    pub fn tool(
        self,
        annotations: Annotations,
        is_paginated: bool,
        limit_name: &'static str,
    ) -> ToolDeclaration {
        let mut tool = ToolSpec::new(self.common, annotations);
        tool.aliases = self.aliases.iter().map(ToString::to_string).collect();
        match self.output {
            ResultShape::Unstructured => {}
            ResultShape::Structured(schema) => tool.output = Some(SchemaSource::Derived(schema)),
            ResultShape::Download(schema, note) => {
                tool.output = Some(SchemaSource::Derived(schema));
                note(&mut tool.common.files);
            }
            ResultShape::PagedText => {
                (tool.paging, tool.pages_text) = (Some(Paging::added()), true);
                tool.common.input = input(&with_cursor(&self.schemas), None);
            }
        }
        tool.limit_name = limit_name.to_owned();
        // A cursor has that role exactly when the tool returns a `Page`.
        if let Some(cursor_name) = self.cursor_name {
            tool.paging = Some(Paging {
                strict: is_paginated,
                cursor_name: cursor_name.to_owned(),
            });
            tool.common.input = input(&self.schemas, Some(limit_name));
        }
        ToolDeclaration(tool)
    }
}

#[must_use]
pub struct ToolDeclaration(pub(super) ToolSpec);

impl ToolDeclaration {
    pub fn argument_alias(self, name: &str, alias: &str) -> Self {
        Self(Tool(self.0).argument_alias(name, alias).0)
    }

    pub fn clamp(mut self, clamp: bool) -> Self {
        self.0.clamp = Some(clamp);
        self
    }

    pub fn items(mut self, items: usize) -> Self {
        self.0.limits = self.0.limits.items(items);
        self
    }

    pub fn bytes(mut self, bytes: usize) -> Self {
        self.0.limits = self.0.limits.bytes(bytes);
        self
    }

    pub fn media(mut self, bytes: usize) -> Self {
        self.0.limits = self.0.limits.media(bytes);
        self
    }

    pub fn list_name(mut self, name: &str) -> Self {
        self.0.list_name = Some(name.to_owned());
        self
    }

    pub fn pinned(mut self) -> Self {
        self.0.is_pinned = true;
        self
    }

    pub fn task(mut self, required: bool, manual: bool, ttl_ms: Option<u64>) -> Self {
        let ttl = ttl_ms.map(Duration::from_millis);
        self.0.task = Some(TaskSpec {
            required,
            manual,
            ttl,
        });
        self
    }

    pub fn envelope(mut self, key: &str, hint: Option<&str>) -> Self {
        self.0.envelope = Some(Envelope {
            key: key.to_owned(),
            hint: hint.map(str::to_owned),
        });
        self
    }

    pub fn finish(self) -> Spec {
        Spec::Tool(self.0)
    }
}

fn with_cursor(schemas: &Schemas) -> Schemas {
    let schemas = Arc::clone(schemas);
    Arc::new(move |generator| {
        let mut all = schemas(generator);
        let cursor = Schema::try_from(Paging::cursor_schema()).unwrap_or_default();
        all.push((Role::Cursor("cursor"), cursor));
        all
    })
}

/// One object schema for all the parameters. The pipeline gives a paged tool its `limit`, so the
/// caller need not.
fn input(schemas: &Schemas, page_limit: Option<&'static str>) -> SchemaSource<Arc<DynSchemaFn>> {
    let schemas = Arc::clone(schemas);
    SchemaSource::Derived(Arc::new(move |generator| {
        let (mut properties, mut required, mut flattened) = (Map::new(), Vec::new(), Vec::new());
        for (role, schema) in schemas(generator) {
            let Some(name) = role.name() else {
                flattened.push(schema);
                continue;
            };
            properties.insert(name.to_owned(), schema.into());
            if matches!(
                role,
                Role::Argument {
                    is_required: true,
                    ..
                }
            ) && page_limit != Some(name)
            {
                required.push(name);
            }
        }
        let mut root = json_schema!({ "type": "object" });
        root.insert("properties".to_owned(), properties.into());
        if !required.is_empty() {
            root.insert("required".to_owned(), required.into());
        }
        if !flattened.is_empty() {
            root.insert("allOf".to_owned(), flattened.into());
        }
        root
    }))
}
