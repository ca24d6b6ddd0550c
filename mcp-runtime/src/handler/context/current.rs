//! The call whose handler is running here.
//!
//! A log line or an error has no context at hand, so the handler's task notes which call it runs.

use std::{borrow::Cow, sync::Arc};

use super::{replies::Replies, writes::Writes};
use crate::{
    handler::request_ref::{self, RequestRef},
    mask::Masker,
};

/// What code that has no context may know of a call.
pub(crate) trait RunningCall: Send + Sync {
    /// Knows the server's secrets, and those that this call has so far.
    fn masker(&self) -> &Masker;
    fn has_own_secrets(&self) -> bool;
    fn request_id(&self) -> Option<&str>;
    fn request_ref(&self) -> Option<RequestRef>;
    /// Whether callers come over the network.
    fn is_remote(&self) -> bool;
    fn writes(&self) -> &Writes;
    #[cfg_attr(not(feature = "upstream"), allow(dead_code))]
    fn replies(&self) -> Replies<'_>;
}

tokio::task_local! {
    static CURRENT: Option<Arc<dyn RunningCall>>;
}

pub(crate) fn call() -> Option<Arc<dyn RunningCall>> {
    CURRENT.try_get().ok().flatten()
}

/// That of the request which is being served here, by its handler or by the steps around it.
pub(crate) fn request_ref() -> Option<RequestRef> {
    call().map_or_else(request_ref::in_scope, |call| call.request_ref())
}

/// Runs `work` as a part of this call, or of none.
pub(crate) fn as_part_of<F: Future>(
    call: Option<Arc<dyn RunningCall>>,
    work: F,
) -> impl Future<Output = F::Output> {
    CURRENT.scope(call, work)
}

/// [`as_part_of`] for a thread.
pub(crate) fn blocking_as_part_of<T>(
    call: Option<Arc<dyn RunningCall>>,
    work: impl FnOnce() -> T,
) -> T {
    CURRENT.sync_scope(call, work)
}

/// `masker`, with the secrets of the call whose handler is running here.
pub(crate) fn with_secrets(masker: &Masker) -> Cow<'_, Masker> {
    let joined = CURRENT.try_with(|call| {
        let call = call.as_ref().filter(|call| call.has_own_secrets())?;
        Some(masker.with_own_of(call.masker()))
    });
    match joined {
        Ok(Some(joined)) => Cow::Owned(joined),
        _ => Cow::Borrowed(masker),
    }
}
