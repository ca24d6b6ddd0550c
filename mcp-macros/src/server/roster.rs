//! The list of a server's handlers, and the checks that concern more than one of them.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Attribute, Ident};

use super::ast::Listed;
use super::members::Members;
use crate::handler::{Placement, companion_name};
use crate::runtime_path::private;

impl Listed {
    /// The function's `Summary`, checked against this server.
    fn summary(&self, placement: Placement) -> TokenStream {
        let Self { path, function, .. } = self;
        let (span, companion) = (function.span(), companion_name(function));
        let module = path.segments.iter().take(path.segments.len() - 1);
        let root = path.leading_colon.to_token_stream();
        // A bare name is in the server's module, or beside it.
        let (outer_import, module) = if path.segments.len() == 1 {
            (
                quote!(
                    use super::*;
                ),
                quote!(self::),
            )
        } else {
            (quote!(), quote!(#root #(#module::)*))
        };

        let at_path = private(span);
        let private = private(Span::call_site());
        let checks = (placement != Placement::Alone).then(|| {
            let check_keys = quote_spanned!(span=> #at_path::check_keys(__MCP_KEYS, #companion.summary()));
            let server = quote!(#private::Listing::<self::__McpHost, { __MCP_KEYS.cover(#companion.summary()) }>::NEW);
            let companion = Ident::new(&companion.to_string(), span);
            let check_needs = quote_spanned!(span=> #at_path::listed(#server, #companion, &#path));
            quote!(const _: () = #check_keys; const _: () = #check_needs;)
        });
        // The glob finds the companion if there is one. If not, the outer constant stands in for
        // it, and the error is ours instead of one about a name that the user never wrote.
        quote!({
            const #companion: #private::Companion<#private::Unannotated> = #private::Companion::ABSENT;
            {
                #outer_import
                {
                    use #module *;
                    #checks
                    #companion.summary()
                }
            }
        })
    }
}

fn alias_check(cfgs: &[Attribute], summary: &TokenStream, span: Span) -> TokenStream {
    let private = private(span);
    let roster = quote!(__MCP_ROSTER);
    let check = quote_spanned!(span=> #private::ensure_aliases_are_free(#roster, #summary));
    quote!(#(#cfgs)* const _: () = #check;)
}

/// Defines `__MCP_ROSTER`.
pub(super) fn expand(members: &Members, listed: &[Listed], placement: Placement) -> TokenStream {
    let private = private(Span::call_site());
    let mut definitions = TokenStream::new();
    if !members.has_glob_import && !listed.is_empty() {
        // The attribute stands outside the module, so its paths may be written from there.
        definitions.extend(quote!(
            use super::*;
        ));
    }
    // Each handler has its `#[cfg]`s, its value, and where to report it if an earlier one has its name.
    let mut handlers = Vec::new();
    for member in &members.found {
        let companion = companion_name(&member.function);
        if let Some(span) = member.aliases {
            let summary = quote!(self::#companion.summary());
            definitions.extend(alias_check(&member.cfgs, &summary, span));
        }
        handlers.push((
            &member.cfgs,
            quote!(self::#companion.summary()),
            member.chosen_identity,
        ));
    }
    for (index, listed) in listed.iter().enumerate() {
        let (name, cfgs, summary) = (
            format_ident!("__MCP_LISTED_{index}"),
            &listed.cfgs,
            listed.summary(placement),
        );
        definitions.extend(quote!(#(#cfgs)* const #name: #private::Summary = #summary;));
        definitions.extend(alias_check(cfgs, &quote!(#name), listed.function.span()));
        handlers.push((cfgs, quote!(#name), Some(listed.function.span())));
    }
    let values = handlers
        .iter()
        .map(|(cfgs, value, _)| quote!(#(#cfgs)* #value));
    definitions.extend(quote!(const __MCP_ROSTER: &[#private::Summary] = &[#(#values),*];));

    // Functions that go by their own names cannot clash, so they take their names first.
    handlers.sort_by_key(|(_, _, clash_at)| clash_at.is_some());
    if handlers
        .last()
        .is_some_and(|(_, _, clash_at)| clash_at.is_some())
    {
        let slots = handlers.len() * 2;
        let claims = handlers
            .iter()
            .enumerate()
            .map(|(claimant, (cfgs, value, _))| quote!(#(#cfgs)* (#claimant, #value)));
        definitions.extend(quote!(const __MCP_NAMES: &#private::Names<#slots> = &#private::Names::claimed(&[#(#claims),*]);));
    }
    for (claimant, (cfgs, value, clash_at)) in handlers.iter().enumerate() {
        if let Some(span) = *clash_at {
            let private = crate::runtime_path::private(span);
            let check = quote_spanned!(span=> #private::Names::ensure_first(__MCP_NAMES, #claimant, #value));
            definitions.extend(quote!(#(#cfgs)* const _: () = #check;));
        }
    }
    definitions
}
