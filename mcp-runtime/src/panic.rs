//! Catching a handler's panic, and keeping its message off stderr, where nothing would mask it.

use std::{
    any::Any,
    backtrace::Backtrace,
    cell::Cell,
    env, future,
    panic::{self, AssertUnwindSafe},
    pin::Pin,
    sync::Once,
    task::Poll,
};

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static LOCATION: Cell<Option<String>> = const { Cell::new(None) };
    static BACKTRACE: Cell<Option<Box<Backtrace>>> = const { Cell::new(None) };
}

#[derive(Debug)]
pub(crate) struct Panic {
    pub message: String,
    /// `file:line`.
    pub location: Option<String>,
    pub backtrace: Option<Box<Backtrace>>,
}

impl Panic {
    fn from_payload(payload: Box<dyn Any + Send>) -> Self {
        match payload.downcast::<Self>() {
            Ok(carried) => *carried,
            Err(payload) => {
                let literal = payload.downcast_ref::<&str>().copied();
                let formatted = payload.downcast_ref::<String>().map(String::as_str);
                Self {
                    message: literal.or(formatted).unwrap_or("no message").to_owned(),
                    location: LOCATION.take(),
                    backtrace: BACKTRACE.take(),
                }
            }
        }
    }
}

/// This thread's stack, if the operator wants one for each panic. `Backtrace::capture` would obey
/// `RUST_LIB_BACKTRACE`, which is for errors, and which many switch off to save their cost.
pub(crate) fn backtrace() -> Option<Box<Backtrace>> {
    let is_wanted = env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0");
    is_wanted.then(|| Box::new(Backtrace::force_capture()))
}

/// Goes in front of the hook that is installed now, which still gets every other panic.
pub(crate) fn install_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if CATCHING.get() {
                let location = info.location();
                LOCATION.set(location.map(|at| format!("{}:{}", at.file(), at.line())));
                BACKTRACE.set(backtrace());
            } else {
                previous(info);
            }
        }));
    });
}

pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    let outer = CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(outer);
    outcome.map_err(Panic::from_payload)
}

/// The caller pins `work`. An async function would hold it twice, and copy it on every call.
pub(crate) fn catch_async<F: Future>(
    mut work: Pin<&mut F>,
) -> impl Future<Output = Result<F::Output, Panic>> {
    future::poll_fn(move |task| match catch(|| work.as_mut().poll(task)) {
        Ok(poll) => poll.map(Ok),
        Err(panic) => Poll::Ready(Err(panic)),
    })
}
