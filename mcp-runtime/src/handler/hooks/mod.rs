//! What the hooks of a [`Server`](crate::Server) are given, and what they return.
//!
//! | Hook | Is given | Returns |
//! |---|---|---|
//! | [`authorize`](crate::Server::authorize) | An [`Access`] | `Ok(())`, or why it is [`Denied`] |
//! | [`around`](crate::Server::around) | A [`Call`] and what comes [`Next`] | What is [`Returned`] |
//! | [`on_finished`](crate::Server::on_finished) | A [`Record`] | |

mod access;
mod arguments;
mod around;
mod record;
mod target;

pub use access::{Access, Action, Denied};
pub(crate) use access::{Denial, Rule};
pub use around::{Call, Next, Returned};
pub(crate) use around::{Change, Wrapper};
pub use record::Record;
pub(crate) use record::{PendingRecord, Recorder, WeakRecord};
pub use target::{Kind, Target};
