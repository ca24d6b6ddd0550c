//! The fields of a struct or an enum, and what their attributes say.

use proc_macro2::TokenTree;
use syn::{Attribute, Data, DeriveInput, Field, LitStr, Meta};

/// A field, with the attributes of the variant that holds it.
pub(super) struct Place<'a> {
    pub(super) field: &'a mut Field,
    pub(super) variant: &'a [Attribute],
}

impl Place<'_> {
    /// The conditions under which the field exists.
    pub(super) fn cfgs(&self) -> Vec<Attribute> {
        let attrs = self.variant.iter().chain(&self.field.attrs);
        attrs
            .filter(|attr| attr.path().is_ident("cfg"))
            .cloned()
            .collect()
    }
}

pub(super) fn fields(input: &mut DeriveInput) -> impl Iterator<Item = Place<'_>> {
    let groups = match &mut input.data {
        Data::Struct(data) => vec![(&[][..], &mut data.fields)],
        Data::Enum(data) => data
            .variants
            .iter_mut()
            .map(|variant| (&variant.attrs[..], &mut variant.fields))
            .collect(),
        Data::Union(_) => Vec::new(),
    };
    groups
        .into_iter()
        .flat_map(|(variant, fields)| fields.iter_mut().map(move |field| Place { field, variant }))
}

/// Whether an `#[attribute(..)]` among `attrs` has one of `words`.
pub(super) fn mentions(attrs: &[Attribute], attribute: &str, words: &[&str]) -> bool {
    let is_wanted = |token| matches!(token, TokenTree::Ident(word) if words.iter().any(|wanted| word == wanted));
    attrs.iter().any(|attr| match &attr.meta {
        Meta::List(list) if list.path.is_ident(attribute) => {
            list.tokens.clone().into_iter().any(is_wanted)
        }
        _ => false,
    })
}

/// Each text that an `#[attribute(key = "..")]` among `attrs` gives.
pub(super) fn values(
    attrs: &[Attribute],
    attribute: &str,
    key: &str,
) -> impl Iterator<Item = LitStr> + use<> {
    let lists = attrs.iter().filter(|attr| attr.path().is_ident(attribute));
    let mut found = Vec::new();
    for list in lists.filter_map(|attr| attr.meta.require_list().ok()) {
        let tokens: Vec<_> = list.tokens.clone().into_iter().collect();
        for window in tokens.windows(3) {
            if matches!(window, [TokenTree::Ident(word), TokenTree::Punct(_), _] if word == key) {
                found.extend(syn::parse2::<LitStr>(window[2].clone().into()));
            }
        }
    }
    found.into_iter()
}
