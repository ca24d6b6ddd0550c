//! The module again, with `server()` and what the checks of its handlers refer to.

use proc_macro2::{Delimiter, Group, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;

use super::ast::{Listed, ModItem, Server};
use super::roster;
use crate::docs;
use crate::errors::{Errors, spelled};
use crate::handler::Placement;
use crate::runtime_path::{private, runtime};

impl Server {
    pub(super) fn expand(&self, errors: &mut Errors) -> TokenStream {
        let ModItem {
            attrs,
            vis,
            keyword,
            name,
            body,
            inner_attrs,
            ..
        } = &self.item;
        let (items, host) = (&self.members.items, self.host());
        let roster = roster::expand(&self.members, &self.listed, self.placement);
        let items = if self.placement == Placement::Alone {
            // The errors are the return type, which then takes any use without a further error.
            let (private, errors) = (private(Span::call_site()), errors.take());
            quote!(pub fn server() -> [(); { #errors }] { #roster #private::reported() } #items #host)
        } else {
            let (function, own_listed) = (self.function(&roster), self.own_listed());
            quote!(#items #host #own_listed #function)
        };
        let mut new_body = Group::new(Delimiter::Brace, quote!(#(#inner_attrs)* #items));
        new_body.set_span(body.span());
        quote!(#(#attrs)* #vis #keyword #name #new_body)
    }

    fn config(&self) -> TokenStream {
        self.keys
            .config
            .value()
            .map_or_else(|| quote!(()), ToTokens::to_token_stream)
    }

    /// What the server offers its handlers.
    fn host(&self) -> TokenStream {
        let (private, config) = (private(Span::call_site()), self.config());
        let state = (self.keys.state.value())
            .map_or_else(|| quote!(#private::NoState), ToTokens::to_token_stream);
        let config_name = self.keys.config.value().map(spelled).unwrap_or_default();
        quote! {
            type __McpHost = #private::Host<#config, #state>;
            const __MCP_KEYS: #private::Keys = #private::Keys::of::<#config>(#config_name);
        }
    }

    /// What a handler checks that stands in this module and is no member, since a macro wrote it.
    fn own_listed(&self) -> TokenStream {
        let is_own = |listed: &&Listed| {
            let parent = listed.path.segments.iter().nth_back(1);
            parent.is_none_or(|parent| parent.ident == "self" || parent.ident == self.item.name)
        };
        let own = self.listed.iter().filter(is_own);
        let functions = own.map(|listed| listed.function.unraw().to_string());
        let private = private(Span::call_site());
        quote! {
            #[allow(dead_code)]
            const __MCP_OWN_LISTED: #private::OwnListed = #private::OwnListed {
                module: ::core::module_path!(),
                functions: &[#(#functions),*],
            };
        }
    }

    /// The text by which `mcp-runtime package` knows this server in a binary that it cannot run.
    /// The runtime's `server/stamp.rs` has the format.
    fn stamp(&self) -> TokenStream {
        // `env!` would fail outside Cargo. The `option_env!` beside the stamp has it rebuilt when
        // one of these changes.
        let [name, version] = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"]
            .map(|variable| std::env::var(variable).unwrap_or_default());
        let own_version = self.keys.version.value().to_token_stream();
        let start = format!("\x01mcp-runtime/1\x01{name}\x01{version}\x01{own_version}\x01");
        quote!(::core::concat!(#start, ::core::module_path!(), "\x01"))
    }

    fn function(&self, roster: &TokenStream) -> TokenStream {
        let (runtime, private) = (runtime(Span::call_site()), private(Span::call_site()));
        let (keys, config) = (&self.keys, self.config());
        let [name, version] = [
            (&keys.name, "CARGO_PKG_NAME"),
            (&keys.version, "CARGO_PKG_VERSION"),
        ]
        .map(|(key, variable)| {
            key.value().map_or_else(
                || quote!(::core::env!(#variable)),
                ToTokens::to_token_stream,
            )
        });
        let attrs = [&self.item.attrs[..], &self.item.inner_attrs[..]].concat();
        let instructions = docs::description(&attrs).unwrap_or_else(|| quote!(""));
        let home = quote!(
            ::core::option_env!("CARGO_PKG_NAME").zip(::core::option_env!("CARGO_PKG_VERSION"))
        );
        let (state, skill_files) = (keys.state.value().into_iter(), &self.skill_files);
        let stamp = self.stamp();
        let title = keys.title.value().map(|title| quote!(.title(#title)));
        let tags = keys.tags.value().filter(|tags| !tags.is_empty());
        let tags = tags.map(|tags| quote!(.tags([#(#tags),*])));
        quote! {
            /// This module's server, to configure and run.
            pub fn server() -> #runtime::Server<#config #(, #runtime::NeedsState<#state>)*> {
                #roster
                ::core::hint::black_box(#stamp);
                #private::server(#name, #version, #home, #instructions, __MCP_ROSTER, #skill_files) #title #tags
            }
        }
    }
}
