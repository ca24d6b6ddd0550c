//! An annotated function, as far as the three kinds of handler agree.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{LitStr, Type};

use super::{Function, HandlerKind, Parameter, SharedKeys, Signature};
use crate::docs;
use crate::errors::Errors;
use crate::keys::WrittenKeys;

pub(crate) struct Handler {
    pub(crate) kind: HandlerKind,
    pub(crate) function: Function,
    pub(crate) signature: Signature,
    pub(crate) keys: SharedKeys,
    /// All the keys of its attribute, and not only the shared ones.
    pub(crate) written: WrittenKeys,
}

impl Handler {
    pub(crate) fn read(
        kind: HandlerKind,
        function: Function,
        (keys, written): (SharedKeys, WrittenKeys),
        errors: &mut Errors,
    ) -> Self {
        Self {
            kind,
            signature: Signature::read(kind, &function, errors),
            function,
            keys,
            written,
        }
    }

    /// Its name on the wire.
    pub(crate) fn name(&self) -> LitStr {
        let ident = self.function.name();
        let given = self.keys.name.value().cloned();
        given.unwrap_or_else(|| LitStr::new(&ident.unraw().to_string(), ident.span()))
    }

    pub(super) fn description(&self) -> Option<TokenStream> {
        let given = self.keys.description.value().map(ToTokens::to_token_stream);
        given.or_else(|| docs::description(&self.function.attrs))
    }

    pub(crate) fn named_parameters(&self) -> impl Iterator<Item = &Parameter> {
        let parameters = self.signature.parameters.iter();
        parameters.filter(|parameter| parameter.is_named())
    }

    pub(crate) fn typed_parameters(&self) -> impl Iterator<Item = (&Parameter, &Type)> {
        let parameters = self.signature.parameters.iter();
        parameters.filter_map(|parameter| Some((parameter, parameter.ty.as_ref()?)))
    }
}
