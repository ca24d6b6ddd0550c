//! How the transport's own tasks share a worker with the handlers.

use std::task::Poll;

use tokio_util::task::AbortOnDropHandle;

/// A task that tokio has told to wait its turn stays with its worker, even if a handler then blocks
/// that worker. So these tasks take no part in tokio's turns, and [`give_way`] by themselves.
pub(super) fn spawn(task: impl Future<Output = ()> + Send + 'static) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(tokio::task::unconstrained(task)))
}

/// Goes to the back of the worker's queue, from which any other worker can take it.
pub(super) async fn give_way() {
    let mut has_yielded = false;
    std::future::poll_fn(|task| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
