//! Derives serde's and schemars' traits so that a field of an unfit type is one error, not five.
//!
//! The derives are given a copy of the type, which is then discarded, so their implementations are
//! for the user's own. In the copy, each field's type is an alias that checks it. If the check
//! passes, the alias is that same type. If not, it is an error, and the compiler says nothing more
//! about code that uses it.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, DeriveInput, GenericParam, Type, parse_quote};

use super::fields::{Place, fields, mentions};
use crate::errors::spelled;
use crate::runtime_path::private;
use crate::tokens::leaves;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Derive {
    Serialize,
    Deserialize,
    JsonSchema,
}

impl Derive {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Serialize => "Serialize",
            Self::Deserialize => "Deserialize",
            Self::JsonSchema => "JsonSchema",
        }
    }

    fn path(self) -> TokenStream {
        let (private, name) = (private(Span::call_site()), format_ident!("{}", self.name()));
        match self {
            Self::JsonSchema => quote!(#private::schemars::#name),
            _ => quote!(#private::serde::#name),
        }
    }

    /// The runtime's constant that says whether a type has this trait.
    fn question(self) -> TokenStream {
        match self {
            Self::Serialize => quote!(WRITTEN),
            Self::Deserialize => quote!(READ),
            Self::JsonSchema => quote!(DESCRIBED),
        }
    }
}

/// The user's type, with `derives` implemented for it.
pub(super) fn expand(mut input: DeriveInput, derives: &[Derive]) -> TokenStream {
    let private = private(Span::call_site());
    // The user's derives go first, since they may be what introduces a helper attribute.
    let own: Vec<_> = input
        .attrs
        .extract_if(.., |attr| attr.path().is_ident("derive"))
        .collect();
    for library in ["serde", "schemars"] {
        if !mentions(&input.attrs, library, &["crate"]) {
            let path = format!("{}::{library}", spelled(&private));
            let library = format_ident!("{library}");
            input.attrs.push(parse_quote!(#[#library(crate = #path)]));
        }
    }

    let (mut copy, mut written_copy) = (input.clone(), input.clone());
    let local_words = local_words(&input);
    let mut aliases = TokenStream::new();
    for (index, (place, written)) in fields(&mut copy).zip(fields(&mut written_copy)).enumerate() {
        if derives.is_empty() || !is_checked(&place, &input.attrs, &local_words) {
            continue;
        }
        let (alias, cfgs) = (format_ident!("__McpField{index}"), place.cfgs());
        let checked = checked(&place.field.ty, derives);
        aliases.extend(quote!(#(#cfgs)* type #alias = #checked;));
        place.field.ty = parse_quote!(#alias);
        written.field.ty = parse_quote!(#alias);
        // Otherwise this derive would use the real field, whatever type the copy gives it.
        let write = quote!(<#alias as #private::serde::Serialize>::serialize).to_string();
        let attr = parse_quote!(#[serde(serialize_with = #write)]);
        written.field.attrs.push(attr);
    }
    if aliases.is_empty() {
        let paths = derives.iter().map(|derive| derive.path());
        return quote!(#[derive(#(#paths,)* #private::HelperAttributes)] #(#own)* #input);
    }
    let implementations = derives.iter().map(|&derive| {
        let copy = match derive {
            Derive::Serialize => &written_copy,
            _ => &copy,
        };
        let path = derive.path();
        quote!(#[derive(#path)] #[#private::discard] #copy)
    });
    quote! {
        #[derive(#private::HelperAttributes)] #(#own)* #input
        const _: () = { #aliases #(#implementations)* };
    }
}

/// `ty`, by way of the checks that it has what `derives` need.
fn checked(ty: &Type, derives: &[Derive]) -> TokenStream {
    let private = private(Span::call_site());
    let questions = derives.iter().map(|derive| derive.question());
    let is_secret = quote!(#private::Is::<#ty>::SECRET);
    let is_file = quote!(#private::Is::<#ty>::FILE);
    let is_fit = quote!(#(#private::Is::<#ty>::#questions)&&*);
    quote! {
        <#private::Verdict<{
            use #private::IsNot as _;
            <#ty as #private::SecretFreeField<{ !#is_secret }>>::HOLDS
                && <#ty as #private::FileFreeField<{ !#is_file }>>::HOLDS
                && <#ty as #private::FieldType<{ #is_secret || #is_file || #is_fit }>>::HOLDS
        }> as #private::Admits<#ty>>::Type
    }
}

/// Words that mean something only inside the type's definition, or that serde reads as written.
fn local_words(input: &DeriveInput) -> Vec<String> {
    let parameters = input.generics.params.iter().map(|param| match param {
        GenericParam::Type(param) => param.ident.to_string(),
        GenericParam::Const(param) => param.ident.to_string(),
        GenericParam::Lifetime(param) => param.lifetime.ident.to_string(),
    });
    let fixed = ["Self", "PhantomData", "'", "&", "!"].map(str::to_owned);
    parameters.chain(fixed).collect()
}

fn is_checked(place: &Place, container: &[Attribute], local_words: &[String]) -> bool {
    /// A type made only of these is not worth the time that a check takes to compile.
    const PLAIN: &str =
        "String str bool char f32 f64 u8 u16 u32 u64 usize i8 i16 i32 i64 isize Option Vec < >";
    /// With one of these, the field's own type may not need the traits.
    const CUSTOM: &[&str] = &[
        "with",
        "serialize_with",
        "deserialize_with",
        "schema_with",
        "skip",
        "skip_serializing",
        "skip_deserializing",
        "from",
        "try_from",
        "into",
        "remote",
    ];
    let is_custom = |attrs: &[Attribute]| {
        mentions(attrs, "serde", CUSTOM)
            || mentions(attrs, "schemars", CUSTOM)
            || attrs.iter().any(|attr| attr.path().is_ident("cfg_attr"))
    };
    let words: Vec<_> = leaves(place.field.ty.to_token_stream()).collect();
    let is_plain = |word: &String| PLAIN.split(' ').any(|plain| plain == word);
    !(words.iter().all(is_plain)
        || words.iter().any(|word| local_words.contains(word))
        || [container, place.variant, &place.field.attrs]
            .into_iter()
            .any(is_custom))
}
