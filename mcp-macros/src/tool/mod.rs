//! `#[mcp_tool]`.

pub(crate) mod annotations;
pub(crate) mod ast;
mod effect;
mod expand;
mod task;
mod valid;

use proc_macro2::TokenStream;

use crate::errors::Errors;

pub(crate) fn expand(
    arguments: TokenStream,
    item: TokenStream,
    errors: &mut Errors,
) -> Option<TokenStream> {
    let tool = ast::Tool::read(arguments, item, errors)?;
    tool.check(errors);
    Some(tool.expand())
}
