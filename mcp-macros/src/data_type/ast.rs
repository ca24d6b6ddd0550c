//! The type, its directions, and the `#[arg(..)]` of each field.

use darling::FromMeta;
use proc_macro2::TokenStream;
use syn::{Attribute, Data, DeriveInput};

use super::derives::Derive;
use super::fields::{Place, fields, mentions};
use crate::arg::FieldKeys;
use crate::errors::{Errors, misplaced};
use crate::keys::{Key, KeyList, Keys, Usage};

#[derive(Default, FromMeta)]
pub(crate) struct TypeKeys {
    input: Key<bool>,
    output: Key<bool>,
}

impl TypeKeys {
    fn is_input(&self) -> bool {
        self.input.set().is_some() || self.output.set().is_none()
    }
}

impl KeyList for TypeKeys {
    const OWNER: &str = "`#[mcp_type]`";
    const USAGES: &[&[Usage]] = &[&["input", "output"]];
}

pub(super) struct DataType {
    /// Without its `#[arg]`s.
    pub(super) input: DeriveInput,
    pub(super) derives: Vec<Derive>,
    /// Whether it may be an argument, whoever derives `Deserialize` for it.
    pub(super) is_input: bool,
    /// In the order of [`fields`].
    pub(super) field_keys: Vec<FieldKeys>,
}

impl DataType {
    pub(super) fn read(
        arguments: TokenStream,
        item: TokenStream,
        errors: &mut Errors,
    ) -> Option<Self> {
        let input = syn::parse2::<DeriveInput>(item.clone()).ok();
        let input = input.filter(|input| !matches!(input.data, Data::Union(_)));
        let fix = "put it on the definition of each type that an argument or a result uses";
        let mut input = errors
            .keep(input.ok_or_else(|| misplaced(&item, "mcp_type", "a struct or an enum", fix)))?;
        let keys: TypeKeys = Keys::read(arguments, errors).values;
        let derives = wanted_derives(&keys, &input.attrs);
        let field_keys = fields(&mut input).map(|Place { field, .. }| {
            let keys = Keys::of_attributes(&field.attrs, "arg", errors);
            field.attrs.retain(|attr| !attr.path().is_ident("arg"));
            keys.values
        });
        Some(Self {
            field_keys: field_keys.collect(),
            input,
            derives,
            is_input: keys.is_input(),
        })
    }
}

/// The derives for the directions asked for, without those that the user has written.
fn wanted_derives(keys: &TypeKeys, attrs: &[Attribute]) -> Vec<Derive> {
    let [input, output] = [&keys.input, &keys.output].map(|key| key.set().is_some());
    [
        (output || !input, Derive::Serialize),
        (keys.is_input(), Derive::Deserialize),
        (true, Derive::JsonSchema),
    ]
    .into_iter()
    .filter(|(wanted, derive)| *wanted && !mentions(attrs, "derive", &[derive.name()]))
    .map(|(_, derive)| derive)
    .collect()
}
