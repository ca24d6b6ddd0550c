//! Takes apart the `$ref`, `allOf`, `anyOf` and `oneOf` of a schema.
//!
//! [`alternatives()`] gives each form that a value can have, for comparing schemas and filling them
//! in. Those multiply, so the work has a [`Budget`]. [`Parts`] only lists the plain schemas inside,
//! each once. That is all that an error message needs, and it is complete however they multiply.

mod alternatives;
mod budget;
mod parts;
mod reference;

pub(crate) use alternatives::{Alternative, alternatives};
#[cfg(feature = "testing")]
pub(crate) use alternatives::{alternatives_within, includes};
pub(crate) use budget::Budget;
pub(super) use parts::{Elsewhere, Parts};
pub(crate) use reference::local_target;
