//! The type again, with each field's `#[arg]` as attributes of serde and schemars.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Field, Fields, parse_quote};

use super::ast::DataType;
use super::derives;
use super::fields::{Place, fields, mentions, values};
use super::other_macros::describe_serde_as;
use crate::arg::{FieldKeys, inside_option, warn_of_nested_option};
use crate::errors::spelled;
use crate::runtime_path::private;

impl DataType {
    pub(super) fn expand(mut self) -> TokenStream {
        let (name, generics) = (self.input.ident.clone(), self.input.generics.clone());
        let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
        let turbofish = type_generics.as_turbofish();
        let owner = quote!(#name #turbofish);
        let has_default = mentions(&self.input.attrs, "serde", &["default"]);

        let is_input = self.is_input;
        let mut warnings = Vec::new();
        let (mut functions, mut aliases) = (TokenStream::new(), TokenStream::new());
        for (index, (place, keys)) in fields(&mut self.input).zip(&self.field_keys).enumerate() {
            let (cfgs, Place { field, .. }) = (place.cfgs(), place);
            describe_serde_as(field);
            functions.extend(constrain(field, keys, &cfgs, index, &owner));
            if let Some(warning) = warn_of_nested_option(&field.ty).filter(|_| is_input) {
                let allowed = field.attrs.iter().filter(|it| it.path().is_ident("allow"));
                warnings.push(quote!(#(#cfgs)* #(#allowed)* #warning));
            }
            if keys.as_text.set().is_some() {
                let alias = format_ident!(
                    "__McpText{index}Of{}",
                    name.unraw(),
                    span = Span::call_site()
                );
                let definition = send_as_text(field, &alias, has_default);
                aliases.extend(quote!(#(#cfgs)* #definition));
            }
        }
        let functions = (!functions.is_empty())
            .then(|| quote!(impl #impl_generics #name #type_generics #where_clause { #functions }));
        let json_type = json_type(&self.input);
        describe_aliases(&mut self.input);
        let derived = derives::expand(self.input, &self.derives);
        quote!(#aliases #derived #functions #json_type #(#warnings)*)
    }
}

/// Tells the runtime of the variants' aliases, which a schema does not show.
fn describe_aliases(input: &mut DeriveInput) {
    let Data::Enum(data) = &mut input.data else {
        return;
    };
    let aliases = |attrs: &[Attribute]| Vec::from_iter(values(attrs, "serde", "alias"));
    let is_untagged = |attrs: &[Attribute]| mentions(attrs, "serde", &["untagged"]);
    let has_none = data
        .variants
        .iter()
        .all(|variant| aliases(&variant.attrs).is_empty());
    if has_none || is_untagged(&input.attrs) {
        return;
    }
    let tag = values(&input.attrs, "serde", "tag").next();
    let tag = tag.map(|tag| quote!("tag": #tag));
    // Every variant gets the attribute, because schemars lists those with one after the others.
    for variant in &mut data.variants {
        if !is_untagged(&variant.attrs) {
            let names = aliases(&variant.attrs);
            variant.attrs.push(parse_quote! {
                #[schemars(extend("x-mcp-runtime-variant" = {"names": [#(#names),*], #tag}))]
            });
        }
    }
}

/// Adds the attributes for a field's constraints, and returns the functions that they name.
fn constrain(
    field: &mut Field,
    keys: &FieldKeys,
    cfgs: &[Attribute],
    index: usize,
    owner: &TokenStream,
) -> TokenStream {
    if let Some(name) = keys.rename.value() {
        field.attrs.push(parse_quote!(#[serde(rename = #name)]));
    }
    if keys.flatten.set().is_some() {
        field.attrs.push(parse_quote!(#[serde(flatten)]));
    }
    let (private, ty) = (private(Span::call_site()), &field.ty);
    let mut functions = TokenStream::new();
    if let Some(value) = keys.default_value(ty) {
        let function = format_ident!("__mcp_default_{index}");
        let path = quote!(#owner::#function).to_string();
        // `#[serde_as]` adds this to an `Option`, and serde takes only one default.
        let implied: Attribute = parse_quote!(#[serde(default)]);
        field
            .attrs
            .retain(|attr| spelled(attr) != spelled(&implied));
        field.attrs.push(parse_quote!(#[serde(default = #path)]));
        functions.extend(quote!(#(#cfgs)* fn #function() -> #ty { #value }));
    }
    if let Some(keywords) = keys.field_keywords(ty) {
        let function = format_ident!("__mcp_constrain_{index}");
        field
            .attrs
            .push(parse_quote!(#[schemars(transform = #owner::#function)]));
        functions.extend(quote! {
            #(#cfgs)*
            fn #function(schema: &mut #private::schemars::Schema) {
                #private::Keywords::apply(&#keywords, schema);
            }
        });
    }
    functions
}

/// Adds the attributes for `as_text`, and defines the `alias` that they name. As in [`derives`],
/// the alias is the field's type if that is fit, and otherwise the one error.
fn send_as_text(field: &mut Field, alias: &Ident, has_default: bool) -> TokenStream {
    let (private, ty) = (private(Span::call_site()), &field.ty);
    let [write, read, text] = [quote!(write), quote!(read), quote!(Text)]
        .map(|item| quote!(<#alias as #private::Integers>::#item).to_string());
    field
        .attrs
        .push(parse_quote!(#[serde(serialize_with = #write, deserialize_with = #read)]));
    field.attrs.push(parse_quote!(#[schemars(with = #text)]));

    // With `deserialize_with`, serde requires even an `Option` unless it has a default, and a macro
    // can tell an `Option` only by its spelling. One that is spelled otherwise is refused below.
    let mut has_default =
        has_default || field.ident.is_none() || mentions(&field.attrs, "serde", &["default"]);
    if !has_default && inside_option(ty).is_some() {
        field.attrs.push(parse_quote!(#[serde(default)]));
        has_default = true;
    }
    quote! {
        type #alias = <#private::Verdict<{
            use #private::IsNot as _;
            <#ty as #private::TextField<{ #private::Is::<#ty>::INTEGERS }>>::HOLDS
                && <#ty as #private::OmittableTextField<{
                    #has_default || !(#private::Is::<#ty>::INTEGERS && #private::Is::<#ty>::OPTION)
                }>>::HOLDS
        }> as #private::Admits<#ty>>::Type;
    }
}

/// Tells the checks of constraints what the type is on the wire, where its definition shows that.
fn json_type(input: &DeriveInput) -> TokenStream {
    let private = private(Span::call_site());
    let is_custom = mentions(
        &input.attrs,
        "serde",
        &["from", "try_from", "into", "untagged", "transparent"],
    ) || mentions(&input.attrs, "schemars", &["with", "schema_with"]);
    let is_tagged = mentions(&input.attrs, "serde", &["tag"]);
    let json_type = match &input.data {
        _ if is_custom => return TokenStream::new(),
        Data::Struct(data) => match &data.fields {
            Fields::Named(_) => quote!(#private::JsonObject),
            _ => return TokenStream::new(),
        },
        Data::Enum(data)
            if !is_tagged
                && data
                    .variants
                    .iter()
                    .all(|variant| variant.fields.is_empty()) =>
        {
            quote!(#private::JsonChoice)
        }
        _ => quote!(#private::JsonObject),
    };
    let (name, (impl_generics, type_generics, where_clause)) =
        (&input.ident, input.generics.split_for_impl());
    quote!(impl #impl_generics #private::HasJsonType for #name #type_generics #where_clause { type Json = #json_type; })
}
