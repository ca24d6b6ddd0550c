//! Test any MCP server in a few lines, with any test runner.
//! It needs the feature `testing`.
//!
//! One [`Client`] talks to a server in memory, to a built binary, or to any command or URL.
//! Methods that check something panic, and show what really came back.

mod call_result;
#[cfg(feature = "http")]
mod callers;
mod cases;
mod client;
mod connect;
mod context;
mod definitions;
mod files;
mod journal;
mod launch;
mod leaks;
mod mock;
mod output;
mod raw_http;
mod store;
mod subscription;

pub use call_result::CallResult;
pub use cases::{Case, CaseKind, assert_tools_covered, run_cases};
pub use client::Client;
pub use connect::Connect;
pub use context::TestContext;
pub use definitions::{
    ContractReport, Validation, assert_no_breaking_changes, contract_test, definitions,
    validate_args,
};
pub use files::upload;
pub use mock::Mock;
pub use output::{LogFile, LogLine, Output};
pub use raw_http::{RawRequest, RawResponse};
pub use store::check_store;
pub use subscription::Subscription;

pub use crate::{
    client::{ConnectError, RequestError},
    schema::Problem,
};
