//! What a connect link stands for: one user's leave to connect one account.
//!
//! An `Upstream` lives in the program's state, which the replica that serves the page cannot look
//! into. So the record carries the account's client, with its secret, for as long as the link works.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::connections;
use super::user::User;
use crate::auth::sign_in::server::SignIn;
use crate::store::Unavailable;
use crate::upstream::Account;

const VERSION: u8 = 1;
const KIND: &str = "invitation";
const LIFETIME: Duration = Duration::from_secs(60 * 60);
/// Anyone can bring an id, and it becomes part of a key.
const MAX_ID_BYTES: usize = 64;

#[derive(Serialize, Deserialize)]
pub(super) struct Invitation {
    version: u8,
    pub user: User,
    pub account: Account,
}

impl Invitation {
    /// Gives its id. A user has one for each account, however many of their calls ask.
    pub async fn issue(
        sign_in: &SignIn,
        user: User,
        account: &Account,
    ) -> Result<String, Unavailable> {
        let store = sign_in.store()?;
        let id = store.name_for(&(KIND, &user, connections::id_of(account)));
        let name = sign_in.name(KIND, &id);
        let invitation = Self {
            version: VERSION,
            user,
            account: account.clone(),
        };
        let json = serde_json::to_vec(&invitation).map_err(|_| Unavailable)?;
        let sealed = store.seal(&name, &json)?;
        let earlier = store.read_sealed(&name).await?;
        // If the swap is lost, another call has just written the same, or the link has been used.
        let new = Some((&*sealed, LIFETIME));
        store.swap(&name, earlier.as_deref(), new).await?;
        Ok(id)
    }

    pub async fn find(sign_in: &SignIn, id: &str) -> Result<Option<Self>, Unavailable> {
        if id.len() > MAX_ID_BYTES {
            return Ok(None);
        }
        let stored = sign_in.store()?.read(&sign_in.name(KIND, id)).await?;
        let invitation = stored.and_then(|stored| serde_json::from_slice(&stored.contents).ok());
        Ok(invitation.filter(|invitation: &Self| invitation.version == VERSION))
    }

    pub async fn withdraw(sign_in: &SignIn, id: &str) -> Result<(), Unavailable> {
        sign_in.store()?.discard(&sign_in.name(KIND, id)).await;
        Ok(())
    }
}
