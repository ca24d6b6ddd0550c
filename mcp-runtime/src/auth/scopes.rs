//! Scopes that imply others, that a provider spells in two ways, and scopes as text.

use std::collections::{HashMap, HashSet};

use crate::handler::context::Caller;

/// Asks for a refresh token. It is the issuer's own scope, and an access token need not have it.
pub(super) const OFFLINE_ACCESS: &str = "offline_access";
/// Beside the scopes of one API, a token may have these of OpenID Connect.
const IDENTITY_SCOPES: [&str; 5] = ["openid", "profile", "email", "address", "phone"];

#[derive(Default)]
pub(crate) struct Implications(HashMap<String, Vec<String>>);

impl Implications {
    pub(crate) fn add(&mut self, scope: String, implied: Vec<String>) {
        self.0.entry(scope).or_default().extend(implied);
    }

    /// The caller, with every scope that follows from those it holds.
    pub(super) fn complete(&self, mut caller: Caller) -> Caller {
        // New scopes join the end of the list and none joins twice, so a cycle ends too.
        let mut next = 0;
        while let Some(scope) = caller.scopes().get(next) {
            if let Some(implied) = self.0.get(scope) {
                caller = caller.with_scopes(implied);
            }
            next += 1;
        }
        caller
    }

    /// The scopes of a completed caller, without those that an earlier one implies.
    pub(super) fn sources<'a>(&self, caller: &'a Caller) -> Vec<&'a str> {
        let mut implied = HashSet::new();
        let mut sources = Vec::new();
        for scope in caller.scopes() {
            if !implied.contains(scope) {
                sources.push(scope.as_str());
            }
            implied.extend(self.0.get(scope).into_iter().flatten());
        }
        sources
    }
}

/// What a provider puts before a scope's name. A client must ask Entra ID for `api://ID/read`, and
/// gets a token with `read`. Cognito has the long form in both places. Tools use the short one.
#[derive(Clone, Default)]
pub(super) struct Prefix(String);

impl Prefix {
    pub(super) fn new(prefix: &str) -> Self {
        let prefix = prefix.trim();
        let lacks_separator = prefix.ends_with(char::is_alphanumeric);
        Self(format!(
            "{prefix}{}",
            if lacks_separator { "/" } else { "" }
        ))
    }

    pub(super) fn short<'a>(&self, scope: &'a str) -> &'a str {
        scope.strip_prefix(&self.0).unwrap_or(scope)
    }

    /// The scope as a client must ask for it.
    pub(super) fn long(&self, scope: &str) -> String {
        match self.short(scope) {
            OFFLINE_ACCESS => OFFLINE_ACCESS.to_owned(),
            short => format!("{}{short}", self.0),
        }
    }

    /// A token's scopes, as its client asked for them. If the token has a long form, its issuer
    /// writes each scope as it was asked for.
    pub(super) fn as_requested(&self, held: &[&str]) -> Vec<String> {
        let is_long = |scope: &&str| scope.starts_with(&self.0);
        let has_long_form = held.iter().any(is_long);
        let long_ones = held.iter().copied().filter(is_long);
        let shortened: HashSet<_> = long_ones.map(|scope| self.short(scope)).collect();
        let requested = |scope: &&str| match has_long_form || IDENTITY_SCOPES.contains(scope) {
            true if !shortened.contains(scope) => (*scope).to_owned(),
            _ => self.long(scope),
        };
        held.iter().map(requested).collect()
    }

    /// The caller, who also holds the short form of each scope.
    pub(super) fn complete(&self, caller: Caller) -> Caller {
        if self.0.is_empty() {
            return caller;
        }
        let held = caller.scopes().iter();
        let short: Vec<_> = held.map(|scope| self.short(scope).to_owned()).collect();
        caller.with_scopes(short)
    }
}

/// Whether RFC 6749 allows it, so that a header can carry it.
pub(super) fn is_well_formed(scope: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    !scope.is_empty() && scope.bytes().all(is_allowed)
}

/// The scopes as OAuth writes them: each once, with spaces between.
pub(super) fn joined<'a>(scopes: impl Iterator<Item = &'a str>) -> String {
    let mut distinct = Vec::new();
    for scope in scopes {
        if !distinct.contains(&scope) {
            distinct.push(scope);
        }
    }
    distinct.join(" ")
}

/// Settings are comma-separated, but people copy scopes from places that use spaces.
pub(super) fn split(entries: Vec<String>) -> Vec<String> {
    entries
        .iter()
        .flat_map(|entry| entry.split_whitespace())
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn implication_is_transitive_one_way_and_survives_a_cycle() {
        let mut implications = Implications::default();
        for (scope, implied) in [
            ("admin", "write"),
            ("write", "read"),
            ("read", "list"),
            ("list", "read"),
        ] {
            implications.add(scope.into(), vec![implied.into()]);
        }
        let caller = implications.complete(Caller::new("a").with_scopes(["write"]));
        assert_eq!(caller.scopes(), ["write", "read", "list"]);
        assert_eq!(implications.sources(&caller), ["write"]);
    }
}
