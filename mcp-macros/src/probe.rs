//! Calls of the runtime's probes, with the spans that put an error at the user's own token.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use crate::runtime_path::private;

/// The call of a probe's `method` that judges the `written` type, up to its arguments.
pub(crate) fn judge(method: &str, written: &Type, more: TokenStream) -> TokenStream {
    // With the type's own span, the call adds no second label to an error.
    let method = Ident::new(method, written.span());
    quote!(#method::<#written, #more>)
}

/// [`apply`] for a constraint, which is about what an `Option` or a `Patch` holds.
pub(crate) fn apply_constraint(rule: &str, ty: &Type, span: Span) -> TokenStream {
    let (private, rule) = (private(span), Ident::new(rule, span));
    quote_spanned!(span=> #private::probe::<#ty>().constrained().#rule(());)
}

/// A statement that applies `rule` to `ty`, and reports at `span`.
pub(crate) fn apply(rule: &str, ty: &Type, span: Span) -> TokenStream {
    let (private, rule) = (private(span), Ident::new(rule, span));
    quote_spanned!(span=> #private::probe::<#ty>().#rule(());)
}
