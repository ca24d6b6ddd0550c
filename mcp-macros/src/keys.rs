//! The `word`, `word = value` and `word(..)` lists inside our attributes.
//!
//! Each list is a struct of [`Key`]s that derives darling's `FromMeta`. This module adds only what
//! keeps the messages good, and each piece says why darling alone would not do.

use std::ops::Deref;

use darling::ast::{MetaNameValueInvalidExpr, NestedMeta};
use darling::{Error, FromMeta};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Expr, Meta, MetaNameValue, Token, Type};

use crate::errors::{Errors, mistake, suggestion};

/// A key that an attribute takes, written as it would be used: `timeout = "10s"`.
pub(crate) type Usage = &'static str;

fn name_of(usage: Usage) -> &'static str {
    usage.split([' ', '(']).next().unwrap_or(usage)
}

/// The keys of one attribute. darling's errors say what is wrong but not what to write, so each
/// list also brings an example of every key.
pub(crate) trait KeyList: FromMeta + Default {
    /// How messages name the attribute, such as `` `#[mcp_tool]` ``.
    const OWNER: &str;
    const USAGES: &[&[Usage]];

    fn usages() -> impl Iterator<Item = Usage> {
        Self::USAGES.iter().copied().flatten().copied()
    }

    fn usage(name: &Ident) -> Option<Usage> {
        Self::usages().find(|usage| name == name_of(usage))
    }

    /// The error for a key that it lacks, if there is more to say than the nearest one.
    fn explain_unknown(_: &Ident) -> Option<syn::Error> {
        None
    }
}

/// A key's value, with the token of its name for errors to point at. Both are absent if the key is
/// left out or unreadable.
pub(crate) struct Key<T>(Option<(Ident, T)>);

impl<T> Default for Key<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Key<T> {
    pub(crate) fn get(&self) -> Option<(&Ident, &T)> {
        self.0.as_ref().map(|(name, value)| (name, value))
    }

    pub(crate) fn name(&self) -> Option<&Ident> {
        self.get().map(|(name, _)| name)
    }

    pub(crate) fn value(&self) -> Option<&T> {
        self.get().map(|(_, value)| value)
    }
}

impl Key<bool> {
    /// Its name, if it stands alone or is `true`.
    pub(crate) fn set(&self) -> Option<&Ident> {
        self.name().filter(|_| self.value() == Some(&true))
    }
}

impl<T: FromMeta> FromMeta for Key<T> {
    fn from_none() -> Option<Self> {
        Some(Self::default())
    }

    fn from_meta(item: &Meta) -> darling::Result<Self> {
        let name = item.path().require_ident()?.clone();
        Ok(Self(Some((name, T::from_meta(item)?))))
    }

    fn from_invalid_expr(item: &MetaNameValueInvalidExpr) -> darling::Result<Self> {
        let name = item.path.require_ident()?.clone();
        Ok(Self(Some((name, T::from_invalid_expr(item)?))))
    }
}

/// What is inside `key(..)`. It is read as [`Keys`] of its own, so that its good keys survive too.
#[derive(Clone, Default)]
pub(crate) struct Nested(pub(crate) TokenStream);

impl FromMeta for Nested {
    fn from_meta(item: &Meta) -> darling::Result<Self> {
        Ok(Self(item.require_list()?.tokens.clone()))
    }
}

/// The readable keys of one attribute.
pub(crate) struct Keys<K> {
    pub(crate) values: K,
    pub(crate) written: WrittenKeys,
}

/// The known keys that the user wrote, whether or not their values could be read.
#[derive(Default)]
pub(crate) struct WrittenKeys {
    names: Vec<Ident>,
    /// Something else was reported, which may have been meant as any key.
    is_unsure: bool,
}

impl WrittenKeys {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Ident> {
        self.names.iter()
    }

    /// Those that are not among `allowed`.
    pub(crate) fn other_than(&self, allowed: &[&str]) -> impl Iterator<Item = &Ident> {
        self.iter()
            .filter(move |name| !allowed.iter().any(|word| *name == word))
    }

    /// Whether `key` is absent, and cannot be a mistyped key that was already reported.
    pub(crate) fn surely_lack(&self, key: &str) -> bool {
        !self.is_unsure && !self.iter().any(|name| name == key)
    }
}

impl<K> Deref for Keys<K> {
    type Target = K;

    fn deref(&self) -> &K {
        &self.values
    }
}

impl<K: KeyList> Keys<K> {
    /// darling gives nothing back if one key is bad, and each rule about the good ones would then
    /// report them as missing. So it is asked about each key alone, and then for the good ones.
    pub(crate) fn read(tokens: TokenStream, errors: &mut Errors) -> Self {
        let (mut written, mut good) = (WrittenKeys::default(), Vec::new());
        let mut items = Vec::new();
        let outcome = (|input: ParseStream| split::<K>(input, &mut items)).parse2(tokens);
        written.is_unsure = errors.keep(outcome).is_none();
        for (name, item) in items {
            let Some(usage) = K::usage(&name) else {
                written.is_unsure = true;
                errors.push(unknown::<K>(&name));
                continue;
            };
            if written.names.contains(&name) {
                let problem = format!("`{name}` is given twice");
                errors.add(&name, problem, "remove one of them");
                continue;
            }
            match K::from_list(std::slice::from_ref(&item)) {
                Ok(_) => good.push(item),
                Err(_) => errors.push(misshapen(&name, &item, usage)),
            }
            written.names.push(name);
        }
        let values = errors.keep(K::from_list(&good).map_err(Into::into));
        Self {
            values: values.unwrap_or_default(),
            written,
        }
    }

    /// The keys of every `#[attribute(..)]` among `attrs`, as one list so that repeats are found.
    pub(crate) fn of_attributes(attrs: &[Attribute], attribute: &str, errors: &mut Errors) -> Self {
        let mut tokens = TokenStream::new();
        for attr in attrs.iter().filter(|attr| attr.path().is_ident(attribute)) {
            let Meta::List(list) = &attr.meta else {
                let example = K::usages().next().unwrap_or_default();
                errors.add(
                    &attr.meta,
                    format!("`#[{attribute}]` takes keys in parentheses"),
                    format!("write `#[{attribute}({example})]`"),
                );
                continue;
            };
            let last = tokens.clone().into_iter().last();
            if last.is_some_and(|token| token.to_string() != ",") {
                tokens.extend(quote!(,));
            }
            tokens.extend(list.tokens.clone());
        }
        Self::read(tokens, errors)
    }
}

fn unknown<K: KeyList>(name: &Ident) -> syn::Error {
    K::explain_unknown(name).unwrap_or_else(|| {
        let names: Vec<_> = K::usages().map(name_of).collect();
        let problem = format!("{} has no key `{name}`", K::OWNER);
        mistake(name, problem, suggestion(&name.to_string(), &names))
    })
}

fn misshapen(name: &Ident, item: &NestedMeta, usage: Usage) -> syn::Error {
    let at = match item {
        NestedMeta::Meta(Meta::NameValue(pair)) => pair.value.to_token_stream(),
        NestedMeta::NameValueInvalidExpr(pair) if !pair.value.is_empty() => pair.value.clone(),
        _ => name.to_token_stream(),
    };
    let problem = format!("`{name}` is not written this way");
    mistake(at, problem, format!("write `{usage}`"))
}

/// darling's own splitting loses the keys before a missing comma, and cuts `state = Map<K, V>` in two.
fn split<K: KeyList>(input: ParseStream, items: &mut Vec<(Ident, NestedMeta)>) -> syn::Result<()> {
    while !input.is_empty() {
        if !input.peek(Ident::peek_any) || input.peek2(Token![::]) {
            let example = K::usages().next().unwrap_or_default();
            let (found, fix) = (
                input.parse::<TokenTree>()?,
                format!("write keys such as `{example}`"),
            );
            return Err(mistake(found, "expected the name of a key", fix));
        }
        let name = input.fork().call(Ident::parse_any)?;
        let item = match input.peek2(Token![=]) {
            true => assignment(input)?,
            false => input.parse()?,
        };
        items.push((name, item));
        if !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
            let (next, fix) = (input.parse::<TokenTree>()?, "separate keys with commas");
            return Err(mistake(next, "expected `,` before this", fix));
        }
    }
    Ok(())
}

/// `key = value`. Only a parser of types can tell whether a comma between `<` and `>` ends it.
fn assignment(input: ParseStream) -> syn::Result<NestedMeta> {
    fn is_whole<T: Parse>(input: ParseStream) -> bool {
        let ahead = input.fork();
        ahead.parse::<T>().is_ok() && (ahead.is_empty() || ahead.peek(Token![,]))
    }
    let (path, eq_token) = (input.call(Ident::parse_any)?.into(), input.parse()?);
    let mut value = TokenStream::new();
    if is_whole::<Type>(input) {
        input.parse::<Type>()?.to_tokens(&mut value);
    } else if is_whole::<Expr>(input) {
        input.parse::<Expr>()?.to_tokens(&mut value);
    } else {
        while !input.is_empty() && !input.peek(Token![,]) {
            input.parse::<TokenTree>()?.to_tokens(&mut value);
        }
    }
    Ok(match syn::parse2(value.clone()) {
        Ok(value) => NestedMeta::Meta(Meta::NameValue(MetaNameValue {
            path,
            eq_token,
            value,
        })),
        Err(error) => NestedMeta::NameValueInvalidExpr(MetaNameValueInvalidExpr {
            path,
            eq_token,
            value,
            error: Error::from(error),
        }),
    })
}

/// Fails unless darling takes each example of `K`, so that no message recommends a mistake.
#[cfg(test)]
pub(crate) fn assert_usages_are_read<K: KeyList>() {
    for usage in K::usages() {
        let mut errors = Errors::default();
        Keys::<K>::read(usage.parse().unwrap(), &mut errors);
        assert_eq!(errors.into_messages(), [""; 0], "{usage}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::errors::spelled;
    use crate::{arg, config, data_type, prompt, resource, server, tool};

    #[test]
    fn every_example_in_a_message_is_a_key_that_works() {
        assert_usages_are_read::<arg::ParameterKeys>();
        assert_usages_are_read::<arg::FieldKeys>();
        assert_usages_are_read::<config::ast::StructKeys>();
        assert_usages_are_read::<config::ast::SettingKeys>();
        assert_usages_are_read::<data_type::ast::TypeKeys>();
        assert_usages_are_read::<crate::event::ast::EventKeys>();
        assert_usages_are_read::<prompt::PromptKeys>();
        assert_usages_are_read::<resource::ast::ResourceKeys>();
        assert_usages_are_read::<server::ast::ServerKeys>();
        assert_usages_are_read::<crate::view::ViewKeys>();
        assert_usages_are_read::<tool::ast::ToolKeys>();
        assert_usages_are_read::<tool::annotations::AnnotationKeys>();
        assert_usages_are_read::<tool::ast::EnvelopeKeys>();
        assert_usages_are_read::<tool::ast::LimitKeys>();
    }

    #[test]
    fn good_keys_survive_bad_ones() {
        let mut errors = Errors::default();
        let tokens = quote!(nme = "a", state = Map<K, V>, config, version = "1", version = "2");
        let keys = Keys::<server::ast::ServerKeys>::read(tokens, &mut errors);
        assert_eq!(keys.state.value().map(spelled).unwrap(), "Map<K, V>");
        assert_eq!(keys.version.value().map(spelled).unwrap(), "\"1\"");
        assert_eq!(
            errors.into_messages(),
            [
                "`#[mcp_server]` has no key `nme`\nhelp: did you mean `name`?",
                "`config` is not written this way\nhelp: write `config = Settings`",
                "`version` is given twice\nhelp: remove one of them",
            ]
        );
    }
}
