//! An event's function and keys.

use darling::FromMeta;
use proc_macro2::TokenStream;

use crate::errors::Errors;
use crate::handler::{Function, Handler, HandlerKind, Parameter, SHARED_USAGES, SharedKeys};
use crate::keys::{KeyList, Keys, Usage};

#[derive(Default, FromMeta)]
pub(crate) struct EventKeys {
    #[darling(flatten)]
    shared: SharedKeys,
}

impl KeyList for EventKeys {
    const OWNER: &str = "`#[mcp_event]`";
    const USAGES: &[&[Usage]] = &[SHARED_USAGES];
}

pub(super) struct Event {
    pub(super) handler: Handler,
}

impl Event {
    pub(super) fn read(
        arguments: TokenStream,
        item: TokenStream,
        errors: &mut Errors,
    ) -> Option<Self> {
        let function = Function::read(HandlerKind::Event, item, errors)?;
        let Keys { values, written } = Keys::<EventKeys>::read(arguments, errors);
        let keys = (values.shared, written);
        let handler = Handler::read(HandlerKind::Event, function, keys, errors);
        Some(Self { handler })
    }

    /// The parameter that has this name in the function.
    pub(super) fn parameter(&self, name: &str) -> Option<&Parameter> {
        let mut parameters = self.handler.signature.parameters.iter();
        parameters.find(|parameter| parameter.name.value() == name)
    }
}
