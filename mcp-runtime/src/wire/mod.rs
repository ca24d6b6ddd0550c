//! The protocol's vocabulary, which every layer shares: its eras, methods, errors and outcomes.

mod block;
mod era;
mod method;
mod outcome;
mod refusal;

pub(crate) use block::NewerBlock;
pub use era::Era;
pub(crate) use method::{Class, Method};
pub(crate) use outcome::{Finished, Outcome};
pub(crate) use refusal::Refusal;
