//! A caller as the store holds one, for work that goes on after its request. The form never changes.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::handler::context::Caller;

/// It has no token.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredCaller {
    id: String,
    tenant: Option<String>,
    scopes: Vec<String>,
    claims: Map<String, Value>,
    #[serde(default)]
    is_alone: bool,
}

impl StoredCaller {
    pub fn of(caller: &Caller) -> Self {
        Self {
            id: caller.id().to_owned(),
            tenant: caller.tenant().map(str::to_owned),
            scopes: caller.scopes().to_vec(),
            claims: caller.claims().clone(),
            is_alone: caller.is_alone(),
        }
    }

    pub fn caller(&self) -> Caller {
        let caller = Caller::new(&self.id)
            .with_scopes(&self.scopes)
            .with_claims(self.claims.clone());
        let caller = self.tenant.iter().fold(caller, Caller::with_tenant);
        if self.is_alone {
            caller.alone()
        } else {
            caller
        }
    }
}
