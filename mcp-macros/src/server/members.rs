//! Finds the handlers among a module's items without parsing them, so that a half-written item
//! stays the compiler's and the editor's business.

use std::collections::HashSet;

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::{Attribute, Meta};

use crate::handler::{HandlerKind, Placement};
use crate::runtime_path::runtime;
use crate::tokens::leaves;

/// A function that a server serves.
pub(super) struct Member {
    pub(super) function: Ident,
    pub(super) cfgs: Vec<Attribute>,
    /// The value of its `name` or `uri`, which another member could have too.
    pub(super) chosen_identity: Option<Span>,
    /// The value of its `aliases`.
    pub(super) aliases: Option<Span>,
}

pub(super) struct Members {
    /// The module's items, with each handler marked as being in this server.
    pub(super) items: TokenStream,
    pub(super) found: Vec<Member>,
    pub(super) has_glob_import: bool,
}

impl Members {
    pub(super) fn find(items: TokenStream, placement: Placement) -> Self {
        let tokens = ungrouped(items);
        let imported = imported_words(&tokens);
        let mut members = Self {
            items: TokenStream::new(),
            found: Vec::new(),
            has_glob_import: imported.contains("*"),
        };
        let mut unconditional = HashSet::new();
        let mut rest = &tokens[..];
        while let [first, others @ ..] = rest {
            let length = rest
                .chunks_exact(2)
                .take_while(|pair| is_attribute(pair))
                .count()
                * 2;
            if length == 0 {
                members.items.extend([first.clone()]);
                rest = others;
                continue;
            }
            let (attributes, item) = rest.split_at(length);
            rest = item;
            let Some((function, mut attrs, place)) = handler(attributes, item) else {
                members.items.extend(attributes.iter().cloned());
                continue;
            };
            let cfgs: Vec<_> = attrs
                .iter()
                .filter(|attr| attr.path().is_ident("cfg"))
                .cloned()
                .collect();
            let is_redefined = cfgs.is_empty() && !unconditional.insert(function.clone());
            let marker = if is_redefined {
                Placement::Redefined
            } else {
                placement
            }
            .marker();
            if let Some(import) = qualify(&mut attrs[place], &imported) {
                members.items.extend(quote!(#(#cfgs)* #import));
            }
            if !is_redefined {
                let chosen_identity = chosen_identity(&attrs[place]);
                members.found.push(Member {
                    function,
                    cfgs,
                    chosen_identity,
                    aliases: value_of(&attrs[place], "aliases"),
                });
            }
            members.items.extend(quote!(#(#attrs)* #marker));
        }
        members
    }
}

/// Opens the invisible groups in which a `macro_rules!` passes on whole items.
fn ungrouped(items: TokenStream) -> Vec<TokenTree> {
    let open = |token: TokenTree| match &token {
        TokenTree::Group(group)
            if group.delimiter() == Delimiter::None && is_item(&group.stream()) =>
        {
            ungrouped(group.stream())
        }
        _ => vec![token],
    };
    items.into_iter().flat_map(open).collect()
}

fn is_item(tokens: &TokenStream) -> bool {
    tokens
        .clone()
        .into_iter()
        .next()
        .is_some_and(|first| is_punct(&first, '#') || is_word(&first, "use"))
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

fn is_word(token: &TokenTree, wanted: &str) -> bool {
    matches!(token, TokenTree::Ident(word) if word == wanted)
}

fn is_attribute(pair: &[TokenTree]) -> bool {
    matches!(pair, [pound, TokenTree::Group(group)] if is_punct(pound, '#') && group.delimiter() == Delimiter::Bracket)
}

/// Every name and `*` in the module's `use` items.
fn imported_words(tokens: &[TokenTree]) -> HashSet<String> {
    let imports = tokens
        .iter()
        .enumerate()
        .filter(|(_, token)| is_word(token, "use"));
    let paths = imports.flat_map(|(start, _)| {
        tokens[start..]
            .iter()
            .take_while(|token| !is_punct(token, ';'))
    });
    leaves(paths.cloned().collect()).collect()
}

/// The function that `item` starts with, its attributes, and the place of ours among them.
fn handler(attributes: &[TokenTree], item: &[TokenTree]) -> Option<(Ident, Vec<Attribute>, usize)> {
    const QUALIFIERS: [&str; 5] = ["pub", "const", "async", "unsafe", "extern"];
    let is_other_word = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if !QUALIFIERS.iter().any(|known| word == known));
    let keyword = item
        .iter()
        .position(is_other_word)
        .filter(|&place| is_word(&item[place], "fn"))?;
    let name = syn::parse2(item.get(keyword + 1)?.to_token_stream()).ok()?;
    let attrs = Attribute::parse_outer
        .parse2(attributes.iter().cloned().collect())
        .ok()?;
    let place = attrs
        .iter()
        .position(|attr| HandlerKind::of(attr).is_some())?;
    Some((name, attrs, place))
}

/// Names our attribute by its whole path, so that a module need not import it. The compiler also
/// puts off a macro whose name is imported, and comes back to those in reverse, errors and all.
///
/// Returns an item that keeps the user's own import of it in use.
fn qualify(attr: &mut Attribute, imported: &HashSet<String>) -> Option<TokenStream> {
    let written = attr.path().clone();
    let name = &written.segments.last()?.ident;
    let runtime = runtime(name.span());
    let qualified = syn::parse_quote!(#runtime::#name);
    match &mut attr.meta {
        Meta::Path(path) => *path = qualified,
        Meta::List(list) => list.path = qualified,
        Meta::NameValue(pair) => pair.path = qualified,
    }
    let is_imported = written.get_ident().is_none()
        || imported.contains("*")
        || imported.contains(&name.to_string());
    is_imported.then(|| quote!(#[allow(unused_imports)] use #written as _;))
}

fn chosen_identity(attr: &Attribute) -> Option<Span> {
    let key = if HandlerKind::of(attr) == Some(HandlerKind::Resource) {
        "uri"
    } else {
        "name"
    };
    value_of(attr, key)
}

fn value_of(attr: &Attribute, key: &str) -> Option<Span> {
    let tokens: Vec<_> = attr
        .meta
        .require_list()
        .ok()?
        .tokens
        .clone()
        .into_iter()
        .collect();
    let pair = tokens
        .windows(3)
        .find(|three| is_word(&three[0], key) && is_punct(&three[1], '='))?;
    Some(pair[2].span())
}
