//! Whose accounts they are, and the cookie by which a browser that has signed in is known for a while.

use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};

use crate::auth::sign_in::browser::{self, Cookies};
use crate::auth::sign_in::identity::Person;
use crate::auth::sign_in::protocol::Response;
use crate::auth::sign_in::secret::Digest;
use crate::auth::sign_in::server::SignIn;
use crate::handler::context::Caller;
use crate::store::Unavailable;
use crate::wire::excerpt;

const VISITOR: &str = "visitor";

/// A person, whichever client they call from.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct User {
    tenant: Option<String>,
    pub id: String,
}

impl User {
    pub fn calling(caller: &Caller) -> Self {
        Self {
            tenant: caller.tenant().map(str::to_owned),
            id: caller.id().to_owned(),
        }
    }
}

/// The person at a browser, as the identity provider has named them.
#[derive(Serialize, Deserialize)]
pub(super) struct Visitor {
    pub user: User,
    /// What they know their account by.
    pub label: String,
}

impl Visitor {
    pub fn new(person: &Person) -> Self {
        let user = User {
            tenant: person.tenant.clone(),
            id: person.subject.clone(),
        };
        let label = excerpt(person.label()).to_owned();
        Self { user, label }
    }

    pub fn remembered(sign_in: &SignIn, headers: &HeaderMap) -> Option<Self> {
        let mut sent = Cookies::of_kind(sign_in, VISITOR).sent(headers).into_iter();
        sent.find_map(|(_, sealed)| browser::open(sign_in, VISITOR, sealed))
    }

    pub fn remember(&self, sign_in: &SignIn, response: &mut Response) -> Result<(), Unavailable> {
        let sealed = browser::seal(sign_in, VISITOR, self)?;
        // Servers that share a host have a cookie each.
        let server = Digest::of(&sign_in.site.issuer).0;
        Cookies::of_kind(sign_in, VISITOR).set(response, &server[..8], &sealed);
        Ok(())
    }
}
