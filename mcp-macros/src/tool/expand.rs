//! A tool's part of its companion.

use darling::util::PreservedStrExpr;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{LitStr, Type};

use super::ast::{Tool, is};
use super::effect::{Effect, Hint};
use super::valid::{is_positive, unusable_cap};
use crate::handler::{Expansion, Parameter, Role, local};
use crate::probe::{apply, judge};
use crate::runtime_path::{private, runtime};
use crate::tokens::optional;

impl Tool {
    pub(super) fn expand(&self) -> TokenStream {
        let checks = [
            self.page_check(),
            self.list_name_check(),
            self.clamp_check(),
        ]
        .into_iter()
        .flatten();
        let parameters = self.handler.typed_parameters();
        self.handler.expand(Expansion {
            identity: self.handler.name(),
            aliases: self.aliases.clone(),
            checks: checks.chain(self.cap_checks()).collect(),
            sources: parameters
                .map(|(parameter, ty)| self.source(parameter, ty))
                .collect(),
            success: "tool_result",
            finish: self.declaration_calls(),
        })
    }

    fn declaration_calls(&self) -> TokenStream {
        let private = private(Span::call_site());
        let annotations = self
            .annotations()
            .unwrap_or_else(|| quote!(#private::reported()));
        let limit_name = self
            .limit()
            .map_or_else(|| "limit".to_owned(), |limit| limit.wire_name.value());
        let view = &self.view;
        let (is_paginated, clamp) = (self.is_paginated(), self.clamp().into_iter());
        let caps = (self.limits.caps())
            .filter(|(_, value)| is_positive(&value.0) != Some(false))
            .map(|(name, value)| quote!(.#name(#value)));
        let task = &self.task;
        let argument_aliases = self.handler.named_parameters().flat_map(|parameter| {
            let name = &parameter.wire_name;
            let aliases = parameter.keys.aliases().iter();
            aliases.map(move |alias| quote!(.argument_alias(#name, #alias)))
        });
        let list_name = self.list_name.value().map(|name| quote!(.list_name(#name)));
        let pinned = self.pinned.set().map(|_| quote!(.pinned()));
        let envelope = self.envelope.as_ref().map(|(_, keys)| {
            let key = keys
                .key
                .value()
                .map_or_else(|| "data".to_owned(), LitStr::value);
            let hint = optional(keys.hint.value());
            quote!(.envelope(#key, #hint))
        });
        quote!(.tool(#annotations, #is_paginated, #limit_name) #(.clamp(#clamp))* #(#caps)* #(#argument_aliases)* #task #list_name #pinned #envelope #view .finish())
    }

    /// What is said of clamping, on `limit` or else on the flattened struct that holds it.
    fn clamp(&self) -> Option<&bool> {
        let parameters = self.handler.signature.parameters.iter();
        let mut flattened = parameters.filter(|parameter| parameter.role == Role::Flatten);
        match self.limit() {
            Some(limit) => limit.keys.constraints.clamp.value(),
            None => flattened.find_map(|parameter| parameter.keys.constraints.clamp.value()),
        }
    }

    fn annotations(&self) -> Option<TokenStream> {
        let (runtime, keys) = (
            runtime(Span::call_site()),
            &self.annotations.as_ref()?.hints,
        );
        let effect = match self.effect()?.0 {
            Effect::ReadOnly => quote!(read_only),
            Effect::Additive => quote!(additive),
            Effect::Destructive => quote!(destructive),
        };
        let [.., idempotent, open_world] = keys.hints().map(Hint::get);
        let idempotent = matches!(idempotent, Some((_, true))).then(|| quote!(.idempotent()));
        let open_world = open_world.map(|(_, value)| quote!(.open_world(#value)));
        let title = keys.title.value().map(|title| quote!(.title(#title)));
        Some(quote!(#runtime::Annotations::#effect() #idempotent #open_world #title))
    }

    /// The return type, unless a key that was reported may have been meant as `paginated`.
    fn output_to_page(&self) -> Option<&Type> {
        let is_clear =
            self.paginated.value().is_some() || self.handler.written.surely_lack("paginated");
        self.handler.signature.output.as_ref().filter(|_| is_clear)
    }

    /// Where the value of a parameter comes from.
    fn source(&self, parameter: &Parameter, ty: &Type) -> TokenStream {
        let (private, returned) = (private(Span::call_site()), local("returned"));
        let is_cursor = is(self.cursor(), parameter) && self.output_to_page().is_some();
        if is_cursor && self.is_paginated() {
            let (name, description) = (&parameter.wire_name, parameter.description.iter());
            let judge = judge("strict_cursor", ty, quote!());
            quote!(#returned.with::<#ty>().#judge(#private::Property::new(#name) #(.description(#description))*))
        } else if is_cursor && self.writes().is_none() && self.envelope.is_none() {
            let source = self.handler.source(parameter, ty);
            let judge = judge("relaxed_cursor", ty, quote!(_));
            quote!(#returned.with::<#ty>().#judge(#source))
        } else if is(self.limit(), parameter) && self.is_paginated() {
            let (property, judge) = (
                self.handler.property(parameter, ty),
                judge("limit", ty, quote!()),
            );
            quote!(#private::probe::<#ty>().#judge(#property))
        } else {
            self.handler.source(parameter, ty)
        }
    }

    /// The rule that depends on whether the result is a `Page`.
    fn page_check(&self) -> Option<TokenStream> {
        let rule = if self.is_paginated() {
            "require_page"
        } else if self.envelope.is_some() {
            "refuse_page_in_envelope"
        } else if self.writes().is_some() {
            "refuse_page_from_writer"
        } else if self.cursor().is_none() && self.handler.signature.is_complete {
            "refuse_page_without_cursor"
        } else {
            return None;
        };
        let (returned, judge) = (
            local("returned"),
            judge(rule, self.output_to_page()?, quote!()),
        );
        Some(quote!(#returned.ok().#judge();))
    }

    fn list_name_check(&self) -> Option<TokenStream> {
        // With `paginated`, the result is checked already.
        self.list_name.value().filter(|_| !self.is_paginated())?;
        let judge = judge("require_named_page", self.output_to_page()?, quote!());
        let returned = local("returned");
        Some(quote!(#returned.ok().#judge();))
    }

    /// The rule that depends on whether `limit` is a number.
    fn clamp_check(&self) -> Option<TokenStream> {
        let limit = self.limit().filter(|limit| !limit.is_as_text())?;
        let is_unsaid = self.writes().is_some()
            && !self.is_paginated()
            && limit.keys.written.surely_lack("clamp");
        let ty = limit.ty.as_ref().filter(|_| is_unsaid)?;
        Some(apply("refuse_unsaid_clamp", ty, limit.ident.span()))
    }

    /// The checks of caps that are constants.
    fn cap_checks(&self) -> impl Iterator<Item = TokenStream> {
        let constants = self
            .limits
            .caps()
            .filter(|(_, value)| is_positive(&value.0).is_none());
        constants.map(|(name, PreservedStrExpr(value))| {
            let (problem, fix) = unusable_cap(name);
            let (private, message) = (private(value.span()), format!("{problem}\nhelp: {fix}"));
            let check = quote_spanned!(value.span()=> #private::ensure_positive(#value, #message));
            quote!(const _: () = #check;)
        })
    }
}
