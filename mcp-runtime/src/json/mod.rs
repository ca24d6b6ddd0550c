//! JSON as text, which is read and written without building a tree.
//!
//! A [`Scanner`] checks text in one pass, and a [`Document`] indexes it for several. For text that
//! may be wrong or incomplete, [`lexer`] only finds the strings. `sparse` is for text that is too
//! large to index.

mod document;
mod lexer;
mod long_numbers;
pub(crate) mod pointer;
mod scanner;
#[cfg(feature = "upstream")]
mod sparse;
#[cfg(test)]
pub(crate) mod tests;
mod write;

pub(crate) use document::{Document, Kind, Node, Unreadable, syntax_error};
#[cfg(any(feature = "openapi", test))]
pub(crate) use lexer::compact;
#[cfg(any(feature = "stdio", feature = "testing"))]
pub(crate) use lexer::{Lexer, Token};
pub(crate) use lexer::{outside_strings, strings};
pub(crate) use long_numbers::long_numbers;
pub(crate) use scanner::{Scanner, ShortKey, plain_prefix};
#[cfg(feature = "upstream")]
pub(crate) use sparse::{SparseDocument, SparseNode};
pub(crate) use write::{escaped_pieces, push_key, push_separator, push_string};
