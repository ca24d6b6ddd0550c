//! `#[mcp_prompt]`, which has no keys or rules beyond those of every handler.

use darling::FromMeta;
use proc_macro2::TokenStream;
use quote::quote;

use crate::errors::Errors;
use crate::handler::{Expansion, Function, Handler, HandlerKind, SHARED_USAGES, SharedKeys};
use crate::keys::{KeyList, Keys, Usage};

#[derive(Default, FromMeta)]
pub(crate) struct PromptKeys {
    #[darling(flatten)]
    shared: SharedKeys,
}

impl KeyList for PromptKeys {
    const OWNER: &str = "`#[mcp_prompt]`";
    const USAGES: &[&[Usage]] = &[SHARED_USAGES];
}

pub(crate) fn expand(
    arguments: TokenStream,
    item: TokenStream,
    errors: &mut Errors,
) -> Option<TokenStream> {
    let function = Function::read(HandlerKind::Prompt, item, errors)?;
    let Keys {
        values: PromptKeys { shared },
        written,
    } = Keys::read(arguments, errors);
    let handler = Handler::read(HandlerKind::Prompt, function, (shared, written), errors);
    handler.check(errors);
    let completers = handler.completers();
    Some(handler.expand(Expansion {
        identity: handler.name(),
        aliases: Vec::new(),
        checks: TokenStream::new(),
        sources: handler.sources(),
        success: "prompt_result",
        finish: quote!(#completers.prompt()),
    }))
}
