//! Boxing a large future without copying it.

use std::pin::Pin;

/// `Box::pin` builds a future on the stack and then copies all of it, although most of a new future
/// is unused room. With the box allocated first, the compiler builds the future there.
#[inline(always)]
pub(crate) fn boxed<F: Future>(build: impl FnOnce() -> F) -> Pin<Box<F>> {
    let room = Box::new_uninit();
    Box::into_pin(Box::write(room, build()))
}
