//! Subcommands that work on tool definitions in plain JSON. A server's own binary and the
//! `mcp-runtime` command both run them.
//!
//! Each has `command()`, which declares it, and `run(..)`.

mod arguments;
pub(crate) mod call;
pub(crate) mod check;
pub(crate) mod list;
mod media;
pub(crate) mod progress;
pub(crate) mod prompt;
pub(crate) mod questions;
pub(crate) mod read;
mod readable;
mod show;
pub(crate) mod terminal;

pub(crate) use terminal::{
    CommandError, Verdict, conclude, json_flag, print, runtime, scopes, text_option,
};
