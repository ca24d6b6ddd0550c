//! Which scopes clients are told to ask for, in the metadata and in challenges.
//!
//! A client registers with the scopes of its first challenge, or else with those of the metadata. An
//! issuer may then refuse it any other scope that it lists, and may refuse a registration that has a
//! scope that it does not list. So the tools' scopes are named up front where the issuer lists them.

use super::scopes::{self, Prefix};

/// A proxy may refuse a reply whose headers pass 4 KiB.
const MAX_HELD_BYTES: usize = 2048;

/// What an issuer says of itself. The default stands for one that has not said anything.
#[derive(Default)]
pub(super) struct IssuerFacts {
    /// Its URL, in its own spelling.
    pub(super) name: Option<String>,
    pub(super) scopes: Option<Vec<String>>,
    pub(super) registers_clients: bool,
}

/// Takes scopes as tools name them, and gives them as a client must ask for them.
pub(super) struct AdvertisedScopes {
    /// What every client asks for: the required scopes, and perhaps `offline_access`.
    always: Vec<String>,
    prefix: Prefix,
}

impl AdvertisedScopes {
    pub(super) fn new(always: &[String], prefix: Prefix) -> Self {
        let always = always.iter().map(|scope| prefix.long(scope)).collect();
        Self { always, prefix }
    }

    /// `declared` are the scopes of all the tools, resources and prompts.
    pub(super) fn in_metadata(&self, declared: &[String], issuer: &IssuerFacts) -> Vec<String> {
        let listed = issuer.scopes.as_ref();
        let declared = self.spelled(declared);
        self.with(declared.filter(|scope| listed.is_none_or(|listed| listed.contains(scope))))
    }

    /// For a 401. A client that was registered by hand can step up later, so it asks for less.
    pub(super) fn for_sign_in(&self, declared: &[String], issuer: &IssuerFacts) -> Vec<String> {
        match issuer.registers_clients && issuer.scopes.is_some() {
            true => self.in_metadata(declared, issuer),
            false => self.always.clone(),
        }
    }

    /// For a 403. Some clients ask for just what is named, and would lose the scopes that they hold.
    pub(super) fn for_step_up(&self, needed: &[String], held: &[&str]) -> Vec<String> {
        let mut bytes = 0;
        let held = self.prefix.as_requested(held).into_iter();
        let held = held.filter(|scope| scopes::is_well_formed(scope));
        let held = held.take_while(|scope| {
            bytes += scope.len() + 1;
            bytes <= MAX_HELD_BYTES
        });
        self.with(self.spelled(needed).chain(held))
    }

    fn spelled(&self, scopes: &[String]) -> impl Iterator<Item = String> {
        scopes.iter().map(|scope| self.prefix.long(scope))
    }

    fn with(&self, more: impl Iterator<Item = String>) -> Vec<String> {
        let mut scopes = self.always.clone();
        for scope in more {
            if !scopes.contains(&scope) {
                scopes.push(scope);
            }
        }
        scopes
    }
}
