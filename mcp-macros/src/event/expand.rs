//! An event's part of its companion.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Type;

use super::ast::Event;
use crate::handler::{Expansion, Parameter, local};
use crate::probe::judge;
use crate::runtime_path::private;

impl Event {
    pub(super) fn expand(&self) -> TokenStream {
        let parameters = self.handler.typed_parameters();
        self.handler.expand(Expansion {
            identity: self.handler.name(),
            aliases: Vec::new(),
            checks: TokenStream::new(),
            sources: parameters
                .map(|(parameter, ty)| self.source(parameter, ty))
                .collect(),
            success: "event_result",
            finish: quote!(.event()),
        })
    }

    /// Where the value of a parameter comes from.
    fn source(&self, parameter: &Parameter, ty: &Type) -> TokenStream {
        match &*parameter.name.value() {
            // A return type that has been reported leaves nothing to compare the cursor with.
            "cursor" if self.handler.signature.output.is_none() => quote!(()),
            "cursor" => {
                let returned = local("returned");
                let judge = judge("event_cursor", ty, quote!());
                quote!(#returned.with::<#ty>().#judge())
            }
            "limit" => {
                let private = private(Span::call_site());
                let judge = judge("event_limit", ty, quote!());
                quote!(#private::probe::<#ty>().#judge())
            }
            _ => self.handler.source(parameter, ty),
        }
    }
}
