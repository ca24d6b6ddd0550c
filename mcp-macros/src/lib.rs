//! The procedural macros of `mcp-runtime`, which re-exports them.
//!
//! Each macro has three stages, and a file for each:
//!
//! | File | Does |
//! |---|---|
//! | `ast.rs` | Reads the item, and its keys with darling. It reports only what cannot be read. |
//! | `valid.rs` | Holds the rules that need no types, and emits no code. |
//! | `expand.rs` | Emits a description that the runtime interprets, with the checks that need types. |
//!
//! A macro that finds mistakes reports them all and still emits the user's item, so that no further
//! errors follow.

mod arg;
mod async_test;
mod config;
mod crate_root;
mod data_type;
mod docs;
mod errors;
mod event;
mod handler;
mod keys;
mod names;
mod probe;
mod prompt;
mod resource;
mod runtime_path;
mod server;
mod skills;
mod tokens;
mod tool;
mod view;

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;

use crate::errors::Errors;

/// Runs an attribute macro. An item that it cannot read is emitted as it is.
fn run(
    expand: fn(Tokens, Tokens, &mut Errors) -> Option<Tokens>,
    arguments: TokenStream,
    item: TokenStream,
) -> TokenStream {
    let mut errors = Errors::default();
    let code = expand(arguments.into(), item.clone().into(), &mut errors);
    errors.before(code.unwrap_or_else(|| item.into())).into()
}

// The examples in `reference` need the runtime, so the package in `tests` runs them.
#[cfg_attr(not(doctest), doc = include_str!("../reference/config.md"))]
#[proc_macro_derive(Config, attributes(config))]
pub fn derive_config(input: TokenStream) -> TokenStream {
    config::derive(input.into()).into()
}

#[cfg_attr(not(doctest), doc = include_str!("../reference/mcp_server.md"))]
#[proc_macro_attribute]
pub fn mcp_server(arguments: TokenStream, item: TokenStream) -> TokenStream {
    run(server::expand, arguments, item)
}

#[cfg_attr(not(doctest), doc = include_str!("../reference/mcp_tool.md"))]
#[proc_macro_attribute]
pub fn mcp_tool(arguments: TokenStream, item: TokenStream) -> TokenStream {
    run(tool::expand, arguments, item)
}

#[cfg_attr(not(doctest), doc = include_str!("../reference/mcp_resource.md"))]
#[proc_macro_attribute]
pub fn mcp_resource(arguments: TokenStream, item: TokenStream) -> TokenStream {
    run(resource::expand, arguments, item)
}

#[cfg_attr(not(doctest), doc = include_str!("../reference/mcp_prompt.md"))]
#[proc_macro_attribute]
pub fn mcp_prompt(arguments: TokenStream, item: TokenStream) -> TokenStream {
    run(prompt::expand, arguments, item)
}

#[cfg_attr(not(doctest), doc = include_str!("../reference/mcp_event.md"))]
#[proc_macro_attribute]
pub fn mcp_event(arguments: TokenStream, item: TokenStream) -> TokenStream {
    run(event::expand, arguments, item)
}

#[cfg_attr(not(doctest), doc = include_str!("../reference/mcp_type.md"))]
#[proc_macro_attribute]
pub fn mcp_type(arguments: TokenStream, item: TokenStream) -> TokenStream {
    run(data_type::expand, arguments, item)
}

#[cfg_attr(not(doctest), doc = include_str!("../reference/test.md"))]
#[proc_macro_attribute]
pub fn test(arguments: TokenStream, item: TokenStream) -> TokenStream {
    run(async_test::expand, arguments, item)
}

/// `#[mcp_type]`, once it has let the other attribute macros of its type go first.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn mcp_type_last(arguments: TokenStream, item: TokenStream) -> TokenStream {
    run(data_type::expand_last, arguments, item)
}

/// Removes its item, once the derives before it have seen it.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn discard(_: TokenStream, _: TokenStream) -> TokenStream {
    TokenStream::new()
}

/// Derives nothing, but lets an `#[mcp_type]` keep the attributes of serde and schemars.
#[doc(hidden)]
#[proc_macro_derive(HelperAttributes, attributes(serde, schemars, validate, garde))]
pub fn helper_attributes(_: TokenStream) -> TokenStream {
    TokenStream::new()
}
