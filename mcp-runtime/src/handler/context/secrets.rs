//! Secrets that last for one call.
//!
//! They are kept in the call's context and nowhere else, so no other call ever searches for them.
//! Replies are masked through the context, and log lines through [`current`](super::current).

use std::sync::{Arc, Mutex, PoisonError};

use super::{CallContext, call::CallSecrets, current::RunningCall};
use crate::mask::Masker;

impl CallContext {
    /// Masks a secret of this caller, such as a token from a header, until the call ends.
    ///
    /// It is masked in this call's results, errors, progress, questions and log lines. Other calls
    /// never hear of it, so a caller who chooses its text cannot rewrite anyone else's results.
    /// The log lines of a task that the handler spawns itself are not this call's.
    ///
    /// ```
    /// use mcp_runtime::CallContext;
    ///
    /// fn log_in(call: &CallContext, password: &str) {
    ///     call.register_call_secret("PASSWORD", password);
    ///     mcp_runtime::tracing::info!("logging in with {password}"); // logging in with [SECRET]
    /// }
    /// ```
    pub fn register_call_secret(&self, key: &str, secret: &str) {
        self.own_masker().register_own(key, secret);
    }

    /// Knows the server's secrets, and those that this call has so far.
    pub(crate) fn masker(&self) -> &Masker {
        self.0.masker()
    }

    /// Like [`masker`](Self::masker), but a clone of it also learns the call's later secrets.
    pub(crate) fn own_masker(&self) -> &Masker {
        &self.secrets().masker
    }

    /// What the source of tokens with this id keeps until the call ends.
    #[cfg_attr(not(feature = "upstream"), allow(dead_code))]
    pub(crate) fn kept<T: Default + Send + Sync + 'static>(&self, source: u64) -> Arc<T> {
        let kept = self.secrets().kept.lock();
        let mut kept = kept.unwrap_or_else(PoisonError::into_inner);
        let value = kept.entry(source).or_insert_with(|| Arc::new(T::default()));
        Arc::clone(value).downcast().unwrap_or_default()
    }

    fn secrets(&self) -> &CallSecrets {
        self.0.secrets.get_or_init(|| {
            Box::new(CallSecrets {
                masker: self.0.services.masker.for_one_call(),
                kept: Mutex::default(),
            })
        })
    }
}
