//! The protocol's vocabulary, which every layer shares: its eras, methods, errors and outcomes.

mod block;
mod era;
mod excerpt;
mod finished;
pub(crate) mod keys;
mod method;
mod outcome;
mod params;
pub(crate) mod questions;
mod refusal;

pub(crate) use block::NewerBlock;
pub use era::Era;
pub(crate) use excerpt::excerpt;
pub(crate) use finished::Finished;
pub(crate) use method::{Class, Method};
pub(crate) use outcome::Outcome;
pub(crate) use params::Params;
pub(crate) use refusal::Refusal;
