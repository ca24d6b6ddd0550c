//! What a provider says about a person.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::auth::sign_in) struct Person {
    /// The provider's id for them, which never changes or passes to someone else.
    pub subject: String,
    pub tenant: Option<String>,
    /// The mail addresses that the provider vouches for, in lower case.
    pub verified_addresses: Vec<String>,
    pub claims: Map<String, Value>,
}

impl Person {
    /// Whether the claim is this text, or a list with it.
    pub fn has(&self, claim: &str, name: &str) -> bool {
        match self.claims.get(claim) {
            Some(Value::Array(names)) => names.iter().any(|held| held == name),
            held => held.is_some_and(|held| held == name),
        }
    }

    /// Leaves out an address that the provider does not vouch for, since a handler would trust it.
    pub fn forget_unverified_address(&mut self) {
        let address = self.claims.get("email").and_then(Value::as_str);
        let is_verified = |address: &str| {
            let mut verified = self.verified_addresses.iter();
            verified.any(|known| known.eq_ignore_ascii_case(address))
        };
        if !address.is_some_and(is_verified) {
            self.claims.shift_remove("email");
            self.claims.shift_remove("email_verified");
        }
    }

    /// What they would know their account by. It is for showing, and proves nothing.
    pub fn label(&self) -> &str {
        let text = |claim| self.claims.get(claim)?.as_str();
        let label = ["login", "email", "preferred_username"]
            .into_iter()
            .find_map(text);
        label.unwrap_or(&self.subject)
    }
}

/// What the operator's list must know about a person, so that the provider is asked for no more.
#[derive(Default)]
pub(in crate::auth::sign_in) struct Needs {
    pub addresses: bool,
    pub domains: bool,
    pub groups: bool,
    pub tenants: bool,
    pub organizations: Vec<String>,
    /// Each is `ORG/TEAM`.
    pub teams: Vec<String>,
}
