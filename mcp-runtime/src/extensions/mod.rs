//! What a server has beyond the core of the protocol. Each extension is a folder that owns its state.

mod added;
pub(crate) mod interface;
pub(crate) mod kept;
pub(crate) mod registry;
mod search;
pub(crate) mod skills;
pub(crate) mod tasks;
pub(crate) mod views;
