//! The call, as its handler sees it.

mod ask;
mod audit;
mod call;
mod caller;
mod client;
mod credentials;
pub(crate) mod current;
mod meta;
mod module;
mod notify;
mod provided;
#[cfg_attr(not(feature = "upstream"), allow(dead_code))]
mod replies;
mod request;
mod secrets;
mod task;
mod task_run;
mod writes;

pub use crate::wire::Era;
pub use ask::{Answer, Root, Sampled, Sampling};
pub(crate) use ask::{Answers, GivenAnswer, Interruption, Question};
pub use call::CallContext;
pub(crate) use call::Services;
pub use caller::Caller;
pub(crate) use caller::CallerKey;
pub use client::{Capability, ClientInfo};
pub(crate) use client::{TASKS_EXTENSION, VIEWS_EXTENSION};
pub use credentials::{CredentialStatus, Credentials};
pub(crate) use meta::RequestMeta;
pub use notify::LogLevel;
pub(crate) use notify::{Notification, Outbox};
pub(crate) use replies::{Charge, DEFAULT_BUFFERED_BYTES, ReplyBudget};
pub(crate) use request::{Origin, Permit, Place, Request, Resume, Stops};
pub(crate) use task_run::{Saving, TaskRun};
