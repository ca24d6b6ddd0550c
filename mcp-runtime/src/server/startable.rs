//! Making the compiler refuse to start a server that lacks its state.

use std::marker::PhantomData;

/// Marks a [`Server`](crate::Server) that has all it needs to start.
#[derive(Debug)]
#[non_exhaustive]
pub struct Ready;

/// Marks a [`Server`](crate::Server) that still needs [`state`](crate::Server::state) or
/// [`with_state`](crate::Server::with_state).
#[derive(Debug)]
pub struct NeedsState<T>(PhantomData<T>);

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Ready {}
}

/// Holds for [`Ready`] alone.
#[diagnostic::on_unimplemented(
    message = "this server declares `state = ..`, but was never given its state",
    label = "it cannot start without its state",
    note = "call `.state(constructor)` or `.with_state(value)` before this"
)]
pub trait Startable: sealed::Sealed {}

#[diagnostic::do_not_recommend]
impl Startable for Ready {}
