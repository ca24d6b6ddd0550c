//! Questions to the client.
//!
//! A modern call cannot wait for an answer, so no call does. A question without an answer is noted
//! and never resolves. The pipeline drops the handler, sends the questions, and runs the handler
//! again from its start with the answers.

mod asking;
mod dialogue;
mod form;
mod roots;
mod sampling;
mod url;

pub(super) use dialogue::Dialogue;
pub(crate) use dialogue::{Answers, GivenAnswer, Interruption, Question};
pub use form::Answer;
pub use roots::Root;
pub use sampling::{Sampled, Sampling};
