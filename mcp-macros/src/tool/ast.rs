//! A tool's function and keys.

use darling::FromMeta;
use darling::util::{Override, PreservedStrExpr};
use proc_macro2::{Ident, TokenStream};
use syn::LitStr;

use super::annotations::AnnotationKeys;
use super::effect::Effect;
use super::task::Task;
use crate::errors::{Errors, mistake};
use crate::handler::{Function, Handler, HandlerKind, Parameter, SHARED_USAGES, SharedKeys};
use crate::keys::{Key, KeyList, Keys, Nested, Usage};
use crate::view::{self, View};

#[derive(Default, FromMeta)]
pub(crate) struct ToolKeys {
    annotations: Key<Nested>,
    aliases: Key<Vec<LitStr>>,
    view: Key<View>,
    only_for_views: Key<bool>,
    paginated: Key<bool>,
    items: Key<LitStr>,
    pinned: Key<bool>,
    envelope: Key<Override<Nested>>,
    limits: Key<Nested>,
    task: Key<Override<Nested>>,
    #[darling(flatten)]
    shared: SharedKeys,
}

impl KeyList for ToolKeys {
    const OWNER: &str = "`#[mcp_tool]`";
    const USAGES: &[&[Usage]] = &[
        &[
            "annotations(read_only)",
            "paginated",
            "envelope(key = \"data\", hint = \"Narrow the query.\")",
            "limits(items = 20, bytes = 65536)",
            "task",
            "items = \"rows\"",
            "pinned",
            "aliases = [\"old_name\"]",
        ],
        &["view = \"views/page.html\"", "only_for_views"],
        SHARED_USAGES,
    ];

    fn explain_unknown(name: &Ident) -> Option<syn::Error> {
        if name == "alias" {
            let problem = "a tool's former names are a list";
            return Some(mistake(name, problem, "write `aliases = [\"old_name\"]`"));
        }
        let (problem, fix) = (
            format!("`{name}` is an annotation"),
            format!("write `annotations({name})`"),
        );
        AnnotationKeys::usage(name).map(|_| mistake(name, problem, fix))
    }
}

#[derive(Default, FromMeta)]
pub(crate) struct EnvelopeKeys {
    pub(super) key: Key<LitStr>,
    pub(super) hint: Key<PreservedStrExpr>,
}

impl KeyList for EnvelopeKeys {
    const OWNER: &str = "`envelope`";
    const USAGES: &[&[Usage]] = &[&["key = \"data\"", "hint = \"Narrow the query.\""]];
}

#[derive(Default, FromMeta)]
pub(crate) struct LimitKeys {
    items: Key<PreservedStrExpr>,
    bytes: Key<PreservedStrExpr>,
    media: Key<PreservedStrExpr>,
}

impl KeyList for LimitKeys {
    const OWNER: &str = "`limits`";
    const USAGES: &[&[Usage]] = &[&["items = 20", "bytes = 65536", "media = 10_000_000"]];
}

impl LimitKeys {
    pub(super) fn caps(&self) -> impl Iterator<Item = (&Ident, &PreservedStrExpr)> {
        [&self.items, &self.bytes, &self.media]
            .into_iter()
            .filter_map(Key::get)
    }
}

pub(super) struct Annotations {
    pub(super) key: Ident,
    pub(super) hints: AnnotationKeys,
    /// Whether all that is between its parentheses could be read.
    pub(super) is_whole: bool,
}

pub(super) struct Tool {
    pub(super) handler: Handler,
    pub(super) annotations: Option<Annotations>,
    pub(super) aliases: Vec<LitStr>,
    /// The calls for `view` and `only_for_views`.
    pub(super) view: TokenStream,
    pub(super) paginated: Key<bool>,
    pub(super) list_name: Key<LitStr>,
    pub(super) pinned: Key<bool>,
    pub(super) envelope: Option<(Ident, EnvelopeKeys)>,
    pub(super) limits: LimitKeys,
    pub(super) task: Option<Task>,
}

impl Tool {
    pub(super) fn read(
        arguments: TokenStream,
        item: TokenStream,
        errors: &mut Errors,
    ) -> Option<Self> {
        let function = Function::read(HandlerKind::Tool, item, errors)?;
        let Keys { values, written } = Keys::<ToolKeys>::read(arguments, errors);
        let annotations = values.annotations.get().map(|(key, Nested(inside))| {
            let before = errors.len();
            Annotations {
                key: key.clone(),
                hints: Keys::read(inside.clone(), errors).values,
                is_whole: errors.len() == before,
            }
        });
        let envelope = values.envelope.get().map(|(key, inside)| {
            let Nested(inside) = inside.clone().unwrap_or_default();
            (key.clone(), Keys::read(inside, errors).values)
        });
        let Nested(limits) = values.limits.value().cloned().unwrap_or_default();
        Some(Self {
            handler: Handler::read(
                HandlerKind::Tool,
                function,
                (values.shared, written),
                errors,
            ),
            annotations,
            aliases: values.aliases.value().cloned().unwrap_or_default(),
            view: view::calls(&values.view, &values.only_for_views, errors),
            paginated: values.paginated,
            list_name: values.items,
            pinned: values.pinned,
            envelope,
            limits: Keys::read(limits, errors).values,
            task: Task::read(&values.task, errors),
        })
    }

    /// Its effect and the word that states it, unless that is missing or contradicted.
    pub(super) fn effect(&self) -> Option<(Effect, &Ident)> {
        self.annotations.as_ref()?.hints.effect().ok()?
    }

    /// The annotation that says that it writes.
    pub(super) fn writes(&self) -> Option<&Ident> {
        let (effect, word) = self.effect()?;
        (effect != Effect::ReadOnly).then_some(word)
    }

    pub(super) fn is_paginated(&self) -> bool {
        self.paginated.set().is_some()
    }

    pub(super) fn cursor(&self) -> Option<&Parameter> {
        self.parameter("cursor")
    }

    pub(super) fn limit(&self) -> Option<&Parameter> {
        self.parameter("limit")
    }

    /// The parameter with this name in the function, or else on the wire.
    fn parameter(&self, name: &str) -> Option<&Parameter> {
        let named = || self.handler.named_parameters();
        let in_function = named().find(|parameter| parameter.name.value() == name);
        in_function.or_else(|| named().find(|parameter| parameter.wire_name.value() == name))
    }
}

pub(super) fn is(known: Option<&Parameter>, parameter: &Parameter) -> bool {
    known.is_some_and(|known| std::ptr::eq(known, parameter))
}
