//! `#[arg(..)]`, on a handler's parameter or on a field of an `#[mcp_type]`.

mod ast;
mod expand;
mod nested_option;
mod valid;

pub(crate) use self::ast::{ALIAS_OF_FIELD, FieldKeys, ParameterKeys, literal, number};
pub(crate) use self::nested_option::{inside_option, warn_of_nested_option};
