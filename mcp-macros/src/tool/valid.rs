//! The rules for a tool that need no types.

use std::collections::HashSet;

use proc_macro2::Ident;
use syn::{Expr, Lit};

use super::ast::{Annotations, LimitKeys, Tool, is};
use super::effect::{EFFECTS, Hint};
use crate::arg::{literal, number};
use crate::errors::Errors;
use crate::keys::KeyList;
use crate::names;

impl Tool {
    pub(super) fn check(&self, errors: &mut Errors) {
        self.handler.check(errors);
        match &self.annotations {
            Some(annotations) => check_annotations(annotations, errors),
            None if self.handler.written.surely_lack("annotations") => errors.add(
                self.handler.function.name(),
                "this tool does not say what it does to the world, so a host cannot tell whether to ask its user first",
                format!("write `#[mcp_tool(annotations(..))]` with {EFFECTS}"),
            ),
            None => {}
        }
        if let Some(paginated) = self.paginated.set() {
            self.check_paging_parameters(paginated, errors);
            self.check_paging_keys(errors);
        }
        self.check_limit(errors);
        self.check_aliases(errors);
        if let Some(name) = self.list_name.value() {
            names::check_list_name(name, errors);
        }
        for (name, value) in self.limits.caps() {
            if is_positive(&value.0) == Some(false) {
                let (problem, fix) = unusable_cap(name);
                errors.add(value, problem, fix);
            }
        }
        if let Some(key) = self
            .envelope
            .as_ref()
            .and_then(|(_, keys)| keys.key.value())
        {
            names::check_envelope_key(key, errors);
        }
    }

    fn check_aliases(&self, errors: &mut Errors) {
        let name = self.handler.name().value();
        let mut seen = HashSet::new();
        for alias in &self.aliases {
            names::check_tool_alias(alias, errors);
            let text = alias.value();
            if text == name {
                let problem = format!("`{text}` is this tool's own name");
                errors.add(alias, problem, "list only the names that it had before");
            } else if !seen.insert(text.clone()) {
                let problem = format!("the alias `{text}` is given twice");
                errors.add(alias, problem, "remove one of them");
            }
        }

        let parameters = || self.handler.named_parameters();
        let names: HashSet<_> = parameters()
            .map(|parameter| parameter.wire_name.value())
            .collect();
        let mut seen = HashSet::new();
        for alias in parameters().flat_map(|parameter| parameter.keys.aliases()) {
            names::check_argument_alias(alias, errors);
            let text = alias.value();
            if names.contains(&text) {
                let problem = format!("`{text}` is still the name of an argument");
                errors.add(alias, problem, "remove the alias, or rename that argument");
            } else if !seen.insert(text.clone()) {
                let problem = format!("the alias `{text}` is given twice");
                errors.add(
                    alias,
                    problem,
                    "keep it once, on the argument that had this name",
                );
            }
        }
    }

    fn check_paging_parameters(&self, paginated: &Ident, errors: &mut Errors) {
        let (what, fix) = match (self.cursor(), self.limit()) {
            _ if !self.handler.signature.is_complete => return,
            (None, None) => (
                "`cursor` and `limit` parameters",
                "add `cursor: Option<K>, limit: u32`, where `K` is the position type of the `Page`",
            ),
            (None, _) => (
                "a `cursor` parameter",
                "add `cursor: Option<K>`, where `K` is the position type of the `Page` (`String` by default)",
            ),
            (_, None) => (
                "a `limit` parameter",
                "add `limit: u32`, the most items that the caller wants",
            ),
            _ => return,
        };
        errors.add(paginated, format!("a `paginated` tool needs {what}"), fix);
    }

    fn check_paging_keys(&self, errors: &mut Errors) {
        if let Some(word) = self.writes() {
            errors.add(
                word,
                "a `paginated` tool must be `read_only`, because it runs again for each page",
                "split it into a tool that writes and a `read_only` one that lists",
            );
        }
        if let Some((envelope, _)) = &self.envelope {
            let problem = "`paginated` cuts a long result into pages, and `envelope` refuses it";
            errors.add(envelope, problem, "keep one of them");
        }
        let Some(cursor) = self.cursor() else { return };
        for key in cursor
            .keys
            .written
            .other_than(&["rename", "alias", "clamp"])
        {
            errors.add(
                key,
                format!("`{key}` does not apply to a cursor, which is opaque to the caller"),
                "remove it; for a starting position, use `cursor.unwrap_or(..)`",
            );
        }
    }

    fn check_limit(&self, errors: &mut Errors) {
        let others =
            (self.handler.named_parameters()).filter(|parameter| !is(self.limit(), parameter));
        for key in others.filter_map(|parameter| parameter.keys.constraints.clamp.name()) {
            let fix = "remove `clamp`: a value outside `min` and `max` is refused";
            errors.add(key, "only the argument named `limit` is ever clamped", fix);
        }
        let counting = self
            .limit()
            .filter(|_| self.is_paginated() || self.cursor().is_some());
        if let Some(key) = counting.and_then(|limit| limit.keys.constraints.as_text.set()) {
            let problem = "beside a `cursor`, `limit` counts items, so it stays a number";
            errors.add(key, problem, "remove `as_text`");
        }
    }
}

fn check_annotations(annotations: &Annotations, errors: &mut Errors) {
    for Hint(ours, protocols) in annotations.hints.hints() {
        if let (Some(first), Some(again)) = (ours.name(), protocols.name()) {
            errors.add(
                again,
                format!("`{again}` repeats `{first}`"),
                "remove one of them",
            );
        }
    }
    if matches!(errors.keep(annotations.hints.effect()), Some(None)) && annotations.is_whole {
        let problem = "these annotations do not state the tool's effect";
        errors.add(&annotations.key, problem, format!("add {EFFECTS}"));
    }
}

/// Whether a cap is a whole number above zero, or `None` if only the compiler can tell.
pub(super) fn is_positive(cap: &Expr) -> Option<bool> {
    match (literal(cap), number(cap)) {
        (Some(Lit::Int(_)), Some(1.0..)) => Some(true),
        (None, None) => None,
        _ => Some(false),
    }
}

/// The problem and the fix for a cap that is not.
pub(super) fn unusable_cap(name: &Ident) -> (String, String) {
    let usage = LimitKeys::usage(name).unwrap_or_default();
    (
        format!("`{name}` must be a whole number above zero, or no result would fit"),
        format!("write `{usage}`, or leave it out to use the server's cap"),
    )
}
