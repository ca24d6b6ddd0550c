//! The parts of a server that has been built.

use std::sync::{Arc, OnceLock};

use super::{changes::Changes, readiness::Readiness};
use crate::{
    call::shared::Shared,
    catalog::identity::Identity,
    extensions::{
        interface::{Unverified, Verifier},
        registry::Extensions,
    },
    handler::context::Caller,
    observe::metrics::Metrics,
    startup::Startup,
};

pub(crate) struct Instance {
    pub identity: Identity,
    pub shared: Arc<Shared>,
    pub extensions: Extensions,
    pub startup: Arc<Startup>,
    pub readiness: Readiness,
    /// `None` if nothing can change.
    pub changes: Option<Changes>,
    /// Unset if the transport cannot check a caller again.
    pub verifier: OnceLock<Arc<dyn Verifier>>,
}

impl Instance {
    /// Whether the token or key of a caller who opened a stream is refused by now.
    pub async fn has_lost_access(&self, caller: Option<&Caller>) -> bool {
        let Some((verifier, caller)) = self.verifier.get().zip(caller) else {
            return false;
        };
        let Some(proof) = verifier.proof(caller) else {
            return false;
        };
        match verifier.verify_again(&proof).await {
            Ok(now) => now.key() != caller.key(),
            Err(Unverified::Refused) => true,
            Err(Unverified::Unavailable) => false,
        }
    }

    pub async fn is_ready(&self) -> bool {
        let limit = self.shared.settings.timeout;
        self.readiness
            .is_ready(&self.startup, limit, self.shared.masker())
            .await
    }

    pub fn metrics_text(&self) -> Option<String> {
        let keys = self.shared.catalog.configuration().into_iter();
        let status = |name| Some((name, self.shared.services.credentials.status(name)?));
        let credentials: Vec<_> = keys.filter_map(|(key, _)| status(key.name)).collect();
        let mut text = self.shared.metrics.as_ref()?.to_text(&credentials);
        if self.shared.store.is_durable {
            text += &Metrics::store_text(!self.shared.store.is_down());
        }
        Some(text)
    }

    /// This is for when the server has stopped.
    pub fn close_audit(&self) {
        if let Some(audit) = &self.shared.settings.audit {
            audit.close();
        }
    }
}

impl std::fmt::Debug for Instance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.identity.fmt(f)
    }
}
