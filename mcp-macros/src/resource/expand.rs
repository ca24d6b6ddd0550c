//! A resource's part of its companion.

use proc_macro2::TokenStream;
use quote::quote;

use super::ast::{Pairing, Resource};
use crate::handler::{Expansion, Parameter};
use crate::probe::apply;
use crate::tokens::optional;

impl Resource {
    pub(super) fn expand(&self) -> TokenStream {
        let handler = &self.handler;
        let pairing = self.uri.value().and_then(|uri| self.pair(uri).ok());
        let uri = self.uri.value().cloned().unwrap_or_else(|| handler.name());
        let (completers, mime_type) = (handler.completers(), optional(self.mime_type.value()));
        let cache_ms = self.cache_ms;
        handler.expand(Expansion {
            aliases: Vec::new(),
            checks: pairing.as_ref().map(type_checks).unwrap_or_default(),
            sources: handler.sources(),
            success: "resource_result",
            finish: quote!(#completers.resource(#uri, #mime_type, #cache_ms)),
            identity: uri,
        })
    }
}

fn type_checks(pairing: &Pairing) -> TokenStream {
    let check = |parameter: &Parameter, rule| {
        Some(apply(rule, parameter.ty.as_ref()?, parameter.ident.span()))
    };
    // A misspelt variable leaves a parameter over, which is no second mistake.
    let spare = (pairing.spare_parameters.iter())
        .filter(|_| pairing.spare_variables.is_empty())
        .filter_map(|parameter| check(parameter, "refuse_argument_outside_uri"));
    let paired = pairing.paired.iter();
    paired
        .filter_map(|parameter| check(parameter, "uri_variable"))
        .chain(spare)
        .collect()
}
