//! Gives a handler its first poll in the task of its request, so that a quick call needs one task.
//!
//! A request must be able to end while its handler blocks, so it never polls the handler itself. It
//! hands the handler up to its task, which sets the request aside with the [`watchdog`] and polls
//! the handler once. Then one of three things has happened:
//!
//! - The handler has ended, and the request goes on.
//! - It waits. It then gets a task of its own, and the request goes on.
//! - It is stuck, and the watchdog has moved the request to a new task.

use std::{
    cell::Cell,
    future::poll_fn,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    task::{Context, Poll},
};

use futures_util::future::BoxFuture;
use tokio::runtime::Handle;

use super::watchdog::{self, Aside};

type Work = BoxFuture<'static, ()>;

thread_local! {
    /// The address of the waker of the [`RequestTask`] that is being polled here, until that task
    /// has been handed a handler.
    static OPEN_TASK: Cell<Option<usize>> = const { Cell::new(None) };
    static HANDED_UP: Cell<Option<Work>> = const { Cell::new(None) };
}

/// Spawns work that may start handlers: a request, or a connection that brings requests.
///
/// The work may move to another task, so there is no handle by which to join or abort it.
pub(crate) fn spawn(work: Work) {
    tokio::spawn(RequestTask(Some(work)));
}

/// Starts a handler. In the work of [`spawn`], its first poll is over by the time this resolves,
/// unless it is stuck. Anywhere else it is simply spawned.
pub(crate) async fn start(handler: Work) {
    let mut handler = Some(handler);
    poll_fn(|task| {
        let Some(handler) = handler.take() else {
            return Poll::Ready(());
        };
        // Behind another waker, as in a `FuturesUnordered`, the task's next poll might not reach us.
        if OPEN_TASK.get() != Some(address(task)) {
            tokio::spawn(handler);
            return Poll::Ready(());
        }
        OPEN_TASK.set(None);
        HANDED_UP.set(Some(handler));
        Poll::Pending
    })
    .await;
}

/// The output of `work`, if it has to wait for nothing but its handler's first poll. Most calls are
/// such, and so never pay for a timer.
pub(crate) async fn at_once<F: Future>(mut work: Pin<&mut F>) -> Option<F::Output> {
    poll_fn(|task| {
        let is_open = OPEN_TASK.get() == Some(address(task));
        match work.as_mut().poll(task) {
            Poll::Ready(output) => Poll::Ready(Some(output)),
            Poll::Pending if is_open && OPEN_TASK.get().is_none() => Poll::Pending,
            Poll::Pending => Poll::Ready(None),
        }
    })
    .await
}

fn address(task: &Context<'_>) -> usize {
    task.waker().data().addr()
}

struct RequestTask(Option<Work>);

impl Future for RequestTask {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<()> {
        while let Some(mut work) = self.0.take() {
            let opening = Opening::new(task);
            let polled = work.as_mut().poll(task);
            let handed_up = HANDED_UP.take();
            drop(opening);
            match (polled, handed_up) {
                (Poll::Ready(()), handler) => drop(handler.map(tokio::spawn)),
                (Poll::Pending, Some(handler)) => self.0 = poll_handler(handler, work, task),
                (Poll::Pending, None) => {
                    self.0 = Some(work);
                    return Poll::Pending;
                }
            }
        }
        Poll::Ready(())
    }
}

/// Gives `work` back, unless it has moved to another task.
fn poll_handler(mut handler: Work, work: Work, task: &mut Context<'_>) -> Option<Work> {
    let aside = Aside {
        work,
        spawn: |runtime: &Handle, work| drop(runtime.spawn(RequestTask(Some(work)))),
    };
    let poll = move || {
        if handler.as_mut().poll(task).is_pending() {
            tokio::spawn(handler);
        }
    };
    // A panic in a handler's `Drop` must end the handler alone, as it would in a task of its own.
    let poll = || drop(catch_unwind(AssertUnwindSafe(poll)));
    watchdog::set_aside(aside, poll).map(|aside| aside.work)
}

/// While this lives, the task takes a handler. Dropping it puts back the state of an outer task, as
/// when a hook runs a runtime of its own.
struct Opening {
    outer_task: Option<usize>,
    outer_handler: Option<Work>,
}

impl Opening {
    fn new(task: &Context<'_>) -> Self {
        Self {
            outer_task: OPEN_TASK.replace(Some(address(task))),
            outer_handler: HANDED_UP.take(),
        }
    }
}

impl Drop for Opening {
    fn drop(&mut self) {
        OPEN_TASK.set(self.outer_task);
        HANDED_UP.set(self.outer_handler.take());
    }
}

#[cfg(test)]
mod tests {
    use std::{pin::pin, sync::mpsc};

    use futures_util::{StreamExt, stream::FuturesUnordered};
    use tokio::{sync::oneshot, task};

    use super::*;
    use crate::handler::watchdog::Watched;

    async fn in_request<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
        let (sender, receiver) = oneshot::channel();
        spawn(Box::pin(async move { drop(sender.send(work.await)) }));
        receiver.await.unwrap()
    }

    /// The task in which a handler ends that first waits `waits` times.
    async fn task_of_handler(waits: usize) -> task::Id {
        let (sender, receiver) = oneshot::channel();
        start(Box::pin(async move {
            for _ in 0..waits {
                task::yield_now().await;
            }
            sender.send(task::id()).unwrap();
        }))
        .await;
        receiver.await.unwrap()
    }

    #[tokio::test]
    async fn only_a_handler_that_waits_gets_a_task_of_its_own() {
        in_request(async {
            assert_eq!(at_once(pin!(task_of_handler(0))).await, Some(task::id()));
            let mut waiting = pin!(task_of_handler(1));
            assert_eq!(at_once(waiting.as_mut()).await, None);
            assert_ne!(waiting.await, task::id());
        })
        .await;
    }

    #[tokio::test]
    async fn handlers_that_start_together_or_behind_another_waker_all_end() {
        in_request(async {
            let (first, second) = tokio::join!(task_of_handler(0), task_of_handler(0));
            assert_ne!(first, second);
            let unordered: FuturesUnordered<_> = (0..3).map(task_of_handler).collect();
            assert_eq!(unordered.count().await, 3);
        })
        .await;
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn a_request_goes_on_while_its_handler_blocks() {
        let (release, released) = mpsc::channel::<()>();
        let (sender, mut ended) = oneshot::channel();
        let handler = async move {
            Watched::new("stuck".into()).poll(|| released.recv().unwrap());
            sender.send(()).unwrap();
        };
        in_request(start(Box::pin(handler))).await;
        assert!(ended.try_recv().is_err());
        release.send(()).unwrap();
        ended.await.unwrap();
    }
}
