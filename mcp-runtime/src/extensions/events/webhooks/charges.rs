//! What this replica has charged for subscriptions.
//!
//! Only the replica that made a charge can give it back. So a subscription has at most one on each
//! replica that has renewed it, and those of other replicas end with the lifetime that they granted.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use tokio::time::Instant;

use crate::{
    mutex,
    store::{Charge, ENTRY_BYTES},
};

/// By the name of the subscription, each with its expiry.
#[derive(Default)]
pub(super) struct Charges(Mutex<HashMap<String, (Charge, Instant)>>);

impl Charges {
    /// The record that this pays for has replaced the earlier one, whose charge is given back.
    pub fn replace(&self, name: &str, charge: Charge, lifetime: Duration) {
        let now = Instant::now();
        let mut charges = mutex::lock(&self.0);
        charges.retain(|_, (_, expiry)| *expiry > now);
        if let Some((earlier, _)) = charges.insert(name.to_owned(), (charge, now + lifetime)) {
            earlier.release();
        }
    }

    /// The verification of its address stays in the store.
    pub fn end(&self, name: &str) {
        if let Some((charge, _)) = mutex::lock(&self.0).get(name) {
            charge.shrink_to(ENTRY_BYTES);
        }
    }
}
