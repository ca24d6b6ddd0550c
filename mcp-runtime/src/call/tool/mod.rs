//! A tool call, from its arguments to its finished result.

mod anchor;
mod arguments;
mod attempt;
mod draft;
mod large_integer;
mod note;
mod once;
mod oversize;
mod paging;
mod result;
mod state;
mod steps;
mod text;

pub(crate) use result::{DID_RUN, EARLIER_RUN, MAY_HAVE_RUN};
pub(crate) use steps::{call_found, call_tool, find_tool, takes};
