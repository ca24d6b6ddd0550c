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
    pub organizations: Vec<String>,
    /// Each is `ORG/TEAM`.
    pub teams: Vec<String>,
}
