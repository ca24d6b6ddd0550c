//! What `#[mcp_tool]`, `#[mcp_resource]` and `#[mcp_prompt]` share.
//!
//! Each leaves the function as it is and adds a *companion*: a hidden constant that describes the
//! function, and that `#[mcp_server]` refers to.

mod ast;
mod expand;
mod function;
mod keys;
mod kind;
mod parameter;
mod schedule;
mod signature;
mod valid;

pub(crate) use self::ast::Handler;
pub(crate) use self::expand::{Expansion, companion_name, local};
pub(crate) use self::function::{Function, Placement};
pub(crate) use self::keys::{SHARED_USAGES, SharedKeys};
pub(crate) use self::kind::HandlerKind;
pub(crate) use self::parameter::{Parameter, Role};
use self::signature::Signature;
