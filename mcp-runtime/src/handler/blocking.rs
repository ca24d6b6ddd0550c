//! Running blocking work from a handler.

use std::{future, panic::resume_unwind};

use crate::{
    handler::context::{Place, current},
    panic,
};

tokio::task_local! {
    static PLACE: Option<Place>;
}

/// Runs a handler, and keeps its place until it and its [`blocking`] threads have ended.
pub(crate) fn holding<F: Future>(
    place: Option<Place>,
    handler: F,
) -> impl Future<Output = F::Output> {
    PLACE.scope(place, handler)
}

/// Runs blocking work, such as a database driver or a long computation, on a thread of its own.
///
/// A panic in `work` is the handler's panic. Nothing can stop `work` from outside, so long work
/// should check [`CallContext::is_cancelled`](crate::CallContext::is_cancelled). Until it returns, its
/// call counts as running.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// /// Read the changelog.
/// #[mcp_tool(annotations(read_only))]
/// async fn changelog() -> ToolResult<String> {
///     Ok(blocking(|| std::fs::read_to_string("CHANGELOG.md")).await?)
/// }
/// ```
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let span = tracing::Span::current();
    let (place, call) = (PLACE.try_get(), current::call());
    let work = move || {
        let _held = place;
        current::blocking_as_part_of(call, || span.in_scope(|| panic::catch(work)))
    };
    match tokio::task::spawn_blocking(work).await {
        Ok(Ok(value)) => value,
        Ok(Err(panic)) => resume_unwind(Box::new(panic)),
        // The runtime is shutting down, and is about to drop this task too.
        Err(_) => future::pending().await,
    }
}
