//! The user's function, which is emitted again without our helper attributes.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, FnArg, Visibility};

use super::HandlerKind;
use crate::errors::{Errors, misplaced};

/// Where a function stands. `#[mcp_server]` says so with an attribute that only we read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    /// Outside any server's module, so the server that lists it checks what it needs.
    Alone,
    InServer,
    InConfiguredServer,
    /// A function of its name came before it, which the compiler reports.
    Redefined,
}

impl Placement {
    const MARKED: [(Self, &str); 3] = [
        (Self::InServer, "__mcp_in_server"),
        (Self::InConfiguredServer, "__mcp_in_configured_server"),
        (Self::Redefined, "__mcp_redefined"),
    ];

    pub(crate) fn marker(self) -> Option<TokenStream> {
        let (_, name) = Self::MARKED
            .iter()
            .find(|(placement, _)| *placement == self)?;
        let name = quote::format_ident!("{name}");
        Some(quote!(#[#name]))
    }

    fn marked_by(attr: &Attribute) -> Option<Self> {
        let found = Self::MARKED
            .iter()
            .find(|(_, name)| attr.path().is_ident(name));
        found.map(|(placement, _)| *placement)
    }
}

pub(crate) struct Function {
    pub(crate) attrs: Vec<Attribute>,
    pub(crate) vis: Visibility,
    pub(crate) sig: syn::Signature,
    /// Left as tokens, so that an editor can still complete inside a body that does not parse.
    pub(crate) body: TokenStream,
    pub(crate) placement: Placement,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut attrs = input.call(Attribute::parse_outer)?;
        let placement = attrs
            .iter()
            .find_map(Placement::marked_by)
            .unwrap_or(Placement::Alone);
        attrs.retain(|attr| Placement::marked_by(attr).is_none());
        Ok(Self {
            attrs,
            vis: input.parse()?,
            sig: input.parse()?,
            body: input.parse()?,
            placement,
        })
    }
}

impl Function {
    pub(crate) fn read(kind: HandlerKind, item: TokenStream, errors: &mut Errors) -> Option<Self> {
        let attribute = kind.attribute();
        let mut function: Self = errors.keep(syn::parse2(item.clone()).map_err(|_| {
            let fix = format!("put it on each `async fn` that is {}", kind.with_article());
            misplaced(&item, &attribute, "a function", fix)
        }))?;
        function.attrs.retain(|attr| {
            let is_second = HandlerKind::of(attr).is_some();
            if is_second {
                let problem = format!("this function is already {}", kind.with_article());
                errors.add(
                    attr,
                    problem,
                    "remove this attribute, or put it on a second function that calls the first",
                );
            }
            !is_second
        });
        Some(function)
    }

    pub(crate) fn name(&self) -> &Ident {
        &self.sig.ident
    }
}

/// Where clippy starts to object. A tool's arguments are the model's to name, however many.
const MANY_PARAMETERS: usize = 7;

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self {
            attrs, vis, body, ..
        } = self;
        let mut sig = self.sig.clone();
        for input in &mut sig.inputs {
            if let FnArg::Typed(parameter) = input {
                parameter
                    .attrs
                    .retain(|attr| !attr.path().is_ident("doc") && !attr.path().is_ident("arg"));
            }
        }
        if sig.receiver().is_some() && self.placement != Placement::Alone {
            // We have reported `self`. In a module the compiler would report it again.
            sig.inputs = sig.inputs.into_iter().skip(1).collect();
            tokens.extend(quote!(#[allow(unused)] #vis #sig { ::core::unreachable!() }));
            return;
        }
        let allow = (sig.inputs.len() > MANY_PARAMETERS)
            .then(|| quote!(#[allow(clippy::too_many_arguments)]));
        let sig = with_empty_generics(&sig);
        tokens.extend(quote!(#(#attrs)* #allow #vis #sig #body));
    }
}

/// Our own `<>` stops the compiler from proposing a type parameter for a name that it cannot find.
/// That is bad advice here, and its error would differ from the companion's and be shown twice.
fn with_empty_generics(sig: &syn::Signature) -> TokenStream {
    let mut tokens: Vec<_> = sig.to_token_stream().into_iter().collect();
    let keyword = tokens
        .iter()
        .position(|token| matches!(token, TokenTree::Ident(word) if word == "fn"));
    if let Some(keyword) = keyword.filter(|_| sig.generics.params.is_empty()) {
        tokens.splice(keyword + 2..keyword + 2, quote!(<>));
    }
    tokens.into_iter().collect()
}
