//! Working with other attribute macros, such as serde_with's, which change a type before it is derived.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Attribute, DeriveInput, Field, PathArguments, parse_quote};

use super::fields::{mentions, values};
use crate::runtime_path::private;

/// The attributes that are no macros, or the first segment of their path.
const INERT: &str = "allow cfg cfg_attr clippy deny deprecated derive diagnostic doc expect forbid \
    garde must_use non_exhaustive repr rustfmt schemars serde validate warn";
/// The attribute macros of serde_with.
const KNOWN: [&str; 3] = ["serde_as", "skip_serializing_none", "apply"];

/// The type again, with the macros below `#[mcp_type]` moved above it, if there are any. They would
/// otherwise change the type after serde's traits have been derived.
pub(super) fn let_them_go_first(
    arguments: &TokenStream,
    item: &TokenStream,
) -> Option<TokenStream> {
    let mut input: DeriveInput = syn::parse2(item.clone()).ok()?;
    let mut follows_derive = false;
    let is_macro = |attr: &mut Attribute| {
        follows_derive |= attr.path().is_ident("derive");
        let names: Vec<_> = attr
            .path()
            .segments
            .iter()
            .map(|segment| &segment.ident)
            .collect();
        let is_known = |name: &&syn::Ident| KNOWN.iter().any(|known| *name == known);
        let is_inert = |name: &&syn::Ident| INERT.split(' ').any(|inert| *name == inert);
        // What follows a derive may be its helper, which must not come before it.
        names.last().is_some_and(is_known)
            || !(follows_derive || names.first().is_some_and(is_inert))
    };
    let macros: Vec<_> = input.attrs.extract_if(.., is_macro).collect();
    let private = private(Span::call_site());
    (!macros.is_empty()).then(|| quote!(#(#macros)* #[#private::mcp_type_last(#arguments)] #input))
}

/// Gives a field of `#[serde_as]` its schema. That macro does so only if it sees the derive.
pub(super) fn describe_serde_as(field: &mut Field) {
    let is_described = mentions(&field.attrs, "schemars", &["with", "schema_with"])
        || mentions(&field.attrs, "cfg_attr", &["schemars"]);
    let is_adapted = field
        .attrs
        .iter()
        .any(|attr| attr.path().is_ident("serde_as"));
    let adapter = values(&field.attrs, "serde", "with").next();
    let Some(mut adapter) = adapter
        .filter(|_| is_adapted && !is_described)
        .and_then(|text| text.parse::<syn::Path>().ok())
    else {
        return;
    };
    // `serde_with::As::<Adapter>` becomes `serde_with::Schema::<Type, Adapter>`.
    if let Some(last) = adapter.segments.last_mut()
        && let PathArguments::AngleBracketed(generics) = &mut last.arguments
    {
        let ty = &field.ty;
        last.ident = syn::Ident::new("Schema", last.ident.span());
        generics.args.insert(0, parse_quote!(#ty));
        let schema = adapter.to_token_stream().to_string();
        field.attrs.push(parse_quote!(#[schemars(with = #schema)]));
    }
}
