//! Constraints as schema keywords, with the checks that they suit the type.

use darling::util::{Override, PreservedStrExpr};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Lit, LitStr, Type};

use super::ast::{Bound, Constraints, Measure, literal};
use super::valid::swapped;
use crate::probe::apply_constraint;
use crate::runtime_path::private;

/// Calls on the runtime's `Keywords`, and the probes of the type that they need.
#[derive(Default)]
struct Keywords {
    calls: TokenStream,
    probes: Vec<(&'static str, Span)>,
}

impl Keywords {
    fn add(&mut self, keyword: &str, value: impl ToTokens, probe: &'static str, span: Span) {
        self.calls.extend(quote!(.with(#keyword, #value)));
        if !self.probes.iter().any(|(known, _)| *known == probe) {
            self.probes.push((probe, span));
        }
    }
}

impl Constraints {
    /// An expression for the keywords of a parameter, if it has any.
    pub(crate) fn parameter_keywords(
        &self,
        header: Option<&LitStr>,
        ty: &Type,
    ) -> Option<TokenStream> {
        let mut keywords = self.keywords();
        if let Some(header) = header {
            keywords.add("x-mcp-header", header, "header", header.span());
        }
        self.checked(keywords, ty)
    }

    /// An expression for the keywords of a field, if it has any.
    pub(crate) fn field_keywords(&self, ty: &Type) -> Option<TokenStream> {
        let mut keywords = self.keywords();
        if let Some((key, clamp)) = self.clamp.get() {
            keywords.add("x-mcp-runtime-clamp", clamp, "number", key.span());
        }
        self.checked(keywords, ty)
    }

    fn keywords(&self) -> Keywords {
        let mut keywords = Keywords::default();
        for ends in self.applied_ranges() {
            for (end, bound) in ends.into_iter().enumerate() {
                let Some(bound) = bound.filter(|bound| bound.is_usable()) else {
                    continue;
                };
                let (names, probe) = match bound.measure {
                    Measure::Number => (["minimum", "maximum"], "number"),
                    Measure::Length => (["minLength", "maxLength"], "text"),
                    Measure::Items => (["minItems", "maxItems"], "list"),
                };
                keywords.add(names[end], value(bound), probe, bound.key.span());
            }
        }
        if let Some((key, pattern)) = self.applied_pattern() {
            keywords.add("pattern", pattern, "text", key.span());
        }
        keywords
    }

    fn checked(&self, Keywords { calls, probes }: Keywords, ty: &Type) -> Option<TokenStream> {
        let private = private(Span::call_site());
        let orders = self
            .applied_ranges()
            .filter_map(|[low, high]| order_check(low?, high?));
        let probes = probes
            .into_iter()
            .map(|(probe, span)| apply_constraint(probe, ty, span));
        (!calls.is_empty())
            .then(|| quote!({ #(#orders)* #(#probes)* #private::Keywords::new() #calls }))
    }

    /// The default as an expression of type `ty`. An `Option` takes a bare value, and a `String` a literal.
    pub(crate) fn default_value(&self, ty: &Type) -> Option<TokenStream> {
        let private = private(Span::call_site());
        let (key, default) = self.default.get()?;
        let Override::Explicit(PreservedStrExpr(value)) = default else {
            return Some(quote_spanned!(key.span()=> ::core::default::Default::default()));
        };
        Some(match literal(value) {
            Some(Lit::Str(_)) => quote!(#private::probe::<#ty>().default_text(#value)),
            _ if is_option(value) => value.to_token_stream(),
            _ => quote!(#private::probe::<#ty>().default_value(|| #value)),
        })
    }
}

fn value(bound: Bound) -> TokenStream {
    let (private, written) = (private(Span::call_site()), bound.written);
    match (bound.typed_literal(), bound.measure) {
        (Some(literal), _) => literal.into_token_stream(),
        (None, Measure::Number) => quote!(#private::bound(#written)),
        (None, _) => quote!(#private::count(#written)),
    }
}

/// Only the compiler knows the value of a constant, so it compares a range that has one.
fn order_check(low: Bound, high: Bound) -> Option<TokenStream> {
    let (span, (problem, fix)) = (low.written.span(), swapped(low, high));
    let (private, message) = (private(span), format!("{problem}\nhelp: {fix}"));
    let [least, most] = [low.written, high.written].map(|end| quote!((#end) as f64));
    let check = quote_spanned!(span=> #private::ensure_ordered(#least, #most, #message));
    let is_needed =
        (low.is_constant() || high.is_constant()) && low.is_usable() && high.is_usable();
    is_needed.then(|| quote!(const _: () = #check;))
}

fn is_option(value: &Expr) -> bool {
    match value {
        Expr::Path(path) => path
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident == "None" || last.ident == "Some"),
        Expr::Call(call) => is_option(&call.func),
        Expr::Group(group) => is_option(&group.expr),
        _ => false,
    }
}
