//! `#[mcp_type]`: serde's and schemars' derives through our re-exports, and `#[arg]` on fields.

pub(crate) mod ast;
mod derives;
mod expand;
mod fields;
mod other_macros;
mod valid;

use proc_macro2::TokenStream;

use crate::errors::Errors;

pub(crate) fn expand(
    arguments: TokenStream,
    item: TokenStream,
    errors: &mut Errors,
) -> Option<TokenStream> {
    other_macros::let_them_go_first(&arguments, &item)
        .or_else(|| expand_last(arguments, item, errors))
}

/// Expands a type that no other attribute macro will change.
pub(crate) fn expand_last(
    arguments: TokenStream,
    item: TokenStream,
    errors: &mut Errors,
) -> Option<TokenStream> {
    let data_type = ast::DataType::read(arguments, item, errors)?;
    data_type.check(errors);
    Some(data_type.expand())
}
