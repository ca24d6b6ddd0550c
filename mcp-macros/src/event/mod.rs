//! `#[mcp_event]`.

pub(crate) mod ast;
mod expand;
mod valid;

use proc_macro2::TokenStream;

use crate::errors::Errors;

pub(crate) fn expand(
    arguments: TokenStream,
    item: TokenStream,
    errors: &mut Errors,
) -> Option<TokenStream> {
    let event = ast::Event::read(arguments, item, errors)?;
    event.check(errors);
    Some(event.expand())
}
