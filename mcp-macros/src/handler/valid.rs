//! The rules for the keys and parameters of every handler.

use std::collections::HashSet;

use syn::Lit;

use super::keys::Icon;
use super::{Handler, HandlerKind, Parameter, Role, schedule};
use crate::arg::{ALIAS_OF_FIELD, literal};
use crate::errors::Errors;
use crate::names;

impl Handler {
    pub(crate) fn check(&self, errors: &mut Errors) {
        match self.kind {
            HandlerKind::Event => names::check_event(&self.name(), errors),
            kind => names::check_tool(&self.name(), kind.noun(), errors),
        }
        self.check_description(errors);
        self.check_keys(errors);
        for parameter in &self.signature.parameters {
            check_parameter(self.kind, parameter, errors);
        }
        self.check_distinct(errors);
    }

    fn check_description(&self, errors: &mut Errors) {
        let problem = format!("this {} has no description", self.kind.noun());
        let fix = "add a doc comment (`/// ..`) that says what it does: it is all that a model has to go on";
        if let Some(given) = self.keys.description.value() {
            if matches!(literal(&given.0), Some(Lit::Str(text)) if text.value().trim().is_empty()) {
                errors.add(given, problem, fix);
            }
        } else if self.description().is_none() && self.written.surely_lack("description") {
            errors.add(self.function.name(), problem, fix);
        }
    }

    fn check_keys(&self, errors: &mut Errors) {
        let keys = &self.keys;
        for scope in keys.scopes.value().into_iter().flatten() {
            names::check_scope(scope, errors);
        }
        names::check_tags(keys.tags.value(), errors);
        errors.keep(keys.timeout.value().map(schedule::timeout).transpose());
        errors.keep(keys.rate.value().map(schedule::rate).transpose());
        for icon in keys.each_icon() {
            if let Icon::Object(object) = icon
                && !object.has_key("src")
            {
                let fix = "write `{ \"src\": \"https://example.com/icon.png\", \"mimeType\": \"image/png\" }`";
                errors.add(&object.0, "this icon has no `src`", fix);
            }
        }
    }

    fn check_distinct(&self, errors: &mut Errors) {
        let (mut idents, mut names, mut headers) = (HashSet::new(), HashSet::new(), HashSet::new());
        for parameter in self.named_parameters() {
            let name = parameter.wire_name.value();
            // The compiler reports a name that is bound twice.
            let is_rebound = !idents.insert(&parameter.ident);
            if !names.insert(name.clone()) && !is_rebound {
                errors.add(
                    &parameter.wire_name,
                    format!("two arguments are named `{name}`"),
                    "rename one: a leading `_` or `r#` is not part of a name on the wire",
                );
            }
            if let Some(header) = parameter.keys.header.value()
                && !headers.insert(header.value().to_ascii_lowercase())
            {
                errors.add(
                    header,
                    format!(
                        "two arguments are copied into the header `{}`",
                        header.value()
                    ),
                    "give each its own; header names ignore letter case",
                );
            }
        }
    }
}

fn check_parameter(kind: HandlerKind, parameter: &Parameter, errors: &mut Errors) {
    let (word, allowed, fix): (_, &[_], _) = match parameter.role {
        Role::ByType | Role::Argument => return check_argument(kind, parameter, errors),
        Role::Config => (
            "config",
            &["config", "rename"],
            "remove it: the value comes from the configuration, not from the caller",
        ),
        Role::Flatten if kind == HandlerKind::Tool => (
            "flatten",
            &["flatten", "clamp", "keep_null"],
            "put it on a field of the struct",
        ),
        Role::Flatten => (
            "flatten",
            &["flatten"],
            "remove it; a constraint goes on a field of the struct",
        ),
    };
    for key in parameter.keys.written.other_than(allowed) {
        let fix = match parameter.role {
            Role::Flatten if key == "alias" => ALIAS_OF_FIELD,
            _ => fix,
        };
        errors.add(key, format!("`{key}` cannot be used with `{word}`"), fix);
    }
}

fn check_argument(kind: HandlerKind, parameter: &Parameter, errors: &mut Errors) {
    let keys = &parameter.keys;
    keys.constraints.check(errors);
    names::check_argument(&parameter.wire_name, errors);
    match keys.header.get() {
        Some((_, name)) if kind == HandlerKind::Tool => names::check_header(name, errors),
        Some((key, _)) => {
            let problem = "only a tool's argument can be copied into a header";
            errors.add(key, problem, "remove `header`");
        }
        None => {}
    }
    if let Some(key) = keys.alias.name().filter(|_| kind != HandlerKind::Tool) {
        let problem = "only a tool's argument can have an alias";
        errors.add(
            key,
            problem,
            "remove `alias`; `rename` keeps the old name on the wire",
        );
    }
    if let Some(key) = keys.keep_null.name() {
        let problem = "`keep_null` is for a struct that is taken with `flatten`";
        errors.add(
            key,
            problem,
            "remove it, and give the parameter the type `Patch<T>`",
        );
    }
    let is_completed = matches!(kind, HandlerKind::Prompt | HandlerKind::Resource);
    if let Some(key) = keys.complete.name().filter(|_| !is_completed) {
        errors.add(
            key,
            format!(
                "the protocol completes the arguments of prompts and resources, not of {}s",
                kind.noun()
            ),
            "remove `complete`; to offer fixed choices, use an enum",
        );
    }
}
