//! The companion of a handler.
//!
//! Each of the user's types is judged once, by a probe that has the type's own tokens as its
//! argument. See the runtime's `macro_support` module for how that gives one error for one mistake.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{LitStr, Type, Visibility};

use super::keys::{Icon, Json, Object};
use super::{Handler, HandlerKind, Parameter, Placement, Role, SharedKeys, schedule};
use crate::arg::warn_of_nested_option;
use crate::probe::judge;
use crate::runtime_path::{private, runtime};

/// The parts of a companion that differ between tools, resources and prompts.
pub(crate) struct Expansion {
    /// What two of a kind cannot share: a name, or a resource's URI.
    pub(crate) identity: LitStr,
    /// A tool's former names.
    pub(crate) aliases: Vec<LitStr>,
    /// Checks that stand before the rest.
    pub(crate) checks: TokenStream,
    /// For each parameter whose type is usable, how its value is obtained.
    pub(crate) sources: Vec<TokenStream>,
    /// The probe method that judges the type of a successful result.
    pub(crate) success: &'static str,
    /// The calls that turn the runtime's `Declaration` into a tool, resource or prompt.
    pub(crate) finish: TokenStream,
}

/// A variable that the user's expressions cannot see.
pub(crate) fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

impl Handler {
    /// The server whose state and configuration the parameters are checked against.
    fn host(&self) -> TokenStream {
        let private = private(Span::call_site());
        match self.function.placement {
            Placement::InServer | Placement::InConfiguredServer => quote!(self::__McpHost),
            Placement::Alone | Placement::Redefined => quote!(#private::AnyHost),
        }
    }

    /// The function again, and its companion.
    pub(crate) fn expand(&self, expansion: Expansion) -> TokenStream {
        let (function, companion) = (&self.function, companion(self, expansion));
        let warnings = self
            .typed_parameters()
            .map(|(_, ty)| warn_of_nested_option(ty));
        quote!(#function #companion #(#warnings)*)
    }

    pub(crate) fn sources(&self) -> Vec<TokenStream> {
        let parameters = self.typed_parameters();
        parameters
            .map(|(parameter, ty)| self.source(parameter, ty))
            .collect()
    }

    /// Where the value of a parameter comes from, unless it has a part in paging.
    pub(crate) fn source(&self, parameter: &Parameter, ty: &Type) -> TokenStream {
        let (private, host, key) = (
            private(Span::call_site()),
            self.host(),
            &parameter.wire_name,
        );
        let probe = quote!(#private::probe::<#ty>());
        match parameter.role {
            Role::ByType => {
                let (judge, property) =
                    (judge("parameter", ty, host), self.property(parameter, ty));
                quote!(#probe.#judge(#property))
            }
            Role::Argument => {
                let method = if parameter.is_as_text() {
                    "argument_as_text"
                } else {
                    "argument"
                };
                let (judge, property) = (judge(method, ty, quote!()), self.property(parameter, ty));
                quote!(#probe.#judge(#property))
            }
            Role::Flatten => {
                let judge = judge("flattened", ty, quote!());
                match parameter.keys.keep_null.set() {
                    Some(_) => quote!(#private::KeepNull(#probe.#judge())),
                    None => quote!(#probe.#judge()),
                }
            }
            Role::Config => {
                let judge = judge("setting", ty, quote!());
                quote!(#probe.#judge(#key))
            }
        }
    }

    /// The calls that add each `complete` function to a resource or prompt.
    pub(crate) fn completers(&self) -> TokenStream {
        let host = self.host();
        let calls = self.named_parameters().filter_map(|parameter| {
            let (name, function) = (&parameter.wire_name, parameter.keys.complete.value()?);
            let method = Ident::new("completer", function.span());
            Some(quote!(.#method(::core::marker::PhantomData::<#host>, #name, #function)))
        });
        calls.collect()
    }

    /// Every configuration key that must be set.
    fn required_keys(&self) -> impl Iterator<Item = &LitStr> {
        let settings = self
            .signature
            .parameters
            .iter()
            .filter(|parameter| parameter.role == Role::Config);
        self.keys
            .requires
            .value()
            .into_iter()
            .flatten()
            .chain(settings.map(|parameter| &parameter.wire_name))
    }

    /// The runtime's `Property`: an argument's name, description, constraints and default.
    pub(crate) fn property(&self, parameter: &Parameter, ty: &Type) -> TokenStream {
        let private = private(Span::call_site());
        let Parameter {
            wire_name,
            description,
            keys,
            ..
        } = parameter;
        let header = keys
            .header
            .value()
            .filter(|_| self.kind == HandlerKind::Tool);
        let description = description.iter();
        let keywords = keys.constraints.parameter_keywords(header, ty).into_iter();
        let default = keys.constraints.default_value(ty).map(
            |value| quote!(.default(|| -> #ty { #value }, #private::probe::<#ty>().publisher())),
        );
        quote!(#private::Property::new(#wire_name) #(.description(#description))* #(.keywords(#keywords))* #default)
    }
}

/// The companion's name. It is mangled, since a module may share the function's own.
pub(crate) fn companion_name(function: &Ident) -> Ident {
    // The macro's span keeps naming lints quiet.
    format_ident!("__mcp_for_{}", function.unraw(), span = Span::call_site())
}

/// Calls on the runtime's `Declaration`, for the shared keys that are given and usable.
fn key_calls(keys: &SharedKeys) -> TokenStream {
    let runtime = runtime(Span::call_site());
    let title = keys.title.value().map(|title| quote!(.title(#title)));
    let scopes = keys
        .scopes
        .value()
        .map(|scopes| quote!(.scopes(&[#(#scopes),*])));
    let tags = keys.tags.value().map(|tags| quote!(.tags(&[#(#tags),*])));
    let timeout = keys
        .timeout
        .value()
        .and_then(|text| schedule::timeout(text).ok());
    let timeout = timeout.map(|millis| match millis {
        Some(millis) => quote!(.timeout_ms(#millis)),
        None => quote!(.no_timeout()),
    });
    let rate = keys.rate.value().and_then(|text| schedule::rate(text).ok());
    let rate = rate.map(|(calls, seconds)| quote!(.rate(#calls, #seconds)));
    let mask = keys.mask.value().map(|mask| quote!(.mask(#mask)));
    let icons = keys.each_icon().map(|icon| match icon {
        Icon::Url(url) => quote!({ "src": #url }),
        Icon::Object(Object(object)) => quote!(#object),
    });
    let meta = (keys.meta.value())
        .map(|Json(Object(meta))| quote!(.meta(#runtime::serde_json::json!(#meta))));
    quote!(#title #scopes #tags #timeout #rate #mask #(.icon(#runtime::serde_json::json!(#icons)))* #meta)
}

fn companion(handler: &Handler, expansion: Expansion) -> TokenStream {
    let function = &handler.function;
    let is_method = function.sig.receiver().is_some() && function.placement == Placement::Alone;
    if is_method || function.placement == Placement::Redefined {
        return TokenStream::new();
    }
    let private = private(Span::call_site());
    let name = companion_name(function.name());
    // A private function that a server lists is then reported once, under its own name.
    let vis = match &function.vis {
        Visibility::Inherited => quote!(pub(crate)),
        vis => quote!(#vis),
    };
    let kind = match handler.kind {
        HandlerKind::Tool => quote!(Tool),
        HandlerKind::Resource => quote!(Resource),
        HandlerKind::Prompt => quote!(Prompt),
        HandlerKind::Event => quote!(Event),
    };
    let identity = expansion.identity.value();
    let aliases: Vec<_> = expansion.aliases.iter().map(LitStr::value).collect();
    let requires = handler.required_keys().map(LitStr::value);
    let arguments = handler
        .typed_parameters()
        .filter(|(parameter, _)| parameter.is_named())
        .map(|(parameter, ty)| {
            let name = parameter.wire_name.value();
            quote!((#name, #private::Is::<#ty>::ARGUMENT))
        });
    let (needs, host_checks, describe) = (
        needs(handler),
        host_checks(handler),
        describe(handler, expansion),
    );
    quote! {
        #[doc(hidden)]
        #vis const #name: #private::Companion<#needs> = {
            use #private::IsNot as _;
            #describe
            #host_checks
            #private::Companion::new(#private::Summary {
                kind: #private::HandlerKind::#kind,
                identity: #identity,
                aliases: &[#(#aliases),*],
                requires: &[#(#requires),*],
                arguments: &[#(#arguments),*],
                describe: __mcp_describe,
            })
        };
    }
}

/// A list of pairs, which generic code can walk at any length.
fn nested(items: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    items
        .rev()
        .fold(quote!(()), |rest, item| quote!((#item, #rest)))
}

fn describe(handler: &Handler, expansion: Expansion) -> TokenStream {
    let private = private(Span::call_site());
    let Expansion {
        checks,
        sources,
        success,
        finish,
        ..
    } = expansion;
    let (summary, returned, parameters, returns) = (
        local("summary"),
        local("returned"),
        local("parameters"),
        local("returns"),
    );
    let (mut before, mut after) = (TokenStream::new(), TokenStream::new());
    if let Some(output) = &handler.signature.output {
        let [success, error] = [success, "error"].map(|method| judge(method, output, quote!()));
        before = quote!(let #returned = #private::probe::<#output>().returned(););
        after = quote! {
            let #returns = #returned.returns(#returned.ok().#success(), #returned.err().#error());
        };
    }
    let result = if handler.signature.is_callable {
        let (name, calls) = (handler.name(), key_calls(&handler.keys));
        let description = handler.description().unwrap_or_else(|| quote!(""));
        // The span is where the compiler reports a future that is not `Send`.
        let span = handler.function.name().span();
        let (private, call) = (crate::runtime_path::private(span), call(handler));
        let declaration = quote_spanned!(span=> #private::Declaration::new(#summary, (#name, #description), #parameters, #returns, #call));
        quote!(#declaration #calls #finish)
    } else {
        quote!(#private::reported())
    };
    let sources = nested(sources.into_iter());
    quote! {
        fn __mcp_describe(#summary: &#private::Summary) -> #private::Spec {
            #before
            #checks
            let #parameters = #sources;
            #after
            #result
        }
    }
}

/// A closure from the list of values to the function's future.
fn call(handler: &Handler) -> TokenStream {
    let values: Vec<_> = (0..handler.signature.parameters.len())
        .map(|index| local(&format!("value{index}")))
        .collect();
    let pattern = nested(values.iter().map(|value| quote!(#value)));
    let (name, function) = (handler.function.name(), local("function"));
    // Used as a value, a function has to be async, so clippy does not ask why it never awaits.
    quote!(|#pattern| { let #function = #name; #function(#(#values),*) })
}

/// What the function needs of a server, as a type that one which lists it can check.
fn needs(handler: &Handler) -> TokenStream {
    let private = private(Span::call_site());
    let needs: Vec<_> = handler
        .typed_parameters()
        .filter_map(|(parameter, ty)| match parameter.role {
            Role::ByType => Some(quote! {
                #private::Need<#ty, { use #private::IsNot as _; #private::Is::<#ty>::SUPPLIED }>
            }),
            Role::Config => {
                let key = &parameter.wire_name;
                Some(quote!(#private::SettingNeed<#ty, { #private::key_hash(#key) }>))
            }
            Role::Argument | Role::Flatten => None,
        })
        .collect();
    nested(needs.into_iter())
}

/// A handler that no server has marked may still stand in a server's module, which must then list it.
fn served_check(handler: &Handler) -> TokenStream {
    let name = handler.function.name();
    let (function, noun) = (name.unraw().to_string(), handler.kind.noun());
    let message = format!(
        "this {noun} is in a server's module, but is not served: `#[mcp_server]` cannot see what another macro writes\n\
         help: list it, as in `#[mcp_server(tools({name}))]`"
    );
    let at_name = private(name.span());
    let listed = Ident::new("__MCP_OWN_LISTED", Span::call_site());
    let check = quote_spanned! {name.span()=>
        #at_name::OwnListed::ensure_served(&#listed, ::core::module_path!(), #function, #message)
    };
    let private = private(Span::call_site());
    // The glob finds the server's constant if there is one, and otherwise the outer one stands in.
    quote! {
        const _: () = {
            const #listed: #private::OwnListed = #private::OwnListed::NONE;
            {
                use self::*;
                #check
            }
        };
    }
}

/// Inside a server's module, each use of the configuration is checked at its own token.
fn host_checks(handler: &Handler) -> TokenStream {
    let placement = handler.function.placement;
    if placement == Placement::Alone {
        return served_check(handler);
    }
    let mut checks = TokenStream::new();
    let mut add = |check: TokenStream| checks.extend(quote!(const _: () = { #check; };));
    for key in handler.keys.requires.value().into_iter().flatten() {
        let private = private(key.span());
        add(quote_spanned!(key.span()=> #private::require(__MCP_KEYS, #key)));
    }
    for (parameter, ty) in handler.typed_parameters() {
        let (name, span) = (&parameter.wire_name, parameter.wire_name.span());
        let private = private(span);
        if parameter.role == Role::Config {
            let key = quote_spanned!(span=> #private::require_setting(__MCP_KEYS, #name));
            let private = crate::runtime_path::private(Span::call_site());
            add(quote!(#private::setting_fits::<#ty, self::__McpHost, { #key }, _, _>()));
        } else if parameter.is_named() && placement == Placement::InConfiguredServer {
            add(
                quote_spanned!(span=> #private::refuse_secret_name(__MCP_KEYS, #name, #private::Is::<#ty>::ARGUMENT)),
            );
        }
    }
    checks
}
